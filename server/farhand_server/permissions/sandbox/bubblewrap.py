"""The sandbox on Linux.

No mount keeps a command from a unix socket that it can see, or from an abstract one once it has
the network. Landlock can refuse just those that were made outside. Where the kernel is too old for
that, the command can make no unix socket to connect with.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from farhand_server.permissions.places import is_within
from farhand_server.permissions.sandbox import seccomp
from farhand_server.permissions.sandbox.bounds import Bounds, Mode, Wrapper

_ISOLATION = (
    *("--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
    *("--new-session", "--die-with-parent"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    # Root needs no capability to write most kernel settings.
    *("--ro-bind", "/proc/sys", "/proc/sys"),
)
# Landlock forbids mounting, so it must start inside. Perl does it in a tenth of Python's time.
# The ruleset handles FS_RESOLVE_UNIX (1 << 16) and SCOPE_ABSTRACT_UNIX_SOCKET (1). FS_REFER
# (1 << 13), which moves files between folders, is denied unless a rule grants it.
_LANDLOCK = """
delete $ENV{PERL_BADLANG};
my $handled = pack "QQQ", 1 << 16 | 1 << 13, 0, 1;
my $ruleset = syscall 444, $handled, 24, 0;
sysopen my $root, "/", 0;
my $rule = pack "Ql", 1 << 13, fileno $root;
$ruleset < 0 || syscall(445, $ruleset, 1, $rule, 0) || syscall(446, $ruleset, 0)
    and die "Landlock: $!\\n";
exec { $ARGV[0] } @ARGV or die "$ARGV[0]: $!\\n";
"""


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    # Given to use Landlock.
    perl: str = ""
    name = "bubblewrap"
    namespaces = True

    def wrap(self, bounds: Bounds) -> Wrapper:
        arguments = [self.program, *_ISOLATION, *_mounts(bounds), "--chdir", str(bounds.workspace)]
        if not bounds.network:
            arguments.append("--unshare-net")
        reader, writer = os.pipe()
        os.write(writer, seccomp.program(os.uname().machine, unix_sockets=bool(self.perl)))
        os.close(writer)
        arguments += ["--seccomp", str(reader)]
        if self.perl:
            arguments += ["--setenv", "PERL_BADLANG", "0", "--", self.perl, "-e", _LANDLOCK]
        return Wrapper([*arguments, "--"], (reader,))


def _mounts(bounds: Bounds) -> list[str]:
    words: list[str | Path] = ["--bind", bounds.tmp, "/tmp"] if bounds.tmp else []
    sealed: list[str | Path] = []
    for path, mode in bounds.modes.items():
        if mode is Mode.WRITABLE:
            words += ["--bind", path, path]
            # A folder cannot be renamed while it is a mount point, even a covered one. Covering
            # them leaves one file system, across which files can still be renamed and linked.
            if pins := [pin for pin in bounds.pinned if is_within(pin, path)]:
                for pin in sorted(pins, reverse=True):
                    words += ["--tmpfs", pin]
                words += ["--bind", path, path]
        elif mode is Mode.READ_ONLY:
            words += ["--ro-bind", path, path]
        elif not path.is_dir():
            # Only --dev-bind lets a device be opened.
            words += ["--dev-bind" if mode is Mode.HIDDEN else "--ro-bind", os.devnull, path]
        else:
            words += ["--perms", "0700" if mode is Mode.HIDDEN else "0000", "--tmpfs", path]
            sealed += ["--remount-ro", path]
    return list(map(str, words + sealed))
