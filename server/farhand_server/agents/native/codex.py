"""Drives `codex app-server` over JSON-RPC.

Its shell is off and its sandbox is read-only. The engine's tools are its dynamic tools, and it must
ask before each patch.
"""

import asyncio
import contextlib
import hashlib
import json
from collections.abc import Sequence

from farhand_proto.events_pb2 import Delta, Reply, ToolResult, Usage, UsageWindow
from farhand_proto.events_pb2 import Native as Thread
from farhand_proto.wire import as_text
from farhand_server.agents.history import add_usage
from farhand_server.agents.native.channel import Channel, Ended, Json
from farhand_server.agents.native.codex_rpc import Rpc, failure
from farhand_server.agents.native.dialects import Dialect
from farhand_server.agents.native.driver import (
    Ears,
    Lost,
    Said,
    Setup,
    Survey,
    check_progress,
    window_name,
)
from farhand_server.agents.native.patch import Patch, Proposal
from farhand_server.agents.prompt import prompt
from farhand_server.providers.model import MACHINE, ModelError, Native
from farhand_server.providers.offers import EFFORTS, Offer, count

# Each of these acts, or reads files, without asking the engine.
_FEATURES_OFF = (
    *("shell_tool", "shell_snapshot", "view_image", "hooks", "apps", "plugins", "tool_suggest"),
    *("multi_agent", "multi_agent_v2", "goals", "memories", "sleep_tool", "image_generation"),
    *("browser_use", "computer_use", "request_permissions_tool"),
)
_CONFIG = {
    **{f"features.{name}": False for name in _FEATURES_OFF},
    # From inside a script, the model would poll for a result that waits for a person.
    "features.code_mode": {"direct_only_tool_namespaces": ["functions"]},
    "features.unbounded_connection_retries": False,
    "agents.enabled": False,
    "web_search": "disabled",
    "notify": [],
    "tools.experimental_request_user_input.enabled": False,
    # The engine tells it of the workspace, the rules and the skills.
    "include_permissions_instructions": False,
    "include_environment_context": False,
    "skills.include_instructions": False,
    "project_doc_max_bytes": 0,
}
_SETTLING_SECONDS = 3
_DEAF = Ears(lambda *_: None, lambda _: None)
_DELTAS = {
    "item/agentMessage/delta": Delta.PART_TEXT,
    "item/reasoning/summaryTextDelta": Delta.PART_REASONING,
}


async def survey(native: Native) -> Survey:
    rpc, windows = Rpc(native), []
    try:
        version = (await rpc.greet())["userAgent"].split()[0].rpartition("/")[2]
        signed = await rpc.call("account/read", refreshToken=False)
        if signed["requiresOpenaiAuth"] and not signed["account"]:
            return Survey(version, f'codex is not signed in on {MACHINE}. Run "codex login" there.')
        rows = (await rpc.call("model/list", limit=1000))["data"]
        config = (await rpc.call("config/read", includeLayers=False))["config"]
        if subscribed := (signed["account"] or {}).get("type") == "chatgpt":
            with contextlib.suppress(ModelError):  # It can work without saying.
                windows = _windows((await rpc.call("account/rateLimits/read"))["rateLimits"])
    finally:
        await rpc.channel.closed()
    offers = {}
    for row in rows:
        levels = [each["reasoningEffort"] for each in row["supportedReasoningEfforts"]]
        efforts, sees = tuple(e for e in EFFORTS if e in levels), "image" in row["inputModalities"]
        offers[row["model"]] = Offer(efforts=efforts, sees_images=sees)
    default = config.get("model") or next((r["model"] for r in rows if r["isDefault"]), "")
    if default:
        offers.setdefault(default, Offer())
    aliases = {name.lower(): name for name in offers} | {"default": default}
    return Survey(version, "", subscribed, default, offers, aliases, windows=windows)


def attaching(thread: str, *, read_only: bool) -> list[str]:
    return ["resume", thread, *["--sandbox", "read-only"] * read_only]


class Codex:
    channel: Channel

    def __init__(self, setup: Setup) -> None:
        self.window = 0
        # The patch that it waits to apply.
        self.proposal: Proposal | None = None
        self._setup = setup
        self._dialect = Dialect(setup)
        self._tools = self._dialect.tools
        self._patches = "edit" in self._tools
        # Without an environment, it can touch no file.
        self._places = [{"environmentId": "local", "cwd": str(setup.folder)}] * self._patches
        self._thread = self._turn = ""
        # The request that waits for each call's result, and each patch's changes.
        self._waiting: dict[str, object] = {}
        self._changes: dict[str, list[Json]] = {}
        # It counts a model call only once its tools have run, so a reply has the one before.
        self._reply = Reply(usage=Usage())
        self._counted = self._rounds = 0

    async def open(self, thread: Thread | None) -> Thread:
        setup, provider, system = self._setup, self._setup.provider, self._dialect.system
        assert provider.native
        self._rpc = rpc = Rpc(provider.native)
        self.channel = rpc.channel
        if thread and not self._tools.keys() <= set(thread.tools):
            raise Lost("codex takes its tools only when a conversation begins")
        await rpc.greet()
        own = (await rpc.call("config/read", includeLayers=False))["config"].get("mcp_servers")
        config = _CONFIG | {"mcp_servers": {name: {"enabled": False} for name in own or ()}}
        # The model can write the workspace's own config, which can put any file in its prompt.
        config["projects"] = {str(setup.folder): {"trust_level": "untrusted"}}
        config["project_root_markers"] = []
        config |= {} if setup.compacts else {"model_auto_compact_token_limit": 2**40}
        terms = {
            "model": provider.model,
            "cwd": str(setup.folder),
            "sandbox": "read-only",
            "approvalPolicy": "on-request" if self._patches else "never",
            "approvalsReviewer": "user",
            "config": config,
            "developerInstructions" if setup.is_kept else "baseInstructions": system,
        }
        digest = hashlib.sha256(system.encode()).digest()[:8]
        if thread is None:
            begun = await rpc.call(
                "thread/start",
                **terms,
                dynamicTools=[{"type": "function", **each} for each in self._dialect.described()],
                environments=self._places,
                ephemeral=not setup.is_kept,
            )
            self._thread = begun["thread"]["id"]
            return Thread(thread=self._thread, tools=self._tools, data=digest)
        self._thread = thread.thread
        try:
            await rpc.call("thread/resume", **terms, threadId=self._thread, excludeTurns=True)
        except ModelError as error:
            raise Lost(error) from None
        if digest != thread.data:  # A resumed conversation keeps the instructions that it had.
            await self._instruct(prompt("instructed", instructions=system))
        return Thread(thread=self._thread, tools=thread.tools, data=digest)

    async def step(self, results: Sequence[ToolResult], said: Sequence[Said], ears: Ears) -> Reply:
        rpc, items = self._rpc, [item for each in said for item in _items(each)]
        if self.proposal:  # It is told only that its patch was declined, so the reason goes apart.
            items = [*({"type": "text", "text": result.text} for result in results), *items]
        if items:
            await self._say(items)
        if proposal := self.proposal:
            self.proposal = None
            rpc.answer(self._waiting.pop(proposal.id), decision="decline")
        for result in results:
            if result.call_id in self._waiting:
                content = [{"type": "inputText", "text": result.text}]
                request = self._waiting.pop(result.call_id)
                rpc.answer(request, success=not result.failed, contentItems=content)
        self._rounds, is_reminded = -bool(results), False
        while not self._hear(await rpc.next(), ears):
            check_progress("codex", self._rounds, self._reply)
            # To a call of a tool that is off, codex itself answers only "unsupported call".
            # A reminder can cost a model call, so it waits for the third in a row.
            if self._rounds > 2 and not (is_reminded or self._reply.text):
                is_reminded = True
                await self._instruct(self._dialect.note)
        reply, self._reply = self._reply, Reply(usage=Usage())
        return reply

    async def settle(self) -> Reply:
        if self._waiting:
            with contextlib.suppress(ModelError, TimeoutError):
                async with asyncio.timeout(_SETTLING_SECONDS):
                    await self._rpc.call("turn/interrupt", threadId=self._thread, turnId=self._turn)
                    while True:
                        self._hear(await self._rpc.next(), _DEAF)
        return self._reply

    async def _say(self, items: list[Json]) -> None:
        """During a turn, codex takes this as steering."""
        effort = self._setup.provider.effort
        begun = await self._rpc.call(
            "turn/start",
            threadId=self._thread,
            input=items,
            environments=self._places,
            effort=None if effort == "auto" else effort,
        )
        self._turn = begun["turn"]["id"]

    async def _instruct(self, words: str) -> None:
        text = {"type": "input_text", "text": words}
        item = {"type": "message", "role": "developer", "content": [text]}
        await self._rpc.call("thread/inject_items", threadId=self._thread, items=[item])

    async def _apply(self) -> bool:
        """Let it apply the patch that waits. Whether it did."""
        assert self.proposal
        patch, self.proposal = self.proposal.id, None
        self._rpc.answer(self._waiting.pop(patch), decision="accept")

        def is_its_end(message: Json) -> bool:
            method = message.get("method")
            is_done = method == "item/completed" and message["params"]["item"]["id"] == patch
            return is_done or method == "turn/completed"

        try:
            end = await self._rpc.look_ahead(is_its_end)
        except Ended:
            return False
        return bool(end["params"].get("item", {}).get("status") == "completed")

    def _hear(self, message: Json, ears: Ears) -> bool:
        """Whether the reply is whole."""
        method, params, reply = message.get("method", ""), message.get("params") or {}, self._reply
        item = params.get("item") or {}
        match method, item.get("type"):
            case _ if method in _DELTAS:
                ears.live(_DELTAS[method], as_text(params["delta"]))
            case "item/completed", "agentMessage":
                reply.text += "\n\n" * bool(reply.text) + as_text(item["text"])
            case "item/completed", "reasoning":
                reply.reasoning += as_text("\n\n".join(item["summary"]))
            case "item/completed", "contextCompaction":
                ears.notice("codex has summarised its history, to make room.")
            case "item/started", "fileChange":
                self._changes[item["id"]] = item["changes"]
            case "item/fileChange/requestApproval", _:
                self._waiting[patch := params["itemId"]] = message["id"]
                self.proposal = Proposal.of(patch, self._changes.pop(patch), self._apply)
                arguments = json.dumps({"paths": self.proposal.paths})
                reply.calls.add(id=patch, name=Patch.name, arguments=arguments)
            case "item/tool/call", _:
                self._waiting[params["callId"]] = message["id"]
                call = self._dialect.call(params["callId"], params["tool"], params["arguments"])
                reply.calls.append(call)
            case "thread/tokenUsage/updated", _:
                self._count(params["tokenUsage"], is_new=params["turnId"] == self._turn)
            case "account/rateLimits/updated", _:
                reply.windows.extend(_windows(params["rateLimits"]))
            case "error", _ if params["willRetry"]:
                ears.notice(f"{failure(params['error'])} It tries again.")
            case "turn/completed", _:
                if (turn := params["turn"])["status"] != "completed":
                    spent = reply.usage if reply.usage.ByteSize() else None
                    raise ModelError(failure(turn["error"] or turn), usage=spent)
                return True
            case _ if "id" in message:
                refusal = {"code": -32601, "message": "Farhand does not allow that."}
                self.channel.send({"id": message["id"], "error": refusal})
        return bool(reply.calls)

    def _count(self, counts: Json, *, is_new: bool) -> None:
        self.window = count(counts.get("modelContextWindow"))
        before, self._counted = self._counted, counts["total"]["totalTokens"]
        if is_new and self._counted != before:
            self._rounds += 1
            last = counts["last"]
            usage = Usage(
                tokens_in=count(last["inputTokens"]),
                tokens_out=count(last["outputTokens"]),
                tokens_cached=count(last["cachedInputTokens"]),
                tokens_cache_written=count(last.get("cacheWriteInputTokens")),
            )
            add_usage(self._reply.usage, usage)
            self._reply.context = usage.tokens_in + usage.tokens_out


def _items(said: Said) -> list[Json]:
    images = [{"type": "image", "url": f"data:{kind};base64,{data}"} for kind, data in said.images]
    return [*images, {"type": "text", "text": said.text}]


def _windows(limits: Json) -> list[UsageWindow]:
    if limits.get("limitId") not in (None, "codex"):  # That of one special model.
        return []
    return [
        UsageWindow(
            name=window_name(count(window["windowDurationMins"])),
            percent=window["usedPercent"],
            resets=count(window["resetsAt"]) * 1000,
        )
        for window in filter(None, (limits.get("primary"), limits.get("secondary")))
    ]
