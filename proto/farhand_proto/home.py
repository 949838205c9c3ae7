"""Where things are under FARHAND_HOME."""

import os
import socket
import stat
from pathlib import Path

# sun_path holds 104 bytes on macOS and 108 on Linux, with the closing NUL.
_LONGEST_SOCKET_PATH = 103
_LONGEST_SOCKET_NAME = 24


class Home:
    """`state/` and `work/` are the engine's, `client/` is the client's."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.state = root / "state"
        self.work = root / "work"
        self.client = root / "client"
        self.lock = self.state / "engine.lock"
        # There from a deliberate stop until the next start, so that a redial does not undo it.
        self.stopped = self.state / "stopped"
        # The Python of a newer Farhand, installed elsewhere, that found an older engine running.
        self.successor = self.state / "successor"
        self.log = self.state / "engine.log"
        self.store = self.state / "store.db"
        # No sandbox sees into `client/`.
        self.backups = self.client / "backups"
        # For the demo's engine: the user's own home, whose models it uses and no command may reach.
        self.lender: Home | None = None

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("FARHAND_HOME") or "~/.farhand").expanduser().resolve())

    def make(self, folder: Path) -> Path:
        """Create a folder of this home, with every new level private to the user."""
        if not folder.is_dir():
            if folder == self.root:
                folder.parent.mkdir(parents=True, exist_ok=True)
            else:
                self.make(folder.parent)
            folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def is_backed_up(self, path: Path) -> bool:
        """The store, the attachments, and all that the user keeps here themselves."""
        if path == self.store or path.is_relative_to(self.work / "attachments"):
            return True
        others = self.state, self.work, self.client, self.root / "install"
        return self.root in path.parents and not any(map(path.is_relative_to, others))

    @property
    def sockets(self) -> Path:
        """The private folder of the engine's sockets: `state/`, unless that path is too long."""
        if len(os.fsencode(self.state)) + _LONGEST_SOCKET_NAME < _LONGEST_SOCKET_PATH:
            return self.make(self.state)
        import hashlib

        digest = hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]
        # Not TMPDIR: every shell must arrive at the same path.
        folder = Path(f"/tmp/farhand-{os.getuid()}-{digest}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise PermissionError(
                f"{folder} is not private to you. Remove it, or use a shorter FARHAND_HOME."
            )
        return folder

    @property
    def socket(self) -> Path:
        return self.sockets / "engine.sock"

    def is_listening(self) -> bool:
        """Whether an engine has the socket. A crashed one leaves the file behind."""
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(str(self.socket))
            except BlockingIOError:  # Its backlog is full.
                return True
            except (FileNotFoundError, ConnectionRefusedError):
                return False
            return True
