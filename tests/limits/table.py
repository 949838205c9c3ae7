"""For each row of docs/limits.md: where the code has its figure, and how both sides are tried."""

import functools
import importlib
import operator
from dataclasses import dataclass

from farhand_proto.wire import MIB, new_id
from harness.model import call
from limits import bulk, durations, linking, screens, telling, working
from limits import probes as p
from limits.probes import argument, counted, cut_unless, instructions, rpc


@dataclass
class Row:
    """`where` is MODULE:NAME, or MODULE:TOOL.ARGUMENT for the longest that an argument may be.

    `tried` is a probe, or the name of another test that takes both sides, or None.
    """

    where: str
    tried: object = None
    # Its probe takes seconds, so only `make chaos` runs it.
    heavy: bool = False
    # What is counted includes some framing, so it is tried at 1% below and above.
    about: bool = False

    @property
    def figure(self):
        if "." not in (name := self.where.partition(":")[2]) or name.startswith("_MOST"):
            first, _, key = name.partition(".")
            return _named(self.where, first)[key] if key else _named(self.where, first)
        tool, field, *inner = name.split(".")
        schema = _named(self.where, tool).model_json_schema(by_alias=False)["properties"][field]
        schema = functools.reduce(operator.getitem, inner, schema)
        return schema.get("maxLength") or schema["maxItems"]


def _named(where, name):
    module = where.partition(":")[0]
    module = module if module.startswith("farhand_") else f"farhand_server.{module}"
    return getattr(importlib.import_module(module), name)


def _argument(where, value=lambda n: "x" * n, **others):
    tool, field, *_ = where.partition(":")[2].split(".")
    return Row(where, lambda s, n: argument(_named(where, tool), field, value, **others)(s, n))


def _roughly(where, trial):
    """For what cannot be made to measure. `trial` is told only whether to go past the figure."""
    return Row(where, lambda s, n: trial(s, figure := Row(where).figure, n > figure), True)


def _scaled_down(where, work, refusal):
    """A time that is tried on an engine where it is a few seconds."""
    return _roughly(where, lambda s, _, past: durations.scaled(s, where, work, refusal, past))


def _send(fields):
    return rpc("Conversations/Send", lambda s, n: p.message(s, **fields(s, n)))


def _task(fields):
    return rpc("Tasks/Add", lambda s, n: p.task(**fields(n)))


def _automation(fields):
    return rpc("Automations/Add", lambda s, n: p.automation(s, **fields(s, n)))


def _backlog(backlog):
    return _automation(lambda s, n: {"trigger": {"backlog": backlog(n)}})


_WIRE = "farhand_proto.wire:"
_WEBHOOK = "test_a_webhook_takes_each_delivery_once_within_its_limits"
_SKILL = "---\ndescription: A skill.\n---\nDo it.\n"

ROWS = {
    "A message's text": Row(f"{_WIRE}MAX_MESSAGE_BYTES", _send(lambda s, n: {"text": "x" * n})),
    "An attached file": Row(f"{_WIRE}MAX_ATTACHMENT_BYTES", lambda s, n: not p.put(s, n)),
    "Files attached to a message": Row(
        f"{_WIRE}MAX_ATTACHMENTS", _send(lambda s, n: {"attachments": [s.attachment] * n})
    ),
    "A message's files in all": Row(
        f"{_WIRE}MAX_ATTACHED_BYTES",
        _send(lambda s, n: {"attachments": [p.put(s, 4 * MIB)] * 7 + [p.put(s, n - 28 * MIB)]}),
    ),
    "Queued messages": Row(
        "conversations.messages:_MOST_QUEUED", counted(lambda s, n: p.queue(s, "Later")), True
    ),
    "A queue's size": Row(
        "conversations.messages:_MOST_QUEUED_BYTES", p.full_queue, True, about=True
    ),
    "An answer to a question": Row(
        "conversations.answers:_LONGEST_WORDS",
        rpc(
            "Inbox/Answer",
            lambda s, n: {
                "question": s.spare.asking[1].id,
                "choice": "deny",
                "words": "x" * (n - 4),
            },
        ),
    ),
    "A draft to improve": Row(
        "conversations.improving:_LONGEST_DRAFT",
        rpc("Drafting/Improve", lambda s, n: {"text": "x" * n, "workspace": s.project}),
    ),
    "A conversation's title": Row(
        "conversations.library:_LONGEST_TITLE",
        rpc("Library/Change", lambda s, n: {"conversation": s.discussion, "title": "é" * n}),
    ),
    "A search of conversations": Row(
        "store.passages:_LONGEST_QUERY",
        rpc("Library/Search", lambda s, n: {"words": ("a " * n)[:n]}),
    ),
    "Hits that the conversations place shows": Row(
        "farhand_client.tui.places.conversations:_HITS", screens.hits, True
    ),
    "A model's reply": Row(
        "providers.folding:_LONGEST_REPLY",
        p.reply(lambda n: ["x" * (n // 20)] * 20),
        True,
        about=True,
    ),
    "Tool calls in a reply": Row(
        "providers.folding:_MOST_CALLS", p.reply(lambda n: [call("settings", key="no")] * n), True
    ),
    "The record of a conversation for another agent or a seat": Row(
        "agents.records:_RECENT", telling.record, True, about=True
    ),
    "Changed files named for one command": Row(
        "agents.tracking:_MOST_PATHS", bulk.changed_files, True
    ),
    "Lines of one `read`": Row(
        "tools.files:MOST_LINES", lambda s, n: cut_unless("@" in p.read(s, "\n" * (n - 1) + "@"))
    ),
    "Text of one `read`, search or MCP result": Row(
        "tools.tool:MOST_TEXT", p.long_read, about=True
    ),
    "A line that is read": Row(
        "tools.files:LONGEST_LINE", lambda s, n: cut_unless("@" in p.read(s, "@".rjust(n, ".")))
    ),
    "Reaching a line": _scaled_down(
        "tools.files:_SCAN_SECONDS", durations.far_line, "not reached in {} s"
    ),
    "A file to `write` or `edit`": Row("tools.disk:LARGEST_CHANGE", p.edit, True),
    "A command": Row("tools.bash:_LONGEST_COMMAND", p.command),
    "A command that rules can allow": Row("permissions.rules:LONGEST_COMMAND", p.allowed_by_rule),
    "A command's time": _scaled_down(
        "tools.bash:MOST_SECONDS", durations.command, "timed out after {} s"
    ),
    "The start of a command's output": Row(
        "tools.output:HEAD", lambda s, n: p.output(s, n - 1, 50_000)
    ),
    "The end of a command's output": Row(
        "tools.output:TAIL", lambda s, n: p.output(s, 50_000, n - 1)
    ),
    "Running jobs in a conversation": Row(
        "tools.jobs:MOST_RUNNING", "test_jobs_are_bounded_in_number"
    ),
    "A job's output": Row("tools.jobs:KEPT_BYTES", bulk.job_output, True),
    "Matches of `grep`": Row(
        "tools.matching:MOST_MATCHES",
        lambda s, n: cut_unless("x@" in p.grep(s, "x\n" * (n - 1) + "x@\n")),
    ),
    "A matching line": Row(
        "tools.matching:LONGEST_MATCH", lambda s, n: cut_unless("@" in p.grep(s, "@".rjust(n, "x")))
    ),
    "A file that `grep` must hold whole": Row(
        "tools.matching:LARGEST_HELD", bulk.held_by_grep, True
    ),
    "Names from `find` or `ls`": Row("tools.search:MOST_NAMES", p.names),
    "Files in a tree that is searched": Row("tools.listing:MOST_FILES", bulk.searched_tree, True),
    "A search's time": _scaled_down("tools.search:SECONDS", durations.search, "took over {} s"),
    "A commit's time, with hooks": _scaled_down(
        "tools.committing.exchange:_MOST_SECONDS", durations.commit, "within {} s"
    ),
    "Choices of `ask`": _argument(
        "tools.ask:AskUser.choices", lambda n: ["x"] * n, question="Which?"
    ),
    "A file that rewind can restore": Row(
        "workspaces.snapshots.disk:LARGEST_FILE", p.restorable, True
    ),
    "Files and folders in a workspace that is recorded": Row(
        "workspaces.snapshots.listing:MOST_FILES", bulk.recorded_files, True
    ),
    "The size of a workspace that is recorded": Row(
        "workspaces.snapshots.scan:MOST_BYTES", bulk.recorded_bytes, True
    ),
    "A download's time, with redirects": _scaled_down(
        "tools.web.download:SECONDS", durations.download, "within {} s"
    ),
    "Redirects": Row("tools.web.download:MOST_REDIRECTS", p.redirects, True),
    "A page, once decompressed": Row("tools.web.downloaded:MOST_BYTES", p.page, True),
    "Tags of HTML": Row("tools.readers.page:MOST_TAGS", p.tags, True),
    "A fetched PDF": Row("tools.web.downloaded:MOST_PDF_BYTES", bulk.fetched_pdf, True),
    "A piece of a page or a document": Row("tools.readers.pieces:PIECE", p.piece, True, about=True),
    "A web search's query": _argument("tools.web.search:WebSearch.query"),
    "A document's or a picture's file": Row(
        "tools.readers.__main__:_LARGEST_FILE", p.picture_file, True
    ),
    "A document, unpacked": Row("tools.readers.document:_MOST_UNPACKED", bulk.unpacked, True),
    "A picture's pixels": Row("tools.readers.picture:_MOST_PIXELS", p.pixels, True, about=True),
    "Parsing one file": _scaled_down(
        "tools.readers.child:SECONDS", durations.parsing, "within {} s"
    ),
    "Memory for that, on Linux": _roughly("rlimits:MOST_MEMORY", bulk.parser_memory),
    "A side of a picture for the model": Row(
        "tools.readers.picture:LONGEST_SIDE", p.picture_side, True
    ),
    "The size of a picture for the model": Row(
        "tools.readers.picture:MOST_BYTES", bulk.picture_bytes, True, about=True
    ),
    "Text to `speak`": _argument("tools.media.tools:Speak.text", path="a.mp3"),
    "Videos to join": _argument(
        "tools.media.tools:EditVideo.inputs", lambda n: ["a.mp4"] * n, action="join", path="b.mp4"
    ),
    "A media tool's result": Row("tools.studio:MOST_BYTES", bulk.media_result, True),
    "An instruction, skill or prompt file": Row(
        "instructions.reader:LARGEST_FILE",
        instructions(lambda n: {"AGENTS.md": "x\n".ljust(n, "x")}),
    ),
    "A version's instruction and background files": Row(
        "instructions.documents:MOST_BYTES",
        instructions(
            lambda n: {
                "AGENTS.md": "@a.md @b.md",
                "a.md": "x" * 65_536,
                "b.md": "y" * (n - 65_536 - len("@a.md @b.md")),
            }
        ),
    ),
    "Imports": Row("instructions.documents:_DEEPEST_IMPORT", instructions(p.imports)),
    "Front matter": Row(
        "instructions.front_matter:_LONGEST",
        instructions(
            lambda n: {".farhand/commands/a.md": f"---\n{'a: '.ljust(n - 1, 'x')}\n---\nGo"}
        ),
    ),
    "The list of skills": Row("instructions.skills:LISTING_BYTES", telling.skills, True),
    "Skills": Row(
        "instructions.survey:_MOST_SKILLS",
        instructions(lambda n: {f".farhand/skills/s{i}/SKILL.md": _SKILL for i in range(n)}),
        True,
    ),
    "Slash commands from files": Row(
        "instructions.survey:_MOST_COMMANDS",
        instructions(lambda n: {f".farhand/commands/c{i}.md": "Go" for i in range(n)}),
        True,
    ),
    "Files and folders looked at for instructions": Row(
        "instructions.reader:_MOST_LOOKS", telling.looks, True, about=True
    ),
    "A settings, MCP, program or team file": Row("settings.reading:LARGEST_FILE", p.settings_file),
    "A provider's or an account's URL": Row(
        "providers.variables:_LONGEST_URL",
        rpc("Accounts/Connect", lambda s, n: p.keyed(name="a0", url=f"{s.site}/".ljust(n, "x"))),
    ),
    "A deny rule": Row(
        "permissions.deny:_LONGEST_RULE",
        rpc(
            "Settings/Set",
            lambda s, n: {"key": "permissions.deny", "value": f'["{"run ".ljust(n, "x")}"]'},
        ),
    ),
    "A program's input": Row(f"{_WIRE}MAX_INPUT_BYTES", p.program, True),
    "Checking against a program's schema": _roughly("programs.apart:SECONDS", durations.schema),
    "Programs that are listed": Row("programs.shelf:_MOST_PROGRAMS", p.programs, True),
    "Team templates in a folder": Row("teams.files:_MOST_FILES", p.templates, True),
    "A note or a standing order": Row(
        "memory.wording:LONGEST", rpc("Memory/Add", lambda s, n: {"text": "é" * n})
    ),
    "Standing orders in one scope": Row(
        "memory.orders:MOST_IN_A_SCOPE",
        counted(rpc("Orders/Add", lambda s, n: {"text": f"Order {n}"})),
    ),
    "A search of notes": Row(
        "conversations.remembering:_LONGEST_SEARCH",
        rpc("Memory/List", lambda s, n: {"words": ("a " * n)[:n]}),
    ),
    "Notes to forget at once": Row(
        "conversations.remembering:_LARGEST_PAGE",
        rpc("Memory/Forget", lambda s, n: {"ids": [s.spare.note] * n}),
    ),
    "Notes from one `recall`": Row("tools.memory:_MOST_NOTES", p.recalled),
    "Items of a checklist": _argument("tools.track:Track.items", lambda n: ["x"] * n),
    "An item of a checklist": _argument("tools.track:Track.items.items", lambda n: ["x" * n]),
    "Servers in an MCP file": Row("tools.mcp.files:MOST_SERVERS", p.servers),
    "MCP tools in a request": Row("tools.mcp.offers:_MOST_OFFERED", telling.mcp_tools, True),
    "Pictures in an MCP result": Row("tools.mcp.results:_MOST_IMAGES", telling.mcp_pictures, True),
    "Data that one sends between two requests": Row(
        "tools.mcp.wire:_MOST_BYTES", telling.mcp_data, True, about=True
    ),
    "Messages from it in that time": Row(
        "tools.mcp.wire:_MOST_MESSAGES", telling.mcp_messages, True
    ),
    "Connected accounts": Row(
        "accounts.book:_MOST",
        counted(rpc("Accounts/Connect", lambda s, n: p.keyed(name=f"a{n}", url=s.site))),
    ),
    "A keyed service's answer": Row(
        "accounts.line:MOST_BYTES",
        lambda s, n: " MB" in (said := p.service_answer(s, n)) and said,
        True,
    ),
    "A list from one call of an account": Row(
        "accounts.telling:_MOST_TEXT", telling.account_list, True, about=True
    ),
    "A Slack message": _argument("accounts.slack:SlackSend.text", channel="#dev"),
    "A brief with its criteria": Row(
        "tasks.intake:LONGEST_WORDS",
        _task(lambda n: {"brief": {"outcome": "x" * (n - 1), "criteria": ["y"]}}),
    ),
    "Guidance, a comment or a change request": Row(
        "tasks.intake:LONGEST_WORDS",
        rpc("Tasks/Comment", lambda s, n: {"key": s.task, "text": "x" * n}),
    ),
    "All of a task's guidance": Row("tasks.directing:_MOST_GUIDANCE", p.guidance, True, about=True),
    "Line comments sent at once": Row(
        "tasks.directing:_MOST_COMMENTS",
        rpc(
            "Tasks/RequestChanges",
            lambda s, n: {
                "key": s.spare.result,
                "result": 1,
                "comments": [{"path": "calc.py", "line": 1, "text": "Why?"}] * n,
            },
        ),
        True,
    ),
    "Criteria": Row(
        "tasks.intake:_MOST_CRITERIA",
        _task(lambda n: {"brief": {"outcome": "x", "criteria": [*map(str, range(n))]}}),
    ),
    "Checks": Row(
        "tasks.approaches:_MOST_CHECKS", _task(lambda n: {"checks": [f": {i}" for i in range(n)]})
    ),
    "A check's command": Row(
        "tasks.approaches:_LONGEST_CHECK", _task(lambda n: {"checks": [": ".ljust(n, "x")]})
    ),
    "Prerequisites": Row("tasks.intake:_MOST_AFTER", p.prerequisites, True),
    "A milestone's name": Row(
        "tasks.milestones:_LONGEST_NAME", rpc("Boards/SetMilestone", lambda s, n: {"name": "é" * n})
    ),
    "A milestone's purpose": Row(
        "tasks.milestones:_LONGEST_ABOUT",
        rpc("Boards/SetMilestone", lambda s, n: {"name": "one", "about": "é" * n}),
    ),
    "Milestones in a project": Row(
        "tasks.milestones:_MOST",
        counted(rpc("Boards/SetMilestone", lambda s, n: {"name": f"m{n}", "place": s.elsewhere})),
        True,
    ),
    "Seats": Row(
        "tasks.approaches:_MOST_SEATS", _task(lambda n: {"approach": p.approach(seats=n)})
    ),
    "Stages": Row(
        "tasks.approaches:_MOST_STAGES", _task(lambda n: {"approach": p.approach(stages=n)})
    ),
    "A whole approach": Row(
        "tasks.approaches:_LARGEST", _task(lambda n: {"approach": p.long_approach(n)}), about=True
    ),
    "A report or a verdict": _argument("tools.crew:Report.summary"),
    "Messages between a task's seats": Row(
        "tasks.speaking:_MOST_MESSAGES", working.seat_messages, True
    ),
    "One such message": _argument("tools.crew:Message.text", seat="one"),
    "Tasks handed off for one message": Row("tasks.desk:_MOST_UNASKED", working.handoffs, True),
    "A file's patch in a diff": Row(
        "workspaces.repository.patches:_PAGE_BYTES", p.patch, True, about=True
    ),
    "Changed files that are listed": Row(
        "workspaces.repository.patches:_MOST_LISTED", p.listed_changes, True
    ),
    **{
        f"{what} in a project's template": Row(
            f"teams.reading:_MOST_FOR_A_PROJECT.{key}", p.template(key)
        )
        for what, key in (
            ("Assignments", "assignments"),
            ("Minutes", "minutes"),
            ("Dollars", "usd"),
        )
    },
    "An automation's name": Row(
        "automations.making:_LONGEST_NAME", _automation(lambda s, n: {"name": "é" * n})
    ),
    "An automation's brief": Row(
        "automations.recipes:_LONGEST_BRIEF",
        _automation(lambda s, n: {"work": s.work(brief={"outcome": "x" * n})}),
    ),
    "Runs that wait for you": Row("automations.starting:MOST_OPEN", working.waiting_runs, True),
    "A webhook's body": Row("automations.deliveries:MOST_BYTES", p.webhook, True),
    "Requests to a webhook, with its secret": Row("automations.deliveries:MOST_A_MINUTE", _WEBHOOK),
    "Events that wait for their runs": Row("automations.deliveries:MOST_QUEUED", _WEBHOOK),
    "A payload or an item, as the agent is told it": Row(
        "automations.quoting:LONGEST_QUOTE", p.quoted, True, about=True
    ),
    "A backlog's labels": Row(
        "automations.triggers:_MOST_LABELS",
        _backlog(lambda n: {"source": "issues", "labels": [*map(str, range(n))]}),
    ),
    "A backlog's command": Row(
        "automations.triggers:_LONGEST_COMMAND", _backlog(lambda n: {"command": ": ".ljust(n, "x")})
    ),
    "Listing a backlog": _scaled_down(
        "automations.backlogs:_SECONDS", durations.backlog, "within {} seconds"
    ),
    "What a backlog's command prints": Row(
        "automations.backlogs:_MOST_LINES_BYTES", p.backlog, True
    ),
    "What `gh` prints for a backlog": Row(
        "automations.backlogs:_MOST_JSON_BYTES", working.gh_output, True
    ),
    "Notifications that are kept": Row("notifications.kept:MOST", working.notifications, True),
    "A notification's text": Row(
        "notifications.kept:_LONGEST_TEXT", working.notification_text, True
    ),
    "A target's URL": Row(
        "notifications.routes:_LONGEST_URL",
        rpc(
            "Notifications/Connect",
            lambda s, n: {"kind": "webhook", "name": "t0", "url": f"{s.site}/".ljust(n, "x")},
        ),
    ),
    "Notification targets": Row(
        "notifications.targets:_MOST",
        counted(
            rpc(
                "Notifications/Connect",
                lambda s, n: {"kind": "webhook", "name": f"t{n}", "url": s.site},
            )
        ),
    ),
    "Open proposals from a link": Row(
        "links.arrivals:_MOST_ASKED", p.letters("Peer/Propose"), True
    ),
    "Unread messages from a link": Row("links.arrivals:_MOST_UNREAD", p.letters("Peer/Send"), True),
    "A letter": Row(
        "links.words:LONGEST",
        rpc("Links/Post", lambda s, n: {"name": s.lasting.link, "text": "é" * n}),
        True,
    ),
    "Unsent letters on a link": Row("links.letters:_MOST_UNSENT", counted(p.unsent), True),
    "Links": Row("links.making:_MOST_LINKS", p.links, True),
    "Letters from a link": Row("links.arrivals:_PER_MINUTE", linking.letter_rate, True),
    "Letters that are kept, each way": Row("links.letters:_KEPT", linking.kept_letters, True),
    "Ended links that are kept": Row("links.ending:_MOST_ENDED", linking.ended_links, True),
    "A request": Row("api.server:_LARGEST_REQUEST", p.padded_ping),
    "A field with no limit of its own": Row(
        "api.requests:_LONGEST_FIELD",
        rpc("Tasks/List", lambda s, n: {"place": {"workspace": s.project, "directory": "x" * n}}),
    ),
    "A list with no limit of its own": Row(
        "api.requests:_LONGEST_LIST", rpc("Notifications/Mark", lambda s, n: {"seen": range(n)})
    ),
    "A `command_id`": Row(
        "store.receipts:_LONGEST_ID",
        rpc("Notifications/Mark", lambda s, n: {"command_id": new_id().ljust(n, "x")}),
    ),
    "A device's name": Row(
        "devices.registry:_LONGEST_NAME",
        rpc("Devices/Change", lambda s, n: {"name": s.spare.device, "new_name": "é" * n}),
        True,
    ),
    "Connections of one device": Row(
        "farhand_relay.machine:_MOST_PER_DEVICE", linking.connections, True
    ),
    "A frame at the relay": Row(
        "farhand_relay.wire:MAX_FRAME", "test_a_frame_past_the_limit_ends_its_connection"
    ),
    "An HTTP request to the relay": Row(
        "farhand_relay.sockets:_MOST_REQUEST_BYTES", "test_a_huge_request_is_cut"
    ),
    "A brief from standard input": Row(
        "farhand_client.cli.task.options:_MOST_BYTES", p.typed("task", "add")
    ),
    "A paste into a one-line field": Row(
        "farhand_client.tui.places.stage:_LONGEST_PASTE", screens.paste, True
    ),
    "Text for `/copy`": Row(
        "farhand_client.tui.actions.carrying:_LONGEST_COPY", screens.copy, True
    ),
    "Calls under way from one browser page": Row(
        "farhand_client.web.gateway:MOST_CALLS", screens.browser_calls, True
    ),
    "One call from a browser page": Row(
        "farhand_client.web.site:_LARGEST_FRAME", screens.browser_call, True, about=True
    ),
}
