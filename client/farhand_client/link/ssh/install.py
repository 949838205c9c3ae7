"""Installs this very version on the far machine, through a far shell that is waiting."""

from collections.abc import Callable
from pathlib import Path

from farhand_client.errors import Failure
from farhand_client.link.ssh import wheel
from farhand_client.link.ssh.dial import Dial
from farhand_client.link.ssh.refusals import TurnedAway
from farhand_client.link.ssh.scripts import find_again, one_line_script
from farhand_proto.version import VERSION

# Long enough for pip to compile a dependency that has no wheel for the far machine.
_SILENCE_SECONDS = 1800
_LACKS = {
    "python": "Farhand needs Python 3.11 or newer, and {host} has none. Install one there, with "
    'its package manager or "uv python install", and run this again.',
    "venv": "The Python on {host} cannot make a virtual environment. Install uv there, or that "
    'Python\'s venv package ("apt install python3-venv"), and run this again.',
}


def install(dial: Dial, host: str, say: Callable[[str], None]) -> None:
    """Afterwards the far shell looks for a farhand again."""
    installer, package = Path(__file__).with_name("installer.py").read_bytes(), wheel.build_wheel()
    call = f"fh_run_installer {len(installer)} {wheel.NAME} {len(package)}"
    dial.send(f"{one_line_script('install.sh')} {call} && {find_again(VERSION)}\n".encode())
    try:
        while "installed" not in (fields := dial.hear(_SILENCE_SECONDS)):
            if "send" in fields:
                say(f"Sending Farhand {VERSION} to {host} ({len(package) // 1024} KB)…")
                dial.send(installer + package)
            elif "progress" in fields:
                say(f"{host}: {fields['progress']}…")
            elif sentence := _LACKS.get(fields.get("lacks", "")):
                raise Failure(sentence.format(host=host))
            elif "failed" in fields:
                raise Failure(
                    f"Farhand could not be installed on {host}, and what was there is unchanged. "
                    "Check its disk space, its way to a package index and its Python. It said:\n"
                    + fields["failed"]
                )
    except TurnedAway:
        raise Failure(
            f"The install on {host} was cut short, and what was there still works. Run this again."
        ) from None
    say(f"Installed {host}:{fields['installed']}")
