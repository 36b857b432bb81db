"""Seeded data. Each source draws rows; items and queries come from separate draws of the same source."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Hits = tuple[Array, Array]
Source = Callable[[Generator, int, int], Array]


def chunks(array: Array) -> Iterator[Array]:
    """Views of a few megabytes each, so that work on a huge array needs no huge temporary."""
    step = max(1, 2**19 // array.shape[1])
    return (array[start : start + step] for start in range(0, len(array), step))


def gaussian(random: Generator, rows: int, columns: int) -> Array:
    return random.standard_normal((rows, columns), np.float32)


def integers(random: Generator, rows: int, columns: int) -> Array:
    """Gaussian, times 1,000, as int32."""
    result = np.empty((rows, columns), np.int32)
    for chunk in chunks(result):
        chunk[:] = 1000 * gaussian(random, len(chunk), columns)
    return result


def to_unit_float32(items: Array) -> Array:
    """Overwrites rows of any 4-byte type with their float32 directions."""
    for chunk in chunks(items):
        values = chunk.astype(np.float32, copy=False)
        chunk.view(np.float32)[:] = values / np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return items.view(np.float32)


def _changed(change: Callable[[Array], Array]) -> Source:
    return lambda random, rows, columns: change(random.standard_normal((rows, columns)))


def _clusters(random: Generator, rows: int, columns: int) -> Array:
    centres = 1000 * np.random.default_rng(0).standard_normal((10, columns))
    return centres[random.integers(10, size=rows)] + 0.01 * random.standard_normal((rows, columns))


def _identical(share: float) -> Source:
    def draw(random: Generator, rows: int, columns: int) -> Array:
        result = random.standard_normal((rows, columns))
        result[random.random(rows) < share] = np.random.default_rng(0).standard_normal(columns)
        return result

    return draw


_NEAR_ONES = _changed(lambda rows: 1 + 0.01 * rows)


def _worst_first(random: Generator, rows: int, columns: int) -> Array:
    """Rows that close in on a row of ones, so that for queries near it each tends to beat all before it."""
    away = random.standard_normal((rows, columns))
    away -= away.mean(axis=1, keepdims=True)
    away /= away.std(axis=1, keepdims=True)
    return 1 + np.linspace(2, 0.1, rows)[:, None] * away


# Float64 data that prunes badly, by name: the source of its items, and of its queries where that differs.
HARD: dict[str, tuple[Source, Source | None]] = {
    "plus-1000": (_changed(lambda rows: rows + 1000), None),
    "plus-1e8": (_changed(lambda rows: rows + 1e8), None),
    "times-1e-25": (_changed(lambda rows: rows * 1e-25), None),
    "times-1e19": (_changed(lambda rows: rows * 1e19), None),
    "dominant-column": (_changed(lambda rows: rows * np.r_[10_000, np.ones(rows.shape[1] - 1)]), None),
    "clusters": (_clusters, None),
    "half-identical": (_identical(0.5), None),
    "all-identical": (_identical(1), _identical(0.5)),
    "tenths": (_changed(lambda rows: 0.1 * (rows > 0)), None),
    "one-dimension": (_changed(lambda rows: rows[:, :1].copy()), None),
    "worst-first": (_worst_first, _NEAR_ONES),
}
