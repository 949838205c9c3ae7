"""One function for each kind of media, in OpenAI's dialect and in OpenRouter's.

Each returns the file's bytes, or the URL that has them, and raises ModelError.
"""

import asyncio
import base64
import contextlib
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import quote

from farhand_proto.events_pb2 import Usage
from farhand_server.providers.media.counter import Answer, Counter
from farhand_server.providers.model import ModelError
from farhand_server.providers.offers import count, dollars
from farhand_server.providers.refusals import cause
from farhand_server.providers.sse import EventSplitter

Wishes = Mapping[str, Any]

_POLL_SECONDS = 5
_LONGEST_VIDEO_WAIT = 3600
_FAILED = ("failed", "cancelled", "expired")


async def image(counter: Counter, wishes: Wishes) -> bytes | str:
    fields = {"prompt": wishes["prompt"], "size": wishes["size"]}
    # PNG is the default, and servers that copy the API may know no such field.
    fields["output_format"] = wishes["format"] != "png" and wishes["format"]
    answer = await counter.buy(
        "/images" if counter.is_openrouter else "/images/generations", fields
    )
    match await counter.read(answer.body):
        case {"data": [{"b64_json": str(data)}, *_]} if data:
            return await asyncio.to_thread(_decoded, counter, data)
        case {"data": [{"url": str(url)}, *_]} if url.startswith("data:"):
            return await asyncio.to_thread(_decoded, counter, url.partition(",")[2])
        case {"data": [{"url": str(url)}, *_]}:
            return url
    raise counter.odd(answer.body)


async def speech(counter: Counter, wishes: Wishes) -> bytes:
    fields = {"input": wishes["text"], "voice": wishes["voice"], "instructions": wishes["manner"]}
    answer = await counter.buy("/audio/speech", fields | {"response_format": wishes["format"]})
    if "json" in answer.headers.get("Content-Type", ""):
        raise counter.odd(answer.body)
    if counter.is_openrouter and (name := answer.headers.get("X-Generation-Id")):
        # Its record appears a moment after the sound, which is worth more than its price.
        with contextlib.suppress(ModelError):
            record = await counter.get(f"/generation?id={quote(name, safe='')}", also=404)
            match await counter.read(record.body):
                case {"data": {"total_cost": total}}:
                    counter.usage = Usage(cost_usd=dollars(total))
    return answer.body


async def music(counter: Counter, wishes: Wishes) -> bytes:
    """A chat model that answers with sound, which only comes as a stream."""
    fields = {
        "messages": [{"role": "user", "content": wishes["prompt"]}],
        "modalities": ["text", "audio"],
        "audio": {"format": wishes["format"]},
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    answer = await counter.buy("/chat/completions", fields)
    return await asyncio.to_thread(_sound_of, counter, answer.body)


async def video(counter: Counter, wishes: Wishes) -> bytes | str:
    length = "duration" if counter.is_openrouter else "seconds"
    fields = {"prompt": wishes["prompt"], "size": wishes["size"], length: wishes["seconds"]}
    answer = await counter.buy("/videos", fields, as_form=not counter.is_openrouter)
    job = await counter.read(answer.body)
    if not isinstance(name := job.get("id"), str):
        raise counter.odd(answer.body)
    path, provider = f"/videos/{quote(name, safe='')}", counter.provider
    counter.progress(known := f"{provider.name} has it at {provider.base_url}{path[:200]}.")
    try:
        async with asyncio.timeout(_LONGEST_VIDEO_WAIT):
            job = await _finished(counter, path, job, answer)
        if job["status"] == "completed":
            content = await counter.get(f"{path}/content")
            return content.location or content.body
    except (ModelError, TimeoutError) as error:
        raise ModelError(f"{str(error) or 'It was not ready in an hour.'} {known}") from None
    if not (counter.usage and counter.usage.cost_usd):
        counter.usage = None
    why = cause(provider, json.dumps({"error": job.get("error") or job["status"]}).encode())
    raise ModelError(f"{provider.name} did not make the video: {why}")


MAKERS: dict[str, Callable[[Counter, Wishes], Awaitable[bytes | str]]] = {
    "image": image,
    "speech": speech,
    "music": music,
    "video": video,
}


async def _finished(
    counter: Counter, path: str, job: dict[str, Any], answer: Answer
) -> dict[str, Any]:
    told = ""
    while (status := job.get("status")) not in ("completed", *_FAILED):
        if not isinstance(status, str):
            raise counter.odd(answer.body)
        percent = count(job.get("progress"))
        state = status[:40].replace("_", " ") + f", {percent}%" * bool(percent)
        if state != told:
            counter.progress(told := state)
        asked = answer.headers.get("openai-poll-after-ms", "")
        hinted = re.fullmatch(r"[0-9]{1,5}", asked)
        await asyncio.sleep(max(int(asked), 10) / 1000 if hinted else _POLL_SECONDS)
        answer = await counter.get(path)
        job = await counter.read(answer.body)
    return job


def _sound_of(counter: Counter, stream: bytes) -> bytes:
    pieces, words, is_whole = [], "", False
    for event in EventSplitter().feed(stream + b"\n\n"):
        if event.strip() == b"[DONE]":
            is_whole = True
            continue
        try:
            chunk = json.loads(event)
            counter.take_down(chunk.get("usage"))
            if chunk.get("error"):
                raise counter.odd(event)
            for choice in chunk.get("choices") or ():
                delta = choice.get("delta") or {}
                pieces.append(str((delta.get("audio") or {}).get("data") or ""))
                words += delta.get("content") or delta.get("refusal") or ""
                is_whole |= bool(choice.get("finish_reason"))
        except (ValueError, AttributeError, TypeError, RecursionError):
            raise counter.odd(event) from None
    if not any(pieces):
        raise counter.odd(words.encode(errors="replace") or stream)
    if not is_whole:
        raise ModelError(f"{counter.provider.name} broke off in the middle of the music.")
    # A chunk may be base64 in itself, with its own padding, or a slice of a longer one.
    return b"".join(_decoded(counter, run) for run in re.findall("[^=]+=*", "".join(pieces)))


def _decoded(counter: Counter, data: str) -> bytes:
    try:
        return base64.b64decode(data)
    except ValueError:
        raise ModelError(f"{counter.provider.name} sent a file that is not base64.") from None
