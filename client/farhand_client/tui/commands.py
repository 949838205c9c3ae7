"""The slash commands. Help and completion come from the same table."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from farhand_client.errors import Failure


class Command(NamedTuple):
    name: str
    # What follows the name, as help shows it: in brackets if it may be left out.
    takes: str
    summary: str
    # A function of the parts and the words, in `actions/`. Its module is loaded on first use.
    action: str
    # The words that completion offers after the name.
    choices: tuple[str, ...] = ()

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.takes}".strip()

    @property
    def needs_words(self) -> bool:
        return bool(self.takes) and not self.takes.endswith("]")


KEY_STYLES = ("emacs", "vi")
NOTICES = ("both", "bell", "desktop", "off")
_ON_A_CARD = ("start", "refresh", "dismiss", "prompts", "seat", "checks", "checkpoint", "scope")

COMMANDS = (
    Command("help", "", "Show the commands and keys", "reports.show_help"),
    Command("manual", "[PAGE|QUESTION]", "Read the manual, or ask from it", "manual.consult"),
    Command("new", "", "Begin a new conversation", "going.begin_new"),
    Command("model", "[MODEL] [EFFORT]", "Choose the model and its effort", "models.choose"),
    Command("resume", "[ID]", "Open an earlier conversation", "going.resume"),
    Command("rewind", "", "Take back the conversation, its files or both", "rewind.choose"),
    Command("diff", "", "Show what this conversation has changed", "changes.show"),
    Command("compact", "[WHAT TO KEEP]", "Summarise the history, to make room", "turn.compact"),
    Command("queue", "", "Send, edit or cancel a queued message", "turn.show_queue"),
    Command("improve", "DRAFT", "Preview a clearer draft; nothing is sent", "writing.improve"),
    Command("drafts", "", "Bring back a discarded draft", "writing.drafts"),
    Command("attach", "PATH...", "Send local files with the next message", "carrying.attach"),
    Command("files", "", "List the attached files, and remove one", "carrying.attached"),
    Command("get", "PATH", "Bring a workspace file to this machine", "carrying.get"),
    Command("copy", "[code]", "Copy the last reply, or code from it", "carrying.copy", ("code",)),
    Command("export", "[PATH]", "Save the conversation: .md, .txt or .json", "carrying.export"),
    Command("calls", "", "Expand a recent tool call or thought", "reading.calls"),
    Command("older", "", "Print the page before", "reading.older"),
    Command("newer", "", "Read on from a search hit", "reading.newer"),
    Command("status", "", "Show the machine, workspace, model and context", "reports.status"),
    Command("cost", "", "Show what this conversation has used", "money.cost"),
    Command("usage", "", "Show how much of each subscription is used", "usage.show"),
    Command("continue", "", "End a pause for a subscription's usage", "usage.go_on"),
    Command("budget", "[daily] [USD|off]", "Show or set a cap", "money.budget", ("daily", "off")),
    Command("remember", "[SCOPE:] TEXT", "Save a note for later conversations", "keeping.remember"),
    Command("memory", "", "Browse and edit the notes", "keeping.memory"),
    Command("forget", "[WORDS|ID]", "Delete a note", "keeping.forget"),
    Command(
        "standing", "[SCOPE:] [TEXT]", "Give, list or remove standing orders", "keeping.standing"
    ),
    Command("permissions", "", "List this workspace's rules, and drop one", "rules.choose"),
    Command("mcp", "", "List the MCP servers and their tools", "mcp.choose"),
    Command("project", "", "Show the instructions, skills and settings", "project.show"),
    Command("discuss", "[TEXT]", "Begin a discussion: no project, no tools", "project.discuss"),
    Command(
        "workspace", "[PATH]", "Work in another folder, or anchor a discussion", "going.workspace"
    ),
    Command("home", "", "See every machine at a glance", "going.home"),
    Command("conversations", "", "Search and tidy conversations", "going.conversations"),
    Command("task", "[BRIEF|KEY]", "Hand work off, or open a task's page", "tasks.task"),
    Command("team", "[GOAL|off]", "Have a read-only lead propose a team", "teams.team", ("off",)),
    Command("card", "[WHAT]", "Start or adjust the lead's card", "teams.card", _ON_A_CARD),
    Command("plan", "TASK", "Ask the second agent for a plan", "teams.plan"),
    Command("plan-loop", "TASK", "Have a plan agreed, and then built", "teams.plan_loop"),
    Command("object", "[KEY...]", "Hold back a task that is about to begin", "tasks.object_to"),
    Command("review", "[REPO|more]", "Have two reviewers judge it", "repository.review", ("more",)),
    Command("apply", "", "Bring this worktree's changes to the checkout", "repository.apply"),
    Command("board", "", "Add, order and review tasks", "going.board"),
    Command("automate", "GOAL", "Have a lead prepare an automation", "automating.automate"),
    Command("automations", "", "See and switch what starts by itself", "going.automations"),
    Command("history", "", "See what the project's tasks came to", "going.history"),
    Command("inbox", "", "Answer the questions that wait", "going.inbox"),
    Command("notifications", "", "See what has happened", "going.notifications"),
    Command("spend", "", "See the spend by day and model", "going.spend"),
    Command("devices", "", "Pair and revoke devices", "going.devices"),
    Command("settings", "", "Change the machine's settings", "going.settings"),
    Command(
        "connect",
        "[NAME [URL]]",
        "Add a model provider or an account",
        "going.connect",
        ("google", "slack", "accounts"),
    ),
    Command("keys", "[emacs|vi]", "Choose the editing keys", "choices.keys", KEY_STYLES),
    Command("notify", "[HOW]", "Choose how the chat calls you", "choices.notify", NOTICES),
    Command("quit", "", "Leave; a running turn goes on", "going.leave"),
)
_BY_NAME = {command.name: command for command in COMMANDS}
# What people bring from other programs.
_BY_NAME |= {"exit": _BY_NAME["quit"], "clear": _BY_NAME["new"], "undo": _BY_NAME["rewind"]}
_TYPED = re.compile(r"/([\w-]*)(?:\s+(.*))?", re.DOTALL)


def parse(draft: str, others: Sequence[str] = ()) -> tuple[Command, str] | None:
    """The command and its words, or None for a message, which may well begin with a path."""
    typed = _TYPED.fullmatch(draft)
    if not typed:
        return None
    name, words = typed[1], (typed[2] or "").strip()
    command = _BY_NAME.get(name.lower())
    if command is None:
        if name and os.path.exists(f"/{name}"):
            return None
        import difflib

        names = [*_BY_NAME, *others]
        close = [known for known in names if name and known.startswith(name)]
        close += difflib.get_close_matches(name, names, n=1)
        hint = f"Did you mean /{close[0]}?" if close else "/help lists them."
        raise Failure(f"There is no command /{name}. {hint} To send it, put a space before it.")
    if (words and not command.takes) or (command.needs_words and not words):
        raise Failure(f"Write it as: {command.usage}")
    return command, words


def as_message(text: str) -> str:
    """`text` for the box, where it must not be taken for a command."""
    return f" {text}" if text.startswith(("!", "/")) else text


def named(draft: str) -> Command | None:
    typed = _TYPED.fullmatch(draft)
    return _BY_NAME.get(typed[1].lower()) if typed else None


def needs_words(draft: str) -> bool:
    return bool((command := named(draft)) and command.needs_words)


def takes_local_path(draft: str) -> bool:
    return " " in draft and named(draft) in (_BY_NAME["attach"], _BY_NAME["export"])


def completions(draft: str) -> Iterator[tuple[str, str, str]]:
    """For the draft's last word: what could take its place, with a label and a note."""
    typed = _TYPED.fullmatch(draft.lower())
    if not typed:
        return
    name, words = typed[1], typed[2]
    if words is None:
        for found in COMMANDS:
            if found.name.startswith(name):
                yield f"/{found.name}{' ' * bool(found.takes)}", found.usage, found.summary
    elif command := _BY_NAME.get(name):
        yield from ((word, word, "") for word in command.choices if word.startswith(words))


def is_attempt(draft: str) -> bool:
    """Whether it has the shape of a command, known or not."""
    return bool(_TYPED.fullmatch(draft))
