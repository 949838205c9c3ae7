"""How each kind of event looks in the scrollback."""

from collections.abc import Iterator, Sequence

from farhand_client.plain import literal, one_line, plain
from farhand_client.tui.lines import (
    ACCENT,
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
    width_of,
    wrap,
)
from farhand_client.words import count, enum_word, span
from farhand_proto.events_pb2 import (
    STOP_DEADLINE,
    STOP_DONE,
    STOP_FAILED,
    STOP_TURN_CAP,
    Attachment,
    Question,
    QuestionClosed,
    Stop,
    ToolResult,
    TurnEnded,
)

_INDENT: Line = (("", "  "),)
_OUTPUT_LINES = 5
_DIFF_LINES = 60
_DIFF_STYLES = {"+": GOOD, "-": BAD, "@": DIM, "\\": DIM}
_ANSWERS = {"allow": "Allowed once", "always": "Always allowed", "deny": "Denied"}
_STOPS = {STOP_TURN_CAP: "reached its cap on steps", STOP_DEADLINE: "reached its deadline"}


def message(
    text: str, attachments: Sequence[Attachment], sender: str, width: int
) -> Iterator[Line]:
    """`sender` is empty for this device's own."""
    first: Line = ((f"{BOLD} {ACCENT}", f"› {one_line(sender)}: " if sender else "› "),)
    for line in plain(text).rstrip("\n").split("\n"):
        yield from wrap([(BOLD, line)], min(width, WIDEST_PROSE), first, _INDENT)
        first = _INDENT
    for file in attachments:
        yield clip(((DIM, f"  + {one_line(file.name)} · {size(file.size)}"),), width)


def waiting_message(text: str, note: str, width: int) -> Line:
    return _with_ending(((DIM, f"› {one_line(text[: 4 * width])}"),), (DIM, f" · {note}"), width)


def call(mark: Span, name: str, subject: str, summary: Span, width: int) -> Line:
    """A tool call, folded to one line."""
    line = (mark, (BOLD, f" {one_line(name)}"), ("", f" {one_line(subject[: 4 * width])}"))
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
        yield from ((*_INDENT, *row) for row in rows[:_DIFF_LINES])
        if len(rows) > _DIFF_LINES:
            yield ((DIM, f"  … {count(len(rows) - _DIFF_LINES, 'more line')}"),)


def output_tail(text: str, width: int, *, whole: bool = False) -> list[Line]:
    """The last lines, each cut to a row unless `whole`."""
    lines = text[-4000:].replace("\r\n", "\n").rstrip().split("\n")[-_OUTPUT_LINES:]
    # A progress bar redraws itself after a carriage return: its last state is the one to show.
    shown = [plain(line.rpartition("\r")[2]).expandtabs(4) for line in lines if line.strip()]
    if whole and shown:
        return wrap([(DIM, shown[0])], width, _INDENT, _INDENT)[:_OUTPUT_LINES]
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


def prose(text: str, style: str, width: int, indent: Line = ()) -> list[Line]:
    lines, width = plain(text).rstrip("\n").split("\n"), min(width, WIDEST_PROSE)
    return [row for line in lines for row in wrap([(style, line)], width, indent, indent)]


def answer(closed: QuestionClosed) -> Line:
    if not closed.choice:
        return ((DIM, "◆ The question was withdrawn"),)
    what = _ANSWERS.get(closed.choice) or f'Answered "{one_line(closed.choice)}"'
    return ((ASKING, "◆"), (DIM, f" {what} by {one_line(closed.device)}"))


def thought(reasoning: str, width: int) -> Line:
    words = one_line(reasoning[: 4 * WIDEST_PROSE])
    return clip(((f"{DIM} italic", f"Thought: {words}"),), min(width, WIDEST_PROSE))


def ending(ended: TurnEnded, width: int) -> Iterator[Line]:
    if ended.error:
        style = BAD if ended.stop == STOP_FAILED else DIM
        for line in plain(ended.error).split("\n"):
            yield from wrap([(style, line)], min(width, WIDEST_PROSE))
    why = _STOPS.get(ended.stop) or enum_word(Stop, ended.stop)
    facts = ["done" if ended.stop == STOP_DONE else why, duration(ended.seconds)]
    facts.append(count(ended.steps, "step"))
    if ended.usage.HasField("cost_usd"):
        cost = ended.usage.cost_usd
        facts.append(f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:.2f}")
    yield ((DIM, f"─ {' · '.join(facts)}"),)


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    return f"{span(seconds)} {span(seconds % (60 if seconds < 3600 else 3600))}"


def size(length: int) -> str:
    if length < 1024:
        return count(length, "byte")
    return f"{length / 1024:.0f} kB" if length < 1 << 20 else f"{length / (1 << 20):.1f} MB"


def _with_ending(line: Line, ending: Span, width: int) -> Line:
    end = clip((ending,), width // 2)
    return (*clip(line, width - width_of(end)), *end)
