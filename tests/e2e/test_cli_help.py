"""Help, hints, completion and the manual's reference, which all come from the same parsers."""

import argparse
import re
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_client.cli.commands import COMMANDS, find, overview, parser_of
from farhand_client.cli.completion import offer
from farhand_client.errors import Failure
from farhand_client.link.machines import Machines, SshMachine
from harness import reference
from harness.programs import need
from harness.terminal import TAB, Terminal, ctrl


def read(*words):
    place = find(list(words))
    if place is None:
        return parser_of("chat").read(list(words))
    return parser_of(words[place]).read([*words[:place], *words[place + 1 :]])


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_subcommand_has_help_with_examples_that_it_accepts(name, capsys):
    assert f"\n  {name} " in overview()
    for parser in parser_of(name).family:
        with pytest.raises(SystemExit):
            read(*parser.prog.split()[1:], "--help")
        shown = capsys.readouterr().out
        assert shown.startswith(f"usage: {parser.prog} ")
        assert all(argument.help for argument in parser._actions), parser.prog
        assert not any(each.dest == "action" for each in parser.positionals), "use subcommand()"
        assert reference.examples(parser), f"{parser.prog} has no example"
        for example in reference.examples(parser):
            assert example in shown and "Example" not in example
            line = re.search(r"farhand( [^|<>)]*|$)", example)[0]
            args = read(*shlex.split(line, comments=True)[1:])
            assert args.run is parser.get_default("run")
            assert parser.get_default("action") in (None, getattr(args, "action", None))


def test_the_reference_is_current():
    stale = "Run: .venv/bin/python tests/harness/reference.py"
    assert reference.PAGE.read_text() == reference.current_page(), stale


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("exec Hi --modle x", 'no option "--modle". Did you mean "--model"?'),
        ("chat -p Hi", 'use "farhand exec PROMPT"'),
        ("exec Hi -yolo", 'Did you mean "--yolo"?'),
        ("exec --max-t=3 Hi", 'Did you mean "--max-turns"?'),
        ("exec Hi --zzz", 'See "farhand exec --help"'),
        ("config ste model x", 'no subcommand "ste". Did you mean "set"?'),
        ("machines --at devbox", 'has no option "--at"'),
        ("config set model x --porject", 'Did you mean "--project"?'),
        ("exec Hi --reasoning hihg", 'Did you mean "high"? It takes auto, low'),
        ("completion zhs", 'Did you mean "zsh"?'),
        ("exec fix the test", '"the" is one word too many. Put quotes'),
        ("exec Hi --max-cost nan", '--max-cost: "nan" is not a number above 0'),
        ("exec Hi --max-turns 1.5", "not a whole number"),
        ("logs --tail -1", "not a whole number from 0"),
        ("exec Hi --model", "--model: expected one argument"),
    ],
)
def test_a_wrong_word_gets_the_nearest_right_one(line, hint):
    with pytest.raises(Failure, match=re.escape(hint)):
        read(*line.split())


def test_words_are_read_as_people_type_them():
    assert read("--max-cost", "$2.50", "exec", "--", "--help").max_cost == 2.5
    assert read("exec", "--", "--help").prompt == "--help"
    assert read("exec", "- a list\n- of things").prompt.startswith("- a list")
    assert read("exec", "--model", "exec", "-").prompt == "-"
    assert read("exec", "Hi", "--reasoning=HIGH").reasoning == "high"
    assert read("--once", "-1 is wrong").once == "-1 is wrong"
    assert read("logs", "-n20").tail == 20 and read("--once", "").once == ""
    assert read("config", "--workspace", "set").action == "list"
    assert read("config", "SET", "k", "--json", "-1", "x").value == ["-1", "x"]


@given(st.permutations([["--json"], ["--host", "get"], ["--project"], ["--at=x"], *[None] * 3]))
@settings(max_examples=30)
def test_options_mean_the_same_wherever_they_stand(order):
    plain = iter(["set", "model", "a/b"])
    args = read("config", *(word for part in order for word in part or [next(plain)]))
    assert (args.action, args.key, args.value) == ("set", "model", ["a/b"])
    assert args.json and args.project and (args.host, args.at) == ("get", "x")


_WORDS = [*COMMANDS, "set", "--", "-", "--json", "--model", "--tail=", "'", '"', "\\", "é", "%s"]


@given(st.lists(st.sampled_from(_WORDS), max_size=5))
@settings(max_examples=100)
def test_any_line_is_read_or_refused_and_can_be_completed(tmp_path, monkeypatch, words):
    monkeypatch.setenv("FARHAND_HOME", str(tmp_path))
    assert offer(" ".join(["farhand", *words])) == 0
    try:
        assert isinstance(parser_of("config").read(words), argparse.Namespace)
    except Failure as refusal:
        assert str(refusal).endswith((".", "?"))


# What is typed before Tab, and what the line then is.
_COMPLETIONS = [
    ("farhand doc", "farhand doctor"),
    ("farhand --host devbox:app config un", "farhand --host devbox:app config unset"),
    ("farhand config set --pro", "farhand config set --project"),
    ('farhand exec "a b" --reasoning xh', 'farhand exec "a b" --reasoning xhigh'),
    ("farhand exec --reasoning=me", "farhand exec --reasoning=medium"),
    ("farhand exec --attach not", "farhand exec --attach notes.txt"),
    ("farhand exec --attach=not", "farhand exec --attach=notes.txt"),
    ("farhand logs --host me@d", "farhand logs --host me@devbox"),
]


@pytest.fixture
def known(machine):
    (machine.cwd / "notes.txt").touch()
    Machines(machine.home).remember(SshMachine("me@devbox", ""))
    return machine


@pytest.mark.parametrize("shell", [("bash", "--norc"), ("zsh", "-f")], ids=["bash", "zsh"])
def test_tab_completes_in_the_real_shell(known, shell):
    name, plainly = shell
    with Terminal([need(name), plainly], env=known.environment, cwd=known.cwd, columns=120) as tty:
        tty.type(f'eval "$(farhand completion {name})"; echo loaded$?\n')
        tty.wait_for("loaded0")
        for typed, completed in _COMPLETIONS:
            tty.type(f"{ctrl('u')}{typed}{TAB}")
            tty.wait_for(completed)
    assert not known.engines()


def test_fish_completes_too(known):
    script = "farhand completion fish | source; for line in $argv; complete -C $line; end"
    command = [need("fish"), "--no-config", "-c", script, *(typed for typed, _ in _COMPLETIONS)]
    done = subprocess.run(command, env=known.environment, cwd=known.cwd, capture_output=True)
    offered = [line.partition("\t")[0] for line in done.stdout.decode().splitlines()]
    assert offered == [completed.split()[-1] for _, completed in _COMPLETIONS], done.stderr
