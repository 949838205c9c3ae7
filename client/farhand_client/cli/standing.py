"""`farhand standing`: the orders that bind every turn in their scope."""

import argparse
from typing import Any

from farhand_client.cli.output import print_json, print_table, report, say
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import resolve
from farhand_client.cli.typed import add_text, an_id, text_of
from farhand_client.errors import Failure
from farhand_client.notes import ORDER_SCOPES, binds, order_scope, scope_of
from farhand_client.words import timestamp
from farhand_proto import memory_pb2 as pb
from farhand_proto.conversations_pb2 import OpenRequest
from farhand_proto.wire import as_text, new_id


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand standing add Never push to main"
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    parser.add_argument("--conversation", metavar="ID", help="that conversation, in its project")
    each = parser.subcommand("list", "List the orders that bind here.", "farhand standing --all")
    each.add_argument("--all", action="store_true", help="every order on the machine")
    example = "farhand standing add --scope everywhere Answer in French"
    each = parser.subcommand("add", "Give an order.", example)
    add_text(each, "+", "the order")
    each.add_argument(
        "--scope",
        choices=ORDER_SCOPES,
        help="(default: conversation if one is named, else project)",
    )
    each = parser.subcommand("remove", "Remove an order.", "farhand standing remove 3")
    each.add_argument("id", type=an_id, help="its number")


def run(args: argparse.Namespace) -> int:
    if args.action == "add" and args.scope == "conversation" and not args.conversation:
        raise Failure("--scope conversation needs --conversation ID.")
    text = text_of(args) if args.action == "add" else ""
    target = resolve(args)
    link, place, conversation = target.link(), target.place(args.workspace), ""
    if args.conversation:
        opening = OpenRequest(conversation=as_text(args.conversation))
        conversation = link.call(lambda api: api.conversations.Open(opening)).conversation.id
    if args.action == "add":
        scope = order_scope(args.scope or (conversation and "conversation"))
        adding = pb.AddOrderRequest(
            command_id=new_id(), place=place, conversation=conversation, text=text, scope=scope
        )
        reply = link.call(lambda api: api.orders.Add(adding))
        order, stands = reply.order, "already stands" if reply.known else "stands"
        row = _as_json(order) | {"known": reply.known}
        report(args, row, f"Order {order.id} {stands} {binds(order)}: {order.text}")
    elif args.action == "remove":
        removing = pb.RemoveOrderRequest(command_id=new_id(), id=args.id)
        order = link.call(lambda api: api.orders.Remove(removing))
        report(args, _as_json(order), f"Removed order {order.id}: {order.text}")
    else:
        request = pb.OrdersRequest(place=place, conversation=conversation, all=args.all)
        _print(list(link.call(lambda api: api.orders.List(request)).orders), args)
    return 0


def _print(orders: list[pb.Order], args: argparse.Namespace) -> None:
    if args.json:
        print_json([*map(_as_json, orders)])
    elif orders:
        rows = [
            [str(each.id), f"{scope_of(each)} {each.subject * args.all}", each.device, each.text]
            for each in orders
        ]
        print_table(["ID", "SCOPE", "DEVICE", "ORDER"], rows, numbers=[0])
    else:
        where = "" if args.all else " here"
        say(f'There are no standing orders{where}. "farhand standing add TEXT" gives one.')


def _as_json(order: pb.Order) -> dict[str, Any]:
    return {
        "id": order.id,
        "text": order.text,
        "scope": scope_of(order),
        "subject": order.subject or None,
        "device": order.device,
        "created": timestamp(order.created),
    }
