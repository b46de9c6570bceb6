"""The CPU and memory limits of this process."""

import ctypes
import math
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

PROC_CGROUP_PATH = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
# The environment variables in which Slurm, Grid Engine, LSF, PBS and Torque set the CPU count.
CPU_ALLOCATION_VARIABLES = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
    "NCPUS",
    "PBS_NUM_PPN",
)
# M_TRIM_THRESHOLD and M_MMAP_THRESHOLD. Smaller values cause page faults in every parallel task.
_MALLOC_THRESHOLDS = {-1: 4 << 20, -3: 4 << 20}


def _read_cgroup_limits(controller: str, value_count: int, *names: str) -> Iterator[list[int]]:
    """Yield the integers in the files `names`, at each level of this process's cgroup.

    A level sets no limit unless the files contain exactly `value_count` positive integers.
    """
    lines = []
    with suppress(OSError):
        lines = os.fsdecode(PROC_CGROUP_PATH.read_bytes()).splitlines()
    for _, controllers, path in (line.split(":", 2) for line in lines if line.count(":") >= 2):
        # cgroup v2 has a single hierarchy, with an empty controller list.
        if controllers and controller not in controllers.split(","):
            continue
        cgroup = Path(path.lstrip("/"))
        # A hierarchy listed as "cpuacct,cpu" is usually mounted as "cpu,cpuacct".
        hierarchies = {
            controllers,
            ",".join(sorted(controllers.split(","))),
            controllers and controller,
        }
        for hierarchy, level in product(hierarchies, (cgroup, *cgroup.parents)):
            directory, values = CGROUP_ROOT / hierarchy / level, []
            with suppress(OSError, ValueError):  # Absent, or "max".
                values = [int(n) for name in names for n in (directory / name).read_text().split()]
            if len(values) == value_count and min(values) > 0:
                yield values


def _read_positive_variables(*names: str) -> list[int]:
    values = (os.environ.get(name, "") for name in names)
    return [int(value) for value in values if value.isdecimal() and int(value)]


def get_cpu_affinity() -> set[int]:
    """Return the IDs of the CPUs on which this process may run."""
    return os.sched_getaffinity(0) if sys.platform == "linux" else set(range(os.cpu_count() or 1))


def _get_max_cpu_affinity() -> set[int]:
    """Return the widest affinity mask that the system would grant."""
    affinity = max_affinity = get_cpu_affinity()
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setaffinity(0, range(os.sysconf("SC_NPROCESSORS_CONF")))
            max_affinity = get_cpu_affinity()
            os.sched_setaffinity(0, affinity)
    return max_affinity


def count_usable_cpus(use_affinity: bool = True) -> int:
    """Return the CPU count that the cgroup quota and the scheduler's allocation permit.

    If `use_affinity` is set, the current affinity mask also limits the count.
    """
    quotas = [
        *_read_cgroup_limits("cpu", 2, "cpu.max"),
        *_read_cgroup_limits("cpu", 2, "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    quota_cpu_counts = [math.ceil(quota / period) for quota, period in quotas]
    mask = get_cpu_affinity() if use_affinity else _get_max_cpu_affinity()
    return min([len(mask), *quota_cpu_counts, *_read_positive_variables(*CPU_ALLOCATION_VARIABLES)])


def get_memory_limit(process_count: int = 1) -> int:
    """Return the memory limit in bytes, if `process_count` processes share the machine equally."""
    machine_limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in ("memory.max", "memory.limit_in_bytes"):
        machine_limits += [limit for (limit,) in _read_cgroup_limits("memory", 1, name)]
    machine_limits += [
        megabytes << 20 for megabytes in _read_positive_variables("SLURM_MEM_PER_NODE")
    ]
    cpu_count = max(
        _read_positive_variables("SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK"), default=1
    )
    machine_limits += [
        cpu_count * megabytes << 20 for megabytes in _read_positive_variables("SLURM_MEM_PER_CPU")
    ]
    limits = [min(machine_limits) // process_count]
    # These limits also count pages that are mapped but not resident, such as thread stacks.
    mapped, resident, data = _read_memory_sizes()
    for kind, counted_bytes in ((resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data)):
        if (limit := resource.getrlimit(kind)[0]) >= 0:
            limits.append(limit - max(0, counted_bytes - resident))
    return min(limits)


def limit_retained_memory() -> None:
    """Stop glibc from keeping up to 64 MB of freed memory per thread, for the rest of the process.

    It raises both thresholds whenever a large array is freed, unless they are set explicitly.
    `release_free_memory` cannot return the memory that is retained in this way.
    """
    with suppress(AttributeError):
        for parameter, size in _MALLOC_THRESHOLDS.items():
            ctypes.CDLL(None).mallopt(parameter, size)


def release_free_memory() -> None:
    """Make glibc return freed heap memory to the operating system."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


def get_peak_memory() -> int:
    """Return the peak resident set size of this process, in bytes."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


def get_resident_memory() -> int:
    """Return the resident set size in bytes. On systems other than Linux, return its peak."""
    return _read_memory_sizes()[1]


def _read_memory_sizes() -> list[int]:
    """Return the bytes that are mapped, resident, and mapped as data."""
    if sys.platform != "linux":
        return [get_peak_memory()] * 3
    pages = Path("/proc/self/statm").read_text().split()
    return [int(pages[field]) * os.sysconf("SC_PAGE_SIZE") for field in (0, 1, 5)]
