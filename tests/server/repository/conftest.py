import pytest

from harness.repos import Repo, lines


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "app", {"a": lines(), "src/b": "b\n", ".gitignore": "*.log\n.env\n"})
