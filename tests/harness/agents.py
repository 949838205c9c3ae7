"""The makers' claude and codex, as .ci/run installs them, pointed at scripted models alone."""

import itertools
import json
import os
import sys
import time
from pathlib import Path

import pytest

from harness.model import call

_PACKAGES = Path(sys.prefix) / "agents/node_modules"
_PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-*/claude",
    "codex": "@openai/codex-*/vendor/*/bin/codex",
}
_OFF = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
_numbers = itertools.count(1)


def install(machine, model, names=("claude", "codex")):
    """Give a machine these programs, signed in with dummies, before it has run any turn."""
    folder = machine.user_home / "agents"
    folder.mkdir()
    for name in names:
        if not (found := sorted(_PACKAGES.glob(_PROGRAMS[name]))):
            outcome = pytest.fail if os.environ.get("FARHAND_NO_SKIPS") else pytest.skip
            outcome(f'needs {name}, from ".ci/run install"')
        (folder / name).symlink_to(found[0])
    origin = model.url.removesuffix("/v1")
    variables = dict.fromkeys(_OFF, "1") | {
        "FARHAND_AGENTS": str(folder),
        "ANTHROPIC_BASE_URL": origin,
        "CLAUDE_CODE_OAUTH_TOKEN": "a-dummy-sign-in-for-a-scripted-model",
        "SCRIPTED_KEY": "dummy",
        # Whatever else they might reach for ends at the scripted model, which refuses it.
        "HTTPS_PROXY": origin,
        "NO_PROXY": "127.0.0.1",
    }
    machine.environment |= variables
    with (machine.user_home / ".profile").open("a") as profile:
        profile.writelines(f"export {name}='{value}'\n" for name, value in variables.items())
    (machine.user_home / ".codex").mkdir()
    (machine.user_home / ".codex/config.toml").write_text(
        f"""
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        features.plugins = false
        [model_providers.scripted]
        name = "scripted"
        base_url = "{model.url}"
        env_key = "SCRIPTED_KEY"
        wire_api = "responses"
        """
    )
    # They use parts of their makers' APIs that Farhand does not.
    model.checks_requests = False


def run(agent, command):
    """A reply in which that program's model runs a command."""
    return call("Bash", command=command) if agent == "claude" else call("bash", cmd=command)


def patch(text):
    """A reply in which codex's model calls apply_patch."""
    item = {"type": "custom_tool_call", "call_id": f"patch_{next(_numbers)}", "name": "apply_patch"}
    item["input"] = f"*** Begin Patch\n{text}\n*** End Patch"
    return [{"type": "response.output_item.done", "item": item}]


def usage_headers(percent, seconds=3600):
    """What both makers' servers say of a five-hour window."""
    reset = str(round(time.time() + seconds))
    return {
        "anthropic-ratelimit-unified-status": "allowed",
        "anthropic-ratelimit-unified-5h-utilization": str(percent / 100),
        "anthropic-ratelimit-unified-5h-reset": reset,
        "x-codex-primary-used-percent": str(percent),
        "x-codex-primary-window-minutes": "300",
        "x-codex-primary-reset-at": reset,
    }


def tools_in(request):
    """The names of the tools that a request of either program offers."""
    lists = [request, *request.get("input", ())]
    outer = [tool for each in lists for tool in each.get("tools") or ()]
    return {tool.get("name") for each in outer for tool in each.get("tools", [each])}


def words_of(request):
    return json.dumps(request, ensure_ascii=False)
