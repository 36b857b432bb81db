"""The public calls: what they take, what they return and what they refuse."""

import gc
import importlib.metadata
import importlib.resources
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nearwise as nw

COLLEAGUES = np.array([[5, 1, 0, 6], [0, 10, 3, 0], [2, 6, 3, 2], [7, 2, 1, 8]])
LINE = np.arange(30.0)[:, None]


def test_join_matches_colleagues_by_cosine_by_default():
    scores, ids = nw.Index(COLLEAGUES).join(k=1)
    assert ids.tolist() == [[3], [2], [1], [0]]
    assert_allclose(scores[:, 0], [0.99376, 0.90782, 0.90782, 0.99376], atol=5e-6)


def test_search_returns_ten_by_default_as_float64_and_int64():
    for scores, ids in (
        nw.knn(LINE, [[-1], [30]], metric="euclidean"),
        nw.Index(LINE, "euclidean").search([[-1], [30]]),
    ):
        assert_array_equal(scores, [np.arange(1.0, 11)] * 2, strict=True)
        assert_array_equal(ids, [np.arange(10), np.arange(29, 19, -1)], strict=True)


def test_one_vector_or_one_id_gives_one_dimension():
    index = nw.Index(COLLEAGUES)
    assert nw.knn(COLLEAGUES, COLLEAGUES[1], 2)[1].tolist() == index.search(COLLEAGUES[1], 2)[1].tolist() == [1, 2]
    for one in (1, np.uint8(1), np.array(1)):
        assert index.like(one, 1)[1].tolist() == [2]
    assert index.search(COLLEAGUES[1:2], 2)[0].shape == index.like([1], 2)[0].shape == (1, 2)


@pytest.mark.parametrize("ids", [[3, 2, 1, 0], range(3, -1, -1), np.arange(4, dtype=">u2")[::-1]])
def test_like_takes_any_sequence_of_integers(ids):
    index = nw.Index(COLLEAGUES)
    assert_array_equal(index.like(ids), [part[::-1] for part in index.join()])


@pytest.mark.parametrize("k", [5, np.int8(5), 2**63, 10**30])
def test_asking_for_more_than_there_is_returns_what_there_is(k):
    assert nw.knn(COLLEAGUES, COLLEAGUES, k)[1].shape == (4, 4)
    assert nw.Index(COLLEAGUES).join(k)[1].shape == (4, 3)


def test_no_items_or_no_queries_give_empty_results():
    assert nw.knn(COLLEAGUES[:0], COLLEAGUES)[0].shape == (4, 0)
    assert nw.knn(COLLEAGUES[:0], COLLEAGUES[0])[0].shape == (0,)
    assert nw.knn(COLLEAGUES, COLLEAGUES[:0])[0].shape == (0, 4)
    assert nw.Index(COLLEAGUES).like([])[0].shape == (0, 3)


def test_an_index_owns_its_rows_and_results_outlive_it():
    items = LINE.copy()
    index = nw.Index(items, "euclidean")
    items[:] = 0
    ids = index.search([7], 3)[1]
    del index
    gc.collect()
    ids += 1
    assert ids.tolist() == [8, 7, 9]


def test_an_index_describes_itself():
    index = nw.Index(np.ones((1200, 3), np.float32), "Pearson")
    assert (len(index), index.columns, index.metric) == (1200, 3, "pearson")
    assert index.nbytes >= 1200 * 3 * 4
    assert repr(index) == "<nearwise.Index: 1,200 items, 3 columns, pearson>"


def test_explain_reports_the_options_that_were_forced():
    report = nw.Index(COLLEAGUES, device="cpu", threads=1, route="direct").explain(COLLEAGUES, k=2)
    assert (report.route, report.devices, report.threads, report.refined) == ("direct", ["cpu"], 1, 1)
    assert repr(report).startswith(
        f"Report(route='direct', devices=['cpu'], instruction_set={report.instruction_set!r}"
    )
    assert nw.devices()[0] == "cpu"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"k": 0}, ValueError, "k .*1"),
        ({"k": -(10**30)}, ValueError, "k .*1"),
        ({"k": 2.0}, TypeError, "k must be an integer, not float"),
        ({"k": None}, TypeError, "k must be an integer"),
        ({"metric": "manhattan"}, ValueError, "manhattan.*cosine"),
        ({"route": "scenic"}, ValueError, "scenic.*direct"),
        ({"device": "cuda:99"}, ValueError, "cuda:99"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"threads": "2"}, TypeError, "threads must be an integer"),
        ({"queries": np.ones(7)}, ValueError, "7.*4|4.*7"),
        ({"queries": [[1, 2, 3, 4], [1, 2, np.nan, 4]]}, ValueError, "row 1.*column 2"),
        ({"items": np.ones(4)}, ValueError, "items must have 2 dimensions"),
        ({"queries": np.ones((1, 1, 4))}, ValueError, "queries .* 3 dimensions"),
        ({"queries": 1.0}, ValueError, "queries .* 0 dimensions"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        nw.knn(**{"items": COLLEAGUES, "queries": COLLEAGUES, **arguments})


@pytest.mark.parametrize(
    ("ids", "error", "message"),
    [
        (7, ValueError, "7"),
        ([0, -1], ValueError, "-1"),
        (np.uint64(2**64 - 1), ValueError, "beyond"),
        (2**70, TypeError, "integers of at most 64 bits"),
        ([[0]], ValueError, "flat sequence"),
        (np.ma.masked_equal([0, 1], 1), ValueError, "masked"),
        (1.0, TypeError, "integers"),
        ([True, False], TypeError, "integers"),
        ("Alice", TypeError, "str"),
    ],
)
def test_a_bad_id_is_named(ids, error, message):
    with pytest.raises(error, match=message):
        nw.Index(COLLEAGUES).like(ids)


def test_the_installed_command_is_native_and_of_the_same_version():
    command = Path(sysconfig.get_path("scripts"), "nearwise")
    assert command.read_bytes().startswith(b"\x7fELF")
    assert nw.__version__ == importlib.metadata.version("nearwise")
    assert nw.__version__ in subprocess.check_output([command, "--version"], text=True)


def test_the_package_ships_its_types():
    package = importlib.resources.files("nearwise")
    assert (package / "py.typed").is_file()
    assert "def knn(items: numpy.typing.ArrayLike" in (package / "_native.pyi").read_text()
