"""`farhand completion`: a short script for each shell, and the offers that it comes back for.

The script hands the line so far to `farhand __complete`, which reads the parsers. So a script that
was saved long ago still completes the installed version's commands.
"""

import argparse
import contextlib
import os
import shlex

from farhand_client.cli.commands import COMMANDS, find, parser_of
from farhand_client.errors import Failure
from farhand_client.plain import one_line
from farhand_proto.home import Home

# The whole answer where the shell should complete a file's name in its own way.
_FILES = ":files"

_SCRIPTS = {
    "bash": r"""_farhand() {
    local offer
    COMPREPLY=()
    while IFS=$'\t' read -r offer _; do
        if [[ $offer == :files ]]; then
            compopt -o default 2>/dev/null
        else
            COMPREPLY+=("$offer")
        fi
    done < <(command farhand __complete "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
}
complete -F _farhand farhand""",
    "zsh": r"""#compdef farhand
_farhand() {
    local line="${words[1,CURRENT-1]} $IPREFIX$PREFIX"
    local -a offers=(${(f)"$(command farhand __complete "$line" 2>/dev/null)"})
    if [[ $offers[1] == :files ]]; then
        [[ $PREFIX == --*=* ]] && compset -P 1 '*='
        _files
    else
        offers=("${(@)offers//:/\:}")
        offers=("${(@)offers/$'\t'/:}")
        _describe farhand offers
    fi
}
if [[ $funcstack[1] == _farhand ]]; then
    _farhand "$@"
else
    (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
    compdef _farhand farhand
fi""",
    "fish": r"""function __farhand_complete
    set -l line (commandline -cp | string collect)
    set -l offers (command farhand __complete "$line" 2>/dev/null)
    if test "$offers[1]" = :files
        set -l parts (commandline -ct | string match -r -- '^(--[^=]*=|)(.*)')
        string join -- \n $parts[2](__fish_complete_path $parts[3])
    else
        string join -- \n $offers
    end
end
complete -c farhand -f -a '(__farhand_complete)'""",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Examples, for ~/.bashrc, ~/.zshrc and ~/.config/fish/config.fish:\n"
        '  eval "$(farhand completion bash)"\n'
        '  eval "$(farhand completion zsh)"\n'
        "  farhand completion fish | source"
    )
    parser.add_argument("shell", choices=_SCRIPTS, help="the shell that will read it")


def run(args: argparse.Namespace) -> int:
    print(_SCRIPTS[args.shell])
    return 0


def offer(line: str, replaced: str | None = None) -> int:
    """Print a word and its meaning a line. Bash replaces only the end of a word that has : = @."""
    *words, typed = _words(line)
    kept = len(typed) - len(replaced) if replaced is not None and typed.endswith(replaced) else 0
    option, equals, _ = typed.partition("=") if typed.startswith("--") else ("", "", "")
    lead = option + equals if equals else ""
    offers = _offers([*words[1:], option] if lead else words[1:], typed.removeprefix(lead))
    if offers is None:
        print(_FILES)
    for word, meaning in (offers or {}).items():
        # Bash puts an offer on the line unquoted.
        if (lead + word).startswith(typed) and shlex.quote(word) == word:
            print(f"{(lead + word)[kept:]}\t{one_line(meaning)}".rstrip())
    return 0


def _words(line: str) -> list[str]:
    """The last is the one being typed, which may be empty or have an open quote."""
    for closing in ("", '"', "'"):
        with contextlib.suppress(ValueError):
            *words, last = shlex.split(f"{line}_{closing}")
            return [*words, last[:-1]]
    return [""]


def _offers(words: list[str], typed: str) -> dict[str, str] | None:
    """What may follow `words`, or None for a file's name."""
    if words == ["help"] or not (words or typed.startswith("-")):
        return COMMANDS
    name = "chat"
    if (place := find(words)) is not None:
        name, words = words[place], words[:place] + words[place + 1 :]
    if name not in COMMANDS:
        return {}
    parser = parser_of(name)
    line = parser.sort(words)
    given = [words[place] for place in line.plain]
    if parser.subcommands and given:
        parser = parser.subcommands.get(given.pop(0), parser)
    if typed.startswith("-") and "--" not in words:
        options = next(iter(parser.subcommands.values()), parser).options
        return {name: each.help or "" for name, each in options.items() if name.startswith("--")}
    far = any(option.startswith(("--host", "--at=")) for option in line.options)
    if line.wanting:
        return _values(name, line.wanting, far)
    if place is None:
        return COMMANDS
    if parser.subcommands and not line.plain:
        return {name: each.description or "" for name, each in parser.subcommands.items()}
    return _values(name, wanted[0], far) if (wanted := parser.positionals[len(given) :]) else {}


def _values(command: str, argument: argparse.Action, far: bool) -> dict[str, str] | None:
    if argument.metavar in ("PATH", "FILE"):
        return None
    if command == "manual" and not argument.option_strings:
        from farhand_proto.manual.pages import installed

        return {page.name: page.title for page in installed()}
    if argument.dest in ("host", "at"):
        from farhand_client.link.machines import Machines, PairedMachine, SshMachine

        kind = SshMachine if argument.dest == "host" else PairedMachine
        with contextlib.suppress(Failure):
            known = Machines(Home.from_environment()).all()
            return {machine.name: "" for machine in known if isinstance(machine, kind)}
    if argument.dest in ("id", "conversation", "key") and not far:
        with contextlib.suppress(Failure):
            return _from_the_engine(command)
    return {str(choice): "" for choice in argument.choices or ()}


def _from_the_engine(command: str) -> dict[str, str]:
    """Only from a local one that is running: Tab starts nothing, and dials nowhere."""
    from farhand_client.link.link import Link
    from farhand_client.link.local import LocalRoad
    from farhand_client.questions import open_questions
    from farhand_proto.conversations_pb2 import ListRequest
    from farhand_proto.settings_pb2 import SettingsRequest

    link = Link(LocalRoad(Home.from_environment(), start=False), patience=0)
    if command == "answer":
        return {question.id: question.text[:100] for question in open_questions(link)}
    if command == "config":
        settings = link.call(lambda api: api.settings.Get(SettingsRequest())).settings
        return {setting.key: setting.about for setting in settings}
    if command == "task":
        from farhand_proto.conversations_pb2 import Place
        from farhand_proto.tasks_pb2 import BoardRequest

        request = BoardRequest(place=Place(directory=os.getcwd()), limit=50)
        board = link.call(lambda api: api.boards.Show(request))
        return {task.key: task.title for column in board.columns for task in column.tasks}
    rows = link.call(lambda api: api.conversations.List(ListRequest(limit=50))).conversations
    return {row.id: row.title for row in rows}
