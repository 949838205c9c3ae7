"""Takes a command line apart into everything that bash would run, set and write for it."""

import os
import re
import shlex
from dataclasses import dataclass
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_MOST_NODES = 1000

# Syntax with no effect beyond that of its parts. Anything else, such as arithmetic, `[[ ]]` or a
# function, can set variables or run text in ways that the tree does not show.
_INERT = frozenset(
    (
        *("program", "list", "pipeline", "subshell", "negated_command"),
        *("if_statement", "elif_clause", "else_clause", "while_statement", "do_group"),
        *("redirected_statement", "herestring_redirect", "file_descriptor", "command_name"),
        *("variable_assignments", "variable_name", "special_variable_name"),
        *("number", "raw_string", "string", "process_substitution"),
        *("heredoc_start", "heredoc_end"),
    )
)
_LITERAL = frozenset(
    ("command_name", "concatenation", "number", "raw_string", "string", "string_content", "word")
)
_ARGUMENT = _LITERAL | {"simple_expansion", "expansion", "command_substitution"}
# The grammar takes these for spaces between words, and bash does not.
_MISREAD = re.compile(r"[^\S \t\n]|[\x00\u200b\u2060\ufeff]|(?<![ \t])\\\n")
_BLANK = re.compile(rb"(?:[ \t\n]|\\\n)*")
_BLANK_IN_LINE = re.compile(rb"(?:[ \t]|\\\n)+")
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_SUBSTITUTION = re.compile(r"`|\$[({\[]")


class TooInvolved(Exception):
    """The command has more parts than can be examined quickly."""


@dataclass(frozen=True)
class Word:
    """A word without its quotes. It is not `known` when the shell will expand it first."""

    text: str
    known: bool = True


Command = tuple[Word, ...]


@dataclass(frozen=True)
class Script:
    """`understood` says that the parts are all there is. Otherwise they are a best guess."""

    commands: tuple[Command, ...]
    assignments: tuple[Word, ...]
    read: tuple[Word, ...]
    written: tuple[Word, ...]
    understood: bool


def parse(text: str) -> Script:
    source = text.encode(errors="replace")
    root = Parser(_BASH).parse(source).root_node
    if root.descendant_count > _MOST_NODES:
        raise TooInvolved
    commands: list[Command] = []
    assignments: list[Word] = []
    read: list[Word] = []
    written: list[Word] = []
    understood = not (root.has_error or _MISREAD.search(text) or source[: root.start_byte].strip())
    waiting = [root]
    while waiting:
        node = waiting.pop()
        understood = understood and _is_plain(node, source)
        parts = node.named_children
        if node.type == "command":
            name = node.children_by_field_name("name")
            commands.append(tuple(map(_word, name + node.children_by_field_name("argument"))))
        elif node.type == "variable_assignment":
            assignments.append(Word(_text(node), all(_word(part).known for part in parts[1:])))
        elif node.type == "for_statement" and parts:
            assignments.append(Word(_text(parts[0])))
        elif node.type == "file_redirect":
            operator = next((child.type for child in node.children if not child.is_named), "")
            for target in map(_word, node.children_by_field_name("destination")[:1]):
                if _is_file(operator, target):
                    (written if ">" in operator else read).append(target)
        if node.type != "heredoc_body":
            waiting.extend(reversed(parts))
    return Script(tuple(commands), tuple(assignments), tuple(read), tuple(written), understood)


def skim(text: str) -> tuple[Command, ...]:
    """Whatever looks like a command, even in quotes, where `bash -c` and its like keep theirs."""
    bare = re.sub(r"""\\\n|["'\\]|\d?[<>]+&?[ \t]*[^\s;&|()]*""", "", text)
    return tuple(
        tuple(Word(os.path.expanduser(word), not re.search(r"[${]", word)) for word in line.split())
        for line in re.split(r"[;&|()\n]", bare.replace("`", "$("))
    )


def _is_plain(node: Node, source: bytes) -> bool:
    """Whether bash is sure to read this node as the grammar did, and do nothing else for it."""
    kind = node.type
    if kind == "heredoc_body":
        return True
    gaps = [source[a.end_byte : b.start_byte] for a, b in pairwise(node.children)]
    if not all(map((_BLANK_IN_LINE if kind == "command" else _BLANK).fullmatch, gaps)):
        return False
    match kind:
        case "command" | "for_statement":
            return True
        case "variable_assignment" | "concatenation" | "simple_expansion":
            return not any(gaps) and not re.search(r"\A\$\s", _text(node))
        case "word":
            return not re.search(r"[`$\s;&|<>()]", _ESCAPE.sub("", _text(node)))
        case "string_content":
            return not _SUBSTITUTION.search(_ESCAPE.sub("", _text(node)))
        case "comment":
            return node.start_byte == 0 or source[node.start_byte - 1] in b" \t\n"
        case "compound_statement":
            return _text(node).startswith("{")
        case "expansion":
            return bool(re.fullmatch(r"\$\{\w+\}", _text(node)))
        case "command_substitution":
            # Backticks have quoting rules of their own, and `$((` may be arithmetic.
            return bool(re.fullmatch(r"\$\((?!\().*|`[^`\\'\"#]*`", _text(node), re.DOTALL))
        case "declaration_command":
            assigns = all(part.type == "variable_assignment" for part in node.named_children)
            return assigns and node.children[0].type == "export"
        case "file_redirect":
            # The grammar takes the arguments after a redirection for more destinations.
            return len(node.children_by_field_name("destination")) <= 1 and b"\n" not in gaps
        case "heredoc_redirect":
            return _is_plain_heredoc(node)
    return kind in _INERT


def _is_plain_heredoc(node: Node) -> bool:
    parts = {part.type: _text(part) for part in node.named_children}
    start = re.fullmatch(r"""(['"]?)(\w+)\1""", parts.get("heredoc_start", ""))
    if not start or _ARGUMENT & parts.keys():
        return False
    lines = _text(node).split("\n")[1:]
    if any(child.type == "<<-" for child in node.children):
        lines = [line.lstrip("\t") for line in lines]
    ends_here = lines[-1:] == [start[2]] and start[2] not in lines[:-1]
    return ends_here and (bool(start[1]) or not re.search(r"[`$\\]", "".join(lines)))


def _is_file(operator: str, target: Word) -> bool:
    duplicates = operator.endswith("&") and re.fullmatch(r"[0-9]+|-", target.text)
    return not duplicates and target.text not in ("/dev/null", "/dev/stdout", "/dev/stderr")


def _word(node: Node) -> Word:
    text = _text(node)
    # A pattern that is open at its start can match a file that is named like an option.
    if not _is_literal(node) or re.match(r"""(?:''|"")*(?:-[^'"]*)?[*?\[]""", text):
        return Word(text.replace('"', ""), known=False)
    if re.search(r"""['"\\]""", text):
        try:
            (bare,) = shlex.split(text)
        except ValueError:
            return Word(text, known=False)
    else:
        bare = text
    if text.startswith("~"):
        bare = os.path.expanduser(bare)
        return Word(bare, known=not bare.startswith("~"))
    return Word(bare)


def _is_literal(node: Node) -> bool:
    if node.type == "word":
        return "{" not in _text(node)
    # A `$` on its own before a string asks bash to translate it.
    return node.type in _LITERAL and all(
        _is_literal(child) if child.is_named else child.type != "$" for child in node.children
    )


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
