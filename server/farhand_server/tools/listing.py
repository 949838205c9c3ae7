"""Lists the files that git does not ignore, with rg or else with git."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from farhand_server.permissions.places import is_within
from farhand_server.permissions.sandbox import Cell
from farhand_server.tools import process
from farhand_server.tools.tool import Context, Failure

MOST_FILES = 500_000
# check-ignore takes -z only with --stdin.
_CHECK_IGNORE = r"""
store=$1 tree=$2; shift 2
printf './%s\0' "$@" | "$0" "$store" "$tree" check-ignore --no-index -z --stdin
"""


def find_program(name: str, context: Context) -> str | None:
    """Searches need no permission, so they run no program that the workspace could supply."""
    folders = context.environment.get("PATH", os.defpath).split(":")
    for folder in filter(os.path.isabs, folders):
        found = shutil.which(name, path=folder)
        if found and not is_within(os.path.realpath(found), context.workspace):
            return found
    return None


def need_git(context: Context) -> str:
    git = find_program("git", context)
    if git is None:
        raise Failure("Searching needs rg or git on PATH, outside the workspace. Use bash.")
    return git


async def consult(
    arguments: Sequence[str],
    folder: Path,
    context: Context,
    receive: Callable[[bytes], None],
    settings: Mapping[str, str] | None = None,
    cell: Cell | None = None,
) -> str:
    """Run rg or git. The result is its complaint, or empty if it had none."""
    # These lead to the user's own ignore file. Any other variable could only skew the result.
    kept = ("HOME", "XDG_CONFIG_HOME", "PATH")
    environment = {name: context.environment[name] for name in kept if name in context.environment}
    environment |= {"LC_ALL": "C.UTF-8", **(settings or {})}
    with tempfile.TemporaryFile() as errors:
        if cell:
            inside = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(folder), *arguments]
            with cell.launch(inside, environment, context.denied) as it:
                status = await process.run(
                    it.arguments,
                    folder,
                    it.environment,
                    receive,
                    errors,
                    descriptors=it.descriptors,
                )
        else:
            status = await process.run(arguments, folder, environment, receive, errors)
        errors.seek(0)
        complaint = errors.read(600).decode(errors="replace").strip()
    return "" if status in (0, 1) else complaint or f"{arguments[0]} ended with status {status}"


async def files_under(
    root: Path, context: Context, like: Sequence[str] = ()
) -> tuple[list[str], str]:
    """Paths relative to `root`, in no order, and what went wrong if some may be missing.

    Files whose names fit none of the globs `like` may be left out.
    """
    rg = find_program("rg", context)
    names = Names()
    complaint = ""
    # A folder that is ignored as a whole was asked for by name, so its files are wanted.
    for ignoring in (True, False):
        if rg:
            command = [rg, "--files", *walking(root, like, ignoring=ignoring)]
            complaint = await consult(command, root, context, names.add)
        else:
            complaint = await _list_with_git(root, context, ignoring, names)
        if names.files or (rg and like and ignoring and await _has_files(rg, root, context)):
            break
    return names.files, complaint


def walking(root: Path, like: Sequence[str] = (), *, ignoring: bool = True) -> list[str]:
    """The options with which rg goes through a folder."""
    options = ["--no-config", "--null", "--hidden", "--no-ignore-dot", "--glob=!.git"]
    if like:  # A type, because --glob would bring ignored files back.
        options += [*(f"--type-add=wanted:{glob}" for glob in like), "--type=wanted"]
    if not ignoring:
        options.append("--no-ignore")
    elif _repository_of(root) is None:
        options += ["--no-require-git", "--no-ignore-parent"]
    return options


async def ignored_in(folder: Path, entries: Sequence[str], context: Context) -> set[str]:
    """Those of the folder's entries that git ignores. There are none if git is not there."""
    names = Names()
    if git := find_program("git", context):
        with _bare_git(git, folder) as command:
            script = ["/bin/sh", "-c", _CHECK_IGNORE, *command, *entries]
            await consult(script, folder, context, names.add)
    return {name.removeprefix("./") for name in names.files}


class Names:
    """Collects NUL-separated names. git lists a nested repository as one name with a slash."""

    def __init__(self) -> None:
        self.files: list[str] = []
        self.nested: list[str] = []
        self.prefix = ""
        self._rest = b""

    def add(self, chunk: bytes) -> None:
        whole, _, self._rest = (self._rest + chunk).rpartition(b"\0")
        names = filter(None, os.fsdecode(whole).split("\0"))
        if self.prefix or b"/\0" in whole + b"\0":
            for name in names:
                (self.nested if name.endswith("/") else self.files).append(self.prefix + name)
        else:
            self.files += names
        if len(self.files) > MOST_FILES:
            raise Failure(f"There are over {MOST_FILES:,} files there. Give a narrower path.")


async def _has_files(rg: str, root: Path, context: Context) -> bool:
    said: list[bytes] = []
    script = ["/bin/sh", "-c", '"$0" --files --quiet "$@" && echo yes', rg, *walking(root)]
    await consult(script, root, context, said.append)
    return bool(said)


async def _list_with_git(root: Path, context: Context, ignoring: bool, names: Names) -> str:
    git = need_git(context)
    options = ["ls-files", "-z", "--others", *["--exclude-standard"] * ignoring]
    complaint = ""
    names.nested.append("")
    while names.nested:
        names.prefix = names.nested.pop()
        folder = root / names.prefix
        with _bare_git(git, folder) as command:
            complaint = await consult([*command, *options], folder, context, names.add) or complaint
    return complaint


@contextlib.contextmanager
def _bare_git(git: str, folder: Path) -> Iterator[list[str]]:
    """A git command that sees the working tree through an empty repository.

    The real one's config, which can name programs to run, is then never read. With no index,
    every file counts as untracked, which is also how rg sees them.
    """
    top = _repository_of(folder) or folder
    with tempfile.TemporaryDirectory(prefix="farhand-") as name:
        store = Path(name)
        (store / "objects").mkdir()
        (store / "refs").mkdir()
        (store / "HEAD").write_text("ref: refs/heads/main\n")
        (store / "config").write_text("[core]\nfsmonitor =\n")
        (store / "info").mkdir()
        (store / "info/exclude").symlink_to(top / ".git/info/exclude")
        yield [git, f"--git-dir={store}", f"--work-tree={top}"]


def _repository_of(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if os.path.exists(top / ".git")), None)
