"""Turns what the extension cannot read in place into what it can, without changing any value."""

import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGEST_EXACT_INTEGER = 2**53
_HOST_DEVICES = (1, 3)  # DLPack's codes for ordinary and for pinned memory.
_CUDA_DEVICES = (2, 13)  # And for a card's own and for managed memory.
_LEGACY_DEFAULT_STREAM = 1


def as_array_or_tensor(value: Any, name: str) -> Any:
    """Returns a NumPy array or a DLPack tensor. `name` is the argument's, for messages."""
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(value):
        raise TypeError(f"{name} must be dense, not a sparse matrix: pass {name}.toarray()")
    if hasattr(value, "__dlpack_device__") and not isinstance(value, np.ndarray):
        return _tensor(value, name)

    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must have the same number of values in every row") from error
    if array.ndim == 0 and array.dtype.kind in "OSU":
        raise TypeError(f"{name} must be an array of numbers, not {type(value).__name__}")
    if array.size == 0 and array.dtype == object:
        return array.astype(np.float64)
    if array.ndim not in (1, 2):
        return array  # The extension words the error.

    _refuse_masked_cells(value, name)
    if array.dtype == object:
        _refuse_inexact_cells(array, name)
        return array.astype(np.float64)
    if _may_have_rounded(value, array):
        _refuse_inexact_cells(_cells_as_given(value), name)
    if array.dtype.type.__module__ == "ml_dtypes" and array.itemsize == 1:
        return array.astype(np.float32)  # It holds every value of these narrow types.
    return array


def _tensor(tensor: Any, name: str) -> Any:
    place = tensor.__dlpack_device__()[0]
    if place not in _HOST_DEVICES + _CUDA_DEVICES:
        raise ValueError(f"{name} must be in host memory or on a CUDA device")
    if name == "ids":
        return np.asarray(tensor.tolist()) if place in _CUDA_DEVICES else tensor
    # PyTorch exports neither a tensor that tracks gradients nor the sign of one that is negated lazily.
    if hasattr(tensor, "resolve_neg"):
        tensor = tensor.detach().resolve_neg()
    # The owner makes the stream that the library copies on wait for the caller's current one.
    return tensor.__dlpack__(stream=_LEGACY_DEFAULT_STREAM) if place in _CUDA_DEVICES else tensor


def _may_have_rounded(value: Any, array: NDArray[Any]) -> bool:
    """Whether NumPy, in finding one type for mixed cells, could have rounded an integer."""
    if array.dtype != np.float64 or hasattr(value, "dtype") or len(set(getattr(value, "dtypes", ()))) == 1:
        return False
    return bool(max(array.max(initial=0), -array.min(initial=0)) >= _LARGEST_EXACT_INTEGER)


def _cells_as_given(value: Any) -> NDArray[np.object_]:
    # Data frames round even on their way to an array of objects, but not row by row.
    if hasattr(value, "itertuples"):  # pandas
        value = list(value.itertuples(index=False, name=None))
    elif hasattr(value, "iter_rows"):  # Polars
        value = list(value.iter_rows())
    return np.array(value, dtype=object)


def _refuse_masked_cells(value: Any, name: str) -> None:
    parts = value if isinstance(value, list | tuple) else [value]
    if any(map(np.ma.is_masked, parts)):
        position = np.argwhere(np.ma.getmaskarray(np.ma.asarray(value)))[0]
        raise ValueError(f"{_place(name, tuple(position))} is masked")


def _refuse_inexact_cells(cells: NDArray[np.object_], name: str) -> None:
    for position, cell in np.ndenumerate(cells):
        if isinstance(cell, numbers.Integral):
            if abs(int(cell)) > _LARGEST_EXACT_INTEGER:
                raise ValueError(f"{_place(name, position)} is an integer beyond 2^53, which float64 would round")
        elif not isinstance(cell, float | np.float32 | np.float16 | np.bool_):
            raise TypeError(f"{_place(name, position)} is {cell!r}, not a float, an integer or a bool")


def _place(name: str, position: tuple[int, ...]) -> str:
    row, column = (0, *position)[-2:]
    return f"{name}: row {row}, column {column}"
