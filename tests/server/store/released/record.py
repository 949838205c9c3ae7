"""Prints, as SQL, a small store that the installed Farhand has written.

Run it at a release, with `PYTHONPATH=tests`, and keep what it prints here as REVISION.sql.
"""

import contextlib
import shutil
import sqlite3

from harness.machine import Machine
from harness.model import ScriptedModel, call
from harness.relay import relay_process
from harness.roads import pair
from harness.waiting import until

# The machine's own key is a secret, and triggers fill the search indexes.
LEFT_OUT = ("identity", "words", "note_words", "sqlite_sequence")
SHADOWS = ("words_", "note_words_")


def use(box, laptop, model, relay):
    box.repository()
    model.offer(price=(1, 2))
    box.connect(model)
    model.script(call("read", path="calc.py"), "It subtracts.")
    first = box.json("exec", "Why is add wrong?")["conversation"]
    box.run("conversations", "pin", first)
    model.script(call("bash", command="touch one"), call("bash", command="mkdir two"))
    box.run("answer", box.json("exec", "Make two things", code=4)["question"], "always")
    until(lambda: box.json("inbox"))
    box.run("memory", "add", "The tests need a running Redis")
    box.run("standing", "add", "Never push")
    pair(box, laptop, relay)
    box.run("serve", "--stop")
    box.run("engine", "stop")


def literal(value):
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    if isinstance(value, str):
        return "'{}'".format(value.replace("'", "''"))
    return "NULL" if value is None else repr(value)


def dump(store):
    made = store.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
    made = [row for row in made if not row[1].startswith((*SHADOWS, "sqlite_"))]
    for _, _, sql in made:
        print(" ".join(sql.split()) + ";")
    for kind, name, _ in made:
        if kind == "table" and name not in LEFT_OUT:
            for row in store.execute(f"SELECT * FROM {name}"):
                print(f"INSERT INTO {name} VALUES ({', '.join(map(literal, row))});")


if __name__ == "__main__":
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, "/tmp/released")
        box, laptop = (stack.enter_context(Machine(f"/tmp/released/{n}")) for n in ("box", "far"))
        _, relay = stack.enter_context(relay_process())
        use(box, laptop, stack.enter_context(ScriptedModel()), relay)
        dump(stack.enter_context(contextlib.closing(sqlite3.connect(box.home.state / "store.db"))))
