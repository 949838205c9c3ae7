"""How each kind of event looks in the scrollback."""

from collections.abc import Iterator, Sequence

from farhand_client.plain import literal, one_line, plain
from farhand_client.tui.commands import as_message
from farhand_client.tui.lines import (
    ACCENT,
    ASIDE,
    ASKING,
    BAD,
    BLANK,
    BOLD,
    DIM,
    GOOD,
    WIDEST_PROSE,
    Line,
    Span,
    clip,
    fold,
    prose,
    width_of,
    wrap,
)
from farhand_client.words import count, dollars, duration, enum_word, span
from farhand_proto.conversations_pb2 import SendRequest
from farhand_proto.events_pb2 import (
    STOP_BUDGET,
    STOP_DEADLINE,
    STOP_FAILED,
    STOP_TURN_CAP,
    Attachment,
    Question,
    QuestionClosed,
    Stop,
    ToolResult,
    TurnEnded,
    Usage,
    UserMessage,
)

INDENT: Line = (("", "  "),)
_OUTPUT_LINES = 5
_DIFF_LINES = 60
# What is shown of a message that is mostly a paste.
_MESSAGE_LINES = 12
_LONGEST_LINE = 2000
_DIFF_STYLES = {"+": GOOD, "-": BAD, "@": DIM, "\\": DIM}
_ANSWERS = {"allow": "Allowed once", "always": "Always allowed", "deny": "Denied"}
_STOPS = {
    STOP_TURN_CAP: "reached its cap on steps",
    STOP_DEADLINE: "reached its deadline",
    STOP_BUDGET: "reached a cap on cost",
}


def message(
    text: str, attachments: Sequence[Attachment], sender: str, width: int
) -> Iterator[Line]:
    """`sender` is empty for this device's own."""
    first: Line = ((f"{BOLD} {ACCENT}", f"› {one_line(sender)}: " if sender else "› "),)
    lines = plain(text).rstrip("\n").split("\n")
    rows = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines]
    hidden = len(lines) - _MESSAGE_LINES if len(lines) > 2 * _MESSAGE_LINES else 0
    for index, line in enumerate(rows):
        if not _MESSAGE_LINES // 2 <= index < _MESSAGE_LINES // 2 + hidden:
            yield from wrap([(BOLD, line)], min(width, WIDEST_PROSE), first, INDENT)
        elif index == _MESSAGE_LINES // 2:
            yield ((DIM, f"  … {count(hidden, 'more line')}"),)
        first = INDENT
    for file in attachments:
        yield clip(((DIM, f"  + {one_line(file.name)} · {size(file.size)}"),), width)


def as_typed(sent: UserMessage | SendRequest) -> str:
    if sent.compact:
        return f"/compact {sent.text}".rstrip()
    return f"!{sent.text}" if sent.shell else sent.text


def draft_of(sent: UserMessage | SendRequest) -> str:
    """What in the box would send it again."""
    return as_typed(sent) if sent.compact or sent.shell else as_message(sent.text)


def quoted(text: str) -> str:
    words = "".join(part for _, part in clip((("", one_line(text[:400])),), 50))
    return f'"{words}"'


def waiting_message(text: str, note: str, width: int) -> Line:
    return _with_ending(((DIM, f"› {one_line(text[: 4 * width])}"),), (DIM, f" · {note}"), width)


def call(mark: Span, name: str, subject: str, summary: Span, width: int) -> Line:
    """A tool call, folded to one line."""
    line = (mark, (BOLD, f" {one_line(name)}"), ("", f" {one_line(subject[: 4 * width])}".rstrip()))
    ending = one_line(summary[1])
    return _with_ending(line, (summary[0], ending and f" · {ending}"), width)


def result(done: ToolResult, width: int, *, with_diff: bool) -> Iterator[Line]:
    mark, style = ((BAD, "✗"), BAD) if done.failed else ((GOOD, "✓"), DIM)
    yield call(mark, done.name, done.subject, (style, done.summary), width)
    if done.failed:
        text = done.text.removesuffix(f"[{done.summary}]")
        yield from output_tail(text, width, whole=text.count("\n") == 0)
    if done.diff and with_diff:
        rows = diff(done.diff, width - 2)
        yield from ((*INDENT, *row) for row in rows[:_DIFF_LINES])
        if len(rows) > _DIFF_LINES:
            yield ((DIM, f"  … {count(len(rows) - _DIFF_LINES, 'more line')} · ctrl+o"),)


def output_tail(text: str, width: int, *, whole: bool = False) -> list[Line]:
    """The last lines, each cut to a row unless `whole`."""
    shown = [line for line in _settled(text[-4000:]) if line.strip()][-_OUTPUT_LINES:]
    if whole and shown:
        return wrap([(DIM, shown[0])], width, INDENT, INDENT)[:_OUTPUT_LINES]
    return [clip(((DIM, f"  {line}"),), width) for line in shown]


def diff(hunks: str, width: int) -> list[Line]:
    rows: list[Line] = []
    for line in literal(hunks).removesuffix("\n").split("\n"):
        style = _DIFF_STYLES.get(line[:1], "")
        for index, part in enumerate(fold(line[1:].expandtabs(4), width - 1)):
            rows.append(((style, ("↪" if index else line[:1]) + part),))
    return rows


def question_body(question: Question, width: int) -> list[Line]:
    """All that is being approved, character for character."""
    if question.kind == "ask":
        return prose(question.text, BOLD, width)
    title, _, subject = question.text.partition("\n")
    if question.task and not question.conversation:  # It quotes reports, and no command.
        return prose(literal(title), BOLD, width) + prose(literal(subject), "", width, INDENT)
    rows = _exactly(title, BOLD, "", width) + (
        _exactly(subject, "", "  ", width) if subject else []
    )
    if question.diff:
        rows += [BLANK, *diff(question.diff, width)]
    if question.rules and "always" in question.choices:
        rows += [BLANK, ((DIM, "Always would allow, in this workspace:"),)]
        rows += [row for rule in question.rules for row in _exactly(rule, DIM, "  ", width)]
    return rows


def _exactly(text: str, style: str, indent: str, width: int) -> list[Line]:
    # The arrow tells a row that the screen broke from a line that the command has.
    return [
        ((DIM, "↪ " if index else indent), (style, part))
        for line in literal(text).split("\n")
        for index, part in enumerate(fold(line.expandtabs(4), width - 2))
    ]


def unfolded(done: ToolResult, width: int) -> Iterator[Line]:
    """A call in full: all that it acted on, and all that came of it."""
    yield BLANK
    summary = done.summary and f" · {one_line(done.summary)}"
    yield clip(((ACCENT, "▾"), (BOLD, f" {one_line(done.name)}"), (DIM, summary)), width)
    if done.subject:
        yield from _exactly(done.subject, BOLD, "  ", width)
    if done.diff:
        yield from ((*INDENT, *row) for row in diff(done.diff, width - 2))
    elif done.call_id or done.subject:
        yield from output(done.text, width)
    else:  # A thought or a summary.
        yield from prose(done.text, "", width, INDENT)
    yield BLANK


def output(text: str, width: int) -> Iterator[Line]:
    for line in _settled(text):
        for index, part in enumerate(fold(line, width - 2)):
            yield ((DIM, "↪ " if index else "  "), ("", part))


def answer(closed: QuestionClosed, question: Question | None = None, width: int = 80) -> list[Line]:
    if not closed.choice:
        return [((DIM, "◆ The question was withdrawn"),)]
    mark, device = ((ASKING, "◆ "),), one_line(closed.device)
    if question and question.kind == "ask":
        said = [(DIM, f"Answered by {device}: "), (BOLD, one_line(closed.choice))]
        rows = wrap([("", one_line(question.text))], width, mark, INDENT)
        return [*rows, *wrap(said, width, INDENT, INDENT)]
    what = _ANSWERS.get(closed.choice) or f'Answered "{one_line(closed.choice)}"'
    if question and question.kind == "trust" and closed.choice == "allow":
        what = "Trusted"
    rows = wrap([(DIM, f"{what} by {device}")], width, mark, INDENT)
    return [*rows, *message(closed.words, (), "", width)] if closed.words else rows


def thought(reasoning: str, width: int) -> Line:
    words = one_line(reasoning[: 4 * WIDEST_PROSE])
    return clip(((ASIDE, f"Thought: {words}"),), min(width, WIDEST_PROSE))


def aside(sign: str, text: str, width: int) -> list[Line]:
    """Something that happened to the conversation itself."""
    return wrap([(DIM, one_line(text))], min(width, WIDEST_PROSE), ((ACCENT, f"{sign} "),), INDENT)


def ending(ended: TurnEnded, width: int, calls: int = 0) -> Iterator[Line]:
    if ended.error:
        yield from prose(ended.error, BAD if ended.stop == STOP_FAILED else DIM, width)
    facts = [_STOPS.get(ended.stop) or enum_word(Stop, ended.stop), duration(ended.seconds)]
    if ended.steps:
        facts.append(count(ended.steps, "step"))
    if calls:
        facts.append(count(calls, "call"))
    if ended.usage.HasField("cost_usd") and (ended.steps or ended.usage.cost_usd):
        facts.append(cost(ended.usage))
    yield ((DIM, f"─ {' · '.join(facts)}"),)


def divider(words: str) -> Line:
    return ((DIM, f"── {words} ──"),)


def facts(table: Sequence[tuple[str, str]], width: int, style: str = DIM) -> list[Line]:
    """Names, and beside each what is said of it."""
    column = max(len(name) for name, _ in table) + 4
    rows = [BLANK]
    for name, words in table:
        first, rest = ((style, f"  {name}".ljust(column)),), (("", " " * column),)
        rows += wrap([("", one_line(words))], width, first, rest)
    return [*rows, BLANK]


def cost(usage: Usage) -> str:
    return dollars(usage.cost_usd) if usage.HasField("cost_usd") else "cost unknown"


def elapsed(seconds: float) -> str:
    return span(seconds) if seconds < 60 else duration(seconds)


def size(length: int) -> str:
    if length < 1024:
        return count(length, "byte")
    return f"{length / 1024:.0f} kB" if length < 1 << 20 else f"{length / (1 << 20):.1f} MB"


def _with_ending(line: Line, ending: Span, width: int) -> Line:
    end = clip((ending,), width // 2)
    return (*clip(line, width - width_of(end)), *end)


def _settled(output: str) -> Iterator[str]:
    """A progress bar redraws itself after a carriage return: its last state is the one to show."""
    for line in output.replace("\r\n", "\n").rstrip().split("\n") if output.strip() else ():
        yield plain(line.rstrip("\r").rpartition("\r")[2]).expandtabs(4)
