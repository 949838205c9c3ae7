"""The child's end of `tools/child.py`: its order, its answer, and its limits."""

import json
import resource
import sys
from collections.abc import Callable

MOST_MEMORY = 1 << 30


def limit_own_memory() -> None:
    if sys.platform == "linux":  # macOS does not hold a process to this limit.
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        most = MOST_MEMORY if hard == resource.RLIM_INFINITY else min(hard, MOST_MEMORY)
        resource.setrlimit(resource.RLIMIT_AS, (most, most))


def answer_parent(answer: Callable[..., object]) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with open(int(sys.argv[1]), "rb") as order:
        print(json.dumps(answer(**json.load(order))))
