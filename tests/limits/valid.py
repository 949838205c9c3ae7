"""A request that is accepted, for each rpc that wants more than `Fenced.request` fills in.

Words after an rpc's name tell several requests apart.
"""

from farhand_proto.wire import new_id
from limits.probes import PROGRAM, approach

_SERVERS = '{"mcpServers": {"%s": {"command": "true"}}}'
_COMMENT = {"path": "calc.py", "line": 1, "text": "Why?"}


def _conversation(s):
    return {"conversation": s.conversation}


def _task(s):
    return {"key": s.result}


def _trust(s):
    s.file(".mcp.json", _SERVERS % s.spare.name)
    return {"rule": s.call("Tools/List").trust_rule}


def _review(s):
    s.file("reviewed.txt", s.spare.name)
    return {"about": "Look.", "more": True}


# These want a native agent or a running command, so they get no further than a real conversation.
REFUSED_EVEN_SO = {"Agents/Attach", "Conversations/Background"}

VALID = {
    "Accounts/SignIn": lambda s: {
        "client": "1-a.apps.googleusercontent.com",
        "client_secret": "not-a-real-secret",
        "redirect_uri": s.site,
        "url": s.site,
    },
    "Accounts/Connect": lambda s: {"name": "a", "url": s.site, "header": "X-Key", "key": "k" * 9},
    "Accounts/Disconnect": lambda s: {"name": s.spare.account},
    "Agents/Attach": _conversation,
    "Automations/Add": lambda s: {
        "work": s.work(),
        "trigger": {"cron": "0 0 29 2 *", "zone": "UTC"},
    },
    "Automations/Add backlog": lambda s: {
        "task": s.task,
        "trigger": {"backlog": {"source": "issues"}},
    },
    "Automations/Show": lambda s: {"id": s.automation},
    "Automations/Edit": lambda s: {"id": s.spare.automation, "name": s.spare.name},
    "Automations/Review": lambda s: s.as_reviewed(s.spare.automation),
    "Automations/Test": lambda s: s.as_reviewed(s.spare.automation),
    "Automations/Enable": lambda s: s.as_reviewed(s.spare.automation),
    "Automations/Pause": lambda s: {"id": s.automation},
    "Automations/Remove": lambda s: {"id": s.spare.automation},
    "Automations/Secret": lambda s: {"id": s.webhook},
    "Automations/Send": lambda s: {"id": s.listening, "payload": b"{}"},
    "Conversations/Open": _conversation,
    "Conversations/Open new": lambda s: {"new": True, "new_id": new_id(12)},
    "Conversations/Watch": _conversation,
    "Conversations/History": _conversation,
    "Conversations/Send": lambda s: {
        "conversation": new_id(12),
        "text": "Hello",
        "attachments": [s.attachment],
    },
    "Conversations/Send shell": lambda s: {"conversation": new_id(12), "text": ":", "shell": True},
    "Conversations/Interrupt": _conversation,
    "Conversations/Describe": _conversation,
    "Conversations/Unqueue": lambda s: s.spare.queued,
    "Conversations/Rewind": lambda s: {
        "conversation": s.spare.conversation,
        "to": s.spare.number_of("user_message"),
        "messages": True,
        "files": True,
    },
    "Conversations/Background": _conversation,
    "Devices/Serve": lambda s: {"relay": s.relay},
    "Devices/Change": lambda s: {"name": s.spare.device, "role": "ROLE_WATCH"},
    "Devices/Revoke": lambda s: {"name": s.spare.device},
    "Drafting/Paths": lambda s: {"workspace": s.project, "typed": "ca"},
    "Drafting/Diff": _conversation,
    "Drafting/Improve": lambda s: {"text": "Mend it", "workspace": s.project},
    "Inbox/Answer": lambda s: {"question": s.spare.asking[1].id, "choice": "deny"},
    "Library/Search": lambda s: {"words": "file"},
    "Library/Change": lambda s: {"conversation": s.conversation, "title": "Named"},
    "Library/Delete": lambda s: {"conversation": s.spare.discussion},
    "Library/Request": lambda s: {"conversation": s.conversation, "number": s.number_of("reply")},
    "Links/Invite": lambda s: s.spare.room_for_links,
    "Links/Join": lambda s: {"name": f"{s.spare.name}j", "invitation": s.spare.invitation},
    "Links/Confirm": lambda s: s.spare.joined,
    "Links/Move": lambda s: {"name": s.spare.joined["name"], "relay": s.relay},
    "Links/Revoke": lambda s: {"name": s.spare.joined["name"]},
    "Links/Post": lambda s: {"name": s.link, "text": "Hello"},
    "Links/Letters": lambda s: {"name": s.link},
    "Peer/Propose": lambda s: {"id": new_id(), "text": "Mend it"},
    "Peer/Send": lambda s: {"id": new_id(), "text": "Hello"},
    "Memory/Add": lambda s: {"text": f"Note {new_id()}"},
    "Memory/Edit": lambda s: {"id": s.note, "text": f"Note {new_id()}"},
    "Memory/Forget": lambda s: {"ids": [s.spare.note]},
    "Orders/List": _conversation,
    "Orders/Add": lambda s: {
        "conversation": new_id(12),
        "text": "Be brief",
        "scope": "SCOPE_CONVERSATION",
    },
    "Orders/Remove": lambda s: {"id": s.spare.order},
    "Notifications/Mark": lambda s: {"seen": [1]},
    "Notifications/Connect": lambda s: {"kind": "webhook", "url": s.site},
    "Notifications/Disconnect": lambda s: {"name": s.spare.target},
    "Notifications/Test": lambda s: {"name": s.spare.target},
    "Programs/Run": lambda s: {
        "program": s.file("say.toml", PROGRAM),
        "input": '{"it": 1}',
        "send": {"conversation": new_id(12), "place": {"workspace": s.project}},
    },
    "Projects/Anchor": lambda s: {"conversation": s.spare.discussion, "workspace": s.project},
    "Providers/Connect": lambda s: {"name": "more", "base_url": s.machine.model.url},
    "Providers/Disconnect": lambda s: {"name": s.spare.provider},
    "Reviews/Start": _review,
    "Settings/Set": lambda s: {"key": "memory.budget", "value": "500"},
    "Settings/Set dollars": lambda s: {"key": "limits.daily_usd", "value": "5"},
    "Settings/Set list": lambda s: {"key": "permissions.deny", "value": "[]"},
    "Permissions/Drop": lambda s: {"rule": s.spare.rule},
    "Tasks/Add": lambda s: {"brief": {"outcome": "Look."}, "after": [s.task]},
    "Tasks/Add approach": lambda s: {"brief": {"outcome": "Look."}, "approach": approach()},
    "Tasks/Add now": lambda s: {"brief": {"outcome": "Write a file"}, "when": "WHEN_NOW"},
    "Tasks/Show": _task,
    "Tasks/Watch": lambda s: {"conversation": s.result},
    "Tasks/Feed": lambda s: {"conversation": s.result},
    "Tasks/Diff": _task,
    "Tasks/Edit": lambda s: {"key": s.spare.task, "outcome": "Look again."},
    "Tasks/Move": lambda s: {"key": s.spare.task, "to": "STATE_UP_NEXT"},
    "Tasks/Start": lambda s: {"key": s.spare.task},
    "Tasks/Steer": lambda s: {"key": s.spare.underway, "text": "Gently."},
    "Tasks/Pause": lambda s: {"key": s.spare.underway},
    "Tasks/Stop": lambda s: {"key": s.spare.underway},
    "Tasks/Comment": lambda s: {"key": s.result, "text": "Good."},
    "Tasks/Approve": lambda s: {"key": s.spare.result, "result": 1},
    "Tasks/RequestChanges": lambda s: {"key": s.spare.result, "result": 1, "comments": [_COMMENT]},
    "Tasks/Publish": lambda s: {"key": s.delivered, "result": 1},
    "Boards/SetMilestone": lambda s: {"name": s.spare.name},
    "Teams/Show": lambda s: {"name": "lean-pair"},
    "Teams/New": lambda s: {"name": s.spare.name, "like": "lean-pair"},
    "Teams/Lead": _conversation,
    "Teams/Card": lambda s: {"conversation": s.card.conversation},
    "Teams/Adjust": lambda s: {"card": s.spare.card.id, "adjustments": [{"passes": 2}]},
    "Tools/Trust": _trust,
    "Tools/Import": lambda s: {"path": s.file("other.json", _SERVERS % s.spare.name)},
    "Files/Put": lambda s: s.spare.upload,
    "Files/Get": lambda s: {"conversation": s.conversation, "path": "calc.py"},
    "Ports/Forward": lambda s: {"port": s.machine.site.port},
    "Worktrees/Apply": lambda s: {"conversation": s.spare.apart},
}
