"""How much memory this process may use."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from stsepr_mesa.core.messages import InputError


def require_memory(needs: dict[str, float], what: str, advice: str) -> None:
    """Refuse work whose `needs`, in bytes by what they are for, cannot fit beside what is loaded."""
    held, limit = psutil.Process().memory_info().rss, memory_limit()
    if (total := held + sum(needs.values())) > limit:
        parts = largest(needs | {"what is loaded": held})
        raise InputError(
            f"{what}, which need about {total / 1e9:,.1f} GB ({parts}). "
            f"This machine allows {limit / 1e9:,.1f} GB. {advice}."
        )


def largest(needs: dict[str, float]) -> str:
    """The parts that matter, in gigabytes."""
    shares, total = sorted(needs.items(), key=lambda share: -share[1]), sum(needs.values())
    return ", ".join(f"{size / 1e9:,.1f} for {name}" for name, size in shares if size > total / 50)


def memory_limit(root: Path = Path("/")) -> int:
    """The machine's memory, or less if a Linux control group, such as a container's, sets a limit."""
    limits, groups = [psutil.virtual_memory().total], []
    with suppress(OSError):
        groups = (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines()
    for _, controllers, name in (line.split(":", 2) for line in groups):
        if controllers in ("", "memory"):  # version 2 and version 1
            group = PurePosixPath(name.lstrip("/"))
            file = "memory.limit_in_bytes" if controllers else "memory.max"
            for level in (group, *group.parents):
                with suppress(OSError, ValueError):  # absent, or "max"
                    limits.append(int((root / "sys/fs/cgroup" / controllers / level / file).read_bytes()))
    return min(limits)
