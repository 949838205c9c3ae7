"""`task diff`: for a terminal in colour with controls spelled out, and for a pipe byte for byte."""

import argparse
import shlex
import sys
from collections.abc import Iterable

from farhand_client.cli.output import BOLD, DIM, GREEN, RED, print_json, say, styled
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.plain import literal
from farhand_client.tasks import words
from farhand_client.tasks.as_json import file_json, result_json
from farhand_client.tasks.reading import detail_of, whole_diff
from farhand_proto.tasks_pb2 import FilePatch, TaskResult

_INEXACT = "is too long or not UTF-8, so it cannot be sent exactly."
_STYLES = {"+": GREEN, "-": RED, "@": DIM}


def diff(args: argparse.Namespace) -> None:
    link = resolve(args).link()
    result, files = whole_diff(link, args.key, args.result or 0)
    if args.json:
        for file in files if args.stat else ():
            file.ClearField("patch")
        print_json(result_json(result) | {"files": [*map(file_json, files)]})
    elif args.stat:
        print(styled(words.result_line(result), BOLD), *map(words.file_line, files), sep="\n")
    elif sys.stdout.isatty():
        print(styled(words.result_line(result), BOLD))
        print_patches(link, args.key, result, files)
    elif cut := next((file for file in files if file.cut), None):
        raise Failure(f"The patch of {cut.path} {_INEXACT} {_by_git(link, args.key, result)}")
    else:
        sys.stdout.buffer.writelines(file.patch.encode() for file in files)
        if not files:
            say("Nothing is changed.")


def print_patches(link: Link, key: str, result: TaskResult, files: Iterable[FilePatch]) -> None:
    for file in files:
        print(f"\n{styled(words.file_line(file), BOLD)}")
        head, hunks, rest = file.patch.partition("\n@@")
        modes = [line for line in head.split("\n") if line.startswith(("old mode", "new mode"))]
        for line in [*modes, *(hunks + rest).removesuffix("\n").split("\n")[1:]]:
            text = literal(line.removesuffix("\r"))
            print(styled(text, style) if (style := _STYLES.get(line[:1])) else text)
        if file.cut:
            print(styled(literal(f"This patch {_INEXACT} {_by_git(link, key, result)}"), BOLD))


def _by_git(link: Link, key: str, result: TaskResult) -> str:
    repo = detail_of(link, key).task.repo
    command = shlex.join(["git", "-C", repo, "diff", "--binary", result.base, result.tree])
    return f"On {link.machine}, this prints all of it: {command}"
