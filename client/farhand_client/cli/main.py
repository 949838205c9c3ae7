"""The `farhand` command: finds the one that was asked for, and turns failures into sentences."""

import argparse
import gc
import importlib
import os
import sys
from typing import NoReturn

from farhand_client.errors import Failure

# Each is a module of this package with `configure(parser)` and `run(args) -> exit code`.
COMMANDS = {
    "chat": "Talk to the agent. This is what plain `farhand` does.",
    "exec": "Run one prompt to its end, and print the answer.",
    "resume": "Pick or open an earlier conversation.",
    "conversations": "List, show, export, rename, pin, archive or delete conversations.",
    "search": "Search all conversations.",
    "inbox": "List the questions that wait for you.",
    "answer": "Answer a question.",
    "connect": "Add a model provider.",
    "disconnect": "Forget a provider and its key.",
    "models": "List the models that each provider offers.",
    "engine": "Show, start, stop, restart or install the engine.",
    "serve": "Make this engine reachable through a relay, and print a pairing code.",
    "pair": "Pair this device with a machine that is serving.",
    "devices": "List, rename and revoke paired devices.",
    "machines": "List the machines that this client knows.",
    "forward": "Reach a loopback port of another machine here.",
    "relay": "Run a relay.",
    "version": "Print the version.",
    "bridge": "Join standard input and output to the engine. --host runs it on the far machine.",
}
_WITHOUT_ENGINE = {"relay", "bridge", "machines", "pair"}
_OPTIONS_WITH_VALUES = {"--host", "--at", "--remote-command", "--relay", "--model", "--workspace"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Failure(f'{message[0].upper()}{message[1:]}. See "{self.prog} --help".')


def main() -> NoReturn:
    # gRPC's fork handlers abort children, and its log lines would land in the middle of the screen.
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Imports make much that lives and nothing to collect.
    gc.set_threshold(100_000)
    try:
        code = _run_and_report(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        code = 0
    # Tearing the interpreter down takes longer than most commands do.
    os._exit(code)


def _run_and_report(words: list[str]) -> int:
    try:
        return _run(words)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except (KeyboardInterrupt, EOFError):
        print(file=sys.stderr)
        return 1
    except BrokenPipeError:
        raise
    except (Failure, OSError) as failure:
        from farhand_client.cli.output import say

        say(str(failure))
        if "--json" in words and ("exec" in words or any(w.startswith("--once") for w in words)):
            from farhand_client.cli.outcome import Outcome

            Outcome().end("error", str(failure)).print_json()
        return 1


def _run(words: list[str]) -> int:
    name, rest = _split(words)
    if name not in COMMANDS:
        import difflib

        close = difflib.get_close_matches(name, COMMANDS, n=1)
        hint = f'Did you mean "{close[0]}"?' if close else 'See "farhand --help".'
        raise Failure(f'There is no command "{name}". {hint}')
    command = importlib.import_module(f"farhand_client.cli.{name}")
    parser = Parser(prog=f"farhand {name}", description=COMMANDS[name], allow_abbrev=False)
    command.configure(parser)
    if name not in _WITHOUT_ENGINE:
        from farhand_client.cli.target import add_options

        add_options(parser)
    code: int = command.run(parser.parse_intermixed_args(rest))
    return code


def _split(words: list[str]) -> tuple[str, list[str]]:
    """The command, and all other words. Options may stand before it."""
    if words[:1] == ["--version"]:
        return "version", words[1:]
    if words in (["-h"], ["--help"], ["help"]):
        print(_overview())
        raise SystemExit(0)
    index = 0
    while index < len(words):
        word = words[index]
        if not word.startswith("-"):
            return word, words[:index] + words[index + 1 :]
        if word.partition("=")[0] not in {*_OPTIONS_WITH_VALUES, "--json", "--yolo"}:
            break
        index += 2 if word in _OPTIONS_WITH_VALUES else 1
    return "chat", words


def _overview() -> str:
    rows = "\n".join(f"  {name:<15}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: farhand [COMMAND] [--host [USER@]HOST[:PATH] | --at NAME[:PATH]] [--json] ...\n\n"
        f"A coding agent that lives on the machine where the code is.\n\n{rows}\n\n"
        '"farhand COMMAND --help" tells more.'
    )
