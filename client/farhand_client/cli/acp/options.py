"""What an editor offers beside the message: the model, the effort and the slash commands."""

from acp import schema

from farhand_client.cli.turn_options import REASONING
from farhand_client.errors import Refused
from farhand_client.link.link import Link
from farhand_client.plain import one_line
from farhand_proto.conversations_pb2 import Place
from farhand_proto.projects_pb2 import CommandsRequest, SlashCommand
from farhand_proto.providers_pb2 import ListedModel, ListModelsRequest

Option = schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean

_COMPACT = SlashCommand(name="compact", takes="what to keep", summary="Summarise the history")


def models_of(link: Link) -> dict[str, ListedModel]:
    """By PROVIDER/MODEL. This blocks."""
    try:
        reply = link.call(
            lambda api: api.providers.ListModels(ListModelsRequest(environment=api.environment))
        )
    except Refused:  # There is no provider, which the first message will be told.
        return {}
    return {f"{each.provider}/{one.name}": one for each in reply.lists for one in each.models}


def options_of(models: dict[str, ListedModel], model: str, effort: str) -> list[Option]:
    listed = models.get(model, ListedModel())
    efforts = ["auto", *listed.efforts] if listed.efforts_known else REASONING
    rows = (
        ("model", "model", model, list(models)),
        ("reasoning", "thought_level", effort or "auto", efforts),
    )
    return [
        schema.SessionConfigOptionSelect(
            id=name,
            name=name.capitalize(),
            category=category,
            current_value=current,
            options=[
                schema.SessionConfigSelectOption(value=value, name=one_line(value))
                for value in (values if current in values else [current, *values])
            ],
        )
        for name, category, current, values in rows
        if model
    ]


def commands_of(link: Link, workspace: str) -> schema.AvailableCommandsUpdate:
    """This blocks."""
    place = Place(workspace=workspace)
    try:
        found = list(
            link.call(
                lambda api: api.projects.Commands(
                    CommandsRequest(place=place, environment=api.environment)
                )
            ).commands
        )
    except Refused:  # A scratch workspace is made only with the first message.
        found = []
    commands = []
    for each in (_COMPACT, *found):
        prefix = "prompts:" * (each.name == _COMPACT.name and each is not _COMPACT)
        command = schema.AvailableCommand(
            name=one_line(prefix + each.name), description=one_line(each.summary)
        )
        if each.takes:
            hint = schema.UnstructuredCommandInput(hint=one_line(each.takes))
            command.input = schema.AvailableCommandInput(hint)
        commands.append(command)
    return schema.AvailableCommandsUpdate(available_commands=commands)
