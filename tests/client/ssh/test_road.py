"""Reaching a far engine: configs, shells, carriers and redials."""

import json
import os
import random
import signal
import socket
import socketserver
import subprocess
import sys

import psutil
import pytest

from farhand_client.errors import Failure, Unreachable
from farhand_client.link.ssh import SshRoad, road
from farhand_proto.version import VERSION
from harness.programs import need
from harness.sshd import USER, make_key

BANNER = r"printf '\033[1;31mWelcome\033[0m\n\377 no final newline'"


def test_megabytes_cross_unchanged(far, carrier):
    far.start()
    if carrier == "asyncssh":
        far.without_ssh()
    assert far.echoes(far.road().dial(first=True), b"P" + random.Random(1).randbytes(5 << 20))


def test_the_ssh_on_the_path_is_the_default(far, monkeypatch):
    far.start()
    far.script(far.near / "ssh", f'exec {far.sshd.command()} "$@"')
    monkeypatch.setenv("PATH", str(far.near))
    monkeypatch.delenv("FARHAND_SSH")
    assert far.echoes(far.road().dial(first=True))


def test_an_alias_with_proxyjump_port_and_include_attaches(far):
    far.start()
    (far.near / "hosts").write_text(
        f"Host devbox\n ProxyJump gate\nHost gate devbox\n Port {far.sshd.port}\n"
    )
    (far.near / "config").write_text(f"Include {far.near}/hosts\nInclude {far.sshd.config}\n")
    far.use(f"ssh -F {far.near}/config")
    assert far.echoes(far.road().dial(first=True))
    assert far.sshd.log().count("Accepted publickey") == 2


def test_a_config_made_for_interactive_logins_does_no_harm(far):
    far.start()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with far.sshd.config.open("a") as config:
            config.write(
                "RemoteCommand tmux attach\nRequestTTY force\nExitOnForwardFailure yes\n"
                f"LocalForward 127.0.0.1:{port} 127.0.0.1:{port}\n"
            )
        assert far.echoes(far.road().dial(first=True))


@pytest.mark.parametrize(
    "start_up",
    [BANNER, "printf '%05000000d' 0", "read one; read two", 'echo "$BASH_EXECUTION_STRING"'],
    ids=["banner", "flood", "reads", "echoes-the-command"],
)
def test_a_start_up_file_does_no_harm(far, start_up):
    (far.home / "start-up").write_text(f"{start_up}\n: > ran\n")
    (far.home / ".bashrc").write_text(". ./start-up\n")
    far.start(SHELL=need("bash"), BASH_ENV=str(far.home / "start-up"))
    assert far.echoes(far.road().dial(first=True))
    assert (far.home / "ran").exists()


@pytest.mark.parametrize(
    ("shell", "file", "line"),
    [
        ("bash", ".bash_profile", 'case $- in *i*) PATH="$HOME/odd:$PATH";; esac'),
        ("zsh", ".zshrc", 'PATH="$HOME/odd:$PATH"'),
        ("fish", ".config/fish/config.fish", 'status is-login; and set -p PATH "$HOME/odd"'),
        ("tcsh", ".login", 'setenv PATH "$HOME/odd:$PATH"'),
    ],
)
def test_farhand_is_found_on_the_login_shells_own_path(far, shell, file, line):
    far.skip_if_the_system_has("farhand")
    far.put_farhand(far.home / "odd")
    (far.home / file).parent.mkdir(parents=True, exist_ok=True)
    (far.home / file).write_text(f"echo -n hello\n{line}\n")
    # Without this folder, an interactive fish sets about reading every man page.
    (far.home / ".local/share/fish/generated_completions").mkdir(parents=True)
    far.start(farhand=False, SHELL=need(shell), skip_global_compinit="1")
    assert far.echoes(far.road().dial(first=True))


def test_farhand_is_found_in_local_bin_past_a_broken_one(far):
    far.script(far.bin / "farhand", "exec /no/such/python")
    far.put_farhand(far.home / ".local/bin")
    assert far.echoes(far.start(farhand=False).road().dial(first=True))


def test_a_remote_command_is_run_by_the_far_shell(far):
    far.put_farhand(far.home / "odd place")
    command = 'SSH_AUTH_SOCK="/an agent/é&" ~/"odd place"/farhand'
    endpoint = far.start(farhand=False).road(command).dial(first=True)
    assert endpoint.variables == ("SSH_AUTH_SOCK=/an agent/é&".encode(),)
    assert far.echoes(endpoint)


def test_a_wrong_remote_command_is_named(far):
    with pytest.raises(Failure, match=r"devbox.*--remote-command.*/no/farhand"):
        far.start().road("/no/farhand").dial(first=True)


def test_the_engine_outlives_the_login_and_a_redial_leaves_it_stopped(far):
    def farhand(*words):
        command = [sys.executable, "-m", "farhand_client", *words, "--json"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    far.start(echo=False)
    pid = farhand("engine", "status", "--host", "devbox")["pid"]
    engine = psutil.Process(pid)
    try:
        assert farhand("version", "--host", "devbox")["engine"] == VERSION
        assert farhand("engine", "status", "--host", "devbox")["pid"] == pid
        assert far.farhand_home.is_listening()
    finally:
        engine.kill()
    while far.farhand_home.is_listening():
        os.sched_yield()
    far.farhand_home.stopped.touch()
    with pytest.raises(Unreachable, match="was stopped") as raised:
        far.road().dial(first=False)
    assert raised.value.wait == 1


def test_a_redial_goes_around_a_frozen_control_master(far, monkeypatch, tmp_path_factory):
    far.start()
    far.options(f"ControlPath={tmp_path_factory.mktemp('m')}/s")
    command = f"exec {os.environ['FARHAND_SSH']} -M devbox 'echo up; read line'"
    with subprocess.Popen(
        command, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as master:
        try:
            master.stdout.readline()
            ssh = far.road()
            assert far.echoes(ssh.dial(first=False))
            assert far.sshd.log().count("Accepted publickey") == 1
            master.send_signal(signal.SIGSTOP)
            with monkeypatch.context() as patch:
                patch.setattr(road, "REDIAL_SECONDS", 0.2)
                with pytest.raises(Unreachable, match="not answering"):
                    ssh.dial(first=False)
            assert far.echoes(ssh.dial(first=False))
        finally:
            master.kill()


def _point_at(far, carrier, port):
    far.without_ssh(port) if carrier == "asyncssh" else far.use(far.sshd.command(port))


def test_a_redial_gives_up_on_a_frozen_link(far, carrier, monkeypatch):
    monkeypatch.setattr(road, "REDIAL_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        _point_at(far.start(), carrier, frozen.getsockname()[1])
        with pytest.raises(Unreachable, match="devbox is not answering"):
            far.road().dial(first=False)


def test_a_refused_connection_may_be_tried_again_at_once(far, carrier):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        _point_at(far.start(), carrier, deaf.getsockname()[1])
        with pytest.raises(Unreachable, match=r"devbox refused.*sshd") as raised:
            far.road().dial(first=False)
    assert raised.value.wait == 0
    assert far.said == []


def test_a_server_that_keeps_hanging_up_is_tried_once_a_second(far, carrier):
    rude = socketserver.ThreadingTCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler)
    _point_at(far.start(), carrier, far.serve(rude)[1])
    ssh, waits = far.road(), []
    for _ in range(10):
        with pytest.raises(Unreachable, match="was closed") as raised:
            ssh.dial(first=False)
        waits.append(raised.value.wait)
    assert waits == [0] * 8 + [1] * 2


def test_a_refused_key_is_not_offered_again_soon(far, carrier):
    far.start()
    (far.sshd.folder / "authorized_keys").write_text("")
    _point_at(far, carrier, far.sshd.port)
    with pytest.raises(Unreachable, match=r"devbox wants a new ssh login.*ssh-add") as raised:
        far.road().dial(first=False)
    assert raised.value.wait >= 600


def test_a_changed_host_key_is_refused(far, carrier):
    far.start()
    other = make_key(far.folder / "other")
    (far.sshd.folder / "known_hosts").write_text(f"devbox {other}\n")
    (far.sshd.folder / "host_key.pub").write_text(other)
    _point_at(far, carrier, far.sshd.port)
    with pytest.raises(Failure, match=r"host key of devbox has changed.*ssh-keygen -R"):
        far.road().dial(first=True)


def test_asyncssh_looks_for_host_keys_where_the_config_says(far):
    far.start().without_ssh()
    config = far.near / ".ssh/config"
    config.write_text(f"{config.read_text()}UserKnownHostsFile ~/missing ~/hosts-of-%r\n")
    with pytest.raises(Unreachable, match="not trusted yet"):
        far.road().dial(first=False)
    (far.near / ".ssh/known_hosts").rename(far.near / f"hosts-of-{USER}")
    assert far.echoes(far.road().dial(first=False))


@pytest.mark.parametrize("host", ["-V", "me@-V", "-l@devbox", "", "me@", "dev box", "dev\nbox"])
def test_what_is_no_host_never_reaches_ssh(host):
    with pytest.raises(Failure, match="is not a host"):
        SshRoad(host, "", confirm=None, say=print)


def test_keys_are_distinct_file_names():
    pairs = [("a@b", ""), ("a-b", ""), ("A-b", ""), ("a-b", "x"), ("../" * 200, "/")]
    keys = {SshRoad(*pair, confirm=None, say=print).key.lower() for pair in pairs}
    assert len(keys) == len(pairs)
    assert all("/" not in key and len(key) < 100 for key in keys)
