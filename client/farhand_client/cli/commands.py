"""The table of commands, from which help, completion and the manual's reference are made."""

import importlib

from farhand_client.cli.parser import Parser

# Each is a module of this package with `configure(parser)` and `run(args) -> exit code`.
SECTIONS = {
    "Work": {
        "chat": "Talk to the agent. This is what plain `farhand` does.",
        "exec": "Run one prompt to its end, and print the answer.",
        "run": "Run a saved program: JSON in, checked JSON out.",
        "web": "Open the chat, the board and reviews in a browser.",
        "acp": "Be an editor's agent, over the Agent Client Protocol on stdio.",
        "resume": "Pick or open an earlier conversation.",
        "conversations": "List, show, export, rename, pin, archive or delete them.",
        "apply": "Bring the changes of a conversation's worktree to the checkout.",
        "search": "Search all conversations.",
        "inbox": "List the questions that wait for you.",
        "answer": "Answer a question.",
        "notifications": "List and dismiss them; send them to a phone or a desktop.",
        "memory": "List, search, add, edit or forget the notes that last.",
        "standing": "List, give or remove standing orders.",
    },
    "Tasks": {
        "do": "Run one task to its end, and apply its result if the checks pass.",
        "task": "Add, follow, review and approve tasks, each in a worktree of its own.",
        "team": "List, copy and run the templates of teams; attach to a seat.",
        "review": "Have two reviewers judge what is about to be committed.",
        "queue": "Show, run or pause the queue of tasks.",
        "milestone": "List, make, rename or remove groups of tasks.",
        "automation": "Run work on a schedule, on a webhook or from a backlog.",
        "mcp": "Serve the board to another agent, over MCP on stdio.",
    },
    "Models and settings": {
        "connect": "Add a model provider, a search service or an account.",
        "disconnect": "Forget a provider or an account, and its key.",
        "models": "List the models that each provider offers.",
        "spend": "Show what was spent, by day, model and project.",
        "usage": "Show how much of claude's and codex's windows is used.",
        "config": "Show and change settings.",
        "project": "Show a project's instructions and settings; set it up for tasks.",
        "permissions": "List and drop the rules of a workspace.",
        "tools": "List the model's tools and MCP servers; trust or import servers.",
    },
    "Other machines": {
        "serve": "Be reachable through a relay, and print a pairing code.",
        "pair": "Pair this device with a machine that is serving.",
        "devices": "List, rename and revoke paired devices.",
        "link": "Link a project with another person's, to pass tasks and messages.",
        "machines": "List the machines that this client knows.",
        "forward": "Reach a loopback port of another machine here.",
        "relay": "Run a relay.",
        "bridge": "Join stdin and stdout to the engine: the far end of --host.",
    },
    "Upkeep": {
        "demo": "Watch the agent fix a test through a relay, over a cut link.",
        "manual": "Read the manual, or ask it a question.",
        "doctor": "Check everything, and print a fix for each fault.",
        "why": "Tell what a conversation did and cost, step by step.",
        "logs": "Print the engine's log.",
        "backup": "Copy the engine's data while it runs, or restore a copy.",
        "engine": "Show, start, stop, restart or install the engine.",
        "completion": "Print the completion script for bash, zsh or fish.",
        "version": "Print the version.",
    },
}
COMMANDS = {name: summary for section in SECTIONS.values() for name, summary in section.items()}
_WITHOUT_ENGINE = {"relay", "bridge", "machines", "pair", "demo", "completion"}


def parser_of(name: str) -> Parser:
    """Imports the command. The arguments that the parser reads have its `run`."""
    command = importlib.import_module(f"farhand_client.cli.{name}")
    parser = Parser(f"farhand {name}", COMMANDS[name])
    command.configure(parser)
    for each in parser.family:
        each.set_defaults(run=command.run)
        if name not in _WITHOUT_ENGINE:
            from farhand_client.cli.target import add_options

            add_options(each)
    return parser


def find(words: list[str]) -> int | None:
    """Which word names the command, if any does. The chat's options may stand before it."""
    if words and not words[0].startswith("-"):
        return 0
    return next(iter(parser_of("chat").sort(words).plain), None)


def overview() -> str:
    sections = (
        "\n".join([f"{title}:", *(f"  {name:<15}{summary}" for name, summary in rows.items())])
        for title, rows in SECTIONS.items()
    )
    return "\n\n".join(
        [
            "usage: farhand [COMMAND] [--host [USER@]HOST[:PATH] | --at NAME[:PATH]] ...",
            "A coding agent that lives on the machine where the code is.",
            *sections,
            '"farhand COMMAND --help" tells more, with an example.',
            'Example: farhand exec "fix the failing test" --host devbox:app',
        ]
    )
