"""The limits of a container, read from made-up control groups."""

import os

import pytest

from labelsift.audit._workers import share_cores
from labelsift.runtime import _control_groups as control_groups
from labelsift.runtime import _threads as threads
from labelsift.runtime._memory import available_memory


@pytest.fixture
def container(tmp_path, monkeypatch):
    def enter(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(control_groups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(control_groups, "MOUNT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    control_groups.cpu_quotas.cache_clear()
    yield enter
    control_groups.cpu_quotas.cache_clear()


def test_file_cache_is_room_and_tmpfs_is_not(container):
    stat = "anon 100\nfile 600\nshmem 400\nactive_file 50\ninactive_file 150"
    files = {"memory.current": 700, "memory.stat": stat}
    limits = {"job/memory.max": 1000, "job/step/memory.max": "max"}
    both = {f"{group}/{name}": files[name] for group in ("job", "job/step") for name in files}
    container("0::/job/step", limits | both)
    assert available_memory() == 500


def test_tmpfs_is_no_room_in_version_1_either(container):
    stat = "total_cache 600\ntotal_shmem 400\ntotal_active_file 50\ntotal_inactive_file 150"
    files = {"memory.limit_in_bytes": 1000, "memory.usage_in_bytes": 700, "memory.stat": stat}
    container("4:memory:/docker/abc\n1:cpu:/", {f"memory/{name}": files[name] for name in files})
    assert available_memory() == 500


def version_1(quota):
    return {"cpu/cpu.cfs_quota_us": quota, "cpu/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "400000 100000"}, 4),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {}, 64),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("2:cpu,cpuacct:/docker/abc", version_1(400_000), 4),
        ("2:cpu,cpuacct:/", version_1(-1), 64),
    ],
)
def test_a_cpu_quota_sets_the_default_threads_and_workers(membership, files, cores, container):
    container(membership, files)
    assert threads.Runtime.of(None).threads == cores
    assert share_cores(100, None, None) == (cores, 1)
    assert share_cores(1, None, None) == (1, cores)
