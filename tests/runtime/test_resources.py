"""The CPUs and memory that a scheduler allows."""

import subprocess
import sys

import pytest

from cw2vec_fast.runtime import resources
from cw2vec_fast.training.hpc.cluster import get_binding_warning

MEGABYTE = 1 << 20


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "PROC_CGROUP_PATH", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "get_cpu_affinity", lambda: set(range(64)))
    for name in (*resources.CPU_ALLOCATION_VARIABLES, "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)

    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write_files


VERSION_1 = {
    "cgroup": "3:cpu,cpuacct:/job/step\n2:memory:/job/step",
    "cpu,cpuacct/job/cpu.cfs_quota_us": 250_000,
    "cpu,cpuacct/job/cpu.cfs_period_us": 100_000,
    "cpu,cpuacct/job/step/cpu.cfs_quota_us": -1,
    "cpu,cpuacct/job/step/cpu.cfs_period_us": 100_000,
    "memory/job/memory.limit_in_bytes": 100 * MEGABYTE,
}
REORDERED = {**VERSION_1, "cgroup": "3:cpuacct,cpu:/job/step\n2:memory:/job/step"}
VERSION_2 = {
    "cgroup": "0::/job/step",
    "job/cpu.max": "250000 100000",
    "job/step/cpu.max": "max 100000",
    "job/memory.max": 100 * MEGABYTE,
    "job/step/memory.max": "max",
}


@pytest.mark.parametrize("files", [VERSION_1, REORDERED, VERSION_2])
def test_the_smallest_cgroup_limit_applies(cgroups, files):
    cgroups(files)
    assert resources.count_usable_cpus() == 3
    assert resources.get_memory_limit(process_count=2) == 50 * MEGABYTE


@pytest.mark.parametrize("content", ["", "max", "-1", "0 0", "100000 0", "1 2 3", "text"])
@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_an_empty_or_malformed_cgroup_file_sets_no_limit(cgroups, files, content):
    expected = resources.count_usable_cpus(), resources.get_memory_limit() >> 30
    cgroups({**dict.fromkeys(files, content), "cgroup": files["cgroup"] + "\n\nmalformed"})
    assert (resources.count_usable_cpus(), resources.get_memory_limit() >> 30) == expected


@pytest.mark.usefixtures("cgroups")
@pytest.mark.parametrize(
    ("allocated", "expected_count"), [("8", 8), ("128", 64), ("", 64), ("0", 64)]
)
@pytest.mark.parametrize("name", ["SLURM_CPUS_PER_TASK", "NSLOTS", "LSB_DJOB_NUMPROC", "NCPUS"])
def test_the_scheduler_allocation_limits_the_cpu_count(
    monkeypatch, name, allocated, expected_count
):
    monkeypatch.setenv(name, allocated)
    assert resources.count_usable_cpus() == expected_count


@pytest.mark.usefixtures("cgroups")
def test_memory_per_cpu_is_divided_among_the_local_ranks(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "10")
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert resources.get_memory_limit() == 40 * MEGABYTE
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "8")
    assert resources.get_memory_limit(process_count=2) == 40 * MEGABYTE


@pytest.mark.usefixtures("cgroups")
@pytest.mark.parametrize(
    ("rank_count", "bound_cpu_count", "expects_warning"),
    [("2", 1, True), ("2", 32, False), ("64", 1, False), ("", 1, False)],
)
def test_a_binding_that_leaves_cpus_idle_causes_a_warning(
    monkeypatch, rank_count, bound_cpu_count, expects_warning
):
    monkeypatch.setenv("OMPI_COMM_WORLD_LOCAL_SIZE", rank_count)
    monkeypatch.setattr(resources, "get_cpu_affinity", lambda: set(range(bound_cpu_count)))
    monkeypatch.setattr(resources, "_get_max_cpu_affinity", lambda: set(range(64)))
    assert ("--bind-to none" in get_binding_warning()) == expects_warning


def test_a_kernel_that_was_not_built_is_not_selected(corpus):
    missing_modules = dict.fromkeys(
        f"cw2vec_fast._core.kernel_{name}" for name in ("avx2", "avx512")
    )
    setup_code = f"import sys; sys.modules.update({missing_modules})"
    train_code = f"import cw2vec_fast; print(cw2vec_fast.train({str(corpus)!r}).report['kernel'])"
    assert (
        subprocess.check_output([sys.executable, "-c", f"{setup_code}; {train_code}"])
        == b"portable\n"
    )
