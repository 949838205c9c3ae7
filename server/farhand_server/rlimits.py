"""The limit on memory for a child process that reads what nobody has vouched for."""

import resource
import sys

MOST_MEMORY = 1 << 30


def limit_own_memory() -> None:
    if sys.platform == "linux":  # macOS does not hold a process to this limit.
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        most = MOST_MEMORY if hard == resource.RLIM_INFINITY else min(hard, MOST_MEMORY)
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
