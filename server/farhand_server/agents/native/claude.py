"""Drives `claude` over its stream-json control protocol. Its built-in tools are off."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from farhand_proto.events_pb2 import Delta, Reply, ToolResult, Usage, UsageWindow
from farhand_proto.events_pb2 import Native as Thread
from farhand_proto.wire import as_text
from farhand_server.agents.history import add_usage
from farhand_server.agents.native.channel import Channel, Ended, Json
from farhand_server.agents.native.claude_tools import ToolServer
from farhand_server.agents.native.dialects import Dialect
from farhand_server.agents.native.driver import Ears, Lost, Said, Setup, Survey, check_progress
from farhand_server.providers.model import MACHINE, ModelError, Native
from farhand_server.providers.offers import EFFORTS, Offer, count

# A repository's settings, and any hook, would run commands that no sandbox holds.
_ALWAYS = (
    *("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    *("--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--setting-sources", "user", "--settings", '{"disableAllHooks":true}'),
    *("--permission-mode", "default", "--permission-prompt-tool", "stdio"),
)
_VARIABLES = {
    "CLAUDE_AGENT_SDK_MCP_NO_PREFIX": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "ENABLE_TOOL_SEARCH": "false",
    "MAX_MCP_OUTPUT_TOKENS": "200000",
    "MCP_TOOL_TIMEOUT": str(2**31 - 1),
}
_WINDOWS = {
    "five_hour": "5h",
    "seven_day": "7d",
    "seven_day_opus": "7d opus",
    "seven_day_sonnet": "7d sonnet",
}
_DELTAS = {"text": Delta.PART_TEXT, "thinking": Delta.PART_REASONING}


async def survey(native: Native) -> Survey:
    channel = Channel(native, [*_ALWAYS, "--no-session-persistence"], Path("/"))
    try:
        facts = await _ask(channel, subtype="initialize")
        account = {k: v for k, v in facts["account"].items() if v not in ("none", "firstParty")}
        by_key = account.get("tokenSource") in ("ANTHROPIC_AUTH_TOKEN", "apiKeyHelper")
        by_key = by_key or "apiKeySource" in account or "apiProvider" in account
        windows = await _usage(channel) if account and not by_key else []
    finally:
        await channel.closed()
    found = Survey(facts.get("claude_code_version", ""), subscribed=not by_key, windows=windows)
    if not account:
        return replace(found, problem=f'claude is not signed in on {MACHINE}. Run "claude" there.')
    whole = {row["value"]: row.get("resolvedModel", row["value"]) for row in facts["models"]}
    for row in facts["models"]:
        levels = row.get("supportedEffortLevels", ())
        found.offers[row["value"]] = Offer(efforts=tuple(e for e in EFFORTS if e in levels))
        found.aliases[whole[row["value"]].lower()] = row["value"]
    # Where "default" is another name for a listed model, people should see which.
    default = found.aliases.get(whole.get("default", "").lower()) or next(iter(found.offers))
    if default != "default":
        found.offers.pop("default", None)
        found.aliases["default"] = default
    found.aliases.update({name.lower(): name for name in found.offers})
    return replace(found, default=default, priced_as=whole)


def attaching(thread: str, *, read_only: bool) -> list[str]:
    limits = ["--tools", "Read,Grep,Glob", "--strict-mcp-config"] * read_only
    return ["--setting-sources", "user", *limits, "--resume", thread]


class Claude:
    channel: Channel

    def __init__(self, setup: Setup) -> None:
        self.window = 0
        self._setup = setup
        self._dialect = Dialect(setup)
        self._tools = ToolServer(self._dialect, lambda message: self.channel.send(message))

    async def open(self, thread: Thread | None) -> Thread:
        setup, provider = self._setup, self._setup.provider
        assert provider.native
        session = thread.thread if thread else str(uuid.uuid4())
        words = [*_ALWAYS, "--include-partial-messages", f"--model={provider.model}"]
        words += [f"--effort={provider.effort}"] * (provider.effort != "auto")
        words += [f"--{'resume' if thread else 'session-id'}={session}"]
        words += ["--no-session-persistence"] * (not setup.is_kept)
        variables = {**provider.native.variables, **_VARIABLES}
        variables |= {} if setup.compacts else {"DISABLE_AUTO_COMPACT": "1"}
        self.channel = Channel(replace(provider.native, variables=variables), words, setup.folder)
        # With a title, it spends no call on making one up.
        request: Json = {"subtype": "initialize", "title": "Farhand", "systemPromptSnapshot": False}
        request["sdkMcpServers"] = ["farhand"] * bool(setup.tools)
        if setup.is_kept:
            request["appendSystemPrompt"] = self._dialect.system
        else:
            request["systemPrompt"] = [setup.system]
        self.channel.send({"type": "control_request", "request_id": "open", "request": request})
        try:
            while (message := await self.channel.receive())["type"] != "control_response":
                if message["type"] == "control_request":
                    self._tools.serve(message)
                elif message["type"] == "result":
                    raise Ended(_failure(message))
        except Ended as error:
            raise (Lost(error) if thread else error) from None
        _answer_in(message)
        return Thread(thread=session)

    async def step(self, results: Sequence[ToolResult], said: Sequence[Said], ears: Ears) -> Reply:
        # A message that is there before the results is shown with them.
        if said:
            content = [block for each in said for block in _blocks(each)]
            # Unless it is "composed", claude reads the file behind any @path in the text itself.
            self.channel.send(
                {
                    "type": "user",
                    "message": {"role": "user", "content": content},
                    "parent_tool_use_id": None,
                    "client_composed": True,
                }
            )
        self._tools.answer(results)
        return await self._read(ears)

    async def settle(self) -> Reply:
        return Reply()

    async def _read(self, ears: Ears) -> Reply:
        reply, is_streaming, rounds = Reply(usage=Usage()), False, 0
        counts: Json = {}
        # It may ask for the first call's result while the rest of the reply is still coming.
        while is_streaming or not any(call.id in self._tools.waiting for call in reply.calls):
            message = await self.channel.receive()
            event = message.get("event")
            match message["type"], event["type"] if isinstance(event, dict) else "":
                case "control_request", _:
                    self._tools.serve(message)
                case "stream_event", "message_start":
                    counts, is_streaming = message["event"]["message"].get("usage") or {}, True
                case "stream_event", "content_block_delta":
                    delta = message["event"]["delta"]
                    for key in _DELTAS.keys() & delta.keys():
                        ears.live(_DELTAS[key], as_text(delta[key]))
                case "stream_event", "message_delta":
                    counts |= {k: v for k, v in (message["event"].get("usage") or {}).items() if v}
                case "stream_event", "message_stop":
                    _count(reply, counts)
                    check_progress("claude", rounds := rounds + 1, reply)
                    is_streaming = False
                case "assistant", _ if not message.get("error"):
                    self._take(message["message"]["content"], reply)
                case "user", _:  # A call that it has refused itself must not run.
                    done = _answered(message["message"]["content"])
                    kept = [call for call in reply.calls if call.id not in done]
                    reply.ClearField("calls")
                    reply.calls.extend(kept)
                case "rate_limit_event", _:
                    reply.windows.extend(_windows(message["rate_limit_info"]))
                case "system", _ if message.get("subtype") == "api_retry":
                    reply.ClearField("calls")
                    reply.text, reply.reasoning, is_streaming = "", "", False
                    ears.notice(
                        f"A call by claude failed ({message.get('error')}). It tries again in "
                        f"{count(message.get('retry_delay_ms')) / 1000:.3g} s."
                    )
                case "system", _ if message.get("subtype") == "compact_boundary":
                    ears.notice("claude has summarised its history, to make room.")
                case "result", _:
                    if message.get("is_error"):
                        spent = reply.usage if reply.usage.ByteSize() else None
                        raise ModelError(_failure(message), usage=spent)
                    used = (message.get("modelUsage") or {}).values()
                    self.window = max((count(u.get("contextWindow")) for u in used), default=0)
                    reply.ClearField("calls")
                    break
        return reply

    def _take(self, blocks: list[Json], reply: Reply) -> None:
        for block in blocks:
            if block["type"] == "text":
                reply.text += "\n\n" * bool(reply.text) + as_text(block["text"])
            elif block["type"] == "thinking":
                reply.reasoning += as_text(block["thinking"])
            # It refuses a tool that is not offered itself.
            elif block["type"] == "tool_use" and block["name"] in self._dialect.tools:
                reply.calls.append(self._dialect.call(block["id"], block["name"], block["input"]))


async def _ask(channel: Channel, **request: object) -> Json:
    channel.send({"type": "control_request", "request_id": request["subtype"], "request": request})
    while (message := await channel.receive())["type"] != "control_response":
        pass
    return _answer_in(message)


def _answer_in(message: Json) -> Json:
    if (response := message["response"])["subtype"] != "success":
        raise ModelError(f"claude on {MACHINE} refused: {as_text(str(response.get('error')))}")
    return dict(response.get("response") or {})


async def _usage(channel: Channel) -> list[UsageWindow]:
    try:
        limits = (await _ask(channel, subtype="get_usage", skip_behaviors=True))["rate_limits"]
    except ModelError:  # It can work without saying.
        return []
    return [
        UsageWindow(
            name=name,
            percent=window["utilization"],
            resets=round(datetime.fromisoformat(window["resets_at"]).timestamp() * 1000),
        )
        for key, name in _WINDOWS.items()
        if (window := (limits or {}).get(key)) and window["utilization"] and window["resets_at"]
    ]


def _windows(info: Json) -> list[UsageWindow]:
    each = {info.get("rateLimitType"): info, **(info.get("unifiedWindows") or {})}
    return [
        UsageWindow(
            name=name,
            percent=round(window["utilization"] * 100, 1),
            resets=count(window.get("resetsAt")) * 1000,
        )
        for key, name in _WINDOWS.items()
        if "utilization" in (window := each.get(key, {}))
    ]


def _count(reply: Reply, counts: Json) -> None:
    cached = count(counts.get("cache_read_input_tokens"))
    written = count(counts.get("cache_creation_input_tokens"))
    usage = Usage(
        tokens_in=count(counts.get("input_tokens")) + cached + written,
        tokens_out=count(counts.get("output_tokens")),
        tokens_cached=cached,
        tokens_cache_written=written,
    )
    add_usage(reply.usage, usage)
    reply.context = usage.tokens_in + usage.tokens_out


def _answered(content: str | list[Json]) -> set[str]:
    return {block.get("tool_use_id", "") for block in content if isinstance(block, dict)}


def _blocks(said: Said) -> list[Json]:
    images = [
        {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}
        for kind, data in said.images
    ]
    return [*images, {"type": "text", "text": said.text}]


def _failure(result: Json) -> str:
    said = result.get("result") or " ".join(result.get("errors") or ()) or result.get("subtype")
    return f"claude on {MACHINE} failed: {as_text(str(said))[:2000]}"
