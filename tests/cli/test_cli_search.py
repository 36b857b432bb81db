"""The commands give the right answers, and refuse wrong usage."""

import re

import numpy as np
import pytest


def test_join_matches_the_four_colleagues(nearwise, colleagues):
    close, fair = pytest.approx(0.99376, abs=5e-6), pytest.approx(0.90782, abs=5e-6)
    assert nearwise.hits("join", colleagues, "-k", 1) == [
        ("Alice", 1, "Dave", close),
        ("Bob", 1, "Carol", fair),
        ("Carol", 1, "Bob", fair),
        ("Dave", 1, "Alice", close),
    ]


def test_like_is_the_join_of_the_named_items(nearwise, colleagues):
    joined = nearwise.hits("join", colleagues)
    assert len(joined) == 4 * 3
    assert nearwise.hits("search", colleagues, "--like", "Dave", "Bob") == joined[9:] + joined[3:6]


def test_queries_are_matched_by_column_name(nearwise, colleagues):
    queries = b"who;jazz;cooking;chess;hiking\nEve;6;0;1,5;5\n"
    hits = nearwise.hits("search", colleagues, "-", "-k", 1, "--metric", "Euclidean", feed=queries)
    assert hits == [("Eve", 1, "Alice", 0.5)]


def test_scores_keep_every_digit(nearwise, tmp_path):
    np.save(tmp_path / "items.npy", [[3, -4], [3, 4]])
    hits = nearwise.hits("search", tmp_path / "items.npy", "-", "--threads", 1, "--device", "cpu", feed=b"5,12")
    assert hits == [("0", 1, "1", 63 / 65), ("0", 2, "0", -33 / 65)]


def test_siftsmall_has_its_published_neighbours(nearwise, shared_data):
    base, queries, truth = (
        shared_data / "siftsmall" / f"siftsmall_{name}" for name in ("base.fvecs", "query.fvecs", "groundtruth.ivecs")
    )
    hits = nearwise.hits("search", base, queries, "-k", 100, "--metric", "euclidean")
    ids, scores = (np.array([hit[column] for hit in hits], float).reshape(100, 100) for column in (2, 3))

    items, points = (np.fromfile(path, "<f4").reshape(-1, 129)[:, 1:].astype(float) for path in (base, queries))
    published = np.fromfile(truth, "<i4").reshape(-1, 101)[:, 1:]
    for neighbours in (published, ids.astype(int)):
        np.testing.assert_array_equal(scores, np.linalg.norm(items[neighbours] - points[:, None], axis=2))
    assert (ids != published).any(axis=1).sum() <= 9  # The queries with ties, which were published in another order.


def test_explain_goes_to_standard_error(nearwise, colleagues):
    status, output, messages = nearwise.run("join", colleagues, "--explain")
    assert (status, output) == nearwise.run("join", colleagues)[:2]
    assert re.fullmatch(r"nearwise: route \w+, .*instruction set \S+, .*% of pairs refined\n", messages)


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [(["--version"], r"^nearwise \d+\.\d+\.\d+\n$"), (["devices"], r"^cpu +\S"), (["search", "--help"], "--like ID")],
)
def test_information_goes_to_standard_output(nearwise, arguments, pattern):
    status, output, messages = nearwise.run(*arguments)
    assert (status, messages) == (0, "")
    assert re.search(pattern, output)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give a command"),
        ("serch", "serch"),
        ("join", "ITEMS"),
        ("join a -k 0", "at least 1"),
        ("join a -k -3", "at least 1"),
        ("join a -k 1.5", "whole number"),
        ("join a --threads 99999999999", "out of range"),
        ("join a --metric manhattan", "euclidean"),
        ("search a", "QUERIES or --like"),
        ("search a b --like c", "excludes"),
        ("search - -", "both be standard input"),
    ],
)
def test_wrong_usage_exits_with_2(nearwise, arguments, cause):
    assert cause in nearwise.error(*arguments.split(), status=2)


def test_bad_input_exits_with_1(nearwise, colleagues, tmp_path):
    np.save(tmp_path / "nan.npy", [[1, 2, 3], [4, 5, np.nan]])
    assert "row 1, column 2" in nearwise.error("join", tmp_path / "nan.npy")
    assert {"3", "4"} <= set(re.findall(r"\d+", nearwise.error("search", colleagues, "-", feed=b"1,2,3")))
    assert 'no row named "Zed"' in nearwise.error("search", colleagues, "--like", "Zed")
    assert "absent.csv: No such file" in nearwise.error("join", tmp_path / "absent.csv")
    assert "abacus" in nearwise.error("join", colleagues, "--device", "abacus")
