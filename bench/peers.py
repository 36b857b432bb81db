"""The libraries to beat, each called the fastest way we know.

A peer takes items and a metric, does its building, and returns a function from (queries, k) to (scores, ids).
Beside "euclidean" and "cosine" there is "unit": cosine, with the items normalised beforehand.
"""

from collections.abc import Callable

import faiss
import numpy as np
import usearch.index
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from bench.data import Array, Hits

Search = Callable[[Array, int], Hits]
Peer = Callable[[Array, str], Search]


def _normalised(rows: Array) -> Array:
    rows = rows.copy()
    faiss.normalize_L2(rows)
    return rows


def _stacked(parts: list[Hits]) -> Hits:
    return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])


def _through_unit_rows(peer: Peer) -> Peer:
    """Gives cosine to a peer that lacks it: unit rows rank alike by angle, product and distance."""

    def build(items: Array, metric: str) -> Search:
        if metric == "euclidean":
            return peer(items, metric)
        search = peer(_normalised(items) if metric == "cosine" else items, "unit")
        return lambda queries, k: search(_normalised(queries), k)

    return build


@_through_unit_rows
def faiss_flat(items: Array, metric: str) -> Search:
    """What IndexFlat.search runs, without that class's copy of the items."""
    kind = faiss.METRIC_L2 if metric == "euclidean" else faiss.METRIC_INNER_PRODUCT
    step = 2048  # Its fastest batch size.

    def search(queries: Array, k: int) -> Hits:
        if len(queries) <= 8 * step:
            return faiss.knn(queries, items, k, kind)  # type: ignore[no-any-return]
        return _stacked([search(queries[start : start + step], k) for start in range(0, len(queries), step)])

    return search


@_through_unit_rows
def faiss_panorama(items: Array, _metric: str) -> Search:
    columns = items.shape[1]
    levels = min(columns, 8 if columns < 512 else 16)
    index = faiss.IndexPreTransform(faiss.PCAMatrix(columns, columns), faiss.IndexFlatL2Panorama(columns, levels))
    index.train(items[:20_000])
    index.add(items)
    return lambda queries, k: index.search(queries, k)


@_through_unit_rows
def kd_tree(items: Array, _metric: str) -> Search:
    tree = cKDTree(items, balanced_tree=False, compact_nodes=False)  # These only slow it down on Gaussian rows.
    return lambda queries, k: tree.query(queries, range(1, k + 1), workers=-1 if len(queries) >= 100 else 1)


def sklearn_brute(items: Array, metric: str) -> Search:
    """Its fused kernel is Euclidean only. Cosine reaches it through unit rows."""

    def prepared(rows: Array) -> Array:
        norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        return rows / np.where(norms == 0, 1, norms)

    model = NearestNeighbors(algorithm="brute").fit(prepared(items) if metric == "cosine" else items)
    return lambda queries, k: model.kneighbors(queries if metric == "euclidean" else prepared(queries), k)


def usearch_exact(items: Array, metric: str) -> Search:
    kinds = usearch.index.MetricKind
    kind = {"euclidean": kinds.L2sq, "cosine": kinds.Cos, "unit": kinds.IP}[metric]
    step = max(1, 2**24 // len(items))  # It stores every pair's score.

    def search(queries: Array, k: int) -> Hits:
        parts = [
            usearch.index.search(items, queries[start : start + step], k, kind, exact=True)
            for start in range(0, len(queries), step)
        ]
        return np.vstack([part.distances for part in parts]), np.vstack([part.keys for part in parts])

    return search


def numpy_blocked(items: Array, metric: str) -> Search:
    """Matrix products in blocks that stay in cache. After the first, only scores above a query's k-th are kept."""
    squares = np.empty(0) if metric == "unit" else np.einsum("ij,ij->i", items, items)
    terms = np.sqrt(squares) if metric == "cosine" else squares / 2

    def block_scores(queries: Array, rows: slice) -> Array:
        scores: Array = queries @ items[rows].T
        if metric == "cosine":
            scores /= terms[rows]
        elif metric == "euclidean":
            scores -= terms[rows]
        return scores

    def search(queries: Array, k: int) -> Hits:
        if len(queries) > 1024:
            return _stacked([search(queries[start : start + 1024], k) for start in range(0, len(queries), 1024)])

        step = min(2**17, 2**21 // len(queries))
        each = np.arange(len(queries))[:, None]
        scores = block_scores(queries, slice(step))
        ids = np.argpartition(scores, -k, axis=1)[:, -k:]
        ids = ids[each, np.argsort(-scores[each, ids], axis=1)]
        best = scores[each, ids]

        pending: list[tuple[Array, Array, Array]] = []
        for start in range(step, len(items), step):
            scores = block_scores(queries, slice(start, start + step))
            query, row = np.divmod(np.flatnonzero(scores > best[:, -1:]), scores.shape[1])
            pending.append((query, scores[query, row], start + row))
            if start + step >= len(items) or sum(len(hits[0]) for hits in pending) > ids.size:
                pending.append((each.repeat(k), best.ravel(), ids.ravel()))
                query, score, row = map(np.concatenate, zip(*pending, strict=True))
                order = np.lexsort((-score, query))
                kept = order[np.searchsorted(query[order], each) + np.arange(k)]
                best, ids, pending = score[kept], row[kept], []
        return best, ids

    return search


def numpy_float64(items: Array, _metric: str) -> Search:
    """Cosine by plain brute force, which suits a k near the number of rows."""
    rows = items.astype(np.float64)
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))

    def search(queries: Array, k: int) -> Hits:
        costs = queries.astype(np.float64) @ rows.T / -norms
        if k < len(rows):
            ids = np.argpartition(costs, k, axis=1)[:, :k]
            ids = np.take_along_axis(ids, np.argsort(np.take_along_axis(costs, ids, axis=1), axis=1), axis=1)
        else:
            ids = np.argsort(costs, axis=1)
        return -np.take_along_axis(costs, ids, axis=1), ids

    return search


def suited(columns: int, *, copying: bool) -> dict[str, Peer]:
    """The peers worth trying. `copying` admits those that repay a transformed copy of the items."""
    peers = {"FAISS flat": faiss_flat, "NumPy": numpy_blocked, "scikit-learn": sklearn_brute, "USearch": usearch_exact}
    if copying:
        peers["FAISS Panorama"] = faiss_panorama
    if columns <= 16:
        peers["cKDTree"] = kd_tree
    return peers
