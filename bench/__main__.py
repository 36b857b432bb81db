"""Runs workloads, each in a process of its own, and prints Markdown tables of ratios."""

import argparse
import os
import sys
import time
from pathlib import Path

from bench import machine, table
from bench.workloads import WORKLOADS, run


def select(names: list[str]) -> list[str]:
    return [workload for workload in WORKLOADS if any(f"{workload}-".startswith(f"{name}-") for name in names)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads, or their first words, such as knn or knn-128; default all")
    parser.add_argument("--list", action="store_true", help="name the workloads, and stop")
    parser.add_argument("--quick", action="store_true", help="small sizes: checks the harness, not the targets")
    parser.add_argument("--ceilings", type=Path, default="build/release/bench/ceilings", help="the built probe")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if not select([name])]:
        parser.error(f"no workload is called {unknown[0]}; see --list")
    names = select(arguments.names) or list(WORKLOADS)
    if arguments.list:
        print("\n".join(names))
        return 0

    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    faiss_kernels = machine.in_new_process(machine.better_faiss_kernels)
    ceilings = machine.measure_ceilings(arguments.ceilings)
    print(machine.in_new_process(machine.describe, ceilings, faiss_kernels, faiss_kernels=faiss_kernels))
    if arguments.quick:
        print("- Quick run: the sizes are reduced, so the targets do not apply.")

    printer = table.Printer(ceilings)
    disturbed = []
    for name in names:
        start, foreign = time.perf_counter(), machine.foreign_seconds()
        printer.add(machine.in_new_process(run, name, arguments.quick, faiss_kernels=faiss_kernels))
        if machine.foreign_seconds() - foreign > 0.1 * (time.perf_counter() - start):
            disturbed.append(name)
    right = printer.finish()
    if disturbed:  # OpenMP peers slow down many times over when one of their threads has to share a core.
        print(f"Other programs took over a tenth of a core, so repeat these: {' '.join(disturbed)}")
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
