"""Scores a sample of queries against every item in float64, to judge any contender's answers."""

import numpy as np
from scipy.spatial.distance import cdist

from bench.data import Array, Hits, chunks
from bench.timing import ROUNDS

QUERIES_PER_ROUND = 3
TOLERANCE = 1e-12  # Orders of summation differ.
COSINE_ROUNDING = 1e-15  # A cosine near zero comes from terms that cancel, and keeps their absolute error.


class Truth:
    def __init__(self, items: Array, batches: list[Array], metric: str, *, join: bool = False) -> None:
        self._rows = np.unique(np.linspace(0, len(batches[0]) - 1, QUERIES_PER_ROUND).astype(int))
        self._sign, self._rounding = (1, 0.0) if metric == "euclidean" else (-1, COSINE_ROUNDING)
        queries = self._sample(batches).astype(np.float64)
        self._costs = np.hstack([self._sign * _scores(queries, chunk, metric) for chunk in chunks(items)])
        if join:
            self._costs[np.arange(len(queries)), np.tile(self._rows, ROUNDS)] = np.inf

    def recall(self, answers: list[Hits]) -> float:
        """The share of returned items that belong in the top k."""
        found = self._found(answers)
        last = self._best(found.shape[1])[:, -1:]
        return float(np.mean(found <= last + TOLERANCE * np.abs(last)))

    def agrees(self, answers: list[Hits], k: int) -> bool:
        """Whether these are k distinct items, the best ones, in order, with their true scores."""
        scores = self._sample([scores for scores, _ in answers])
        distinct = all(len(set(ids)) == k for ids in self._sample([ids for _, ids in answers]))
        best = self._best(k)
        return distinct and all(
            np.allclose(costs, best, rtol=TOLERANCE, atol=self._rounding)
            for costs in (self._found(answers), self._sign * scores)
        )

    def _sample(self, rounds: list[Array]) -> Array:
        return np.vstack([rows[self._rows] for rows in rounds[:ROUNDS]])

    def _found(self, answers: list[Hits]) -> Array:
        return np.take_along_axis(self._costs, self._sample([ids for _, ids in answers]).astype(np.int64), axis=1)

    def _best(self, k: int) -> Array:
        return np.array([np.sort(np.partition(costs, k - 1)[:k]) for costs in self._costs])


def _scores(queries: Array, items: Array, metric: str) -> Array:
    items = items.astype(np.float64, copy=False)
    if metric == "euclidean":
        return np.asarray(cdist(queries, items))  # From the differences, so a large common mean cancels exactly.
    norms = np.sqrt(np.outer(np.einsum("ij,ij->i", queries, queries), np.einsum("ij,ij->i", items, items)))
    return np.asarray(queries @ items.T / np.where(norms == 0, 1, norms))
