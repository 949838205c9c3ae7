"""Runs the commit's git as a command of the model's would be run, and passes files to and from it.

Hooks, filters and config can run programs, so the engine runs no git of its own on the repository.
"""

import asyncio
import io
import os
import secrets
import shlex
import shutil
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from farhand_proto.wire import MIB
from farhand_server.permissions.access import Reach
from farhand_server.tools import command
from farhand_server.tools.committing.share import File
from farhand_server.tools.output import Output
from farhand_server.tools.tool import Context, Failure

_MOST_BYTES = 256 * MIB
_MOST_SECONDS = 600
# Read once: an upgrade may replace the files while this version still runs.
_SCRIPTS = {path.name: path.read_text() for path in Path(__file__).parent.glob("*.sh")}


@dataclass(frozen=True)
class Repository:
    """As it stands, for the paths that were asked about."""

    base: str
    head: dict[bytes, File]
    index: dict[bytes, File]
    ignored: set[bytes]
    # Those whose line endings git converts, so that either kind on disk is no change.
    converted: set[bytes]


@dataclass(frozen=True)
class Exchange:
    """Paths are relative to the workspace, which may be below the repository's `top`."""

    context: Context
    reach: Reach
    top: Path
    # The engine's own folder, which a sandbox can only read.
    given: Path

    async def read(self, paths: Iterable[bytes]) -> Repository:
        self._list("paths", paths)
        _, packed = await self._run("read.sh")
        import tarfile

        try:
            return await asyncio.to_thread(self._unpack, packed)
        except (tarfile.TarError, KeyError):
            raise Failure(
                "The repository's files could not be read, so nothing was done."
            ) from None

    async def commit(
        self, base: str, message: str, files: Mapping[bytes, File], staged: Mapping[bytes, File]
    ) -> tuple[str, str]:
        """What git and its hooks said, and an account of the commit."""
        (self.given / "message").write_bytes(message.encode(errors="replace"))
        await asyncio.to_thread(self._lay_out, "commit", files)
        await asyncio.to_thread(self._lay_out, "staged", staged)
        said, account = await self._run("write.sh", base=base)
        return said, account.decode(errors="replace")

    @property
    def _prefix(self) -> bytes:
        below = self.context.workspace.relative_to(self.top).parts
        return b"".join(os.fsencode(part) + b"/" for part in below)

    def _list(self, name: str, paths: Iterable[bytes]) -> None:
        prefix = self._prefix
        (self.given / name).write_bytes(b"".join(prefix + path + b"\0" for path in paths))

    def _lay_out(self, name: str, files: Mapping[bytes, File]) -> None:
        self._list(f"{name}.gone", (path for path, file in files.items() if not file))
        self._list(f"{name}.kept", (path for path, file in files.items() if file))
        (self.given / name).mkdir()
        kept = [(path, file) for path, file in files.items() if file]
        # Links come last, so that nothing is written through one.
        targets = {path: self.given / name / os.fsdecode(self._prefix + path) for path, _ in kept}
        for target in targets.values():
            target.parent.mkdir(parents=True, exist_ok=True)
        # Git goes by the attributes in the tree that it is given, committed or not.
        root, taken = self.given / name, set(targets.values())
        for folder in {up for target in taken for up in target.relative_to(root).parents}:
            source, copy = (place / folder / ".gitattributes" for place in (self.top, root))
            if copy not in taken and source.is_file() and not source.is_symlink():
                shutil.copyfile(source, copy)
        for path, (mode, content) in sorted(kept, key=lambda each: stat.S_ISLNK(each[1][0])):
            if stat.S_ISLNK(mode):
                os.symlink(content, targets[path])
            else:
                targets[path].write_bytes(content)
                targets[path].chmod(mode & 0o777)

    def _unpack(self, packed: bytes) -> Repository:
        import tarfile

        folders: dict[bytes, dict[bytes, File]] = {b"head": {}, b"staged": {}}
        notes, prefix = {}, self._prefix
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as archive:
            for member in archive:
                first, _, path = os.fsencode(member.name).removeprefix(b"./").partition(b"/")
                path = path.removeprefix(prefix)
                if member.issym():
                    folders[first][path] = stat.S_IFLNK, os.fsencode(member.linkname)
                elif member.isfile() and not member.issparse():
                    content = packed[member.offset_data : member.offset_data + member.size]
                    if path:
                        folders[first][path] = stat.S_IFREG | member.mode & 0o777, content
                    else:
                        notes[first] = content
        if notes[b"unmerged"]:
            raise Failure("The repository has conflicts that are not resolved. Nothing was done.")
        ignored = {path.removeprefix(prefix) for path in notes[b"ignored"].split(b"\0")}
        base = notes[b"base"].decode(errors="replace").strip()
        converted = {path.removeprefix(prefix) for path in _converted(notes)}
        return Repository(base, folders[b"head"], folders[b"staged"], ignored, converted)

    async def _run(self, script: str, **variables: str) -> tuple[str, bytes]:
        """What it said before its mark, and the bytes after. Raises Failure."""
        context, mark, received = self.context, secrets.token_hex(16), bytearray()
        if cell := context.cell:
            readable = [*cell.readable(), self.given]
            context = replace(context, cell=replace(cell, readable=lambda: readable))
        variables |= {"top": str(self.top), "given": str(self.given), "mark": mark}
        text = "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
        # A prelude may have left the shell in a strict mode.
        text = f"set +euC\n{text}{_SCRIPTS[script]}"

        def receive(chunk: bytes) -> None:
            received.extend(chunk)
            if len(received) > _MOST_BYTES:
                raise Failure(
                    f"git printed over {_MOST_BYTES // MIB} MB. Commit with bash instead."
                )

        try:
            async with asyncio.timeout(_MOST_SECONDS):
                status = await command.run(text, self.reach, context, receive)
        except TimeoutError:
            raise Failure(f"git did not end within {_MOST_SECONDS} s. See git status.") from None
        before, marked, after = bytes(received).rpartition(mark.encode())
        output = Output(lambda _: None)
        output.add(before if marked else after)
        output.close()
        said = output.text().strip()
        if not marked:
            advice = command.advice(said, self.reach, context).replace("calling bash", "calling it")
            raise Failure(f"Nothing was committed (exit {status}).\n{said}{advice}")
        return said, after


def _converted(notes: Mapping[bytes, bytes]) -> Iterable[bytes]:
    """For each path, check-attr gives its name, `text` and a value, and then the same for `eol`."""
    words = notes[b"attributes"].split(b"\0")[:-1]
    always = notes[b"autocrlf"].strip().lower() in (b"true", b"input")
    for path, text, eol in zip(words[::6], words[2::6], words[5::6], strict=True):
        if text != b"unset" and (always or text != b"unspecified" or eol in (b"lf", b"crlf")):
            yield path
