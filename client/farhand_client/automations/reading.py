"""Reading automations from an engine."""

from farhand_client.link.link import Link
from farhand_client.link.paging import pages
from farhand_proto import automations_pb2 as pb
from farhand_proto.conversations_pb2 import Place


def rows_of(link: Link, place: Place | None) -> list[pb.Automation]:
    request = pb.ListAutomationsRequest(place=place)
    replies = pages(link, request, lambda api: api.automations.List(request))
    return [row for reply in replies for row in reply.automations]


def detail_of(link: Link, name: str, limit: int = 0) -> pb.AutomationDetail:
    """With the newest `limit` entries of its history."""
    request = pb.ShowAutomationRequest(id=name, limit=limit)
    detail = link.call(lambda api: api.automations.Show(request))
    while detail.more and len(detail.history) < limit:
        request.before, request.limit = detail.history[-1].number, limit - len(detail.history)
        older = link.call(lambda api: api.automations.Show(request))
        detail.history.extend(older.history)
        detail.more = older.more
    return detail


def secret_of(link: Link, name: str) -> pb.WebhookSecret:
    return link.call(lambda api: api.automations.Secret(pb.ShowAutomationRequest(id=name)))
