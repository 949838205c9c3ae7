"""The tools that look after background commands: jobs and watch."""

from typing import Literal

from pydantic import Field

from farhand_proto.words import count
from farhand_server.tools.jobs import Job, Jobs
from farhand_server.tools.output import TAIL
from farhand_server.tools.patterns import Matcher, TooSlow
from farhand_server.tools.tool import Context, Failure, HarmlessTool, Result


def jobs_of(context: Context) -> Jobs:
    if context.jobs is None:
        raise Failure("There are no background jobs here. Run the command in the foreground.")
    return context.jobs


class _JobTool(HarmlessTool):
    # Reading uses the output up, so not even that can be done twice.
    read_only = False


class JobsTool(_JobTool):
    """List background jobs, read one's new output, or stop it."""

    name = "jobs"

    action: Literal["list", "read", "stop"] = "list"
    id: int = 0

    @property
    def subject(self) -> str:
        return f"{self.action} {self.id}" if self.id else self.action

    async def _perform(self, context: Context) -> Result:
        jobs = jobs_of(context)
        if self.action == "list":
            return Result(_listing(jobs), summary=count(len(jobs.all), "job"))
        job = _find(jobs, self.id)
        if self.action == "stop":
            await jobs.stop(job)
        return _report(job)


class Watch(_JobTool):
    """Be woken once when a job ends or prints a match. End your turn to wait; do not poll."""

    name = "watch"

    id: int
    pattern: str = Field("", max_length=1000, description="Regex for a line")

    @property
    def subject(self) -> str:
        return f"{self.id} {self.pattern}".strip()

    async def _perform(self, context: Context) -> Result:
        jobs = jobs_of(context)
        job = _find(jobs, self.id)
        if job.outcome:
            return _report(job)
        try:
            jobs.watch(job, await Matcher.start(self.pattern) if self.pattern else None)
        except (ValueError, TooSlow) as error:
            cause = str(error) or "it is too slow"
            raise Failure(f"The pattern cannot be used: {cause}.") from None
        when = "prints a match or ends" if self.pattern else "ends"
        return Result(f"You will get a message when job {job.number} {when}.", summary="watching")


def _find(jobs: Jobs, number: int) -> Job:
    if number not in jobs.all:
        known = _listing(jobs)
        raise Failure(f"There is no job with the id {number}. Jobs end with the engine.\n{known}")
    return jobs.all[number]


def _listing(jobs: Jobs) -> str:
    lines = [
        f"{job}: {job.outcome or 'running'}{', watched' * bool(job.watch)}, "
        f"{count(job.size - job.read_to, 'byte')} unread"
        for job in jobs.all.values()
    ]
    return "\n".join(lines) or "No jobs."


def _report(job: Job) -> Result:
    text = job.read(TAIL).removesuffix("\n") or "[No new output.]"
    state = job.outcome or "running"
    return Result(f"{text}\n[job {job.number}: {state}]", summary=state)
