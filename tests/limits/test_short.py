"""The page of limits is true, and the short forms of `make chaos ARGS="limits requests"`."""

import re
from pathlib import Path

import pytest

from limits import edges, sweep
from limits.fenced import methods
from limits.table import ROWS
from limits.valid import VALID


def test_each_figure_on_the_page_is_the_codes():
    page = [(what, figure) for what, _, figure in edges.documented()]
    assert sorted(page) == sorted((what, row.figure) for what, row in ROWS.items())
    tests = "".join(path.read_text() for path in Path(__file__).parents[1].rglob("test_*.py"))
    named = {row.tried for row in ROWS.values() if isinstance(row.tried, str)}
    assert named <= set(re.findall(r"def (test_\w+)", tests))


@pytest.mark.lengthy
def test_each_limit_takes_its_figure_and_no_more(tmp_path):
    assert edges.run(tmp_path, heavy=False) > 40


@pytest.mark.lengthy
def test_every_rpc_answers_bad_requests_with_a_proper_status(tmp_path):
    assert {title.split()[0] for title in VALID} <= set(methods())
    assert sweep.run(tmp_path, seed=1, most=3) > 5 * len(methods())
