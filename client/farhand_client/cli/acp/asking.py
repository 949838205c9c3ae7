"""Puts a question to the person at the editor."""

from acp import schema

from farhand_client.cli.acp.calls import Call, shown
from farhand_client.cli.acp.editor import Editor, remark
from farhand_client.plain import literal
from farhand_client.questions import in_full, worded
from farhand_proto.events_pb2 import Question
from farhand_proto.inbox_pb2 import AnswerRequest
from farhand_proto.wire import new_id

_LONGEST_TITLE = 300
_KINDS: dict[str, schema.PermissionOptionKind] = {
    "always": "allow_always",
    "deny": "reject_once",
    "dismiss": "reject_once",
}


async def choose(
    editor: Editor, question: Question, call: Call | None
) -> tuple[AnswerRequest, bool] | None:
    """The answer, and whether it still lacks its words. None if the editor gave the turn up."""
    answer = AnswerRequest(command_id=new_id(), question=question.id)
    if not question.choices:
        return answer, True
    options = _options(question)
    text = literal(in_full(question).text)
    line = " ".join(text.split())
    asked = schema.ToolCallUpdate(
        tool_call_id=call.id if call else question.id,
        title=line[:_LONGEST_TITLE] + "…" * (len(line) > _LONGEST_TITLE),
        content=[shown(text), *(call.diff(question.diff) if call else [])],
    )
    reply = await editor.client.request_permission(
        editor.session, asked, [option for option, _, _ in options]
    )
    for option, choice, takes_words in options:
        if reply.outcome.outcome == "selected" and reply.outcome.option_id == option.option_id:
            answer.choice = choice
            return answer, takes_words
    return None


async def words_from_a_form(editor: Editor, question: Question) -> str:
    """Empty if the editor has no forms, or the person closed this one."""
    if not editor.shows_forms:
        return ""
    field = schema.ElicitationStringPropertySchema(title="Your answer", min_length=1)
    form = schema.ElicitationSchema(type="object", properties={"words": field}, required=["words"])
    mode = schema.ElicitationFormSessionMode(session_id=editor.session, requested_schema=form)
    reply = await editor.client.create_elicitation(_wanted(question), mode)
    if isinstance(reply, schema.AcceptElicitationResponse):
        return str((reply.content or {}).get("words", "")).strip()
    return ""


async def invite_words(editor: Editor, question: Question) -> None:
    await editor.tell(remark(f"{_wanted(question)}\n\nYour next message is the answer."))


def with_words(answer: AnswerRequest, words: str) -> AnswerRequest:
    setattr(answer, "words" if answer.choice else "choice", words)
    return answer


def standing_in(question: Question) -> schema.ToolCallStart:
    """The protocol asks only about calls, so one is made up for a question that has none."""
    return schema.ToolCallStart(
        tool_call_id=question.id, title="A question", kind="other", status="pending"
    )


def _wanted(question: Question) -> str:
    return literal(question.text) if question.kind == "ask" else "What should be done instead?"


def _options(question: Question) -> list[tuple[schema.PermissionOption, str, bool]]:
    rows: list[tuple[str, schema.PermissionOptionKind, str, bool]]
    if question.kind == "ask":
        rows = [(choice, "allow_once", choice, False) for choice in question.choices]
        rows.append(("Something else…", "reject_once", "", True))
    else:
        names = {"always": f"Always allow: {', '.join(question.rules)}"}
        rows = [
            (names.get(each, each.capitalize()), _KINDS.get(each, "allow_once"), each, False)
            for each in question.choices
        ]
        rows += [
            (f"{each.capitalize()}, and say what to do instead…", "reject_once", each, True)
            for each in worded(question)
        ]
    return [
        (schema.PermissionOption(option_id=str(at), name=literal(name), kind=kind), choice, words)
        for at, (name, kind, choice, words) in enumerate(rows)
    ]
