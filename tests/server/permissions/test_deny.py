"""Commands are only judged here, and never run."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_server.permissions.access import Read, Run, Write
from farhand_server.permissions.judge import Allow, Refuse, Scope, check_rule, judge


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a[1]").resolve()
    for name in ("secrets/a", "db/migrations/1", "src/b"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).touch()
    (folder / "link").symlink_to("secrets")
    return folder


@pytest.fixture(scope="module")
def refused(workspace):
    def refused(access, *rules):
        verdict = judge(access, Scope(workspace, yolo=True, denied=rules))
        assert verdict == Allow() or isinstance(verdict, Refuse)
        return verdict != Allow()

    return refused


@pytest.mark.parametrize(
    "command",
    [
        *("git push", "git  'push' origin", "/usr/bin/git -C . --no-pager push", "A=1 git push"),
        *("ls && git push", "echo $(git push)", "(git push)", "if a; then git push; fi"),
        *("sudo -u a git push", "env A=1 timeout 5 git push", "ls | xargs git push", "git $JOB"),
        *("bash -lc 'cd a; git push'", "sh -c \"sh -c 'git push'\"", "eval git push", "$GIT push"),
        *("uv run git push", "find . -exec git push ';'", "f() { git push; }; f", "git pu\\sh"),
        *("echo 'git push' | sh", "bash <<'E'\ngit push\nE", "git >/dev/null push"),
        "echo a; " * 2000 + "git push",
    ],
    ids=lambda command: command[:40],
)
def test_a_denied_command_is_found_wherever_it_is(refused, command):
    assert refused(Run(command), "run git push")


@pytest.mark.parametrize(
    "command",
    [
        *("git status", "git stash push", "git commit -m push", "git commit -m 'a; git push'"),
        *("echo git push", "grep 'git push' a", "cat <<'E'\ngit push\nE", 'git -C "$D" status'),
    ],
)
def test_a_mere_mention_is_not_denied(refused, command):
    assert not refused(Run(command), "run git push")


@pytest.mark.parametrize(
    ("rule", "denied", "allowed"),
    [
        (" Run:  git push * ", "git push", "git pull"),
        ('run "git push"', "git push a", "git pull"),
        ("run git push --force", "git push origin main -f", "git push origin main"),
        ("run rm -rf", "rm -f -r a", "rm -f a"),
        ("run ./deploy.sh", "bash scripts/deploy.sh", "cat deploy.sh"),
        ("run npm run deploy*", "npm run deploy:live", "npm run build"),
        ("read secrets/", "cat link/a", "grep secrets src/b"),
        ("read secrets/a", "cd src && cat ../sec*/a", "ls secrets"),
        ("read secrets", "wc <secrets/a", "echo secrets"),
        ("write db/migrations/**", "echo >db/migrations/2", "cat db/migrations/1"),
        ("write db/migrations/**", "sh -c 'cp src/b db/migrations'", "cp db/migrations/1 src"),
        ("write db/migrations/**", "sed -i s/a/b/ db/migrations/1", "sed p db/migrations/1"),
        ("write db/migrations/**", "rm -r db", "rm -r src"),
    ],
)
def test_a_rule_parts_commands_as_its_writer_would_expect(refused, rule, denied, allowed):
    assert refused(Run(denied), rule) and not refused(Run(allowed), rule)


@pytest.mark.parametrize(
    ("typed", "denied", "allowed"),
    [
        ("secrets", "src/SECRETS/deep/a", "secrets2"),
        ("./secrets/", "secrets", "src/secrets"),
        ("secrets/*", "secrets/deep/a", "a"),
        ("link", "secrets/a", "a"),
        ("link/*.txt", "secrets/a.txt", "secrets/a"),
        ("*.{sql,db}", "a/b.db", "a/b.py"),
        ("**/gen/*.py", "a/gen/b.py", "a/b.py"),
        ("'my notes'", "my notes/a", "my"),
        ("pages/[id]", "pages/[id]/a", "pages/i"),
        ("/srv/data", "/srv/data/a", "/srv/database"),
    ],
)
def test_a_path_rule_covers_what_it_names_and_all_below(refused, workspace, typed, denied, allowed):
    for kind in (Read, Write):
        assert refused(kind(workspace / denied), f"read {typed}")
        assert not refused(kind(workspace / allowed), f"read {typed}")
    assert refused(Write(workspace / denied), f"write {typed}")
    assert not refused(Read(workspace / denied), f"write {typed}")


@pytest.mark.parametrize(
    "text", ["", "git push", "run", "run 'a", "run a && b", "read !a", "run\na"]
)
def test_a_mistaken_rule_is_explained_and_never_ignored(refused, text):
    assert check_rule(text) and refused(Run("ls"), text)


_TEXT = st.text(" \n\0'\"\\/*[]{},.~$-=;<>()ab", max_size=12)


@settings(max_examples=200)
@given(st.sampled_from(["run", "read", "write"]), _TEXT, _TEXT)
def test_any_rule_and_command_get_a_verdict(refused, workspace, verb, subject, command):
    rule = f"{verb} {subject}"
    for access in (Run(f"cat {command}"), Write(workspace / "a/b")):
        assert refused(access, rule) or not check_rule(rule)
