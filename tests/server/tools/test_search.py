"""Every test runs with rg and with git alone, in a repository and outside one."""

import dataclasses
import os
import subprocess
import sys

import pytest

from farhand_server.tools import matching, search
from farhand_server.tools.search import Find, Grep
from harness.programs import need


@pytest.fixture(autouse=True, params=["rg", "git"])
def program(request, context):
    folder = context.workspace.with_name("bin")
    folder.mkdir()
    for name in {request.param, "git"}:
        (folder / name).symlink_to(need(name))
    context.environment["PATH"] = str(folder)
    return request.param


@pytest.fixture(params=["repository", "folder"])
def put(request, context, git):
    if request.param == "repository":
        git("init", "-q")

    def put(files):
        for name, content in files.items():
            path = context.workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    return put


@pytest.fixture
def git(context):
    def git(*arguments):
        command = [need("git"), *arguments]
        subprocess.run(command, cwd=context.workspace, env=context.environment, check=True)

    return git


async def test_hidden_and_nested_files_count_and_ignored_ones_do_not(call, put, git):
    git("init", "-q", "nested")
    names = [".hidden", "a.py", "nested/n.py", "src/b.py"]
    put(dict.fromkeys([*names, "x.log", "build/o.py"], b"one\nref: needle\n"))
    put({".gitignore": b"*.log\nbuild/\n"})
    found = await call("grep", pattern=r"ref:\s")
    assert found.text.splitlines() == [f"{name}:2:ref: needle" for name in names]
    assert (await call("find", pattern="*")).text.splitlines() == [".gitignore", *names]
    listed = ".gitignore\n.hidden\na.py\nnested/\nsrc/\n[2 more that git ignores]"
    assert (await call("ls")).text == listed


async def test_an_ignored_folder_is_searched_when_named(call, put):
    put({".gitignore": b"build/\n", "build/o": b"x\n", "env/.gitignore": b"*\n", "env/o": b"x\n"})
    for folder in ("build", "env"):
        assert (await call("grep", pattern="x", path=folder)).text == f"{folder}/o:1:x"
        assert (await call("ls", path=folder)).text.endswith("o")


async def test_a_subfolder_follows_the_repositorys_ignore_files(call, put, git):
    git("init", "-q")
    put({".gitignore": b"/src/made\n*.log\n", ".git/info/exclude": b"mine\n"})
    put(dict.fromkeys(["src/made", "src/a.log", "src/mine", "src/kept"], b""))
    assert (await call("find", pattern="*", path="src")).text == "src/kept"
    assert (await call("ls", path="src")).text == "kept\n[3 more that git ignores]"


async def test_globs(call, put, workspace):
    put(dict.fromkeys(["a.py", "src/b.py", "src/deep/c.ts", "src/deep/d.py"], b"x\n"))
    for pattern, expected in {
        "*.py": "a.py src/b.py src/deep/d.py",
        "./*.py": "a.py",
        f"{workspace}/src/*.py": "src/b.py",
        "src/**/*.{py,ts}": "src/b.py src/deep/c.ts src/deep/d.py",
        "!*.py": "src/deep/c.ts",
        "deep/": "src/deep/c.ts src/deep/d.py",
    }.items():
        assert (await call("find", pattern=pattern)).text.split() == expected.split()
    assert (await call("grep", pattern="x", glob="*.ts")).text == "src/deep/c.ts:1:x"


async def test_odd_names_and_patterns_stay_data(call, put):
    names = ["-", "--help", ":(top)*", "a\nb"] + ["\udcff"] * (sys.platform == "linux")
    put(dict.fromkeys(names, b"--version\n"))
    shown = ["-", "--help", ":(top)*", "a\\nb", "\\xff"][: len(names)]
    found = await call("grep", pattern="--version")
    assert found.text.splitlines() == [f"{name}:1:--version" for name in shown]
    assert (await call("grep", pattern="-", path="-")).text == "-:1:--version"
    assert (await call("ls")).text.splitlines() == shown


async def test_files_as_people_save_them(call, put, workspace):
    put({"crlf": b"\xef\xbb\xbfend\r\n", "latin": b"\xe9 end\n", "binary": b"\0 end\n"})
    put({"utf8": "É end".encode()})
    os.mkfifo(workspace / "fifo")
    found = await call("grep", pattern="end$")
    assert found.text == "crlf:1:end\nlatin:1:\ufffd end\nutf8:1:É end"
    assert (await call("grep", pattern="^end")).text == "crlf:1:end"
    assert (await call("grep", pattern="(?i)é")).text == "utf8:1:É end"
    assert (await call("grep", pattern="x", path="fifo")).failed


async def test_secrets_and_links_are_not_searched(call, put, workspace):
    put(dict.fromkeys([".env", ".aws/credentials", "closed/keys", "../out/f", "ok"], b"token\n"))
    (workspace / "folder").symlink_to("../out")
    (workspace / "file").symlink_to("../out/f")
    found = await call("grep", pattern="token")
    assert found.text == "ok:1:token\n[Not searched (may hold secrets): .aws/credentials, .env]"
    assert (await call("find", pattern="{f,file,keys,ok}")).text == "ok"
    assert (await call("grep", pattern="token", path=".env")).text == ".env:1:token"


async def test_a_repository_cannot_make_a_search_run_anything(call, put, git, context):
    workspace = context.workspace
    put({"rg": f"#!/bin/sh\n: >{workspace}/ran\n".encode(), "a": b"needle\n"})
    put({"rgrc": f"--pre={workspace}/rg\n".encode()})
    (workspace / "rg").chmod(0o755)
    git("init", "-q")
    git("add", ".")
    git("config", "core.fsmonitor", f"{workspace}/rg")
    git("config", "grep.column", "true")
    context.environment["RIPGREP_CONFIG_PATH"] = f"{workspace}/rgrc"
    context.environment["PATH"] = f".:{workspace}:{context.environment['PATH']}"
    assert (await call("grep", pattern="needle")).text == "a:1:needle"
    assert (await call("ls")).text == "a\nrg\nrgrc"
    assert not (workspace / "ran").exists()


async def test_results_are_bounded(call, put):
    put({f"many/{n:03}": b"x\n" for n in range(600)} | {"long": b"x" * 300_000 + b"\nx\n"})
    found = await call("grep", pattern="x")
    assert found.text.startswith(f"long:1:{'x' * 500}…\nlong:2:x\nmany/000:1:x\n")
    assert found.summary == "200 matches" and "more matches" in found.text
    assert "499\n[There are more" in (await call("find", pattern="many/*")).text
    assert "499\n[There are more" in (await call("ls", path="many")).text


async def test_a_large_tree_gives_what_a_small_one_would(call, put, monkeypatch):
    put({".gitignore": b"*.log\n", "x.log": b"hit\n", "none.py": b"-\n", "binary": b"\0hit\n"})
    put({"a/b.py": b"hit\r\n", "late": b"-\n" * 9000 + b"\0\nhit\n", "z": b"-\n" * 40_000 + b"hit"})
    put({".env": b"hit\n", "a/other.key": b"-\n", ".aws/credentials": b"-\n", "closed/a": b"hit\n"})
    asked = [{"pattern": "hit$"}, {"pattern": "hit", "glob": "*.{py,log}"}, {"pattern": "("}]
    exact = [await call("grep", **each) for each in asked]
    assert exact[0].text.startswith("a/b.py:1:hit\n")
    assert exact[0].text.endswith(
        ":hit\n[Not searched (may hold secrets): .aws/credentials, .env, a/other.key]"
    )
    monkeypatch.setattr(search, "_SLICE", 1)
    assert [await call("grep", **each) for each in asked] == exact
    assert (await call("find", pattern="*.log")).text == "No files."


async def test_a_file_too_large_to_hold_is_named(call, put, program, monkeypatch):
    monkeypatch.setattr(matching, "LARGEST_HELD", 1 << 20)
    put({"line": b"a" * (3 << 20), "log": b"a\n" * (1 << 20) + b"needle\n"})
    assert (await call("grep", pattern="needle")).text == {
        "rg": "log:1048577:needle\n[Not searched (too large; use bash): line]",
        "git": "No matches.\n[Not searched (too large; use bash): line, log]",
    }[program]


async def test_failures_name_their_cause(call, put, context):
    put({"a": b"x\n"})
    assert (await call("grep", pattern="(")).failed
    for name in ("grep", "find"):
        assert "No such file" in (await call(name, pattern="x", path="gone")).text
    context.environment["PATH"] = ""
    assert "needs rg or git" in (await call("grep", pattern="x")).text
    assert (await call("ls")).text == "a"


async def test_denied_files_are_neither_searched_nor_listed(context, workspace):
    for name in ("secrets/a", "locked/a", "open/a"):
        (workspace / name).parent.mkdir()
        (workspace / name).write_text("word\n")
    context = dataclasses.replace(context, denied=("read secrets/", "write locked/"))
    assert (await Grep(pattern="word").run(context)).text == "locked/a:1:word\nopen/a:1:word"
    assert (await Find(pattern="a").run(context)).text == "locked/a\nopen/a"
