"""`farhand conversations` and `farhand search`."""

from harness.machine import FARHAND
from harness.model import call
from harness.talk import Talk
from harness.terminal import ENTER, Terminal


def test_conversations_are_found_kept_in_order_exported_and_deleted(devbox, model):
    def ids(*words):
        return [row["id"] for row in devbox.json(*words)]

    def run(*words, **options):
        return devbox.run("conversations", *words, **options)

    model.script(call("read", path="calc.py"), "It subtracts.\x1b]0;title\x07", "Hello.")
    old, new = Talk(devbox.link(), devbox.cwd), Talk(devbox.link(), devbox.cwd)
    old.turn("Why is add wrong?")
    new.turn("Say hello")

    assert devbox.json("conversations", "rename", old.id[:6], "Bad", "sums")["title"] == "Bad sums"
    run("pin", old.id)
    assert ids("conversations", "--pinned") == [old.id]
    run("archive", old.id)
    assert ids("conversations") == [new.id]
    [hit] = devbox.json("search", "SUBTR")
    assert (hit["id"], hit["archived"]) == (old.id, True)
    assert old.events()[hit["event"] - 1].reply.text.startswith("It subtracts.")
    found = devbox.run("search", '"it subtracts"').stdout
    assert "Bad sums" in found
    assert "It subtracts." in found
    assert "\x1b" not in found
    run("restore", old.id)
    assert "* Bad sums" in run().stdout

    assert "> Why is add wrong?\n\n[read calc.py" in run("show", old.id).stdout
    run("export", old.id, "--output", "talk.md")
    assert "exists already" in run("export", new.id, "--output", "talk.md", code=1).stderr
    assert (devbox.cwd / "talk.md").read_text().startswith("# Bad sums\n")

    assert "empty" in run("delete", " ", code=1).stderr
    with Terminal([FARHAND, "conversations", "delete", old.id], env=devbox.environment) as asked:
        asked.wait_for('Delete "Bad sums"')
        asked.type(ENTER)
        assert asked.wait_for_exit() == 1
    run("delete", old.id)
    assert ids("search", "subtracts") == []
