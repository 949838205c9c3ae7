"""Runs every command and subcommand once, in an order in which each has something to act on."""

import json
import shlex

from bench import heavy
from farhand_client.cli.commands import COMMANDS, parser_of
from harness.model import Gate, call

LEFT_OUT = {
    "they stay open": "chat, resume, web, acp, mcp, forward, relay, bridge, demo, team attach",
    "they set the roads up, or end them": "serve, pair, devices revoke, machines forget, "
    "engine stop, engine restart, engine install, engine uninstall",
    "it needs a lead's card": "team card",
    "they wait for a git host or another engine": "task push, task pr, link invite, link join, "
    "link confirm, link propose, link send, link inbox, link move, link revoke",
}
_ONLY_HERE = ("machines", "completion")


def names():
    for name in COMMANDS:
        yield from [f"{name} {sub}" for sub in parser_of(name).subcommands] or [name]


def walk(home, road):
    def run(line, label="", code=0):
        """Its JSON. `{}` if it failed, or is not for a paired device."""
        name, *words = shlex.split(line)
        words += [] if name in _ONLY_HERE else [*road.words, "--json"]
        whole = f"{name} {words[0]}" if parser_of(name).subcommands else name
        with home.timing("command", whole + label, road.name):
            done = road.laptop.run(name, *words, code=None)
            is_barred = road.name == "relay" and "paired device" in done.stderr.lower()
            assert is_barred or done.returncode == code, done.stdout + done.stderr
            return json.loads(done.stdout) if done.stdout.startswith(("{", "[")) else {}
        return {}

    for part in (_conversations, _keeping, _board, _tasks, _automations, _upkeep):
        try:
            part(run, home, road)
        except LookupError:  # A command failed, and has said so.
            continue


def _each(run, lines):
    for line in lines.split(";"):
        run(line)


def _conversations(run, home, road):
    talk = run("exec Go")["conversation"]
    home.model.script("{}")
    _each(run, "run greet; conversations list; search the test; why")
    for action in ("show", "export", "pin", "unpin", "archive", "restore"):
        run(f"conversations {action} {talk}")
    run(f"conversations rename {talk} Another title")
    run(f"conversations delete {talk} --yes")
    home.model.script(call("ask", question="Which?"))
    question = run("exec Go", ", asking", code=4)["question"]
    _each(run, f"inbox; answer {question} That one")
    if home.name == "heavy" and road.name == "local":
        long = ", 100,000 events"
        run(f"conversations show {heavy.LONG}", long)
        run(f"why {heavy.LONG}", long)
        run(f"exec Go --conversation {heavy.LONG}", long)


def _keeping(run, home, road):
    note = run("memory add The tests need Redis")["id"]
    _each(run, f"memory list; memory search redis; memory edit {note} No; memory forget {note}")
    order = run("standing add Never push")["id"]
    _each(run, f"standing list; standing remove {order}")


def _board(run, home, road):
    _each(run, "milestone add one; milestone rename one two")
    key = run("task add Do a thing --milestone two")["key"]
    _each(run, "task list; milestone list; milestone show two; milestone remove two")
    _each(run, f"task show {key}; task edit {key} Do more; task move {key} backlog --top")
    _each(run, f"task comment {key} Noted; queue status; queue pause")
    run(f"queue run --workspace {home.small}")
    road.run("queue", "pause", "--workspace", home.small)
    _each(run, f"team list; team show lean-pair; team new {road.name} --from lean-pair")


def _tasks(run, home, road):
    def writing(name):
        return call("write", path=f"{name}-{road.name}.py", content="made = True\n"), "Made."

    there = f"--workspace {home.small}"
    key = road.json("task", "add", "Make a file", "--workspace", home.small)["key"]
    home.model.script([gate := Gate()])
    run(f"task start {key}")
    gate.wait()
    _each(run, f"task steer {key} Gently; task pause {key}; task stop {key}")
    gate.open()
    home.model.script(*writing("task"))
    _each(run, f"task resume {key}; task wait {key}; task diff {key}")
    run(f"task request-changes {key} More")
    road.run("task", "wait", key)
    _each(run, f"task approve {key} --result 2; task clean {there}")
    home.model.script(*writing("do"))
    run(f"do Make a file {there}")
    home.model.script(call("report", summary="All is well."), call("verdict", decision="approve"))
    run(f"team run lean-pair Look {there}")
    home.model.script(*writing("apply"))
    talk = road.json("exec", "Go", "--worktree", "--workspace", home.small)["conversation"]
    run(f"apply {talk}")
    home.model.script(*[call("verdict", decision="approve")] * 2)
    run(f"review {there}")


def _automations(run, home, road):
    made = run(f"automation add Look around --webhook --workspace {home.small}")["id"]
    run("automation list")
    for action in ("show", "test", "enable", "secret", "send", "pause --wait"):
        run(f"automation {action} {made}")
    seen = run(f"automation edit {made} Look again")["hash"]
    run(f"automation review {made} --hash {seen}")
    run(f"automation remove {made}")
    run(f"notifications connect webhook {home.site.url}/")
    _each(run, "notifications targets; notifications test; notifications disconnect webhook")
    [told, *_] = run("notifications list")
    _each(run, f"notifications dismiss {told['id']}; notifications clear")


def _upkeep(run, home, road):
    _each(run, f"connect other --base-url {home.model.url}; disconnect other; models; usage")
    _each(run, "spend; config list; config get model; config set permissions.deny 'run rm'")
    _each(run, "permissions list; permissions drop 'run rm'; config unset permissions.deny")
    _each(run, "project show; project history; project settings; project repos")
    run(f"project set --workspace {home.small} --include .env")
    _each(run, "tools list; tools servers; tools trust --yes")
    run(f"tools import {home.machine.user_home}/servers.json")
    _each(run, "devices list; devices log; machines list; manual how do I undo; doctor; logs")
    _each(run, "engine status; engine start; completion bash; version")
    run("link list")
    if road.name == "local":
        run(f"backup {home.machine.user_home}")
    if road.name == "local" and home.machine.json("devices"):
        _each(run, "devices rename laptop laptop; devices role laptop control")
