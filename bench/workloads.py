"""The named workloads and their targets. Each is a function of `quick` that yields rows of results."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import faiss
import numpy as np

import nearwise as nw
from bench import data, machine, peers, timing
from bench.data import Array, Hits, Source
from bench.peers import Peer
from bench.table import Memory, Row, Speed, Target
from bench.timing import Call
from bench.truth import Truth
from examples.demo import read_fashion_mnist

METRICS = ("cosine", "euclidean")
LARGEST_COPY = 2**31  # Bytes. Beyond this, peers search the items in place, so that everything fits in 24 GB.


def search(
    rows: int, columns: int, batch: int, k: int, target: Target, metric: str, source: Source, quick: bool
) -> Iterator[Row]:
    items, batches = _draw(_reduced(rows, quick), columns, batch // 10 + 1 if quick else batch, source)
    yield _indexed(_shape(items), items, batches, k, metric, target)


def fashion_mnist(metric: str, quick: bool) -> Iterator[Row]:
    images = (read_fashion_mnist(part)[0] for part in ("train", "t10k"))
    items, queries = (rows[: _reduced(len(rows), quick)].astype(np.float32) for rows in images)
    batches = [np.random.default_rng(seed).permutation(queries) for seed in range(timing.ROUNDS)]
    yield _indexed(f"Fashion-MNIST, {_shape(items)}", items, batches, 10, metric, Target(3.5, 10))


def self_join(columns: int, k: int, target: Target, metric: str, building: bool, quick: bool) -> Iterator[Row]:
    items = data.gaussian(np.random.default_rng(1), _reduced(100_000, quick), columns)
    batches = [items] * timing.ROUNDS
    index = nw.Index(items, metric)
    ours: Call = (lambda _: nw.Index(items, metric).join(k)) if building else (lambda _: index.join(k))
    calls = _one_shot(items, metric, k + 1) if building else _built(items.copy(), metric, k + 1)
    others = {name: partial(_without_first, call) for name, call in calls.items()}
    label = f"self-join, {_shape(items)}, top {k}, {metric}" + (", building included" if building else "")
    row = _compare(label, target, ours, others, batches, k, Truth(items, batches, metric, join=True))
    yield row if building else replace(row, operations=len(items) ** 2 * columns)  # Each pair once.


def one_shot_grid(columns: int, metric: str, quick: bool) -> Iterator[Row]:
    for rows, batch in itertools.product((100, 1000, 10_000, 100_000, 1_000_000), (1, 10, 100, 1000, 10_000)):
        # Cells that take a peer over a quarter of a second or so add nothing to the `batch` workloads.
        if rows * max(batch, 100) * max(columns, 64) > (1e6 if quick else 2e10):
            continue
        items, batches = _draw(rows, columns, batch, data.gaussian)
        others = _one_shot(items, metric, 10)
        if metric == "euclidean":
            others["FAISS flat"] = partial(_faiss_knn, items)  # Our wrappers would count among its few microseconds.
        label = f"knn, {_shape(items)}, {_queries(batch)}, top 10, {metric}"
        ours = partial(_our_knn, items, metric)
        yield _compare(label, Target(1, 2), ours, others, batches, 10, Truth(items, batches, metric))


def long_lists(quick: bool) -> Iterator[Row]:
    for rows, columns, batch, k in [(20_000, 128, 300, 1000), (20_000, 128, 300, 20_000), (1_000_000, 16, 3, 100_000)]:
        items, batches = _draw(_reduced(rows, quick), columns, batch, data.gaussian)
        k = min(k, len(items))
        others = {"NumPy, float64": partial(_build_and_search, peers.numpy_float64, items, "cosine", k)}
        ours = partial(nw.knn, items, k=k)
        label = f"knn, {_shape(items)}, {_queries(batch)}, top {k:,}, cosine"
        yield _compare(label, Target(1, 3), ours, others, batches, k, Truth(items, batches, "cosine"))


def hard_data(name: str, quick: bool) -> Iterator[Row]:
    items, batches = _draw(_reduced(100_000, quick), 64, 100 if quick else 1000, *data.HARD[name])
    for metric in METRICS:
        others = {"scikit-learn": partial(_build_and_search, peers.sklearn_brute, items, metric, 10)}
        label = f"{name}, {_shape(items)}, {_queries(len(batches[0]))}, top 10, {metric}, building included"
        ours = partial(_build_and_search, lambda rows, metric: nw.Index(rows, metric).search, items, metric, 10)
        yield _compare(label, Target(1, 3), ours, others, batches, 10, Truth(items, batches, metric))


def build(rows: int, columns: int, quick: bool) -> Iterator[Row]:
    items = data.gaussian(np.random.default_rng(1), _reduced(rows, quick), columns)
    for metric in METRICS:
        ours = partial(nw.Index, metric=metric)
        us, copy = timing.race(ours, {"ndarray.copy": np.ndarray.copy}, [items], keep_answers=False)
        yield Speed(f"build, {_shape(items)}, {metric}", Target(0.33, 0.5), us.seconds, copy.name, copy.seconds)


def memory(rows: int, columns: int, source: Source, name: str, quick: bool) -> Iterator[Row]:
    random = np.random.default_rng(1)
    items, queries = (source(random, _reduced(n, quick), columns).astype(np.float32) for n in (rows, 10_000))
    label = f"{name}, {_shape(items)}"
    before = machine.resident_bytes()
    index = nw.Index(items, "euclidean")
    yield Memory(f"index over its data, {label}", (machine.resident_bytes() - before) / items.nbytes, 1.35, "x")

    searches = {f"{_queries(len(queries))}, top 100": partial(index.search, queries, 100)}
    searches["the same by knn"] = partial(nw.knn, items, queries, 100, "euclidean")
    if rows <= 100_000:
        searches["self-join, top 100"] = partial(index.join, 100)
    for kind, work in searches.items():
        growth, (scores, ids) = machine.peak_growth(work)
        yield Memory(
            f"beyond its results, {label}, {kind}", max(0, growth - scores.nbytes - ids.nbytes) / 1e6, 256, " MB"
        )


def _indexed(label: str, items: Array, batches: list[Array], k: int, metric: str, target: Target) -> Speed:
    """Searches alone: both sides have built whatever they like. Overwrites the items."""
    (rows, columns), batch = items.shape, len(batches[0])
    index = nw.Index(items, metric)
    truth = Truth(items, batches, metric)
    others = _built(items, metric, k)
    label = f"{label}, {_queries(batch)}, top {k}, {metric}"
    row = _compare(label, target, lambda queries: index.search(queries, k), others, batches, k, truth)
    if batch == 1:
        return replace(row, bytes=rows * (-(-columns // 4) * 4 + 8))  # Codes in fours, and 8 bytes of terms.
    return replace(row, operations=2 * batch * rows * columns)


def _compare(
    label: str, target: Target, ours: Call, others: Mapping[str, Call], batches: list[Array], k: int, truth: Truth
) -> Speed:
    us, peer = timing.race(ours, others, batches)
    right, recall = truth.agrees(us.answers, k), truth.recall(peer.answers)
    return Speed(label, target, us.seconds, peer.name, peer.seconds, right, recall)


def _built(items: Array, metric: str, k: int) -> dict[str, Call]:
    """Peers that have finished building. For cosine, that overwrites the items with unit rows."""
    if metric == "cosine":
        items, metric = data.to_unit_float32(items), "unit"
    suited = peers.suited(items.shape[1], copying=items.nbytes <= LARGEST_COPY)
    return {name: partial(_search_float32, peer(items, metric), k) for name, peer in suited.items()}


def _one_shot(items: Array, metric: str, k: int) -> dict[str, Call]:
    """Peers that build within the call."""
    suited = peers.suited(items.shape[1], copying=False)
    return {name: partial(_build_and_search, peer, items, metric, k) for name, peer in suited.items()}


def _search_float32(search: peers.Search, k: int, queries: Array) -> Hits:
    return search(queries.astype(np.float32, copy=False), k)


def _build_and_search(peer: Peer, items: Array, metric: str, k: int, queries: Array) -> Hits:
    return peer(items, metric)(queries, k)


def _our_knn(items: Array, metric: str, queries: Array) -> Hits:
    return nw.knn(items, queries, 10, metric)


def _faiss_knn(items: Array, queries: Array) -> Hits:
    return faiss.knn(queries, items, 10)  # type: ignore[no-any-return]


def _without_first(call: Call, queries: Array) -> Hits:
    """Peers have no self-join: they find one more, and the first is the item itself."""
    scores, ids = call(queries)
    return scores[:, 1:], ids[:, 1:]


def _draw(
    rows: int, columns: int, batch: int, source: Source, query_source: Source | None = None
) -> tuple[Array, list[Array]]:
    """Items, and batches of queries: one for each round and probe, and many small ones for timing loops."""
    random = np.random.default_rng(1)
    count = max(timing.MOST_ROUNDS + 2, 256 // batch)
    return source(random, rows, columns), [(query_source or source)(random, batch, columns) for _ in range(count)]


def _reduced(rows: int, quick: bool) -> int:
    return min(rows // 20, 20_000) if quick else rows


def _shape(items: Array) -> str:
    return f"{len(items):,} x {items.shape[1]} {items.dtype}"


def _queries(count: int) -> str:
    return "1 query" if count == 1 else f"{count:,} queries"


WORKLOADS: dict[str, Callable[[bool], Iterator[Row]]] = {
    "single-float32": partial(search, 10_000_000, 198, 1, 100, Target(4, 6), "cosine", data.gaussian),
    "single-int32": partial(search, 10_000_000, 198, 1, 100, Target(4, 6), "cosine", data.integers),
    **{
        f"batch-{columns}-{metric}": partial(search, rows, columns, 1000, k, target, metric, data.gaussian)
        for rows, columns, k, target in [
            (1_000_000, 128, 10, Target(4, 6)),
            (1_000_000, 198, 100, Target(3.5, 5)),
            (250_000, 768, 10, Target(3.5, 4.5)),
        ]
        for metric in METRICS
    },
    **{f"fashion-{metric}": partial(fashion_mnist, metric) for metric in METRICS},
    "join-128-cosine": partial(self_join, 128, 10, Target(6, 8), "cosine", False),
    **{f"join-4-{metric}": partial(self_join, 4, 1, Target(2, 3), metric, True) for metric in METRICS},
    **{
        f"knn-{columns}-{metric}": partial(one_shot_grid, columns, metric)
        for columns in (8, 128, 768)
        for metric in METRICS
    },
    **{f"hard-{name}": partial(hard_data, name) for name in data.HARD},
    "hard-long-lists": long_lists,
    "build-128": partial(build, 1_000_000, 128),
    "build-198": partial(build, 1_000_000, 198),
    "build-768": partial(build, 250_000, 768),
    "memory-128": partial(memory, 1_000_000, 128, data.gaussian, "Gaussian"),
    "memory-768": partial(memory, 100_000, 768, data.gaussian, "Gaussian"),
    "memory-clusters": partial(memory, 100_000, 128, data.HARD["clusters"][0], "clusters"),
    "memory-half-identical": partial(memory, 100_000, 128, data.HARD["half-identical"][0], "half identical"),
}


def run(name: str, quick: bool) -> list[Row]:
    return list(WORKLOADS[name](quick))
