"""Has systemd or launchd start the engine, so that a reboot does not strand the machine."""

import asyncio
import hashlib
import os
import shlex
import sys
from pathlib import Path

from farhand_proto.home import Home
from farhand_server.errors import Refusal

_UNIT = """\
[Unit]
Description=Farhand engine

[Service]
Environment={home}
ExecStart={command}
WorkingDirectory=/
Restart=on-failure
RestartSec=2
KillMode=process

[Install]
WantedBy=default.target
"""


class UserService:
    """The service's process waits for the engine's lock, so installing disturbs no running turn."""

    def __init__(self, home: Home, platform: str = sys.platform) -> None:
        self._home = home
        self._launchd = platform == "darwin"
        self._command = [sys.executable, "-P", "-m", "farhand_server", "--service"]
        self._name = "farhand"
        if home.root != (Path.home() / ".farhand").resolve():
            self._name += "-" + hashlib.sha256(os.fsencode(home.root)).hexdigest()[:8]
        if self._launchd:
            self.path = Path.home() / "Library/LaunchAgents" / f"{self._name}.plist"
        else:
            config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
            self.path = config / "systemd/user" / f"{self._name}.service"

    async def install(self) -> str:
        """Returns what is left for the person to do."""
        self.write()
        if self._launchd:
            domain = f"gui/{os.getuid()}"
            is_loaded = not await _complaint("launchctl", "print", f"{domain}/{self._name}")
            problem = (
                ""
                if is_loaded
                else await _complaint("launchctl", "bootstrap", domain, str(self.path))
            )
            later = "launchd starts it at login; for an unattended Mac, turn on automatic login."
            return f"{problem} {later}".strip()
        problem = await _complaint("systemctl", "--user", "daemon-reload") or await _complaint(
            "systemctl", "--user", "enable", "--now", self.path.name
        )
        if problem:
            self.path.unlink()
            raise Refusal(
                f"{problem} Without a systemd user session, add this to your crontab: @reboot "
                f"FARHAND_HOME={shlex.quote(str(self._home.root))} {shlex.join(self._command)}"
            )
        if problem := await _complaint("loginctl", "enable-linger", str(os.getuid())):
            return (
                f"{problem} The engine then starts only when you log in. To have it start at boot, "
                f'run "sudo loginctl enable-linger {os.getuid()}".'
            )
        return ""

    async def remove(self) -> str:
        if not self.path.exists():
            return ""
        # Not stopped: the service may be this very engine, with turns running.
        problem = (
            ""
            if self._launchd
            else await _complaint("systemctl", "--user", "disable", self.path.name)
        )
        self.path.unlink()
        return problem

    def write(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self._launchd:
            agent = {
                "Label": self._name,
                "ProgramArguments": self._command,
                "EnvironmentVariables": {"FARHAND_HOME": str(self._home.root)},
                "WorkingDirectory": "/",
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "AbandonProcessGroup": True,
            }
            import plistlib

            self.path.write_bytes(plistlib.dumps(agent))
        else:
            home = _quoted(f"FARHAND_HOME={self._home.root}")
            self.path.write_text(
                _UNIT.format(home=home, command=" ".join(map(_quoted, self._command)))
            )


def _quoted(word: str) -> str:
    """One word of a unit file, as systemd.syntax(7) and systemd.unit(5) want it."""
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%")):
        word = word.replace(special, escaped)
    return f'"{word}"'


async def _complaint(*command: str) -> str:
    """Run a command, and return a sentence if it failed."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            # An engine that ssh or a bare shell started may not have it, and systemctl needs it.
            env={"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **os.environ},
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
    except OSError:
        return f"There is no {command[0]} on {os.uname().nodename}."
    _, said = await process.communicate()
    cause = " ".join(said.decode(errors="replace").split()).rstrip(".")
    return f'"{" ".join(command)}" failed: {cause}.' if process.returncode else ""
