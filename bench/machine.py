"""The hardware and the processes that workloads run in. Imports no peer until asked: loading one fixes its kernels."""

import importlib
import importlib.metadata
import json
import multiprocessing
import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import threadpoolctl

import nearwise as nw

T = TypeVar("T")


@dataclass(frozen=True)
class Ceilings:
    """The most that all cores can do in a second; 0 where unknown."""

    operations: float = 0
    bytes: float = 0


def measure_ceilings(probe: Path) -> Ceilings:
    return Ceilings(**json.loads(subprocess.check_output([probe.resolve()]))) if probe.exists() else Ceilings()


def in_new_process(function: Callable[..., T], *arguments: object, faiss_kernels: str | None = None) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _load_faiss, (faiss_kernels,)) as process:
        return process.submit(function, *arguments).result()


def better_faiss_kernels() -> str | None:
    """The kernels that suit this processor, if the OpenBLAS inside FAISS does not know it and chose older ones."""
    flags = _field("/proc/cpuinfo", "flags").split()
    if "avx512bw" in flags:
        suitable = ["SkylakeX", "Cooperlake", "SapphireRapids"]
    elif "avx2" in flags:
        suitable = ["Haswell", "Zen"]
    else:
        return None
    return None if _openblas_kernels().get("faiss_cpu") in (None, *suitable) else suitable[0]


def describe(ceilings: Ceilings, faiss_kernels: str | None) -> str:
    memory = _kilobytes("/proc/meminfo", "MemTotal") / 2**20
    peers = ("faiss-cpu", "numpy", "scikit-learn", "scipy", "usearch")
    lines = [
        f"{_field('/proc/cpuinfo', 'model name')}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB",
        f"nearwise {nw.__version__} on {nw.Index([[1]]).explain([1]).instruction_set}",
        ", ".join(f"{peer} {importlib.metadata.version(peer)}" for peer in peers),
        "OpenBLAS kernels: " + ", ".join(f"{owner} {name}" for owner, name in sorted(_openblas_kernels().items())),
    ]
    if faiss_kernels:
        lines.append(f"FAISS's OpenBLAS does not know this processor, so it was told to use {faiss_kernels} kernels")
    if ceilings.bytes:
        lines.append(f"Ceilings: int8 {ceilings.operations / 1e12:.2f} TOP/s, reading {ceilings.bytes / 1e9:.1f} GB/s")
    return "\n".join(f"- {line}." for line in lines)


def foreign_seconds() -> float:
    """A clock of the processor time that went to other programs, or that the hypervisor withheld."""
    user, nice, system, *_, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + steal) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def resident_bytes() -> int:
    return 1024 * _kilobytes("/proc/self/status", "VmRSS")


def peak_growth(work: Callable[[], T]) -> tuple[int, T]:
    """How far resident memory rose during work(), in bytes, and its result."""
    Path("/proc/self/clear_refs").write_text("5")  # Forgets this process's earlier peak.
    before = resident_bytes()
    result = work()
    return 1024 * _kilobytes("/proc/self/status", "VmHWM") - before, result


def _load_faiss(kernels: str | None) -> None:
    # Each OpenBLAS reads the variable as it loads. Those of NumPy and SciPy load first, and choose for themselves.
    importlib.import_module("scipy.linalg")
    if kernels:
        os.environ["OPENBLAS_CORETYPE"] = kernels
    importlib.import_module("faiss")
    os.environ.pop("OPENBLAS_CORETYPE", None)


def _openblas_kernels() -> dict[str, str]:
    """The kernel family of each OpenBLAS in this process, by the package that bundles it."""
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["internal_api"] == "openblas"]
    return {Path(pool["filepath"]).parent.stem: pool["architecture"] for pool in pools}


def _field(file: str, name: str) -> str:
    fields = (line.partition(":") for line in Path(file).read_text().splitlines())
    return next((value.strip() for key, _, value in fields if key.strip() == name), "")


def _kilobytes(file: str, name: str) -> int:
    return int(_field(file, name).split()[0])
