"""What may be kept as a note or a standing order, and in which form."""

import re
import unicodedata

from farhand_server.errors import Invalid

LONGEST = 1000
# Some scripts and emoji are spelled with these. Every other unseen character could hide words from
# the person that a model would still read.
_JOINERS = "\u200c\u200d"
_SELECTORS = re.compile("[\U000e0100-\U000e01ef]")
_MIXED = r"(?=[\w+/=-]*\d)(?=[\w+/=-]*[A-Za-z])"
_KEY = re.compile(
    "|".join(
        [
            r"-----BEGIN [A-Z ]*PRIVATE KEY",
            rf"\b(?:sk|pk|rk|xox[a-z]|xapp|glpat|xai|tvly|pypi)-{_MIXED}[\w-]{{20,}}",
            r"\b(?:gh[pousr]|github_pat|hf|npm|gsk|[sr]k_live|[sr]k_test)_\w*[A-Za-z0-9]{20,}",
            r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
            r"\bAIza[\w-]{30,}",
            r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.",
            # A password in a URL, unless it is a placeholder, or a test database's own user name.
            r"://([^\s/:@]*):(?![$<{*]|(?:\1|pass(?:word)?)@)[^\s/@]{4,}@",
            # A value beside a telling name. A path or a variable's name only says where one is.
            r"(?i:key|token|secret|bearer)[\"']?(?: ?[:=] ?| is | )[\"']?"
            r"(?=[\w+/=-]*\d)[\w+/=-]{0,20}?(?=[A-Za-z0-9+]*\d)(?=[A-Za-z0-9+]*[A-Za-z])"
            r"[A-Za-z0-9+]{16,}",
            r"(?i:password|passwd|passphrase)[\"']?(?: ?[:=] ?| is )[\"']?"
            r"(?![$<{~/]|[A-Z0-9]+_[A-Z0-9_]+\b)(?=\S*\d)\S{6,}",
        ]
    ),
    re.ASCII,
)


def one_line(text: str) -> str:
    """`text` on one line, with nothing in it that cannot be seen."""
    kept = (
        letter
        for letter in _SELECTORS.sub("", " ".join(text.split()))
        if letter in _JOINERS or unicodedata.category(letter) not in ("Cc", "Cf", "Cs")
    )
    return " ".join("".join(kept).split())


def checked(typed: str, what: str) -> str:
    """The text to keep. `what` is such as "A note". Raises Invalid."""
    text = one_line(typed) if len(typed) <= 10 * LONGEST else typed
    if len(text) > LONGEST:
        raise Invalid(
            f"{what} may have {LONGEST:,} characters, and this has {len(text):,}. Shorten it, or "
            "put it in a file such as AGENTS.md."
        )
    if not any(letter.isalnum() for letter in text):
        raise Invalid(f"{what} needs some words.")
    if _KEY.search(text):
        raise Invalid(
            f"{what} is sent to models, and this seems to hold a key or a password, so it was not "
            "saved. Say where the secret is kept instead."
        )
    return text


def folded(text: str) -> str:
    """The same for two texts that differ only in letter case, spacing or a closing full stop."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(" .。")
