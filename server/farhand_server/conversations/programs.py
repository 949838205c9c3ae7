"""Lists saved programs, and begins a conversation that runs one."""

import asyncio
from dataclasses import dataclass

from farhand_proto import programs_pb2 as api
from farhand_proto.conversations_pb2 import SendReply
from farhand_proto.events_pb2 import Program
from farhand_proto.wire import MAX_INPUT_BYTES, MAX_MESSAGE_BYTES, as_text
from farhand_server.agents.prompt import prompt
from farhand_server.caller import Caller
from farhand_server.conversations.messages import Messages
from farhand_server.conversations.supplies import Supplies
from farhand_server.errors import Invalid
from farhand_server.programs.apart import apart
from farhand_server.programs.shelf import Shelf
from farhand_server.programs.values import Mistake
from farhand_server.store.receipts import Command
from farhand_server.tools.families import FAMILIES
from farhand_server.workspaces.places import Project

_TOOLS = [tool.name for family in FAMILIES for tool in family.tools]


@dataclass(frozen=True)
class Programs:
    supplies: Supplies
    messages: Messages

    async def list(self, request: api.ProgramsRequest, caller: Caller) -> api.ProgramsReply:
        project = self.messages.opening.project(request.place, request.environment, caller)
        shelf = self._shelf(project)
        files = await asyncio.to_thread(shelf.all)
        texts = [(file.text, file.path) for file in files]
        tools = self._tools()
        rows = await apart("describe", "the programs", files=texts, tools=tools) if texts else []
        reply = api.ProgramsReply(folders=(as_text(str(folder)) for folder in shelf.folders))
        for file, row in zip(files, rows, strict=True):
            reply.programs.add(
                name=as_text(file.name),
                path=as_text(file.path),
                description=row.get("description"),
                tools=row.get("tools"),
                fields=map(as_text, row.get("fields", ())),
                mistake=as_text(file.mistake or row.get("mistake", "")),
            )
        return reply

    async def run(self, request: api.RunRequest, command: Command) -> SendReply:
        send = request.send
        if len(request.input.encode()) > MAX_INPUT_BYTES:
            raise Invalid(f"A program's input may have {MAX_INPUT_BYTES // 1024} KB.")
        if send.shell or send.compact or send.place.discussion:
            raise Invalid("A program is no shell command, compaction or discussion.")
        project = self.messages.opening.project(send.place, send.environment, command.caller)
        find, directory = self._shelf(project).find, project.path / project.folder
        file = await asyncio.to_thread(find, request.program, directory)
        if file.mistake:
            raise Invalid(file.mistake)
        try:
            made = await apart(
                "prepare",
                f"{file.path} and its input",
                text=file.text,
                path=file.path,
                tools=self._tools(),
                typed=request.input,
                most_bytes=MAX_MESSAGE_BYTES,
            )
        except Mistake as mistake:
            raise Invalid(str(mistake)) from None
        name, task, schema = as_text(file.name), made["prompt"], as_text(made["schema"])
        task = prompt("program_input", task=task, rest=made["rest"]) if made["rest"] else task
        send.text = prompt("program", program=name, task=task, schema=schema)
        # Queued, as a turn that it merely steered would not be held to it.
        send.headless = send.queue = True
        program = Program(name=name, tools=made["tools"], output_schema=schema)
        return await self.messages.send(send, command, program)

    def _tools(self) -> tuple[str, ...]:
        return (*_TOOLS, *self.supplies.accounts.tool_names())

    def _shelf(self, project: Project) -> Shelf:
        supplies = self.supplies
        fence = supplies.surveyor.fence(project.root, supplies.settings.load(project.root))
        return Shelf(fence, supplies.home.root)
