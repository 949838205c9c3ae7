"""Choosing the model and its reasoning effort."""

from functools import partial

from farhand_client.errors import Failure, Refused
from farhand_client.link.api import Api
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.lines import DIM, prose
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_client.words import dollars, tokens
from farhand_proto.conversations_pb2 import OpenReply
from farhand_proto.providers_pb2 import ListedModel, ListModelsReply, ListModelsRequest
from farhand_proto.settings_pb2 import SetRequest
from farhand_proto.wire import new_id

_EFFORTS = ("auto", "low", "medium", "high", "xhigh", "max")


@opened
def choose(parts: Parts, words: str) -> None:
    names = words.split()
    effort = names.pop().lower() if names and names[-1].lower() in _EFFORTS else ""
    if len(names) > 1:
        raise Failure(f"Write it as: /model [PROVIDER/MODEL] [{'|'.join(_EFFORTS)}]")
    if not (names or effort):
        _list(parts)
    elif names and "/" not in names[0]:
        _list(parts, effort)
        parts.box.filter.insert_text(names[0])
    else:
        _use(parts, names[0] if names else parts.view.next_model[0], effort)


def _list(parts: Parts, effort: str = "") -> None:
    def rpc(api: Api) -> ListModelsReply:
        return api.providers.ListModels(ListModelsRequest(environment=api.environment))

    def item(name: str, model: ListedModel) -> Item:
        pick = partial(_choose_effort, parts, name, model, effort)
        return Item(name, _about(model), pick, {"tab": partial(pick, save=True)})

    def page(reply: ListModelsReply) -> Page:
        items = [item(f"{each.provider}/{m.name}", m) for each in reply.lists for m in each.models]
        problems = "\n".join(each.problem for each in reply.lists if each.problem)
        if not items:
            raise Failure(problems or "No provider lists a model. /connect adds a provider.")
        now = parts.view.next_model[0]
        return Page(
            f"Choose a model. Now: {now or 'none'}",
            items,
            "enter uses it in this chat · tab makes it the default too",
            prose(problems, DIM, parts.screen.width - 2) if problems else (),
            next((at for at, found in enumerate(items) if found.label == now), 0),
        )

    parts.menu.fetch("Fetching the models…", partial(parts.connection.link.call, rpc), page)


def _about(model: ListedModel) -> str:
    facts = [tokens(model.window)] if model.window else []
    if model.HasField("input_usd") and model.HasField("output_usd"):
        facts.append(f"{dollars(model.input_usd)} in, {dollars(model.output_usd)} out")
    return " · ".join(facts)


def _choose_effort(
    parts: Parts, name: str, model: ListedModel, effort: str, *, save: bool = False
) -> None:
    offered = ["auto", *model.efforts] if model.efforts_known else list(_EFFORTS)
    if effort or len(offered) == 1:
        _use(parts, name, effort or "auto", save=save)
        return
    now = parts.view.next_model[1]
    items = [
        Item(
            each, "the model's own" * (each == "auto"), partial(_use, parts, name, each, save=save)
        )
        for each in offered
    ]
    at = offered.index(now) if now in offered else 0
    parts.menu.show(Page(f"How hard should {name} think?", items, at=at))


def _use(parts: Parts, model: str, effort: str, *, save: bool = False) -> None:
    terms, shown, screen = parts.start.terms, parts.view.shown, parts.screen
    before = terms.model, terms.reasoning
    # At once, so that a message typed straight after cannot go to the old model.
    chosen = terms.model, terms.reasoning = model, effort or terms.reasoning

    def checked(reply: OpenReply) -> None:
        if (terms.model, terms.reasoning) != chosen:
            return
        if reply.problem:
            terms.model, terms.reasoning = before
            raise Failure(reply.problem)
        shown.take(reply)
        name = terms.model = reply.conversation.model
        used = parts.view.next_model[1] or "auto"
        screen.say(f"From the next turn, the model is {name}, with the effort {used}.")
        if save:
            request = SetRequest(command_id=new_id(), key="model", value=name, place=shown.project)
            said = f"It is the default on {parts.connection.link.machine} too."
            parts.connection.ask(lambda api: api.settings.Set(request), lambda _: screen.say(said))

    def check() -> None:
        try:
            reply = parts.view.look_again(shown, *chosen)
        except Refused as refusal:
            reply = OpenReply(problem=str(refusal))
        screen.post(partial(checked, reply))

    screen.spawn(check)
