"""Prompts on the first dial, and a screen and a keyboard left alone after it."""

import asyncio
import os
import subprocess

import asyncssh
import psutil
import pytest

from farhand_client.link.carrier import run


def attach(terminal):
    client = terminal()
    client.until("[dialled]")
    client.until("[ready]\r\n")
    return client


def redial(client):
    """What the redial put on the screen, and its failure."""
    client.type("redial\n")
    client.until("redial\r\n")
    return client.until("[failed]"), client.until("[end]")


def wait_until_gone(processes):
    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert processes
    while processes := list(filter(runs, processes)):
        psutil.wait_procs(processes, timeout=0.02)


def through_a_jump(far):
    config = far.sshd.config
    config.write_text(f"Port {far.sshd.port}\n{config.read_text()}Host devbox\nProxyJump gate\n")


def lock_the_key(path):
    key = asyncssh.generate_private_key("ecdsa-sha2-nistp256")
    key.write_private_key(path, "pkcs8-pem", passphrase="open sesame")
    key.write_public_key(f"{path}.pub")
    return key.export_public_key().decode()


def test_a_new_host_key_is_asked_about_once(far, carrier, terminal):
    far.start()
    (far.sshd.folder / "known_hosts").write_text("")
    if carrier == "asyncssh":
        far.without_ssh(trusted=False)
        (far.near / ".ssh/known_hosts").write_text("# no final newline")
    client = terminal()
    assert "SHA256:" in client.until("(yes/no")
    client.type("yes\n")
    assert "(yes/no" not in client.until("[ready]")
    client.type("redial\n")
    client.until("[dialled]")


def test_a_declined_host_key_ends_the_dial(far, carrier, terminal):
    far.start()
    (far.sshd.folder / "known_hosts").write_text("")
    if carrier == "asyncssh":
        far.without_ssh(trusted=False)
    client = terminal()
    client.until("(yes/no")
    client.type("no\n")
    assert "host key of devbox is not trusted" in client.until("[ready]\r\n")
    screen, failure = redial(client)
    assert screen == ""
    assert "not trusted" in failure


@pytest.mark.parametrize("way", ["system", "jump", "asyncssh"])
def test_a_passphrase_is_asked_for_at_first_and_never_on_a_redial(far, way, terminal, monkeypatch):
    far.start()
    key = far.sshd.key
    if way == "asyncssh":
        far.without_ssh()
        key = far.near / ".ssh/id_ed25519"
    elif way == "jump":
        through_a_jump(far)
    (far.sshd.folder / "authorized_keys").write_text(lock_the_key(key))
    askpass = far.script(far.near / "askpass", f": > {far.near}/asked")
    monkeypatch.setenv("SSH_ASKPASS", str(askpass))
    monkeypatch.setenv("DISPLAY", "none")
    client = terminal()
    for _ in range(2 if way == "jump" else 1):
        client.until("Enter passphrase")
        client.type("open sesame\n")
    assert "sesame" not in client.until("[dialled]")
    client.until("[ready]\r\n")
    screen, failure = redial(client)
    assert screen == ""
    assert "wait=600" in failure
    assert not (far.near / "asked").exists()


def test_ctrl_c_at_a_prompt_ends_the_login_and_gives_the_terminal_back(far, carrier, terminal):
    far.start()
    (far.sshd.folder / "authorized_keys").write_text(lock_the_key(far.sshd.key))
    if carrier == "asyncssh":
        far.without_ssh()
        (far.near / ".ssh/id_ed25519.pub").write_text(far.sshd.key.with_suffix(".pub").read_text())
    client = terminal()
    client.until("Enter passphrase")
    client.press_at_prompt("\x03")
    assert "interrupted" in client.until("[ready]")
    assert client.echoes_keys()
    client.press_at_prompt("\x03")
    client.until("[ctrl-c]")


class TwoFactors(asyncssh.SSHServer):
    """sshd would check a password against the real account's."""

    def __init__(self, method):
        self._method = method

    def connection_made(self, conn):
        self._connection = conn

    def begin_auth(self, username):
        self._connection.send_auth_banner("Look at your phone.\n")
        return True

    def password_auth_supported(self):
        return self._method == "password"

    def validate_password(self, username, password):
        return password == "right"

    def kbdint_auth_supported(self):
        return self._method == "code"

    def get_kbdint_challenge(self, username, lang, submethods):
        return "", "", "", [("Your code: ", False)]

    def validate_kbdint_response(self, username, responses):
        return list(responses) == ["right"]


@pytest.mark.parametrize("method", ["password", "code"])
def test_a_password_or_a_code_is_asked_for_until_it_is_right(far, carrier, method, terminal):
    async def session(process):
        shell = await asyncio.create_subprocess_shell(
            process.command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={"HOME": str(far.home), "PATH": str(far.bin)},
        )
        await process.redirect(stdin=shell.stdin, stdout=shell.stdout)
        await process.wait_closed()
        shell.stdin.close()
        await shell.wait()

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            port=0,
            server_factory=lambda: TwoFactors(method),
            server_host_keys=[str(far.sshd.folder / "host_key")],
            process_factory=session,
            encoding=None,
        )

    async def stop():
        server.close()

    far.start()
    server = run(listen())
    try:
        port = server.get_port()
        far.without_ssh(port) if carrier == "asyncssh" else far.use(far.sshd.command(port))
        client, screen = terminal(), ""
        for answer in ("wrong", "right"):
            screen += client.until(f"{method}: ")
            client.type(f"{answer}\n")
        screen += client.until("[dialled]")
        assert "Look at your phone." in screen
        assert "right" not in screen
        client.until("[ready]\r\n")
        assert redial(client)[0] == ""
    finally:
        run(stop())


def test_ctrl_c_does_not_cut_the_link(far, terminal):
    through_a_jump(far.start())
    client = attach(terminal)
    client.press_at_prompt("\x03")
    client.until("[ctrl-c]")
    client.type("echo\n")
    client.until("[echoed]")


def test_a_persistent_master_and_its_jump_outlive_the_client(far, terminal, tmp_path_factory):
    through_a_jump(far.start())
    far.options(
        f"ControlPath={tmp_path_factory.mktemp('m')}/s", "ControlMaster=auto", "ControlPersist=20"
    )
    client = attach(terminal)
    children = psutil.Process(client.process.pid).children()
    client.process.kill()
    try:
        wait_until_gone(children)
        assert far.echoes(far.road().dial(first=False))
        assert far.sshd.log().count("Accepted publickey") == 2
    finally:
        subprocess.run(f"{os.environ['FARHAND_SSH']} -O exit devbox", shell=True, check=False)


def test_ctrl_z_at_a_prompt_does_not_lose_it(far, terminal):
    far.start()
    (far.sshd.folder / "authorized_keys").write_text(lock_the_key(far.sshd.key))
    client = terminal()
    client.until("Enter passphrase")
    client.press_at_prompt("\x1a")
    client.until("Enter passphrase")
    client.type("open sesame\n")
    client.until("[dialled]")


def test_what_ssh_says_after_the_login_stays_off_the_screen(far, terminal):
    far.start()
    far.options("LogLevel=DEBUG2")
    client = terminal()
    assert "debug1" in client.until("[dialled]")
    client.type("echo\nredial\n")
    assert "debug" not in client.until("[dialled]")


@pytest.mark.parametrize("redialled", [False, True])
def test_ssh_ends_with_a_killed_client_even_on_a_frozen_link(far, terminal, redialled):
    far.start()
    client = attach(terminal)
    if redialled:
        client.type("redial\n")
        client.until("[dialled]")
    children = psutil.Process(client.process.pid).children(recursive=True)
    [listener] = [p for p in psutil.Process(os.getpid()).children() if _is_sshd(p)]
    sessions = [p for p in listener.children(recursive=True) if _is_sshd(p)]
    try:
        for session in sessions:
            session.suspend()
        client.process.kill()
        wait_until_gone(children)
    finally:
        for session in filter(psutil.Process.is_running, sessions):
            session.resume()


def _is_sshd(process):
    try:
        return process.name().startswith("sshd")
    except psutil.NoSuchProcess:
        return False
