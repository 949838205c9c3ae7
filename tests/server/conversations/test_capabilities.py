"""Families of tools that load on demand."""

from harness.model import call


def offered(request):
    return {tool["function"]["name"]: tool["function"] for tool in request["tools"]}


def test_a_family_is_offered_once_it_is_loaded_or_used(chat, model):
    model.script(
        call("load_capability", name="nothing"), call("load_capability", name="Snapshots"), "Ready."
    )
    chat.turn("Go")
    first, _, last = map(offered, model.requests)
    assert "workspace_fork" not in first and "workspace_fork" in last
    assert "snapshots: undo" in first["load_capability"]["description"]
    assert "There are: core" in model.messages("tool")[0]
