"""The `farhand` command: runs the one that was asked for, and turns failures into sentences."""

import gc
import os
import sys
from typing import NoReturn

from farhand_client.cli import streams
from farhand_client.cli.commands import COMMANDS, find, overview, parser_of
from farhand_client.cli.output import say
from farhand_client.cli.parser import did_you_mean
from farhand_client.errors import Failure, explain

# What other programs call these.
_ELSEWHERE = {
    "connect": ("login", "auth"),
    "disconnect": ("logout",),
    "conversations": ("list", "ls", "history", "sessions"),
    "resume": ("continue", "attach"),
    "task": ("tasks", "board"),
    "config": ("settings",),
    "spend": ("cost", "stats"),
    "engine status": ("status",),
    "engine start": ("start",),
    "engine stop": ("stop",),
    "engine restart": ("restart",),
}


def main() -> NoReturn:
    # gRPC's fork handlers abort children, and its log lines would land in the middle of the screen.
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Imports make much that lives and nothing to collect.
    gc.set_threshold(100_000)
    code = 1
    try:
        streams.prepare()
        code = _run_and_report(sys.argv[1:])
    finally:
        # Tearing the interpreter down takes longer than most commands do.
        os._exit(code)


def _run_and_report(words: list[str]) -> int:
    code = 0
    try:
        try:
            code = _run(words)
        except SystemExit as leaving:
            code = int(leaving.code or 0)
        finally:
            sys.stdout.flush()
    except (KeyboardInterrupt, EOFError):
        say("")
        return 1
    except BrokenPipeError:  # The reader has had enough.
        pass
    except Exception as error:
        say(sentence := explain(error))
        if _promises_an_outcome(words):
            from farhand_client.cli.outcome import Outcome

            Outcome().end("error", sentence).print_json()
        return 1
    return code


def _run(words: list[str]) -> int:
    match words:
        case ["__complete", line, *rest]:
            from farhand_client.cli.completion import offer

            return offer(line, *rest[:1])
        case ["-h" | "--help" | "help"] | ["help", "-h" | "--help" | "help"]:
            print(overview())
            return 0
        case ["-h" | "--help" | "help", *rest]:
            words = [*rest, "--help"]
        case ["--version" | "-V" | "-v", *rest]:
            words = ["version", *rest]
    name = "chat"
    if (place := find(words)) is not None:
        name, words = words[place], words[:place] + words[place + 1 :]
        if name.lower() not in COMMANDS:
            parser_of("chat").read(words[:place])  # It may be the value of a mistyped option.
            raise Failure(f'There is no command "{name}".{_hint(name)}')
    name = name.lower()
    args = parser_of(name).read(words)
    # A relay's errors belong in its service's log, and a version is not worth the imports.
    if name not in ("relay", "version", "bridge"):
        streams.catch_stray_errors()
    code: int = args.run(args)
    return code


def _hint(typed: str) -> str:
    if " " in typed:
        return ' To run it as a prompt, put "exec" before it.'
    for ours, theirs in _ELSEWHERE.items():
        if typed.lower() in theirs:
            return f' Did you mean "{ours}"?'
    return did_you_mean(typed, COMMANDS) or ' See "farhand --help".'


def _promises_an_outcome(words: list[str]) -> bool:
    names = {word.partition("=")[0] for word in words}
    command = "chat" if (place := find(words)) is None else words[place].lower()
    is_headless = command in ("exec", "do") or "--once" in names
    is_headless |= command == "run" and "--list" not in names
    return bool(is_headless and names & {"--json", "--stream-json"})
