"""Whether a conversation's agent may become a lead."""

from farhand_proto.events_pb2 import Conversation
from farhand_server.conversations.rows import check_no_seat, governing
from farhand_server.errors import Invalid, Refusal
from farhand_server.workspaces.repository import has_repository


def check_lead(row: Conversation, lead: str, *, in_a_turn: bool) -> None:
    check_no_seat(row)
    if lead not in ("", "team", "automate"):
        raise Invalid('A lead is for "team" or for "automate".')
    if in_a_turn and lead != row.lead:
        raise Refusal("A turn is under way. Interrupt it or let it end, and then change the mode.")
    if lead and (row.scratch or not has_repository(governing(row))):
        raise Refusal(
            "A team works in a git repository, and this conversation is in none. Go to one with "
            '/workspace, or run "git init".'
        )
