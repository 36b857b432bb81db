"""Every kind of input is read exactly, in place where it can be, or refused with its cause."""

import ctypes
import tracemalloc
from decimal import Decimal

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import nearwise as nw

VALUES = np.random.default_rng(0).standard_normal((300, 37))
BEYOND = 2**53 + 1


class Tensor:
    """Offers an array through DLPack alone, as a deep learning framework does."""

    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Bfloat16Tensor(Tensor):
    def __dlpack__(self, **_):
        # NumPy cannot export bfloat16, so export the bits and change the type code, at byte 20 of a DLTensor, to 4.
        capsule = self.array.view(np.uint16).__dlpack__()
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint8.from_address(address + 20).value = 4
        return capsule


def misaligned(array):
    moved = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[:] = array
    return moved


def record_field(array):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda array: array.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "misaligned": misaligned,
    "record field": record_field,
    "read-only": lambda array: np.broadcast_to(array, array.shape),
}
CONTAINERS = {
    "lists": np.ndarray.tolist,
    "rows": tuple,
    "objects": lambda array: array.astype(object),
    "memoryview": memoryview,
    "nothing masked": lambda array: np.ma.masked_array(array, mask=False),
    "tensor": Tensor,
    "strided tensor": lambda array: Tensor(LAYOUTS["strided"](array)),
    "pandas": pd.DataFrame,
    "nullable pandas": lambda array: pd.DataFrame(array).convert_dtypes(),
    "polars": pl.DataFrame,
}
TYPES = ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?", np.longlong, ml_dtypes.bfloat16]


def typed(dtype):
    kind = np.dtype(dtype).kind
    return {"b": VALUES > 0, "i": VALUES * 25, "u": np.abs(VALUES) * 50}.get(kind, VALUES).astype(dtype)


def assert_reads_as(given, expected):
    plain = expected.astype(np.float64)
    answer = nw.knn(plain, plain, 3, "euclidean")
    assert_array_equal(nw.knn(given, plain, 3, "euclidean"), answer)
    assert_array_equal(nw.Index(given, "euclidean").search(given, 3), answer)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_in_every_layout_gives_the_same_bits(dtype, layout):
    assert_reads_as(LAYOUTS[layout](typed(dtype)), typed(dtype))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "i4", "u1", "?"])
def test_every_container_gives_the_same_bits(dtype, container):
    assert_reads_as(CONTAINERS[container](typed(dtype)), typed(dtype))


def test_narrow_floats_are_read_exactly():
    assert_reads_as(Bfloat16Tensor(typed(ml_dtypes.bfloat16)), typed(ml_dtypes.bfloat16))
    assert_reads_as(Tensor(typed("f2")), typed("f2"))
    assert_reads_as(typed(ml_dtypes.float8_e4m3fn), typed(ml_dtypes.float8_e4m3fn))


def test_one_query_may_be_strided_and_rows_may_be_broadcast():
    items = np.broadcast_to(VALUES[4], (50, 37))
    scores, ids = nw.knn(items, np.asfortranarray(VALUES)[4], 3, "euclidean")
    assert (scores.tolist(), ids.tolist()) == ([0, 0, 0], [0, 1, 2])


@pytest.mark.parametrize("form", [*LAYOUTS.values(), Tensor, np.ma.masked_array, pd.DataFrame])
def test_items_are_not_copied_on_their_way_in(form):
    items = form(np.tile(VALUES, (20, 1)))
    nw.knn(items, VALUES[0])  # Imports what it needs.
    tracemalloc.start()
    nw.knn(items, VALUES[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * VALUES.nbytes


@pytest.mark.parametrize(
    "items",
    [
        np.array([[0, 0], [0, BEYOND]]),
        [[0.5, 0], [0, BEYOND]],
        [[0.5, 0], [0, -BEYOND]],
        [[-1, 0], [0, 2**63]],
        [[0, 0], [0, 10**400]],
        [np.array([0.5, 0]), np.array([0, BEYOND])],
        pd.DataFrame({"a": [0.5, 0], "b": [0, BEYOND]}),
        pd.DataFrame({"a": [True, False], "b": [0, BEYOND]}),
        pd.DataFrame({"a": [0.5, 0], "b": [0, BEYOND]}).convert_dtypes(),
        pl.DataFrame({"a": [0.5, 0], "b": [0, BEYOND]}),
    ],
)
def test_an_integer_is_never_rounded(items):
    with pytest.raises(ValueError, match=r"row 1, column 1.*2\^53|2\^53.*row 1, column 1"):
        nw.Index(items)


@pytest.mark.parametrize("container", [list, pd.DataFrame, lambda rows: pl.DataFrame(rows, orient="row")])
def test_large_values_that_are_exact_are_accepted(container):
    assert nw.knn(container([[1e300, 2**53]]), np.eye(2), 1, "dot")[0].tolist() == [[1e300], [2**53]]


@pytest.mark.parametrize(
    ("items", "error", "message"),
    [
        (np.ones((2, 2), complex), TypeError, "complex128"),
        (Tensor(np.ones((2, 2), complex)), TypeError, "complex"),
        (np.ones((2, 2), np.longdouble), TypeError, "float128"),
        (np.ones((2, 2), "m8[s]"), TypeError, "timedelta"),
        ([["1", "2"]], TypeError, "not str"),
        ("items.npy", TypeError, "not str"),
        (None, TypeError, "not NoneType"),
        ({"a": [1, 2]}, TypeError, "not dict"),
        ([[1, None]], TypeError, "row 0, column 1 is None"),
        ([[1, Decimal("0.1")]], TypeError, "row 0, column 1 is Decimal"),
        (pd.DataFrame({"name": ["Alice"], "age": [30]}), TypeError, "row 0, column 0 is 'Alice'"),
        (scipy.sparse.eye_array(2, format="csr"), TypeError, "sparse"),
        ([[1, 2], [3]], ValueError, "same number of values"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), ValueError, "row 1, column 0 is masked"),
        (list(np.ma.masked_equal([[1, 2], [3, 4]], 3)), ValueError, "row 1, column 0 is masked"),
        (Tensor(np.ones((2, 2)), device=10), ValueError, "host memory or on a CUDA device"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused(items, error, message):
    with pytest.raises(error, match=f"^items.*{message}"):
        nw.Index(items)
