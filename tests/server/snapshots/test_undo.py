import asyncio
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_proto.home import Home
from farhand_server.workspaces.snapshots import Snapshots, Stale, Unavailable, disk


def put(line, text):
    return f"sed '{line}s/.*/{text}/' a >../next; cat ../next >a"


def changed(workspace):
    return [word for word in (workspace / "a").read_text().split() if not word.isdigit()]


async def test_bytes_modes_links_and_odd_names_come_back(record, undo, sh, files, workspace):
    for name in ("-n", 'a "b"\n\t\\', "é☃", ":(glob)*", "a.b", "a0"):
        (workspace / name).write_bytes(b"\xef\xbb\xbfa\r\n\0\xff")
    sh("mkdir a; echo 1 | tee a/private a/run; chmod 600 a/private; chmod 755 a/run")
    sh("ln -s nowhere link; ln -s a folder; touch empty")
    before = files()
    step = await record("rm -rf ./*; mkdir -p link/x; touch link/x/y a; ln -s a empty")
    after = files()
    back = await undo(step)
    assert files() == before
    await undo(back)
    assert files() == after


async def test_a_name_that_is_not_text_is_shown_as_text(record, undo, workspace):
    try:
        (workspace / os.fsdecode(b"\xff")).touch()
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    step = await record("rm ./*")
    assert step.paths == ("\\xff",)
    await undo(step)
    assert os.listdir(bytes(workspace)) == [b"\xff"]


async def test_the_users_and_another_conversations_edits_survive(record, undo, sh, workspace):
    sh("seq 30 >a")
    first = await record(put(3, "mine"), only="a")
    await record(put(10, "other"))
    sh(put(20, "user") + "; chmod +x a; touch notes")
    second = await record(put(28, "mine") + "; mkdir -p d/e; touch d/e/f")
    await undo(first, second)
    assert changed(workspace) == ["other", "user"]
    assert os.access(workspace / "a", os.X_OK)
    assert sorted(os.listdir(workspace)) == ["a", "notes"]


async def test_an_overlap_is_left_unless_overwritten(record, store, undo, sh, files, workspace):
    sh("seq 30 >a; printf '\\0a' >binary")
    step = await record(put(3, "mine") + "; echo 1 | tee new clean; printf '\\0b' >binary")
    sh(f"{put(3, 'user')}; {put(20, 'far')}; echo 2 >>new; printf '\\0c' >binary")
    before = files()
    plan = await store.plan_undo([step])
    assert (plan.paths, plan.conflicts) == (("clean",), ("a", "binary", "new"))
    assert files() == before
    forced = await store.apply(await store.plan_undo([step], overwrite=True))
    assert changed(workspace) == ["far"]
    assert set(files()) == {"a", "binary"} and files()["binary"][1] == b"\0a"
    await undo(forced)
    assert files() == before


async def test_a_step_and_its_undo_cancel_whatever_came_later(record, undo, sh):
    sh("seq 9 >a")
    step = await record(put(3, "mine"))
    back = await undo(step)
    sh(put(3, "user"))
    assert await undo(step, back) is None


async def test_a_plan_that_is_out_of_date_writes_nothing(record, store, sh, files):
    plan = await store.plan_undo([await record("echo 1 | tee a b")])
    sh("echo 2 >b")
    before = files()
    with pytest.raises(Stale, match="b has just changed"):
        await store.apply(plan)
    assert files() == before


async def test_a_failure_half_way_is_rolled_back(record, store, sh, files, monkeypatch):
    sh("echo 1 | tee a b")
    plan = await store.plan_undo([await record("echo 2 | tee a b c")])
    before, write = files(), disk.Disk.write

    def full(self, path, entry):
        if path == b"b":
            raise OSError("no space")
        write(self, path, entry)

    monkeypatch.setattr(disk.Disk, "write", full)
    with pytest.raises(Unavailable, match="no space"):
        await store.apply(plan)
    assert files() == before


async def test_a_link_is_not_followed_out_of_the_workspace(record, store, sh, tmp_path):
    sh("mkdir d ../outside; echo 1 >d/a")
    step = await record("rm -r d")
    plan = await store.plan_undo([step])
    sh("ln -s ../outside d")
    with pytest.raises(Unavailable):
        await store.apply(plan)
    plan = await store.plan_undo([step], overwrite=True)
    assert (plan.paths, plan.conflicts) == ((), ("d/a",))
    assert not os.listdir(tmp_path / "outside")


async def test_a_folder_with_unrecorded_files_is_never_replaced(record, store, sh):
    sh("echo 1 >a")
    step = await record("rm a; mkdir -p a/node_modules; touch a/node_modules/x")
    plan = await store.plan_undo([step], overwrite=True)
    assert (plan.paths, plan.conflicts) == ((), ("a",))


async def test_gits_own_files_are_not_recorded_even_for_a_file_tool(record, sh):
    sh("git init -q")
    assert await record("echo >>.git/config", only=".git/config") is None


async def test_a_file_tool_records_its_own_file_alone(record):
    assert (await record("touch a b", only="a")).paths == ("a",)


async def test_a_command_leaves_out_what_others_record_meanwhile(
    record, store, undo, sh, workspace
):
    sh("seq 30 >a")
    earlier = await record("touch undone")
    early_edit = await store.begin(workspace / "early")
    sh("touch early")
    command = await store.begin()
    await early_edit.end()
    sh(put(3, "mine"))
    await record(put(10, "edit"), only="a")
    await record(put(20, "command") + "; touch theirs")
    await undo(earlier)
    late_edit = await store.begin(workspace / "late")
    sh(put(28, "mine") + "; touch late")
    step = await command.end()
    assert (step.paths, (await late_edit.end()).paths) == (("a",), ("late",))
    await undo(step)
    assert changed(workspace) == ["edit", "command"]
    assert sorted(os.listdir(workspace)) == ["a", "early", "late", "theirs"]


async def test_of_two_staggered_commands_each_keeps_its_own(store, sh):
    first = await store.begin()
    sh("echo 1 | tee a b")
    second = await store.begin()
    sh("echo 2 >b")
    assert (await first.end()).paths == ("a", "b")
    sh("touch c")
    assert (await second.end()).paths == ("c",)


async def test_a_command_that_writes_over_an_edit_goes_back_to_that_edit(
    record, store, undo, sh, workspace
):
    sh("seq 9 >a")
    command = await store.begin()
    await record(put(3, "edit"), only="a")
    sh(put(3, "mine"))
    await undo(await command.end())
    assert changed(workspace) == ["edit"]


MOVES = st.tuples(
    st.sampled_from(["edit", "command", "toggle", "user", "other", "during", "undo", "undo"]),
    st.sampled_from(["a", "d/b"]),
    st.integers(0, 11),
)


@settings(max_examples=30)
@given(st.lists(MOVES, min_size=4, max_size=16))
def test_undo_and_redo_keep_a_second_writers_edits(moves):
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(_play(Path(folder).resolve(), moves))


async def _play(folder, moves):
    """Each file has six slots, set apart by fixed lines. Even ones are this conversation's."""
    workspace = folder / "workspace"
    (workspace / "d").mkdir(parents=True)
    snapshots = Snapshots(Home(folder / "home"), ())
    store = snapshots.of(workspace)
    mine, theirs, steps, states = {}, {}, [], []

    def expected():
        slots = mine | theirs
        texts = {
            name: "".join(f"{n}\n{n}{n}\n{slots.get((name, n), f'slot {n}')}\n" for n in range(6))
            for name in ("a", "d/b")
        }
        return texts | ({"e/f": mine["e/f"]} if "e/f" in mine else {})

    def save(name):
        if name in expected():
            (workspace / name).parent.mkdir(exist_ok=True)
            (workspace / name).write_text(expected()[name])
        else:
            (workspace / name).unlink()

    async def write(slots, name, slot, text, only):
        recording = await store.begin(workspace / name if only else None)
        slots[name, slot] = text
        save(name)
        return await recording.end()

    save("a")
    save("d/b")
    for turn, (move, name, number) in enumerate(moves):
        state, step, even, text = dict(mine), None, number % 3 * 2, f"turn {turn}"
        if move in ("edit", "command"):
            step = await write(mine, name, even, text, only=move == "edit")
        elif move == "other":
            await write(theirs, name, even + 1, text, only=number % 2)
        elif move == "user":
            theirs[name, even + 1] = text
            save(name)
        elif move == "during":
            recording = await store.begin()
            mine[name, even] = text
            save(name)
            await write(theirs, name, even + 1, f"other {text}", only=number % 2)
            step = await recording.end()
        elif move == "toggle":
            recording = await store.begin()
            if not mine.pop("e/f", None):
                mine["e/f"] = text
            save("e/f")
            step = await recording.end()
        elif steps:
            point = number % len(steps)
            plan = await store.plan_undo(steps[point:])
            assert not plan.conflicts
            step, mine = await store.apply(plan), dict(states[point])
        if step:
            steps.append(step)
            states.append(state)
        found = (path for path in workspace.rglob("*") if path.is_file())
        assert {str(path.relative_to(workspace)): path.read_text() for path in found} == expected()
    await snapshots.close()
