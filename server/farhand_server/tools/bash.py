"""The tool that runs a shell command."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import Field

from farhand_server.permissions.access import Access, Reach, Run
from farhand_server.threads import wait_out
from farhand_server.tools import command
from farhand_server.tools.background import jobs_of
from farhand_server.tools.jobs import MOST_RUNNING, Job
from farhand_server.tools.output import Output
from farhand_server.tools.tool import BadCall, Context, Failure, Result, Tool

USUAL_SECONDS = 120
MOST_SECONDS = 3600
# Linux takes no single argument of 128 KiB or more.
_LONGEST_COMMAND = 131_000
_ABOUT_JOBS = "Use jobs to read or stop it, and watch to be woken."


class Bash(Tool):
    """Run a command in the workspace, in a new shell with no input. Returns the two ends of long
    output. A sandbox may allow no network and writes only to the workspace and $TMPDIR."""

    name = "bash"
    read_only = False

    command: str = Field(min_length=1)
    timeout: float = Field(USUAL_SECONDS, ge=0, description="Seconds; default 120, at most 3600")
    background: bool = Field(False, description="Start a job; use instead of &")
    reach: Reach = Field(
        "",
        alias="access",
        json_schema_extra={"enum": ["network", "full"]},
        description="Asks the user. network: installs, servers, localhost. full: no sandbox",
    )
    reason: str = Field("", description="Why it needs access")

    @property
    def subject(self) -> str:
        return self.command

    def access(self, workspace: Path) -> Access:
        self._check()
        return Run(self.command, self.reach, self.reason)

    def _check(self) -> None:
        if "\0" in self.command:
            raise BadCall("A command cannot hold a NUL character.")
        if len(self.command.encode()) > _LONGEST_COMMAND:
            raise BadCall(
                f"The command is too long, at over {_LONGEST_COMMAND:,} bytes. "
                "Write it to a file, and run that."
            )

    async def _perform(self, context: Context) -> Result:
        self._check()
        if self.background:
            return self._start_job(context)
        output = Output(context.emit)
        try:
            ended = await self._in_the_foreground(context, output)
        finally:
            output.close()
        text = output.text()
        if isinstance(ended, Job):
            note = f"[The user made this job {ended.number}, which is still running. {_ABOUT_JOBS}]"
            return Result(f"{text}\n{note}".lstrip(), summary=f"job {ended.number}")
        status, summary = ended
        if status or not text:
            text += f"[{summary}]" if text[-1:] in ("", "\n") else f"\n[{summary}]"
        # A pipe into `tail` hides the status, though not the failure.
        text += command.advice(
            text if status or "| tail" in self.command else "", self.reach, context
        )
        return Result(text, failed=status != 0, summary=summary)

    async def _in_the_foreground(self, context: Context, output: Output) -> tuple[int, str] | Job:
        seconds = min(self.timeout or USUAL_SECONDS, MOST_SECONDS)
        receivers: list[Callable[[bytes], None]] = [output.add]
        status = 0

        async def run() -> str:
            nonlocal status
            status, summary = await self._run(context, lambda chunk: receivers[-1](chunk), None)
            return summary

        def adopt(receive: Callable[[bytes], None]) -> asyncio.Task[str]:
            receivers.append(receive)
            return running

        running = asyncio.create_task(run())
        detached: asyncio.Future[None] = asyncio.Future()
        if jobs := context.jobs:
            jobs.foreground = detached
        try:
            either: list[asyncio.Future[Any]] = [running, detached]
            await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                return status, running.result()
            if jobs and detached.done():
                return jobs.start(self.command, adopt)
            return -1, _timed_out(seconds)
        finally:
            if jobs:
                jobs.foreground = None
            if len(receivers) == 1 and running.cancel():
                await wait_out(running)

    def _start_job(self, context: Context) -> Result:
        jobs = jobs_of(context)
        if jobs.running >= MOST_RUNNING:
            raise Failure(f"{MOST_RUNNING} jobs are running, which is the most. Stop one first.")
        seconds = self.timeout if "timeout" in self.model_fields_set else 0

        async def work(receive: Callable[[bytes], None]) -> str:
            try:
                status, summary = await self._run(context, receive, seconds or None)
            except Failure as failure:
                return str(failure)
            if status:
                tail = job.since(0, 20_000).decode(errors="replace")
                receive(command.advice(tail, self.reach, context).encode())
            return summary

        job = jobs.start(self.command, work)
        text = f"Started job {job.number}. {_ABOUT_JOBS}"
        if context.cell and not self.reach:
            text += ' Nothing else can reach its ports: a server needs access "network".'
        return Result(text, summary=f"job {job.number}")

    async def _run(
        self, context: Context, receive: Callable[[bytes], None], seconds: float | None
    ) -> tuple[int, str]:
        try:
            async with asyncio.timeout(seconds):
                status = await command.run(
                    self.command, self.reach, context, receive, as_job=self.background
                )
        except TimeoutError:
            return -1, _timed_out(seconds or 0)
        return status, f"exit {status}" if status >= 0 else f"killed by signal {-status}"


def _timed_out(seconds: float) -> str:
    return f"timed out after {seconds:g} s"
