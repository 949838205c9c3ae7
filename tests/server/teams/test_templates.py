"""Reading templates, keeping copies of them, and filling their seats."""

import json
import re
from pathlib import Path

import pytest

from farhand_client.tasks.approach import layout, mode
from farhand_proto.approaches_pb2 import Approach, Stage
from farhand_proto.home import Home
from farhand_proto.teams_pb2 import Adjustment
from farhand_server.errors import Invalid, Refusal
from farhand_server.tasks.approaches import checked
from farhand_server.teams.adjusting import adjust
from farhand_server.teams.files import Templates
from farhand_server.teams.reading import approach_of, read
from farhand_server.teams.shipped import BUILT_IN
from harness.cast import Cast

PAIR = """\
summary = "Two."
effort = "Low"

[[seats]]
name = "maker"
writes = true

[[seats]]
name = "judge"
agent = "second"

[[stages]]
name = "make"
seats = ["maker"]

[[stages]]
name = "judge"
kind = "review"
seats = ["judge"]
"""


def test_the_built_in_templates_have_their_modes_and_could_be_a_projects():
    approaches = {
        name: approach_of(name, read(name, text, Path(name), of_project=True))
        for name, text in BUILT_IN.items()
    }
    assert {name: mode(each) for name, each in approaches.items() if mode(each) != "pipeline"} == {
        "software-team": "supervised",
        "design-squad": "supervised",
        "review-squad": "parallel",
        "plan": "solo",
    }
    assert {seat.reasoning for seat in approaches["design-system"].seats} == {"high"}
    assert {seat.reasoning for seat in approaches["lean-pair"].seats} == {"low"}


def test_each_template_that_writes_can_stop_at_a_plan_or_wait_at_one():
    planners = {}
    for name, text in BUILT_IN.items():
        approach = approach_of(name, read(name, text, Path(name), of_project=False))
        if approach.scope == Approach.SCOPE_IMPLEMENT:
            adjust(approach, Adjustment(checkpoint=True))
            assert "checkpoint (you)" in layout(checked(approach))
            adjust(approach, Adjustment(scope=Approach.SCOPE_PLAN))
            [plan] = (stage for stage in checked(approach).stages if stage.kind == Stage.KIND_PLAN)
            planners[name] = plan.seats[0]
    assert (planners["bug-hunt"], planners["lean-pair"]) == ("investigator", "implementer")


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("writes = true", "write = true", 6, "Did you mean writes?"),
        ("writes = true", 'writes = "yes"', 6, "writes: it should be a valid boolean"),
        ('"second"', '"gemini"', 10, "'claude' or 'codex'"),
        ('kind = "review"', 'kind = "judge"', 18, "kind: it should be"),
        ('seats = ["judge"]', 'seats = ["jugde"]', 19, "jugde"),
        ('name = "judge"\nagent', "agent", 9, "name is missing"),
        ('name = "judge"\nagent', 'name = "maker"\nagent', 9, "maker"),
        ('effort = "Low"', 'scope = "plan"', 6, "maker"),
        ('effort = "Low"', "passes = 0", 2, "passes"),
        ('effort = "Low"', 'model = "openrouter/x"', 2, "cannot name a model"),
        ('agent = "second"', 'mcp = ["mail"]', 10, "cannot give MCP servers"),
        ('effort = "Low"', "allowance.usd = 900", 2, "at most 20"),
    ],
)
def test_a_mistake_is_named_by_file_and_line(old, new, line, words):
    with pytest.raises(Invalid, match=rf"^x\.toml, line {line}: .*{re.escape(words)}"):
        read("x", PAIR.replace(old, new).replace("\n", "\r\n"), Path("x.toml"), of_project=True)


def test_a_repositorys_template_takes_no_others_place_and_spoils_no_other(tmp_path):
    project, templates = tmp_path.resolve() / "app", Templates(Home(tmp_path / "home"))
    (theirs := project / ".farhand/teams").mkdir(parents=True)
    (theirs / "Pair.toml").write_text(PAIR, encoding="utf-8-sig")
    (theirs / "plan.toml").write_text(PAIR)
    (theirs / "grabby.toml").write_text(f'mcp = ["mail"]\n{PAIR}')
    (tmp_path / "elsewhere.toml").write_text(PAIR)
    (theirs / "linked.toml").symlink_to(tmp_path / "elsewhere.toml")

    listed = templates.list(project)
    assert [t.approach.name for t in listed.templates if t.owner != "built-in"] == ["pair"]
    assert [Path(m.split()[0].rstrip(",")).stem for m in listed.mistakes] == [
        *("grabby", "linked", "plan")
    ]
    with pytest.raises(Invalid, match="MCP"):
        templates.copy("mine", "grabby", project, in_project=False)
    assert templates.copy("plan", "", project, in_project=False).text == BUILT_IN["plan"]
    assert templates.find("PLAN", project).owner == "home"
    for name in ("plan", "../out"):
        with pytest.raises(Refusal):
            templates.copy(name, "", project, in_project=False)


def test_the_command_copies_fills_and_runs_a_template(devbox, model):
    model.offer("deep", reasoning={"supported_efforts": ["medium", "high"]})
    devbox.run("config", "set", "teams.second", "scripted/deep")
    path = Path(devbox.json("team", "new", "Mine", "--from", "bug-hunt")["path"])
    assert path.read_text() == BUILT_IN["bug-hunt"]
    text = PAIR.replace("writes", 'model = "gone/x"\nmcp = ["notes"]\nprompt = "Make."\nwrites')
    path.write_text(text.replace("agent", 'prompt = "Judge."\nagent'))

    maker, judge = devbox.json("team", "show", "mine")["seats"]
    assert (maker["model"], maker["effort"], maker["mcp"]) == (None, "auto", ["notes"])
    assert "gone/x" in maker["note"] and "no low effort" in maker["note"]
    assert (judge["model"], judge["effort"], judge["mcp"]) == ("scripted/deep", "medium", [])
    assert re.search(r"mine +pipeline +home +Two\.", devbox.run("team").stdout)

    run = ["team", "run", "mine", "Mend add().", "--yolo", "--check", "true"]
    assert "does not offer" in devbox.run(*run, "--seat", "judge=low", code=1).stderr
    cast = Cast(model, approach_of("mine", read("mine", path.read_text(), path, of_project=False)))
    done = devbox.run(*run, "--seat", "judge=high", "--json")
    assert json.loads(done.stdout)["state"] == "in-review" and "scripted/deep high" in done.stderr
    [made, *_], [judged] = cast.requests["maker"], cast.requests["judge"]
    assert "reasoning_effort" not in made
    assert (judged["model"], judged["reasoning_effort"]) == ("deep", "high")
