"""The campaign's short form."""

import pytest

from chaos import crowd, faults, kills
from chaos.mishaps import MISHAPS
from harness.programs import need


@pytest.mark.lengthy
def test_kills_at_random_moments_lose_nothing_and_leave_nothing(tmp_path):
    assert kills.run(tmp_path, seed=1, kills=10).total() >= 10


@pytest.mark.lengthy
def test_each_mishap_is_told_clearly_and_passes_with_its_cause(tmp_path):
    need("unshare")
    assert faults.run(tmp_path).count(",") == len(MISHAPS) - 1


def test_a_crowd_with_frozen_clients_gets_exact_transcripts(tmp_path):
    assert "20 exact" in crowd.run(tmp_path, seed=1, conversations=10, seconds=2, turns=3)
