"""Team mode and plans, in a real terminal."""

from farhand_proto.teams_pb2 import ShowTeamRequest
from harness.cast import Cast, tools_of
from harness.model import call
from harness.terminal import ENTER, Terminal, alt


def test_a_lead_proposes_and_its_card_is_adjusted_refreshed_and_started(devbox, talk, model):
    def cast(name):
        return Cast(model, talk.call("teams.Show", ShowTeamRequest(name=name)).approach)

    model.script(call("propose_approach", outcome="Mend add().", template="lean-pair"), "A pair.")
    with Terminal.chat(devbox, "--yolo", columns=100, rows=50) as chat:
        chat.press(f"/team {ENTER}", "read-only lead")
        chat.press(f"add is wrong{ENTER}", "A pair.")
        assert "propose_approach" in tools_of(model.requests[0])
        chat.wait_for("implement (implementer) → check (the engine) → review (reviewer)")
        chat.wait_for("It prefers a second agent")
        chat.wait_for("team lead")
        assert "Mend add()." in devbox.run("inbox").stdout

        chat.press(f"/card checks test -f implementer.txt{ENTER}", 'the checks to "test -f')
        (devbox.cwd / "calc.py").write_text("# Edited meanwhile.\n")
        chat.press(f"/card start{ENTER}", "The card is stale")
        chat.press(f"/card refresh{ENTER}", "refreshed it")
        assert len(model.bodies) == 2

        cast("lean-pair")
        chat.press(f"/card {ENTER}", "approve the card")
        chat.press(ENTER, "started it as APP-1")
        chat.wait_for("Noted.")
        assert "The card waits" not in chat.screen
        assert devbox.json("task", "show", "APP-1")["state"] == "in-review"

        planning = cast("plan")
        chat.press(f"/plan split calc.py{ENTER}", "planner is done")
        assert "USER: add is wrong" in planning.heard("planner")

        chat.press(alt("8"), "t team")
        chat.press("t", "for which team?")
        chat.press("bug-h", "▸ bug-hunt")
        chat.press(ENTER, "A new bug-hunt task")
        chat.press("Sums are off", "Sums are off")
        chat.press(ENTER, "APP-3 is in Backlog")
        assert "bug-hunt" in devbox.run("task", "show", "APP-3").stdout
