"""A real OpenSSH server on loopback, with throwaway keys and nothing of the real user's."""

import contextlib
import os
import pwd
import shlex
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness.programs import need

USER = pwd.getpwuid(os.getuid()).pw_name
_FROM_SSHD = ("SSH_CLIENT", "SSH_CONNECTION", "SSH_AUTH_SOCK", "USER", "LOGNAME")


@dataclass(frozen=True)
class Sshd:
    folder: Path
    port: int

    @property
    def key(self):
        """The private key that logs in."""
        return self.folder / "user_key"

    @property
    def host_key(self):
        """The server's public key, as known_hosts spells it."""
        return (self.folder / "host_key.pub").read_text().strip()

    @property
    def config(self):
        """A client config under which every alias logs in here, given the port."""
        return self.folder / "ssh_config"

    def command(self, port=None):
        """A FARHAND_SSH under which `devbox` is this server, reached at `port` if that is given."""
        return shlex.join([need("ssh"), "-F", str(self.config), "-p", str(port or self.port)])

    def log(self):
        return (self.folder / "sshd.log").read_text()


def make_key(path, passphrase=""):
    subprocess.run(
        [need("ssh-keygen"), "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", path],
        stdin=subprocess.DEVNULL,
        check=True,
    )
    return Path(f"{path}.pub").read_text().strip()


@contextlib.contextmanager
def running_sshd(folder, far_environment):
    """Sessions get `far_environment`, start in its HOME, and are run by its SHELL (default: sh)."""
    program = need("sshd")
    folder.mkdir(parents=True, exist_ok=True)
    if os.getuid() == 0:
        # As root, sshd insists on the empty folder that its service would have made.
        with contextlib.suppress(OSError):
            os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
    (folder / "authorized_keys").write_text(make_key(folder / "user_key") + "\n")
    (folder / "known_hosts").write_text(f"devbox {make_key(folder / 'host_key')}\n")
    _write_login(folder, far_environment)
    _write_configs(folder)
    process, port = _listen(program, folder)
    try:
        yield Sshd(folder, port)
    finally:
        process.terminate()
        process.wait()


def _write_login(folder, far_environment):
    """sshd always runs the account's real shell. That gets an empty home, and runs only this."""
    (folder / "empty").mkdir()
    far = {"HOME": str(folder / "empty"), "PATH": os.defpath, "SHELL": "/bin/sh", **far_environment}
    kept = " ".join(f'${{{name}:+"{name}=${name}"}}' for name in _FROM_SSHD)
    given = shlex.join(f"{name}={value}" for name, value in far.items())
    (folder / "login").write_text(
        f"cd {shlex.quote(str(far['HOME']))}\n"
        f'exec env -i {kept} {given} {shlex.quote(far["SHELL"])} -c "$SSH_ORIGINAL_COMMAND"\n'
    )


def _write_configs(folder):
    (folder / "sshd_config").write_text(f"""
ListenAddress 127.0.0.1
HostKey "{folder}/host_key"
AuthorizedKeysFile "{folder}/authorized_keys"
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
KexAlgorithms curve25519-sha256
MaxStartups 200
SetEnv "HOME={folder}/empty" "ZDOTDIR={folder}/empty"
ForceCommand exec /bin/sh {shlex.quote(str(folder / "login"))}
""")
    (folder / "ssh_config").write_text(f"""
HostName 127.0.0.1
HostKeyAlias devbox
User {USER}
IdentityFile "{folder}/user_key"
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile "{folder}/known_hosts"
GlobalKnownHostsFile /dev/null
UpdateHostKeys no
""")


def _listen(program, folder):
    log = folder / "sshd.log"
    command = [program, "-D", "-f", folder / "sshd_config", "-E", log]
    # OpenSSH 9.8 and later would shut loopback out after the cuts that tests make.
    lenient = ["-o", "PerSourcePenalties=no"]
    if subprocess.run([*command, "-t", *lenient], capture_output=True).returncode == 0:
        command += lenient
    for _ in range(5):  # Another process may take the port first.
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        log.write_text("")
        process = subprocess.Popen([*command, "-p", str(port)], stdin=subprocess.DEVNULL, env={})
        while process.poll() is None:
            if "Server listening" in log.read_text():
                return process, port
            time.sleep(0.005)
    raise RuntimeError(f"sshd did not start: {log.read_text()}")
