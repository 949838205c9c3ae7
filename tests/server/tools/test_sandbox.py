"""Commands in real bubblewrap, against files, sockets and processes that each test makes."""

import asyncio
import dataclasses
import json
import os
import shlex
import socket
import subprocess
import sys
import uuid
from functools import cache
from pathlib import Path

import pytest

from farhand_proto.home import Home
from farhand_server.permissions import sandbox
from farhand_server.permissions.access import Write
from farhand_server.permissions.sandbox import selftest
from farhand_server.permissions.sandbox.bounds import Wrapper
from farhand_server.permissions.sandbox.bubblewrap import Bubblewrap
from farhand_server.permissions.sandbox.seatbelt import Seatbelt
from farhand_server.tools import belt
from farhand_server.tools.jobs import Jobs
from harness.programs import need

IDENTITY = "[user]\nname = test\nemail = test@example.invalid\n"


@cache
def found():
    need("bwrap")
    return selftest._probe()


class Place:
    """A conversation's tools in the sandbox."""

    def __init__(self, context):
        self.context = context
        self.user = Path(context.environment["HOME"])
        (self.user / ".gitconfig").write_text(IDENTITY)
        self.move(context.workspace)

    def move(self, workspace, home=None, *, box=None, name="one", **options):
        self.home = Home(home or self.user / "engine")
        cell = (box or found()).cell(self.home, name, workspace, **options)
        self.change(workspace=workspace, cell=cell)

    def change(self, **fields):
        self.context = dataclasses.replace(self.context, **fields)

    async def call(self, name, **arguments):
        tool = belt.parse(name, json.dumps(arguments)).located(self.context)
        return await tool.run(self.context)

    async def run(self, command, **arguments):
        return await self.call("bash", command=command, **arguments)

    async def works(self, command, **arguments):
        result = await self.run(command, **arguments)
        assert not result.failed, result.text
        return result.text

    async def possible(self, *commands, **arguments):
        """Those of the commands that succeed."""
        tries = (f"({c}) >/dev/null 2>&1 && echo {shlex.quote(c)}" for c in commands)
        text = await self.works("\n".join([*tries, "echo end"]), **arguments)
        return text.splitlines()[:-1]

    def outside(self, command):
        options = {"cwd": self.context.workspace, "env": self.context.environment, "text": True}
        return subprocess.check_output(["bash", "-ec", command], **options)


@pytest.fixture
def place(context, monkeypatch):
    monkeypatch.setenv("HOME", context.environment["HOME"])
    return Place(context)


def python(code):
    return shlex.join([os.path.realpath(sys.executable), "-S", "-c", code])


def connect(family, address):
    return python(f"import _socket as s; s.socket(s.{family}).connect({address!r})")


async def test_the_self_test_passes_bubblewrap_and_names_what_a_sham_lets_through():
    need("bwrap")
    assert (await sandbox.probe()).name == "bubblewrap"

    class Sham:
        name, namespaces = "sham", False

        def wrap(self, bounds):
            return Wrapper([])

    assert selftest.fault(Sham()) == (
        "a command could write outside the workspace, read a hidden file, reach a unix socket, "
        "reach a loopback port"
    )
    assert selftest.fault(Bubblewrap(need("false"))) == "exit 1"


@pytest.mark.skipif(sys.platform != "linux", reason="macOS always has sandbox-exec")
async def test_without_bubblewrap_the_fix_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(selftest, "_SYSTEM_PATH", str(tmp_path))
    assert "apt install bubblewrap" in (await sandbox.probe()).fix


async def test_only_the_workspace_temporary_files_and_listed_folders_are_writable(place, workspace):
    (place.user / "data").mkdir()
    place.move(workspace, writable=["~/data", "~/missing"])
    allowed = ["touch a", "touch /tmp/a", "mktemp", "touch ~/data/a", 'touch "$XDG_CACHE_HOME/a"']
    others = ["touch ../a", "touch ~/a", "test -w /etc/passwd", "test -w /proc/sys/kernel/hostname"]
    assert await place.possible(*allowed, *others) == allowed
    assert "CapEff:\t0000000000000000" in await place.works("cat /proc/self/status")
    assert 'access "full"' in (await place.run("touch ../a")).text
    assert "sandbox" not in (await place.run("ls missing")).text
    await place.works("touch ../a", access="full")


@pytest.mark.parametrize("where", ["home/engine", "workspace/deep/engine", "long" * 25])
async def test_of_the_engines_home_only_the_conversations_own_part_shows(place, workspace, where):
    home = Home(workspace.parent / where)
    mine, other = (home.make(home.work / "attachments" / name) / "a.txt" for name in "12")
    private = [other, home.make(home.state) / "store", home.sockets / "note"]
    for path in (mine, *private):
        path.write_text("words")
    place.move(workspace, home.root, readable=lambda: [mine])
    tries = [f"cat {path}" for path in (mine, *private)] + [f"echo >{mine}", "mv deep moved"]
    try:
        assert await place.possible(*tries) == tries[:1]
        scratch = home.make(home.work / "scratch/one")
        place.move(scratch, home.root)
        assert await place.possible("touch a", "touch ../a", *tries[:4]) == ["touch a"]
    finally:
        private[-1].unlink()
        if home.sockets != home.state:
            home.sockets.rmdir()


async def test_logins_are_not_there(place):
    place.outside(
        "cd; mkdir .ssh dotfiles; ln -s dotfiles .aws; echo dummy | tee .ssh/a .netrc .aws/a b"
    )
    for access in ("", "network"):
        tries = [f"grep dummy ~/{name}" for name in ("b", ".ssh/a", ".netrc", "dotfiles/a")]
        assert await place.possible(*tries, access=access) == tries[:1]


@pytest.mark.parametrize("landlock", [True, False])
async def test_the_network_can_be_given_but_no_unix_socket_outside(place, workspace, landlock):
    if not landlock:
        place.move(workspace, box=sandbox.Sandbox(Bubblewrap(need("bwrap"))))
    abstract = f"\0{uuid.uuid4()}"
    with (
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.socket(socket.AF_UNIX) as named,
        socket.socket(socket.AF_UNIX) as unnamed,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.chdir(workspace)
        datagrams.bind("datagrams")
        for server, address in ((named, "socket"), (unnamed, abstract)):
            server.bind(address)
            server.listen()
        pair = "import _socket as s; s.socketpair(s.AF_UNIX, s.{})[0]"
        tries = [
            python(pair.format("SOCK_STREAM")),
            connect("AF_INET", port.getsockname()),
            connect("AF_UNIX", "socket"),
            connect("AF_UNIX", abstract),
            python(pair.format("SOCK_DGRAM") + ".sendto(b'a', 'datagrams')"),
        ]
        assert await place.possible(*tries) == tries[:1]
        assert await place.possible(*tries, access="network") == tries[:2]
        assert await place.possible(*tries, access="full") == tries
        assert 'access "network"' in (await place.run(tries[1])).text


async def test_a_command_reaches_servers_of_its_own(place):
    serve = "import socket as s; a = s.create_server({0}, family=s.{1}); "
    serve += "s.socket(s.{1}).connect(a.getsockname())"
    await place.works(python(serve.format(("127.0.0.1", 0), "AF_INET")))
    result = await place.run(python(serve.format("'/tmp/own'", "AF_UNIX")))
    assert result.failed != bool(found().mechanism.perl), result.text


async def test_other_processes_are_out_of_sight_and_nothing_outlives_the_shell(place, workspace):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert await place.possible(f"kill -0 {other.pid}", f"ls /proc/{other.pid}") == []
    os.mkfifo(workspace / "alive")
    alive = os.open(workspace / "alive", os.O_RDONLY | os.O_NONBLOCK)
    await place.works("exec 9>alive; setsid sleep 100 >/dev/null 2>&1 &")
    os.set_blocking(alive, True)
    assert os.read(alive, 1) == b""
    os.close(alive)


async def test_an_interrupt_lets_a_child_clean_up(place, workspace):
    started = asyncio.Event()
    place.change(emit=lambda _: started.set())
    child = "trap 'sleep 0.05; touch tidied; exit' TERM; echo begun; sleep 100 & wait"
    task = asyncio.create_task(place.run(f"bash -c {shlex.quote(child)}; touch went-on"))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert os.listdir(workspace) == ["tidied"]


async def test_git_works_but_its_config_and_hooks_hold(place, workspace):
    place.outside(
        """git init -q; git init -q vendor/deep/lib; mkdir -p .farhand tools/hooks; touch shared
        git config core.hooksPath tools/hooks; git config include.path ../shared
        echo vendor >.gitignore"""
    )
    await place.works(
        """set -e; echo a >a; git add -A; git commit -qm one; git switch -qc side; git mv a tools/a
        git commit -qm two; echo b >tools/a; git stash -q; git stash pop -q; git tag v1; git gc -q
        git switch -qf -; git merge -q side; git branch -d side; ln tools/a vendor/deep/a"""
    )
    tries = [
        *("git config a.b c", "echo >>.git/config", "rm .git/config", "touch .git/hooks/a"),
        *("mv .git/hooks .git/h", "mv .git g", "ln .git/config c", "echo >>shared"),
        *("touch tools/hooks/a", "mv tools t", "touch .farhand/a", "rmdir .farhand"),
        *("git -C vendor/deep/lib config a.b c", "mv vendor v", "mv vendor/deep/lib l"),
    ]
    assert await place.possible(*tries) == []


async def test_git_works_in_a_linked_worktree_and_its_submodule(place, workspace):
    place.outside(
        """for r in ../main ../lib; do git init -q $r; git -C $r commit -qm a --allow-empty; done
        git -C ../main worktree add -q ../workspace
        git -c protocol.file.allow=always submodule -q add "$PWD/../lib" lib"""
    )
    await place.works(
        "git -C lib commit -qm b --allow-empty && touch a && git add -A && git commit -qm b"
    )
    assert place.outside("git -C ../main log --format=%s workspace") == "b\na\n"
    own = "../main/.git/worktrees/workspace"
    tries = ["echo >>.git", "mv .git g", "git config a.b c", f"echo >>{own}/commondir"]
    tries += ["touch ../main/a", "touch ../main/.git/hooks/a", f"mv {own} {own}2"]
    tries += ["echo >>lib/.git", "git -C lib config a.b c", "mv lib l"]
    assert await place.possible(*tries) == []


async def test_a_git_file_opens_no_repository_that_does_not_know_the_workspace(place):
    place.outside("git init -q ../other; echo 'gitdir: ../other/.git' >.git")
    assert await place.possible("touch ../other/.git/a") == []


@pytest.mark.parametrize(
    ("before", "command", "name"),
    [
        ("", "mkdir .farhand", ".farhand"),
        ("git init -q", "echo . >.git/commondir", ".git/commondir"),
        ("git init -q; rm -r .git/hooks", "mkdir .git/hooks", ".git/hooks"),
        ("", "git init -q; git config core.pager cat", ".git/config"),
        ("", "git init -q; touch .git/hooks/pre-commit", ".git/hooks"),
    ],
)
async def test_a_protected_name_that_was_missing_is_set_aside(
    place, workspace, before, command, name
):
    place.outside(before)
    result = await place.run(command)
    assert result.failed and f"may not change {workspace / name}" in result.text
    assert not (workspace / name).exists() and list(workspace.glob(f"{name}.refused-*"))


async def test_a_protected_link_is_put_back_and_a_plain_new_repository_stays(place, workspace):
    await place.works("git init -q && git commit -qm a --allow-empty")
    place.outside("mkdir kept; rm -r .git/hooks; ln -s ../kept .git/hooks")
    assert await place.possible("touch kept/a") == []
    assert (await place.run("rm .git/hooks; mkdir .git/hooks")).failed
    assert os.readlink(workspace / ".git/hooks") == "../kept"


async def test_a_job_cannot_make_the_projects_folder_and_the_user_can(place, workspace):
    folder, woken = workspace / ".farhand", asyncio.Queue()
    place.change(jobs=Jobs(woken.put_nowait))
    trying = "mkdir -p .farhand/programs; echo tried; sleep 100"
    for number, users in ((1, ""), (2, "touch .farhand/config.toml")):
        await place.works(trying, background=True)
        await place.call("watch", id=number, pattern="tried")
        await woken.get()
        assert await place.possible("mkdir -p .farhand/programs") == []
        assert not (folder / "programs").exists()
        place.outside(users)
        await place.context.jobs.stop_all()
        assert folder.exists() == bool(users)


async def test_a_job_that_redirects_git_is_ended(place, workspace):
    place.outside("git init -q")
    woken = asyncio.Queue()
    place.change(jobs=Jobs(woken.put_nowait))
    await place.works("echo . >.git/commondir; sleep 100", background=True)
    await place.call("watch", id=1)
    assert "may not change" in await woken.get()
    assert not (workspace / ".git/commondir").exists()


async def test_tmp_is_the_conversations_own_and_the_file_tools_share_it(place, workspace):
    name = f"/tmp/{uuid.uuid4()}"
    await place.call("write", path=f"{name}/a", content="from a tool\n")
    assert await place.works(f"cat {name}/a; echo from a command >{name}/b") == "from a tool\n"
    assert (await place.call("read", path=f"{name}/b")).text == "1\tfrom a command"
    assert not os.path.exists(name)
    assert f"{Path(name).name}/" in (await place.call("ls", path="/tmp")).text
    beside = belt.parse("write", json.dumps({"path": f"{workspace}2", "content": ""}))
    assert beside.located(place.context).access(workspace) == Write(Path(f"{workspace}2"))
    first = place.context.cell.folder
    place.move(workspace, name="two")
    assert await place.possible(f"cat {name}/b", f"ls {first}") == []


async def test_deny_rules_hold_for_what_a_command_does_not_name(place, workspace):
    place.outside(
        """mkdir -p secrets app/secrets db/migrations; git init -q
        touch {.,app}/secrets/a app/b.pem db/migrations/1 open; git add secrets; git commit -qm a"""
    )
    place.change(denied=("read secrets/", "read *.pem", "write db/migrations/**"))
    allowed = ["cat open", "cat db/migrations/1", "touch db/a", "git diff --quiet --diff-filter=D"]
    others = ["cat secrets/a", "cat app/secrets/a", "cat app/b.pem", "touch db/migrations/2"]
    assert await place.possible(*allowed, *others, "mv db d", "chmod 700 secrets") == allowed


async def test_the_prelude_and_loader_variables_reach_the_command_and_nothing_before_it(place):
    place.context.environment.update(PERL5OPT="-Mmissing", LD_LIBRARY_PATH="lib", LC_ALL="C")
    place.change(prelude="greet() { echo hello; }\ntouch ../a 2>/dev/null || held=yes # a comment")
    text = await place.works("greet; echo $held $PERL5OPT $LD_LIBRARY_PATH")
    assert text == "hello\nyes -Mmissing lib\n"


async def test_downloads_go_to_the_conversations_own_caches(place):
    show = "echo ${GOMODCACHE:-usual} ${CARGO_HOME:-usual}"
    assert await place.works(show) == "usual usual\n"
    fill = 'mkdir -p "$GOMODCACHE" "$CARGO_HOME/registry" "$PIP_CACHE_DIR" "$npm_config_cache"'
    await place.works(fill, access="network")
    cache = place.context.cell.folder / "cache"
    assert await place.works(show) == f"{cache}/go/pkg/mod {cache}\n"


async def test_a_link_made_after_the_judging_is_not_followed(place, workspace):
    place.outside("mkdir folder; echo inside >folder/a; echo outside >~/a")
    place.change(jobs=Jobs(print))
    await place.works("sleep 100", background=True)
    assert (await place.call("grep", pattern="side", path="folder")).text == "folder/a:1:inside"
    calls = {"read": {}, "write": {"content": "b"}, "grep": {"pattern": "side"}}
    tools = [belt.parse(n, json.dumps({"path": "folder/a", **rest})) for n, rest in calls.items()]
    tools.append(belt.parse("write", '{"path": "folder/new", "content": ""}'))
    for tool in tools:
        tool.access(workspace)
    place.outside("rm -r folder; ln -s ~ folder")
    assert [(await tool.run(place.context)).failed for tool in tools] == [True] * 4
    assert not (place.user / "new").exists()
    await place.context.jobs.stop_all()


def test_the_profile_for_macos_takes_paths_as_parameters_and_narrows_in_order(tmp_path):
    workspace = tmp_path.resolve() / 'a") (allow default'
    (workspace / ".git/hooks").mkdir(parents=True)
    cell = sandbox.Sandbox(Seatbelt()).cell(Home(tmp_path.resolve() / "home"), "one", workspace)
    with cell.launch(["true"], {}) as launch:
        _, _, profile, *rest = launch.arguments
    assert "allow default" not in profile and "network" not in profile
    assert profile.count("(") == profile.count(")")
    for definition in rest[1:-2:2]:
        name, _, path = definition.partition("=")
        profile = profile.replace(f'(param "{name}")', path.replace(str(workspace), "W"))
    opened = profile.index("(allow file-read* file-write* (subpath W))")
    for closed in ("W/.git/hooks", "W/.git/commondir", "W/.farhand"):
        assert profile.index(f"(deny file-write* (subpath {closed}))") > opened
    assert "(deny file-write-unlink (literal W/.git))" in profile
