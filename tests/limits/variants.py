"""A request with one field made wrong, for each field that its descriptor has."""

import re

from google.protobuf.descriptor import FieldDescriptor as Field

HUGE = 3 << 20
# As much as gets past the check that all requests have.
LONG, MANY = 65_536, 2000

_JUNK = {
    "blank": " \n",
    "NUL": "a\0b",
    "controls": "\x1b[2J\r\n\x7f\u202e\ufeff\U0010ffff",
    "huge": "x" * HUGE,
    "long": "x" * LONG,
    "longer than a path": "é" * 5000,
    "longer than a file's name": "é" * 200,
    "unknown": "no-such",
    "negative": "-1",
    "30 digits": "9" * 30,
    "5,000 digits": "9" * 5000,
    "other digits": "²",
    "nan": "nan",
    "punctuation": "%_*[(\"'\\{:",
    "nested": "[" * 5000,
    "option": "--no-such",
    "upward": "../no-such",
    "tilde": "~no-such-user/x",
}
_NUMBERS = {
    Field.TYPE_UINT32: [0, 1, 2**16, 2**31, 2**32 - 1],
    Field.TYPE_UINT64: [0, 1, 2**53, 2**63 - 1, 2**63, 2**64 - 1],
    Field.TYPE_INT32: [0, 1, -1, 2**31 - 1, -(2**31)],
    Field.TYPE_INT64: [0, 1, -1, 2**63 - 1, -(2**63)],
    Field.TYPE_DOUBLE: [0, -1, 5e-324, 1e308, *map(float, ("nan", "inf", "-inf"))],
}
_BYTES = {"not text": b"\xff=\xfe", "NUL": b"A=\0", "huge": b"A=" + b"x" * HUGE, "empty": b""}
_ADDRESS = re.compile(r"url|uri|relay|invitation|host|address|proxy")


def variants(kind, site, path=()):
    """(the fields that lead to one, what is wrong, a function from its value to the wrong one)."""
    for field in kind.fields:
        here = (*path, field)
        if field.is_repeated:
            yield here, "none", lambda _: []
            yield here, "many alike", lambda old, f=field: [_one(f, old, 1, site)] * MANY
            yield here, "many", lambda _, f=field: [_one(f, [], n, site) for n in range(MANY)]
        if not field.message_type:
            for name, change in _changes(field, site).items():
                yield here, name, _of_the_first(change, field) if field.is_repeated else change
        elif field not in path:
            if not field.is_repeated:
                yield here, "absent", None
            yield from variants(field.message_type, site, here)


def varied(request, path, change):
    """Changes the request itself."""
    holder = request
    for field in path[:-1]:
        holder = getattr(holder, field.name)
        if field.is_repeated:
            holder = holder[0] if holder else holder.add()
    field, old = path[-1], getattr(holder, path[-1].name)
    new = change and change(list(old) if field.is_repeated else old)
    holder.ClearField(field.name)
    if change:
        holder.MergeFrom(type(holder)(**{field.name: new}))


def _changes(field, site):
    if field.type == Field.TYPE_BOOL:
        return {"flipped": lambda old: not old}
    if field.type == Field.TYPE_STRING:
        return _texts(field.name, site)
    if field.type == Field.TYPE_BYTES:
        values = _BYTES
    elif field.enum_type:
        values = {str(n): n for n in (*field.enum_type.values_by_number, 99, -2)}
    else:
        # A port that could be somebody's is never tried.
        values = {str(n): n for n in _NUMBERS[field.type] if (field.name, n) != ("port", 1)}
    return {name: lambda _, value=value: value for name, value in values.items()}


def _texts(name, site):
    """An address keeps its host and port, which are the test's own, or gets an impossible port."""
    texts = {"empty": lambda _: ""}
    if name == "listen":
        return texts | {why: lambda _, j=junk: f"127.0.0.1:{j}" for why, junk in _JUNK.items()}
    if _ADDRESS.search(name):
        return texts | {why: lambda old, j=j: f"{old or site}/{j}" for why, j in _JUNK.items()}
    return {
        **texts,
        **{why: lambda _, junk=junk: junk for why, junk in _JUNK.items()},
        "one letter off": lambda old: old[:-1] + ("b" if old.endswith("a") else "a"),
        "other case": str.swapcase,
        "with a NUL": lambda old: f"{old}\0",
        "with a long number": lambda old: old.rstrip("0123456789") + "9" * 30,
        "with a huge end": lambda old: old + "9" * HUGE,
    }


def _of_the_first(change, field):
    blank = {Field.TYPE_STRING: "", Field.TYPE_BYTES: b""}.get(field.type, 0)
    return lambda old: [change(old[0] if old else blank), *old[1:]]


def _one(field, old, number, site):
    if field.message_type:
        return {}
    if field.type == Field.TYPE_STRING:
        return site if _ADDRESS.search(field.name) else old[0][:50] if old else f"n{number}"
    if field.type == Field.TYPE_BYTES:
        return b"N%d=1" % number
    return 1 if field.enum_type else number
