"""What is known of particular programs: how much of a command names its job, and what it risks."""

import os
import re
from collections.abc import Sequence


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Their arguments say what to run or where to send data, or change how later commands are read.
_OPEN_ENDED = _names("""
    . alias at awk bind builtin bunx busybox caffeinate chroot chrt command compgen complete coproc
    crontab curl dd declare doas ed emacs enable env eval ex exec expect fc flock gawk gdb getopts
    hash ionice let lldb local ltrace mapfile mawk nc ncat nice nohup npx nsenter nvim open
    osascript parallel pdb perf pkexec pnpx popd psql pushd read readarray readonly rsync runpy
    runuser scp screen script sed set setsid sftp shopt socat source sqlite3 ssh stdbuf strace su
    sudo systemd-run tar taskset time timeit timeout tmux trap typeset unset unshare uvx valgrind
    vi vim wait watch wget xargs xcrun xvfb-run cProfile profile trace farhand
""")
_INTERPRETER = re.compile(
    r"(?:python|pypy|node|nodejs|ruby|perl|php|lua|luajit|Rscript|julia|tsx|ts-node|pwsh|tclsh"
    r"|(?:a|ba|c|da|fi|k|tc|z)?sh)[\d.]*t?"
)
# The next word chooses among jobs that have little in common.
_FAMILIES = _names("""
    apt apt-get aws az brew bun bundle cargo composer conda deno dnf docker dotnet gcloud gem gh git
    go gradle gradlew hatch helm hg just kubectl make mix mvn mvnw npm pdm pip pip3 pipenv pipx pnpm
    podman poetry rake rustup svn swift systemctl terraform uv yarn
""")
_FAMILIES_OF_FAMILIES = _names("aws az gcloud gh")
_SUBFAMILIES = _names("compose container image pip run run-script stash system tool volume")
_RUNNERS = {(name, "run") for name in ("hatch", "pdm", "pipenv", "poetry", "uv")} | {
    ("bundle", "exec"),
    ("pnpm", "exec"),
}
_OPEN_ENDED_JOBS = _names("""
    api bisect config difftool dlx eval exec filter-branch mergetool rebase restore submodule x
""")
# Options that turn an ordinary job into running, deleting or writing something else.
_OPEN_ENDED_OPTIONS = {
    "find": r"-(?:exec|execdir|ok|okdir|delete|fls|fprint.*)",
    "fd": r"-\w*[xX].*|--exec.*",
    "git": r"--(?:exe|upl|receive-p|output|open|config|template|force|discard).*|-O.*|ext::.*",
    "go": r"--?(?:exec|toolexec|vettool).*",
    "make": r"--ev.*|-\w*[ECf].*|.*=.*",
    "printf": r"-v.*",
    "rg": r"--(?:pre|hostname-bin)(?:=.*)?",
    "sort": r"--(?:co|o).*|-\w*o.*",
    "test": r"-v",
}
_OPEN_ENDED_GIT_OPTIONS = {"checkout": r"--|\.|-\w*f\w*", "clone": r"-[cu].*", "branch": r"-\w*D"}
# git takes any unambiguous start of a long option.
_FINAL_GIT_OPTIONS = {
    "push": r"--(?:for|de|m|pru).*|-[a-zA-Z46]*[fd]\w*|[+:].+",
    "reset": r"--h(?:a(?:rd?)?)?",
    "clean": r"--f.*|-\w*f\w*",
}

CHANGES_FILES = _names("""
    chgrp chmod chown cp install ln mkdir mv rm rmdir shred tee touch truncate unlink
""")


def job(words: Sequence[str]) -> Sequence[str] | None:
    """The leading words that a rule can stand on, or None if no start of the command is safe."""
    if not words:
        return None
    name, rest = os.path.basename(words[0]), words[1:]
    if name in _OPEN_ENDED or _has(rest, _OPEN_ENDED_OPTIONS.get(name)):
        return None
    interprets = _INTERPRETER.fullmatch(name)
    if not interprets and name not in _FAMILIES:
        return words[:1]
    if not rest:
        return None
    first = rest[0]
    if (name, first) in _RUNNERS or (name.startswith(("python", "pypy")) and first == "-m"):
        inner = job(rest[1:])
        return [*words[:2], *inner] if inner and not inner[0].startswith("-") else None
    if first.startswith(("-", "+", "/dev/", "/proc/")):
        return None
    if interprets:
        return words[:2]
    if first in _OPEN_ENDED_JOBS or (name in ("docker", "podman") and _has(rest, "run|exec")):
        return None
    if name == "git" and _has(rest, _OPEN_ENDED_GIT_OPTIONS.get(first)):
        return None
    if name in _FAMILIES_OF_FAMILIES or (first in _SUBFAMILIES and name not in ("cargo", "make")):
        return words[:3] if len(rest) > 1 and not rest[1].startswith("-") else None
    return words[:2]


def is_shell(program: str) -> bool:
    return bool(re.fullmatch(r"(?:a|ba|c|da|fi|k|tc|z)?sh|eval", os.path.basename(program)))


def may_run_its_arguments(words: Sequence[str]) -> bool:
    """Whether a later word may be a program or a command line, as after `sudo` or `uv run`."""
    name = os.path.basename(words[0])
    return (
        name in _OPEN_ENDED
        or bool(_INTERPRETER.fullmatch(name))
        or _has(words[1:], _OPEN_ENDED_OPTIONS.get(name))
        or (name in _FAMILIES and _has(words[1:3], "run|exec|dlx|x|foreach"))
    )


def reads_options_closely(program: str) -> bool:
    """Whether one more option could change the verdict, so that every word must be known."""
    name = os.path.basename(program)
    return name in _OPEN_ENDED_OPTIONS or name in CHANGES_FILES


def discards_git_work(arguments: Sequence[str]) -> bool:
    """Whether git, given these, overwrites a remote's history or drops uncommitted work."""
    return any(
        subcommand in arguments and _has(arguments[arguments.index(subcommand) + 1 :], options)
        for subcommand, options in _FINAL_GIT_OPTIONS.items()
    )


def removes_trees(arguments: Sequence[str]) -> bool:
    """Whether rm, given these, descends into directories."""
    return _has(arguments, r"-[a-zA-Z]*[rR][a-zA-Z]*|--r.*")


def _has(words: Sequence[str], pattern: str | None) -> bool:
    return pattern is not None and any(re.fullmatch(pattern, word, re.DOTALL) for word in words)
