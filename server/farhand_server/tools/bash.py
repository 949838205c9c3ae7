"""The tool that runs a shell command."""

import asyncio
import os
import shutil
from functools import lru_cache
from pathlib import Path

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from farhand_server.permissions.access import Access, Run
from farhand_server.permissions.places import spell
from farhand_server.tools import process
from farhand_server.tools.output import Output
from farhand_server.tools.tool import BadCall, Context, Failure, Result, Tool

USUAL_SECONDS = 120
MOST_SECONDS = 3600
# Linux takes no single argument of 128 KiB or more.
_LONGEST_COMMAND = 131_000
# Nobody is there to page, edit or type a password.
_UNATTENDED = {
    "EDITOR": "true",
    "GCM_INTERACTIVE": "never",
    "GH_PAGER": "cat",
    "GIT_ASKPASS": "",
    "GIT_EDITOR": "true",
    "GIT_PAGER": "cat",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "MANPAGER": "cat",
    "PAGER": "cat",
    "SSH_ASKPASS_REQUIRE": "never",
    "TERM": "dumb",
    "VISUAL": "true",
}


class Bash(Tool):
    """Run a bash command in the workspace, in a new shell with no terminal and no input.
    Returns stdout and stderr together; of long output, the start and the end.
    Prefer read, edit, grep, find and ls, which need no permission."""

    name = "bash"
    read_only = False

    command: str = Field(min_length=1)
    timeout: float = Field(USUAL_SECONDS, ge=0, description="Seconds; default 120, at most 3600")
    background: SkipJsonSchema[bool] = False

    @property
    def subject(self) -> str:
        return self.command

    def access(self, workspace: Path) -> Access:
        self._check()
        return Run(self.command)

    def _check(self) -> None:
        if self.background:
            raise BadCall(
                "bash has no background mode. Call it again without that. To leave a program "
                "running, send its output to a file and end the command with &."
            )
        if "\0" in self.command:
            raise BadCall("A command cannot hold a NUL character.")
        if len(self.command.encode()) > _LONGEST_COMMAND:
            raise BadCall("The command is too long. Write it to a file, and run that.")

    async def _perform(self, context: Context) -> Result:
        self._check()
        seconds = min(self.timeout or USUAL_SECONDS, MOST_SECONDS)
        environment = {**context.environment, **_UNATTENDED, "PWD": str(context.workspace)}
        # Without --norc, bash reads ~/.bashrc whenever the environment is that of an ssh login.
        arguments = [_find_bash(environment.get("PATH", "")), "--norc", "-c", "--", self.command]
        output = Output(context.emit)
        try:
            async with asyncio.timeout(seconds):
                status = await process.run(arguments, context.workspace, environment, output.add)
            summary = f"exit {status}" if status >= 0 else f"killed by signal {-status}"
        except TimeoutError:
            status, summary = -1, f"timed out after {seconds:g} s"
        except OSError as error:
            _find_bash.cache_clear()
            where = spell(context.workspace)
            raise Failure(f"bash could not start in {where}: {error.strerror}.") from None
        finally:
            output.close()
        text = output.text()
        if status or not text:
            text += f"[{summary}]" if text[-1:] in ("", "\n") else f"\n[{summary}]"
        return Result(text, failed=status != 0, summary=summary)


@lru_cache(maxsize=8)
def _find_bash(search_path: str) -> str:
    folders = filter(os.path.isabs, f"{search_path}:{os.defpath}".split(":"))
    found = shutil.which("bash", path=":".join(folders))
    if found is None:
        raise Failure("There is no bash on this machine's PATH. Ask the user to install it.")
    return found
