"""Delivery against random edits, moves of the branch, and a kill before each of its steps."""

import itertools
import os
import random

import pytest

from farhand_server.workspaces.repository import Conflict, Wait, landing
from farhand_server.workspaces.repository.git import Git, opened
from harness.repos import files_in, lines

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("seed", range(12))
async def test_each_line_ends_up_with_its_owner_or_nothing_changes(repo, seed):
    chance = random.Random(seed)
    spots = [f"l{number}" for number in range(1, 30, 3)]
    head, index, files = {}, {}, {}

    def user_acts(free):
        spot, kind = chance.choice(free), chance.choice(["edit", "stage", "commit"])
        files[spot] = f"user {chance.random()}"
        repo.write({"a": lines(**files)})
        if kind != "edit":
            index.update(files)
            repo.git("add", "a")
        if kind == "commit":
            head.update(files)
            repo.git("commit", "-qm", "Theirs")
        return spot

    own, *others = chance.sample(spots, len(spots))
    for _ in range(chance.randrange(3)):
        user_acts(others)
    origin, tree = await repo.work({"a": lines(**files, **{own: "task"}), "new": "task"})
    touched = [user_acts([own, own, *others]) for _ in range(chance.randrange(4))]
    before, applies = repo.state(), seed % 3 == 0
    for _ in range(2):
        outcome = await (repo.repository.apply if applies else repo.deliver)(origin, tree)
        if own in touched:
            assert isinstance(outcome, Conflict if own in head and not applies else Wait)
            assert repo.state() == before
            continue
        assert outcome is None
        committed = {} if applies else {own: "task"}
        assert repo.git("show", "HEAD:a") == lines(**head, **committed)
        assert repo.git("show", ":a") == lines(**index, **committed)
        assert files_in(repo.top)["a"] == lines(**files, **{own: "task"})


async def test_a_kill_before_any_step_loses_nothing_and_the_same_call_finishes(repo):
    repo.write({"a": lines(l1="staged")})
    repo.git("add", "a")
    repo.write({"a": lines(l1="staged", l9="unstaged")})
    done = lines(l1="staged", l9="unstaged", l20="task")
    origin, tree = await repo.work({"a": done, "src/b": None, "new": "task"})
    plan = await repo.repository.plan(origin, tree, "main", "The work")
    git = opened(repo.top, repo.variables)
    for step in itertools.count():
        if not (child := os.fork()):
            _land_and_die(git, plan, step)
        was_killed = os.waitpid(child, 0)[1]
        assert files_in(repo.top)["a"] in (lines(l1="staged", l9="unstaged"), done)
        if not was_killed or repo.git("rev-parse", "HEAD").strip() == plan.commit:
            break
    assert step > 5
    assert await repo.repository.land(plan) is None
    assert repo.git("show", "HEAD:a", ":a") == lines(l20="task") + lines(l1="staged", l20="task")
    assert (files_in(repo.top)["a"], repo.status()) == (done, ["MM a"])


def _land_and_die(git, plan, step):
    """Each try takes up what the one before it left, and gets one change further."""
    steps = itertools.count()

    def mortal(act, changes=lambda *_: True):
        def call(*arguments, **options):
            found = act(*arguments, **options)
            if changes(*arguments) and next(steps) == step:
                os._exit(1)
            return found

        return call

    try:
        os.replace = mortal(os.replace)
        Git.run = mortal(
            Git.run, lambda _, *words: {"-m", "checkout-index", "--refresh"} & {*words}
        )
        landing.land(git, plan)
    finally:
        os._exit(0)
