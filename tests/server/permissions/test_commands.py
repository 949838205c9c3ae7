"""Commands are only judged here. The last test runs some, made of harmless functions alone."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_server.permissions import shell
from farhand_server.permissions.access import Run
from farhand_server.permissions.judge import Allow, Ask, Scope, judge
from harness.programs import need


@pytest.fixture
def verdict(tmp_path, monkeypatch):
    home = tmp_path.resolve()
    monkeypatch.setenv("HOME", str(home))
    (home / "app").mkdir()
    (home / "app/out").symlink_to(home)

    def verdict(command, *rules):
        return judge(Run(command), Scope(home / "app", (home / "state",), (), frozenset(rules)))

    return verdict


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("pytest -x 'tests/a b.py' 2>&1 | tail -n 5", ["run pytest", "run tail"]),
        ("git status --short >/dev/null", ["run git status"]),
        ("npm run test -- --watch=false", ["run npm run test"]),
        (".venv/bin/python -m pytest -q", ["run .venv/bin/python -m pytest"]),
        ("python3.12 tool.py a", ["run python3.12 tool.py"]),
        ("uv run ruff check", ["run uv run ruff"]),
        ("cd src && ls *.py \\\n  b # note\nmake test", ["run cd", "run ls", "run make test"]),
        ("CI=1 cargo test", ["run cargo test", "set CI=1"]),
        ('for f in a b; do wc "$f" ${f}; done', ["run wc", "set f"]),
        ("git commit -m \"$(cat <<'EOF'\nFix `a`\nEOF\n)\"", ["run git commit", "run cat"]),
        ("git push -u origin main", ["run git push"]),
        ("rm a.txt", ["run rm"]),
    ],
)
def test_always_stores_a_rule_for_each_part(verdict, command, rules):
    assert verdict(command) == Ask(f"Run this command?\n{command}", tuple(rules))
    assert verdict(command, *rules) == Allow()
    for missing in rules:
        assert verdict(command, *set(rules) - {missing}) != Allow()


@pytest.mark.parametrize(
    "command",
    [
        *("cd . && touch x", "{ touch x; }", "cd $(touch x)", "(touch x)", "ls | touch x"),
        *("ls `touch x`", 'ls "$(touch x)"', "ls <(touch x)", "ls\ntouch x", "ls & touch x"),
        *("ls >x", "ls &>x", "ls >&x", "ls >>~/.bashrc", "ls >$F", "ls <<E\n`touch x`\nE"),
        *("PATH=. ls", "LD_PRELOAD=a.so ls", "PATH=.; ls", "export PATH=.; ls", "./ls", "$X"),
        *("ls ${PATH:=.}", "ls $((PATH=1))", "ls() { touch x; }; ls", "for PATH in .; do ls; done"),
        *("ls \\ #; touch x", "ls\\\nof", "ls 'open", "ls `ls \\`touch x\\``", "[[ -v a[x] ]]"),
        *("git stash", "git -c core.pager=x status", "git push $FLAG", "git push *"),
        *("find . -exec touch x ';'", "find . -delete", "python -m pip list", "python -c 1"),
        *("cat ~/.ssh/id_rsa", "cat $HOME/.netrc", "cat <.env", "cat ../state/store"),
        *("rm ../a", "rm out/a", "rm -r build", "cd .. && ls", "sudo ls", "env ls", "xargs ls"),
    ],
)
def test_a_rule_covers_nothing_else_but_always_covers_the_command_again(verdict, command):
    jobs = ("cd", "ls", "cat", "rm", "find", "git status", "git push", "python -m pytest")
    asked = verdict(command, *(f"run {job}" for job in jobs))
    assert isinstance(asked, Ask)
    assert verdict(command, *asked.rules) == Allow()
    assert verdict("whoami", *asked.rules) != Allow()


@pytest.mark.parametrize(
    "command", ["bash -c 'ls'", "python -c 1", "timeout 5 ls", "uv run bash -c ls", "make", "a 'b"]
)
def test_wrappers_and_the_unparsed_get_a_rule_for_their_text_alone(verdict, command):
    assert verdict(command).rules == (f"exact {command}",)


def test_the_rule_for_a_long_command_is_short_and_still_exact(verdict):
    command = "python -c '\n" + "print(1)\n" * 100 + "'"
    (rule,) = verdict(command).rules
    assert len(rule) < 130 and "\n" not in rule
    assert verdict(command, rule) == Allow() != verdict(command + " ", rule)


@pytest.mark.parametrize(
    "command",
    [
        *("git push -f", "git push origin +main", "git push --force-with-lease", "git push o :b"),
        *("git -C a push -uf", "git push >/dev/null --force", "git push '--force'", "ls; rm -r ."),
        *("git reset --hard", "git clean -fdx", "rm -rf /srv/a", "rm -R ~/a", "rm -r out/a"),
        *("rm -rf $DIR", "cd .. && rm -r a", "rm -rf .git", "rm -rf .*", "ls | xargs rm -r"),
        *("sudo rm --recursive /a", "bash -c 'cd /; rm -rf a'", 'sh -c "git push -f"'),
        *("echo x >.git/config", "cp a .git/hooks/pre-commit", "echo " + "a " * 5000),
    ],
    ids=lambda command: command[:40],
)
def test_what_cannot_be_undone_asks_every_time(verdict, command):
    rules = ("run git push", "run git reset", "run rm", "run ls", "run cd", "run echo", "run cp")
    assert verdict(command, *rules, f"exact {command}").rules == ()


_PIECES = st.sampled_from(
    [
        *("p", "q", " p ", " q ", " ", "\n", ";", " && ", " | ", "#", "'", '"', "\\", "`", "$"),
        *("$(q)", "`q`", "$(", "(", ")", "{ ", "; }", "${", "}", "x=", "<<E\n", "<<'E'\n", "\nE\n"),
        *("<<<", " 2>&1", "\\\n", "!", "\t", "\r", "$'", "<(q)"),
    ]
)


@settings(max_examples=400)
@given(st.lists(_PIECES, max_size=8).map(lambda pieces: "p " + "".join(pieces)))
def test_bash_runs_nothing_that_an_understood_script_does_not_list(text):
    script = shell.parse(text)
    if not script.understood or not all(c and c[0].known for c in script.commands):
        return
    spies = "exec 9>&1; PATH=/none; p() { echo ran-p >&9; }; q() { echo ran-q >&9; }\n"
    ran = subprocess.run(
        [need("bash"), "-c", spies + text], capture_output=True, env={}, stdin=subprocess.DEVNULL
    ).stdout
    for name in "pq":
        listed = sum(command[0].text == name for command in script.commands)
        assert ran.count(f"ran-{name}".encode()) <= listed


def test_in_the_sandbox_only_more_access_or_a_secret_asks(tmp_path):
    def verdict(command, reach="", *rules):
        return judge(Run(command, reach), Scope(tmp_path, rules=frozenset(rules), sandboxed=True))

    (tmp_path / ".env").touch()
    assert verdict("make 'a") == verdict("jq .a.key") == Allow()
    assert verdict("npm ci", "network") == Ask(
        "Run this command with the network?\nnpm ci", ("network run npm ci",)
    )
    assert verdict("npm ci", "full", "network run npm ci").rules == ("run npm ci",)
    for rule in ("network run npm ci", "run npm ci"):
        assert verdict("npm ci", "network", rule) == Allow()
    assert verdict("git push -f", "network").rules == verdict("git push -f", "full").rules == ()
    (rule,) = verdict("cat ./.env").rules
    assert verdict("cat ./.env", "", rule) == Allow() != verdict("cat ./.env", "network", rule)


def test_a_reason_stays_in_its_quotes_on_the_first_line(tmp_path):
    reason = 'fine"\nls\u202e\x1b[2J' + "a" * 500
    asked = judge(Run("make all", "full", reason), Scope(tmp_path, sandboxed=True))
    title, command = asked.text.split("\n")
    assert title.startswith(
        "Run this command outside the sandbox? The model says: \"fine' ls\\u202e"
    )
    assert title.isprintable() and title.count('"') == 2 and len(title) < 260
    assert command == "make all"
