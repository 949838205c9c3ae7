"""The real claude and codex as a team's lead, and as what fills its seats."""

import pytest

from farhand_proto.events_pb2 import STOP_DONE
from farhand_proto.teams_pb2 import CardRequest, ShowTeamRequest
from harness.agents import tools_in, words_of
from harness.model import call


@pytest.mark.parametrize(("agent", "other"), [("claude", "codex"), ("codex", "claude")])
def test_it_leads_and_the_other_is_the_second_agent(agent, other, machine, model, chat):
    model.script(call("propose_approach", outcome="Mend add().", template="lean-pair"), "A pair.")
    assert chat.turn("Mend it", model=agent, lead="team").stop == STOP_DONE
    request = model.requests[0]
    assert "You are the lead of a team" in words_of(request)
    assert not tools_in(request) & {"Write", "Edit", "write", "edit", "propose_task"}

    card = chat.call("teams.Card", CardRequest())
    implementer, reviewer = card.approach.seats
    assert card.model.startswith(f"{agent}/") and not implementer.model
    assert reviewer.model.startswith(f"{other}/")
    assert [(seat.reasoning, seat.note) for seat in card.approach.seats] == [("low", "")] * 2

    chat.answer(card, "dismiss")
    model.script("As you like.")
    chat.turn("Not now")
    assert "dismissed it" in words_of(model.requests[-1])

    (machine.home.root / "config.toml").write_text("teams.agents = false")
    shown = chat.call("teams.Show", ShowTeamRequest(name="review-squad", model=agent))
    assert not any(seat.model for seat in shown.approach.seats)
