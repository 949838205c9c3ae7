"""The child process: holds itself to limits, does one job, and prints its answer as JSON."""

import json
import signal
from typing import Any

from farhand_server.programs import schemas, source
from farhand_server.programs.values import Mistake
from farhand_server.rlimits import MOST_MEMORY, answer_parent, limit_own_memory


def describe(files: list[tuple[str, str]], tools: list[str]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for text, path in files:
        try:
            program = source.read(text, path, tools)
        except Mistake as mistake:
            rows.append({"mistake": str(mistake)})
        else:
            row = {"description": program.description, "tools": program.tools}
            rows.append(row | {"fields": [*program.input.get("properties", ())]})
    return rows


def prepare(text: str, path: str, tools: list[str], typed: str, most_bytes: int) -> dict[str, Any]:
    program = source.read(text, path, tools)
    try:
        prompt, rest = program.fill(typed, most_bytes)
    except Mistake as mistake:
        raise Mistake(f"The input of {path} {mistake}") from None
    schema = json.dumps(program.output, ensure_ascii=False)
    return {"prompt": prompt, "rest": rest, "tools": program.tools, "schema": schema}


def check(reply: str, schema: str) -> str:
    return schemas.output_of(reply, json.loads(schema))


def _answer(job: str, seconds: float, arguments: dict[str, Any]) -> dict[str, Any]:
    limit_own_memory()
    # Processor time, so a busy machine refuses nothing. The signal ends the process.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    jobs: dict[str, Any] = {"describe": describe, "prepare": prepare, "check": check}
    try:
        return {"answer": jobs[job](**arguments)}
    except Mistake as mistake:
        return {"mistake": str(mistake)}
    except RecursionError:
        return {"trouble": "it is nested too deeply, or its schema refers to itself without end"}
    except MemoryError:
        return {"trouble": f"that takes more than {MOST_MEMORY >> 30} GB of memory"}
    except Exception as error:  # A schema can pass its draft's check, and still trip the library.
        return {"trouble": f"the schema is not sound ({repr(error)[:200]})"}


if __name__ == "__main__":
    answer_parent(_answer)
