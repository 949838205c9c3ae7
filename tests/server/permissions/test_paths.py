from dataclasses import replace
from pathlib import Path

import pytest

from farhand_server.permissions.access import Read, Write
from farhand_server.permissions.credentials import is_credential
from farhand_server.permissions.judge import Allow, Ask, Refuse, Scope, judge


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path.resolve()))
    return tmp_path.resolve()


@pytest.fixture
def scope(home):
    return Scope(home / "app", closed=(home / ".farhand/state",), readable=(home / "given.txt",))


def test_the_workspace_is_open_and_its_neighbours_ask(scope, home):
    for kind in (Read, Write):
        for name in ("a.py", ".gitignore", ".github/ci.yml", ".env.example"):
            assert judge(kind(home / "app" / name), scope) == Allow()
    assert judge(Write(home / "app2/a"), scope) == Ask(
        f"Write outside the workspace?\n{home}/app2/a", (f"write {home}/app2/a",)
    )
    assert judge(Read(home / "given.txt"), scope) == Allow()
    assert isinstance(judge(Write(home / "given.txt"), scope), Ask)
    assert judge(Write(home / "app2/a"), replace(scope, yolo=True)) == Allow()


def test_always_on_a_folder_opens_it_for_reading_only(scope, home):
    (home / "library").mkdir()
    rules = judge(Read(home / "library"), scope).rules + judge(Read(home), scope).rules
    scope = replace(scope, rules=frozenset(rules))
    assert judge(Read(home / "library/deep/a"), scope) == judge(Read(home), scope) == Allow()
    for access in (Write(home / "library/a"), Read(home / "library/.env"), Read(home / "other")):
        assert isinstance(judge(access, scope), Ask)


@pytest.mark.parametrize("name", [".git", ".git/config", "sub/.GIT/hooks/x", ".bare/config"])
def test_writing_gits_files_always_asks(scope, name):
    for part in ("HEAD", "objects", "refs"):
        (scope.workspace / ".bare" / part).mkdir(parents=True)
    path = scope.workspace / name
    assert judge(Write(path), replace(scope, rules=frozenset([f"write {path}"]))).rules == ()
    assert judge(Read(path), scope) == Allow()


@pytest.mark.parametrize(
    "name",
    [
        *(".ssh", ".ssh/work", ".SSH/id_rsa", ".aws/credentials", ".netrc", ".npmrc"),
        *(".farhand/state/store", "/proc/1/task/1/environ", "dotfiles/kube/config"),
    ],
)
def test_logins_and_the_engines_data_are_refused_even_under_yolo(scope, home, name):
    (home / ".kube").symlink_to("dotfiles/kube")
    scope = replace(scope, workspace=home, yolo=True)
    for kind in (Read, Write):
        assert isinstance(judge(kind(home / name), scope), Refuse)


@pytest.mark.parametrize("name", [".env", "api/.env.local", "tls/server.key", ".npmrc"])
def test_a_projects_own_secrets_ask(scope, name):
    path = scope.workspace / name
    assert is_credential(path)
    rules = judge(Read(path), scope).rules
    assert judge(Read(path), replace(scope, rules=frozenset(rules))) == Allow()


def test_public_halves_are_no_credentials(home):
    for name in (".ssh/config", ".ssh/id_rsa.pub", ".env.sample", "environment.py"):
        assert not is_credential(home / name)


def test_a_question_shows_an_odd_name_on_one_line(scope):
    assert judge(Read(Path("/a\n\x1b\udcff")), scope).text.endswith("?\n/a\\n\\x1b\\xff")


@pytest.mark.parametrize("name", [".farhand/a.toml", "sub/.FARHAND/a", "tools/pre-push", "shared"])
def test_writing_settings_or_hooks_kept_elsewhere_always_asks(scope, name):
    (scope.workspace / ".git").mkdir(parents=True)
    config = '[core]\r\n\thooksPath = "tools" # ours\r\n[include]\r\n\tpath = ../shared\r\n'
    (scope.workspace / ".git/config").write_text(config)
    path = scope.workspace / name
    assert judge(Write(path), replace(scope, rules=frozenset([f"write {path}"]))).rules == ()
    assert judge(Read(path), scope) == judge(Write(scope.workspace / "tools2"), scope) == Allow()


def test_a_scratch_workspace_and_the_temporary_files_are_no_settings(home):
    work = home / ".farhand/work"
    scope = Scope(work / "scratch/one", writable=(work / "temporary/one",))
    for folder in (scope.workspace, *scope.writable):
        assert judge(Write(folder / "a"), scope) == Allow()
