"""The table of Farhand's own tools, in families."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from farhand_server.tools.ask import AskUser
from farhand_server.tools.background import JobsTool, Watch
from farhand_server.tools.bash import Bash
from farhand_server.tools.committing.tool import Commit
from farhand_server.tools.configure import ChangeSetting, ShowSettings
from farhand_server.tools.crew import Assign, GiveVerdict, Message, Report
from farhand_server.tools.documents import ReadDocument, ViewImage
from farhand_server.tools.files import EditFile, ReadFile, WriteFile
from farhand_server.tools.handing import (
    DivideWork,
    LookAtItems,
    LookAtTasks,
    ProposeTask,
    QuickTask,
)
from farhand_server.tools.linked import TeamInbox, TeamMessage, TeamPropose
from farhand_server.tools.manual import ReadManual
from farhand_server.tools.media import tools as media
from farhand_server.tools.memory import Recall, Remember, SearchConversations, Stand
from farhand_server.tools.proposing import ProposeApproach
from farhand_server.tools.review import Review
from farhand_server.tools.search import Find, Grep, Ls
from farhand_server.tools.skill import LoadSkill
from farhand_server.tools.tool import Tool
from farhand_server.tools.track import Track
from farhand_server.tools.web.fetch import WebFetch
from farhand_server.tools.web.search import WebSearch
from farhand_server.tools.workspace import (
    WorkspaceFork,
    WorkspaceMerge,
    WorkspaceRestore,
    WorkspaceSnapshots,
)


@dataclass(frozen=True)
class Family:
    name: str
    tools: tuple[type[Tool], ...]
    # The few words by which the model knows to load it. Without them, it is always offered.
    about: str = ""
    # Those words, where they depend on which of its tools are offered.
    about_some: Callable[[Sequence[type[Tool]]], str] | None = None
    # If not, it can be loaded, but a request does not name it.
    is_listed: bool = True


FAMILIES = (
    Family("core", (ReadFile, WriteFile, EditFile, Bash, Grep, Find, Ls, AskUser)),
    Family("gate", (Review,)),
    Family("lead", (ProposeApproach,)),
    Family("skills", (LoadSkill,)),
    Family("jobs", (JobsTool, Watch)),
    Family("keeping", (Remember, Track)),
    Family("web", (WebFetch, WebSearch)),
    Family("crew", (Report, GiveVerdict, Assign, Message)),
    Family(
        "tasks",
        (ProposeTask, QuickTask, DivideWork, LookAtTasks, LookAtItems),
        about="hand work off to run apart",
    ),
    Family("links", (TeamInbox, TeamMessage, TeamPropose), about="other people's linked teams"),
    Family("documents", (ReadDocument,), about="PDF, docx, xlsx"),
    Family("media", (ViewImage, *media.TOOLS), about="see and make media", about_some=media.about),
    Family("memory", (Recall, SearchConversations), about="search notes and past chats"),
    Family("orders", (Stand,), about="make a user's rule last"),
    Family("git", (Commit,), about="commit your changes"),
    Family("manual", (ReadManual,), about="how Farhand works"),
    Family("settings", (ShowSettings, ChangeSetting), about="Farhand's own"),
    Family(
        "snapshots",
        (WorkspaceSnapshots, WorkspaceRestore, WorkspaceFork, WorkspaceMerge),
        about="undo or fork your file changes",
    ),
)
