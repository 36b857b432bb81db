"""Random searches against a float64 computation that shares no code with the library."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nearwise as nw


def all_scores(queries, items, metric):
    queries, items = queries.astype(np.float64), items.astype(np.float64)
    if metric == "euclidean":
        return np.sqrt(np.square(queries[:, None] - items).sum(axis=2))
    if metric == "pearson":
        queries, items = (rows - rows.mean(axis=1, keepdims=True) for rows in (queries, items))
    products = (queries[:, None] * items).sum(axis=2)
    if metric == "dot":
        return products
    norms = np.sqrt(np.outer(np.square(queries).sum(axis=1), np.square(items).sum(axis=1)))
    return np.divide(products, norms, out=np.zeros_like(products), where=norms > 0)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(2, 700),
    columns=st.integers(1, 70),
    batch=st.integers(1, 20),
    k=st.integers(1, 40),
    dtype=st.sampled_from(["f8", "f4", "f2", "i4", "i1"]),
    metric=st.sampled_from(["cosine", "dot", "pearson", "euclidean"]),
    route=st.sampled_from(["auto", "tree", "codes", "floats", "direct"]),
    stored=st.booleans(),
)
def test_the_answer_is_that_of_scoring_every_pair(seed, rows, columns, batch, k, dtype, metric, route, stored):
    random = np.random.default_rng(seed)
    items, queries = ((2 * random.standard_normal((count, columns))).astype(dtype) for count in (rows, batch))
    own = random.integers(rows, size=batch)
    if stored:
        queries = items[own]
        scores, ids = nw.Index(items, metric, route=route).like(own, k)
    else:
        scores, ids = nw.knn(items, queries, k, metric, route=route)

    sign = 1 if metric == "euclidean" else -1
    costs = sign * all_scores(queries, items, metric)
    if stored:
        costs[np.arange(batch), own] = np.inf
    best = np.argsort(costs, axis=1, kind="stable")[:, : min(k, rows - stored)]

    assert_allclose(sign * scores, np.take_along_axis(costs, best, axis=1), rtol=0, atol=1e-12)
    assert_allclose(sign * scores, np.take_along_axis(costs, ids, axis=1), rtol=0, atol=1e-12)
    assert np.all(np.diff(ids)[np.diff(scores) == 0] > 0)
    if dtype.startswith("i") and metric != "pearson":  # Sums of integers are exact in any order, so ties are too.
        assert_array_equal(ids, best)
