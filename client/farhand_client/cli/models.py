"""`farhand models`: what each provider offers."""

import argparse

from farhand_client.cli.output import print_json, print_table, say
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import resolve
from farhand_client.link.api import Api
from farhand_client.words import dollars, tokens
from farhand_proto.providers_pb2 import ListedModel, ListModelsReply, ListModelsRequest


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand models sonnet"
    parser.add_argument("words", nargs="*", help="only the models whose names have all of these")
    parser.add_argument("--refresh", action="store_true", help="fetch every list again")


def run(args: argparse.Namespace) -> int:
    def rpc(api: Api) -> ListModelsReply:
        request = ListModelsRequest(environment=api.environment, refresh=args.refresh)
        return api.providers.ListModels(request)

    reply = resolve(args).link().call(rpc)
    named = ((f"{each.provider}/{m.name}", m) for each in reply.lists for m in each.models)
    words = [word.lower() for word in args.words]
    models = {name: model for name, model in named if all(w in name.lower() for w in words)}
    if args.json:
        print_json([_value(name, model, reply.in_force) for name, model in models.items()])
    elif models:
        rows = [_row(name, model, reply.in_force) for name, model in models.items()]
        print_table(["", "MODEL", "WINDOW", "IN/M", "OUT/M", "REASONING"], rows)
    else:
        say("No model's name has those words." if words else "No provider lists a model.")
    failed = [each for each in reply.lists if each.problem]
    for each in failed:
        state = "may be out of date" if each.models else "could not be fetched"
        say(f"The list of {each.provider} {state}. {each.problem}")
    return 1 if failed and (args.refresh or not models) else 0


def _value(name: str, model: ListedModel, in_force: str) -> dict[str, object]:
    return {
        "id": name,
        "provider": name.partition("/")[0],
        "name": model.name,
        "window": model.window or None,
        "input_usd": model.input_usd if model.HasField("input_usd") else None,
        "output_usd": model.output_usd if model.HasField("output_usd") else None,
        "efforts": list(model.efforts) if model.efforts_known else None,
        "default": name == in_force,
    }


def _row(name: str, model: ListedModel, in_force: str) -> list[str]:
    priced = model.HasField("input_usd")
    return [
        "*" * (name == in_force),
        name,
        tokens(model.window) if model.window else "unknown",
        *(dollars(usd) if priced else "unknown" for usd in (model.input_usd, model.output_usd)),
        " ".join(model.efforts or ["none"]) if model.efforts_known else "unknown",
    ]
