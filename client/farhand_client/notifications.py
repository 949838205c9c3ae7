"""What the command and the screen share of notifications."""

from farhand_client.words import count, enum_word
from farhand_proto.notifications_pb2 import MarkNotificationsReply, Notification

KINDS = ("question", "review", "verified", "failure", "findings", "done", "link")


def kind_of(notification: Notification) -> str:
    return enum_word(Notification.Kind, notification.kind)


def state_of(notification: Notification) -> str:
    if notification.dismissed:
        return "settled" if notification.settled else "dismissed"
    return "seen" if notification.seen else "new"


def next_step(notification: Notification) -> list[str]:
    """The words after `farhand` that lead to what it tells of."""
    if notification.kind == Notification.KIND_QUESTION and not notification.settled:
        return ["inbox"]
    if notification.kind == Notification.KIND_LINK:
        return ["link", "inbox", notification.title]
    if notification.task:
        return ["task", "show", notification.task]
    if notification.automation:
        return ["automation", "show", notification.automation]
    return ["resume", notification.conversation] if notification.conversation else []


def cleared(reply: MarkNotificationsReply) -> str:
    left = f" Left {reply.unseen} that nobody has seen yet." if reply.unseen else ""
    return f"Cleared {count(len(reply.dismissed), 'notification')}.{left}"
