"""Times searches on a CUDA card beside PyTorch, checks them against the CPU, and prints a Markdown table."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

import nearwise as nw
from bench.data import Array, Hits

DEVICE = "cuda:0"
CHECKED_QUERIES = 64


@dataclass(frozen=True)
class Workload:
    rows: int
    columns: int
    queries: int  # 0 for a self-join.
    k: int
    must: float  # Milliseconds on an H100.
    aim: float

    def __str__(self) -> str:
        asked = "self-join" if self.queries == 0 else "1 query" if self.queries == 1 else f"{self.queries:,} queries"
        return f"{self.rows:,} x {self.columns}, {asked}, top {self.k}"


WORKLOADS = [
    Workload(10_000_000, 198, 1, 100, must=0.9, aim=0.7),
    Workload(10_000_000, 198, 1000, 100, must=14, aim=8),
    Workload(10_000_000, 128, 2048, 10, must=10, aim=5.8),
    Workload(1_000_000, 128, 10_000, 10, must=8, aim=4),
    Workload(1_000_000, 768, 10_000, 10, must=28, aim=18),
    Workload(100_000, 4, 0, 1, must=8, aim=3),
]


def gaussian(rows: int, columns: int) -> Any:
    return torch.randn(rows, columns, device=DEVICE)


def timed(call: Callable[[], Any]) -> float:
    """Milliseconds, until the card is idle."""
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - start)


def least_time(call: Callable[[], Any]) -> float:
    return min(timed(call) for _ in range(10))


def ceilings() -> tuple[float, float]:
    """Bytes read and int8 operations in a millisecond, as PyTorch's own kernels reach them."""
    values = gaussian(2**15, 2**15)
    left, right = (torch.randint(-127, 128, (8192, 8192), dtype=torch.int8, device=DEVICE) for _ in range(2))
    return values.nbytes / least_time(values.sum), 2 * 8192**3 / least_time(partial(torch._int_mm, left, right.T))


def pytorch(items: Any, metric: str, k: int) -> Callable[[Array], Hits]:
    """Float32 products and `topk`, in blocks of 4 GB of scores, with everything about the items prepared."""
    rows = torch.nn.functional.normalize(items) if metric == "cosine" else items
    halves = -(items * items).sum(1) / 2
    step = max(1, 2**30 // len(items))

    def search(queries: Array) -> Hits:
        parts = [
            (block @ rows.T if metric == "cosine" else torch.addmm(halves, block, rows.T)).topk(k)
            for block in torch.from_numpy(queries).to(DEVICE).split(step)
        ]
        scores, ids = (torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True))
        return scores, ids

    return search


def agrees(found: Hits, items: Array, queries: Array, k: int, metric: str, join: bool) -> bool:
    """Whether a sample of the answers has the ids and bits of the CPU's plain float64 scan."""
    sample = np.unique(np.linspace(0, len(queries) - 1, CHECKED_QUERIES).astype(int))
    expected = nw.knn(items, queries[sample], k + join, metric, device="cpu", route="direct")
    return all(np.array_equal(ours[sample], right[:, join:]) for ours, right in zip(found, expected, strict=True))


def race(workload: Workload, metric: str, on_card: Any, items: Array, limits: tuple[float, float]) -> list[str]:
    k, join = workload.k, workload.queries == 0
    start = time.perf_counter()
    index = nw.Index(items, metric, device=DEVICE)
    building = f"{time.perf_counter() - start:.2g}"
    ours: Callable[[Array], Hits] = (lambda _: index.join(k)) if join else partial(index.search, k=k)
    peer = pytorch(on_card, metric, k + join)

    def fresh() -> Array:
        return items if join else gaussian(workload.queries, workload.columns).cpu().numpy()

    queries = fresh()
    right = agrees(ours(queries), items, queries, k, metric, join)
    peer(queries)
    times, peer_times = [], []
    for _ in range(3):
        times += [timed(partial(ours, batch)) for batch in [fresh() for _ in range(9)]]
        peer_times.append(timed(partial(peer, fresh())))
    median, peer_median = statistics.median(times), statistics.median(peer_times)

    # The scan reads each row's codes, in fours, and 8 bytes of terms; and it multiplies every pair.
    reading = workload.rows * (-(-workload.columns // 4) * 4 + 8) / limits[0]
    multiplying = 2 * workload.rows * len(queries) * workload.columns / limits[1]
    limit = f"{max(reading, multiplying):.3g} ({'reading' if reading > multiplying else 'int8'})"
    verdict = "aim" if median <= workload.aim else "must" if median <= workload.must else "MISS"
    figures = [f"{median:.3g}", f"{peer_median:.3g}", f"{peer_median / median:.1f}x", f"{workload.must:g}"]
    return [f"{workload}, {metric}", *figures, f"{workload.aim:g}", limit, building, verdict if right else "WRONG"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("--metric", action="append", choices=["cosine", "euclidean"], help="default both")
    metrics = parser.parse_args().metric or ["cosine", "euclidean"]
    torch.manual_seed(1)
    limits = ceilings()
    print(f"- {torch.cuda.get_device_name(DEVICE)}, PyTorch {torch.__version__}, nearwise {nw.__version__}.")
    print(f"- Ceilings: reading {limits[0] / 1e9:.2f} TB/s, int8 {limits[1] / 1e9:.0f} TOP/s.\n")
    print(
        "| workload | nearwise, ms | PyTorch, ms | ratio | must | aim | the card's limit, ms | building, s | verdict |"
    )
    print("|---" * 9 + "|")
    wrong = False
    on_card, items = gaussian(0, 0), np.empty((0, 0))
    for workload in WORKLOADS:
        if items.shape != (workload.rows, workload.columns):
            on_card = gaussian(workload.rows, workload.columns)
            items = on_card.cpu().numpy()
        for metric in metrics:
            cells = race(workload, metric, on_card, items, limits)
            print("| " + " | ".join(cells) + " |", flush=True)
            wrong |= cells[-1] == "WRONG"
            torch.cuda.empty_cache()
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
