"""Finding and reading instruction files, skills, prompt files and settings, with no engine."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_proto.home import Home
from farhand_proto.projects_pb2 import Skill
from farhand_server.errors import Invalid
from farhand_server.instructions import front_matter, reader, survey
from farhand_server.instructions.front_matter import Headed
from farhand_server.instructions.prompts import expand, prompt_of
from farhand_server.instructions.reader import Fence, Reader, Text
from farhand_server.instructions.skills import LISTING_BYTES, listing
from farhand_server.settings.files import SettingsFiles
from harness.files import lay

pytestmark = pytest.mark.anyio


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path.resolve()))
    return tmp_path.resolve()


@pytest.fixture
def look(home):
    surveyor = survey.Surveyor(SettingsFiles(Home(home / ".farhand")), (home / ".farhand/state",))

    async def look(folder="", **variables):
        return await surveyor.survey(home / "app", folder, variables)

    return look


def texts(found):
    return [each.text for each in found.version.documents]


async def test_files_come_from_every_agents_home_and_from_the_root_down(home, look):
    lay(home, {
        ".config/opencode/AGENTS.md": "opencode",
        ".codex/AGENTS.md": "overridden",
        ".codex/AGENTS.override.md": "codex",
        ".claude/CLAUDE.md": "claude @~/style.md",
        ".claude/rules/git/short.md": "rule",
        "style.md": "style",
        "AGENTS.md": "codex",
        ".farhand/agents.MD": "farhand",
        "elsewhere/AGENTS.md": "moved",
        "app/Agents.md": "root",
        "app/CLAUDE.md": "passed over",
        "app/CLAUDE.local.md": "local",
        "app/a/AGENTS.md": " \n",
        "app/a/claude.md": "a",
        "app/a/b/.claude/CLAUDE.md": "b",
        "app/a/b/c/d/AGENTS.md": "deeper",
    })  # fmt: skip
    found = await look("a/b/c")
    user = ["opencode", "codex", "claude @~/style.md", "style", "farhand", "rule"]
    assert texts(found) == [*user, "root", "local", "a", "b"]
    assert found.version.folder == "a/b" and not found.version.problems
    assert texts(await look(CODEX_HOME=str(home / "elsewhere")))[1] == "moved"


async def test_a_repository_brings_in_nothing_outside_it_secret_or_denied(home, look):
    lay(home, {
        "private.md": "LEAK",
        "theirs/x/SKILL.md": "LEAK",
        "app/.env": "LEAK",
        "app/.git/config": "LEAK",
        "app/vault/plan.md": "LEAK",
        "app/.farhand/config.toml": 'permissions.deny = ["read vault"]\n'
        'project.background = ["../private.md", ".env", "docs/map.txt"]',
        "app/AGENTS.md": "@../private.md @~/private.md\n@.env @.git/config\n@vault/plan.md\n"
        "@link.md\n(see @docs/my\\ style.md.) `@docs/code.md` me@docs/code.md @types/node\n"
        "```\n@docs/code.md\n```\n@gone.md",
        "app/docs/my style.md": "style @../AGENTS.md",
        "app/docs/code.md": "LEAK",
        "app/docs/map.txt": "map",
        "app/dotfiles/CLAUDE.md": "mine @~/private.md",
    })  # fmt: skip
    for link, target in {
        "app/link.md": "private.md",
        "app/CLAUDE.local.md": "private.md",
        "app/.claude/skills": "theirs",
        "app/.agents/skills/y/SKILL.md": "app/.env",
        "app/.claude/commands/z.md": "private.md",
        ".claude/CLAUDE.md": "app/dotfiles/CLAUDE.md",
        ".codex/AGENTS.md": "app/link.md",
    }.items():
        (home / link).parent.mkdir(parents=True, exist_ok=True)
        (home / link).symlink_to(home / target)
    os.mkfifo(home / "app/AGENTS.override.md")
    found = await look()
    assert "LEAK" not in str(found.version) and not found.prompts
    assert texts(found)[-2:] == ["style @../AGENTS.md", "map"]
    problems = "\n".join(found.version.problems)
    for told in (
        "AGENTS.md, line 1: @../private.md is left out, as it leads outside the project",
        "AGENTS.md, line 2: @.env is left out, as it may hold secrets",
        'AGENTS.md, line 3: @vault/plan.md is left out, as it is denied by the rule "read vault"',
        "AGENTS.md, line 9: @gone.md names no file",
        "AGENTS.override.md: it is not an ordinary file",
    ):
        assert told in problems
    assert "@types" not in problems


FILES = {
    "app/AGENTS.md": "# Café\n\n```\n@no.md\n```\n@more.md\n",
    "app/more.md": "More\n",
    "app/.claude/rules/api.md": '---\npaths:\n  - "src/**/*.{ts,tsx}, lib/*"\n---\nValidate\n',
    "app/.agents/skills/pdf/SKILL.md": "---\nname: pdf\ndescription: >\n  Fill\n  forms\n---\nGo\n",
    "app/.claude/commands/git/Fix.md": "---\ndescription: Use when: red\n"
    "argument-hint: [a] [b]\n---\nFix $1\n",
    "app/.farhand/config.toml": '[project]\ninstructions = """\nOne\nTwo"""\nchecks = ["make"]\n',
}


async def test_crlf_and_a_bom_change_nothing(home, look):
    lay(home, FILES)
    plain = await look()
    assert not plain.version.problems and plain.version.skills[0].description == "Fill forms"
    assert plain.version.documents[-1].patterns == ["src/**/*.{ts,tsx}", "lib/*"]
    command = plain.prompts["git:fix"].command
    assert (command.summary, command.takes) == ("Use when: red", "[a] [b]")
    assert expand(plain.prompts, "/Git/fix it") == "Fix it"
    assert expand(plain.prompts, " /git:fix") == expand(plain.prompts, "/usr/bin is full") == ""
    lay(home, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in FILES.items()})
    assert await look() == plain


async def test_broken_and_large_files_are_named_and_the_rest_is_read(home, look):
    lay(home, {
        "AGENTS.md": "x" * 60_000,
        ".claude/CLAUDE.md": "y\n" * 40_000,
        ".codex/AGENTS.md": "wide".encode("utf-16"),
        "app/AGENTS.md": b"one\ncaf\xe9\n",
        "app/CLAUDE.md": "@1.md",
        **{f"app/{n}.md": f"@{n + 1}.md" for n in range(1, 7)},
        "app/CLAUDE.local.md": "z" * 9000,
        "app/.claude/skills/open/SKILL.md": "---\nname: open\n",
        "app/.claude/skills/quote/SKILL.md": '---\nname: quote\ndescription: "oops\nx: y\n---\n',
        "app/.claude/skills/group/good/skill.md": "# Does good",
        "app/.claude/commands/deep.md": "---\na:\n  " + "[" * 900 + "\n---\nText",
    })  # fmt: skip
    found = await look()
    assert [problem.split(": ")[0] for problem in found.version.problems] == [
        "~/.codex/AGENTS.md, line 1",
        "~/.claude/CLAUDE.md, line 32769",
        "AGENTS.md, line 2",
        "5.md, line 1",
        "CLAUDE.local.md",
        ".claude/skills/open/SKILL.md, line 1",
        ".claude/skills/quote/SKILL.md, line 3",
        ".claude/commands/deep.md, line 2",
    ]
    assert "@1.md" in texts(found) and list(found.prompts) == ["good"]


async def test_a_survey_is_kept_until_a_file_changes(home, look, monkeypatch):
    lay(home, FILES)
    with monkeypatch.context() as patched:
        patched.setattr(reader, "_SETTLED_NANOSECONDS", 0)
        first = await look()
        lay(home, {"app/other.py": ""})
        assert await look() is first
    lay(home, {"app/claude.local.md": "Mine"})
    assert "Mine" in texts(await look())
    lay(home, {"app/more.md": "Much more"})
    assert "Much more" in texts(await look())
    lay(home, {".codex/prompts/pay.md": "Pay $$5 to $WHO"})
    assert expand((await look()).prompts, '/prompts:pay WHO="A B"') == "Pay $5 to A B"


@pytest.mark.parametrize(
    ("template", "typed", "expanded"),
    [
        ("Do $ARGUMENTS.", 'it "all" $1', 'Do it "all" $1.'),
        ("$2 then $1, $3", "'a b' don't", "don't then a b, $3"),
        ("$0 to $1", r"C:\a b", r"C:\a to b"),
        ("$ARGUMENTS[1] $who $HOME $$", "x y", "y x $HOME $$"),
        ("Pay $0.50 to $1", "Al now", "Pay $0.50 to Al\n\nArguments: Al now"),
        ("Review", "", "Review"),
    ],
)
def test_arguments_are_filled_in_once_and_none_is_lost(template, typed, expanded):
    assert prompt_of("x", "", Headed({"arguments": ["who"]}, template)).expand(typed) == expanded


def test_an_expansion_and_the_listing_of_skills_are_bounded():
    with pytest.raises(Invalid, match="over 1 MB"):
        prompt_of("x", "", Headed({}, "$ARGUMENTS" * 5000)).expand("y" * 500_000)
    skills = [Skill(name=f"{n:030}", description="é" * 1024) for n in range(500)]
    assert listing(skills[:2]).count("é") == 2048
    for some in (skills[:50], skills):
        assert len(listing(some).encode()) <= LISTING_BYTES + 50
    assert listing(skills[:50]).count(": é") == 50 and "more" in listing(skills)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*"\n\n :-[]{}\"'&*!|>#\t\x7f", "a: ", "name", "\\U", "99999999"])))
def test_any_front_matter_is_read_or_named(tmp_path_factory, pieces):
    path, its = tmp_path_factory.getbasetemp(), Reader(Fence(None, (), ()))
    headed = front_matter.split(its, Text(path, path, f"---\n{''.join(pieces)}\n---\nBody"))
    assert headed.body.endswith("Body") if headed else ", line " in its.problems[0]


def test_front_matter_that_is_not_quite_yaml_is_read_as_it_was_meant(tmp_path):
    head = "description: Use when: asked\n  for: more\npaths: # these\n  - *.py\n  - src/**\n"
    its = Reader(Fence(None, (), ()))
    headed = front_matter.split(its, Text(tmp_path, tmp_path, f"---\n{head}---\nBody"))
    assert headed.fields == {
        "description": "Use when: asked for: more",
        "paths": ["*.py", "src/**"],
    }
    assert not front_matter.split(its, Text(tmp_path, tmp_path, f'---\n{head}x: "\n---\nBody'))
    assert ", line 7:" in its.problems[0]


def test_a_project_only_tightens_and_a_mistake_costs_its_line(home):
    def load(machine, project):
        lay(home, {".farhand/config.toml": machine, "app/.farhand/config.toml": project})
        return SettingsFiles(Home(home / ".farhand")).load(home / "app")

    loaded = load(
        'permissions.edits = "ask"\n[limits]\nturn_usd = 2\nturn_steps = 9\nturn_minutes = 5',
        'permissions.edits = "allow"\n[limits]\nturn_usd = 3\nturn_steps = 4\nturn_minutes = 0',
    )
    limits, permissions = loaded.settings.limits, loaded.settings.permissions
    assert (limits.turn_usd, limits.turn_steps, limits.turn_minutes) == (2, 4, 5)
    assert (permissions.edits, permissions.commands) == ("ask", "sandboxed")

    loaded = load('model = "a/b"\nreasoning = high\n[permissions]\ndeny = [\n"run rm",\n]', "")
    assert "line 2" in loaded.mistakes[0] and not loaded.lost_denials
    assert (loaded.settings.model, loaded.settings.permissions.deny) == ("a/b", ["run rm"])
    assert loaded.settings.permissions.commands == "ask"
    assert load("", '[permissions]\ndeny = ["run rm"').lost_denials
    assert "end of document after a statement (at line 1," in load("a = 20 USD", "").mistakes[0]
    assert "(at line 2, the last)" in load("\na = [", "").mistakes[0]
