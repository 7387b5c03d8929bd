"""Limits for a process that runs someone's template. They are enforced on Linux only."""

import sys

MAX_SECONDS = 5
MAX_BYTES = 1 << 30


def limit_resources() -> None:
    """Let this process use that much more CPU time and memory, for the rest of its life."""
    if sys.platform == "linux":
        import resource

        import psutil

        used = psutil.Process()
        seconds = int(sum(used.cpu_times()[:2])) + 1 + MAX_SECONDS
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_AS, (used.memory_info().vms + MAX_BYTES,) * 2)
