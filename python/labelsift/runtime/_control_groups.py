"""The limits that a container or a cluster job sets through Linux's control groups."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")
#: By version: the files of the limit and of the use, and the prefix of the counters in memory.stat.
MEMORY_FILES = {
    1: ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    2: ("memory.max", "memory.current", ""),
}
#: The file cache that the kernel can give back. The counters "file" and "cache" would add tmpfs
#: and shared memory, which it cannot.
RECLAIMABLE = ("active_file", "inactive_file")
#: By version: the files that hold the CPU time allowed in each period, and that period.
CPU_FILES = {1: ("cpu.cfs_quota_us", "cpu.cfs_period_us"), 2: ("cpu.max",)}


def memory_rooms() -> Iterator[int]:
    """The bytes left in each group that limits this process's memory."""
    for version, group in _groups("memory"):
        limit_file, use_file, prefix = MEMORY_FILES[version]
        try:
            room = int((group / limit_file).read_text()) - int((group / use_file).read_text())
            stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
        except (OSError, ValueError):  # not mounted here, or its limit is "max"
            continue
        yield room + sum(int(stat.get(prefix + name, 0)) for name in RECLAIMABLE)


@cache
def cpu_quotas() -> list[int]:
    """The whole cores, at least one, of each group that limits CPU time. Every call asks."""
    quotas = []
    for version, group in _groups("cpu"):
        with suppress(OSError, ValueError):  # not mounted here, or its quota is "max"
            text = " ".join((group / name).read_text() for name in CPU_FILES[version])
            quota, period = map(int, text.split())
            if quota > 0:  # version 1 writes -1 for no quota
                quotas.append(max(quota // period, 1))
    return quotas


def _groups(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and folder of this process's group, and of each one above it."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers and controller not in controllers.split(","):
            continue
        version, root = (1, MOUNT / controller) if controllers else (2, MOUNT)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            yield version, root / group
