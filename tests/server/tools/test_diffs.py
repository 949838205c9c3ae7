import re

from hypothesis import given
from hypothesis import strategies as st

from farhand_server.tools.diffs import unified


def patched(text, diff):
    old, new, at = text.splitlines(keepends=True), [], 0
    for line in diff.replace("\n\\ No newline at end of file\n", "\r").splitlines(keepends=True):
        if header := re.match(r"@@ -(\d+),(\d+) \+(\d+),(\d+)", line):
            start = int(header[1]) - (header[2] != "0")
            new += old[at:start]
            at = start
            assert len(new) == int(header[3]) - (header[4] != "0")
            continue
        body = line[1:].removesuffix("\r")
        if line[0] != "+":
            assert old[at] == body
            at += 1
        if line[0] != "-":
            new.append(body)
    return "".join(new + old[at:])


_PIECE = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d"]), max_size=15).map("".join)


@given(st.lists(st.tuples(_PIECE, _PIECE, _PIECE), max_size=4), _PIECE)
def test_a_diff_turns_the_old_text_into_the_new(parts, end):
    before = "".join(same + old for same, old, _ in parts) + end
    after = "".join(same + new for same, _, new in parts) + end
    assert patched(before, unified(before.encode(), after.encode())[0]) == after


def test_distant_changes_get_a_hunk_each():
    before = b"".join(b"%d\n" % n for n in range(1, 50_000))
    diff, summary = unified(before, before.replace(b"\n10\n", b"\n").replace(b"\n40000", b"\nx"))
    assert re.findall("@@.*", diff) == ["@@ -7,7 +7,6 @@", "@@ -39997,7 +39996,7 @@"]
    assert summary == "+1 -2"


def test_a_very_long_diff_is_cut_short():
    diff, summary = unified(b"a\nb\n" * 20_000, b"a\nc\n" * 20_000)
    assert len(diff) < 41_000 and diff.endswith("left out\n")
    assert summary.startswith("+")
