"""Files that other programs wrote are read as those programs read them."""

import gzip
import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest

MATRIX = np.array([[0, 1, 2], [3, 0, 127]])


@pytest.fixture
def values_in(nearwise, tmp_path):
    """Recovers a file's values as its dot products with the unit vectors."""

    def recover(path, columns, **options):
        np.save(tmp_path / "units.npy", np.eye(columns))
        hits = nearwise.hits("search", tmp_path / "units.npy", path, "--metric", "dot", "-k", columns, **options)
        values = np.full((len(hits) // columns, columns), np.nan)
        for row, _, column, score in hits:
            values[int(row), int(column)] = score
        return values.tolist()

    return recover


@pytest.mark.parametrize("code", ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?"])
def test_npy_of_every_type_and_order(values_in, tmp_path, code):
    for byte_order, order in ("<C", ">F"):
        array = MATRIX.astype(byte_order + code, order=order)
        np.save(tmp_path / "a.npy", array)
        assert values_in(tmp_path / "a.npy", 3) == array.tolist()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_format_through_a_pipe(values_in, tmp_path, pack):
    np.save(tmp_path / "a.npy", MATRIX)
    np.savetxt(tmp_path / "a.txt", MATRIX, header="x y z")
    for contents in (
        (tmp_path / "a.npy").read_bytes(),
        (tmp_path / "a.txt").read_bytes(),
        struct.pack(">4B2I6d", 0, 0, 0x0E, 2, 2, 3, *MATRIX.flat),
        *(b"".join(struct.pack(f"<i3{code}", 3, *row) for row in MATRIX) for code in "fBi"),
    ):
        assert values_in("-", 3, feed=pack(contents)) == MATRIX.tolist()


def test_a_pipe_with_a_path(values_in):
    reader, writer = os.pipe()
    os.write(writer, b"1,2\n")
    os.close(writer)
    with os.fdopen(reader):
        assert values_in(f"/dev/fd/{reader}", 2, pass_fds=[reader]) == [[1, 2]]


def test_what_was_skipped_is_reported(nearwise, colleagues):
    status, output, messages = nearwise.run("join", "-", feed=b"Spring survey\n" + colleagues.read_bytes())
    assert (status, output) == nearwise.run("join", colleagues)[:2]
    assert "standard input: skipped" in messages
    assert "Spring survey" in messages


def test_public_npy_files(nearwise, values_in, shared_data):
    expected = json.loads((shared_data / "formats" / "expected.json").read_text())
    names = [name for name in expected if name.endswith(".npy")]
    assert len(names) > 60
    for name in names:
        path, shape = shared_data / "formats" / name, expected[name]["shape"]
        if not shape:
            assert "scalar" in nearwise.error("join", path)
        elif "V" in expected[name]["dtype"]:
            assert "structured" in nearwise.error("join", path)
        elif "nan" in expected[name]["values"]:
            assert "NaN" in nearwise.error("join", path)
        else:
            rows = np.reshape(expected[name]["values"], (shape[0] if len(shape) > 1 else 1, -1))
            assert values_in(path, rows.shape[1]) == rows.tolist(), name


@pytest.mark.parametrize(
    ("name", "header_lines"), [("glove/glove.6B.50d-relativized.txt", 0), ("formats/word-vectors/lee_fasttext.vec", 1)]
)
def test_public_word_vectors(nearwise, shared_data, name, header_lines):
    lines = [line.split() for line in (shared_data / name).read_text(encoding="utf-8").splitlines()[header_lines:]]
    words, vectors = [line[0] for line in lines], np.array([line[1:] for line in lines], float)
    distances = np.linalg.norm(vectors - vectors[words.index("water")], axis=1)
    hits = nearwise.hits("search", shared_data / name, "--like", "water", "--metric", "euclidean", "-k", len(words))
    assert [hit[3] for hit in hits] == pytest.approx(sorted(distances)[1:], rel=1e-14)
    assert hits[0][2] == words[np.argsort(distances)[1]]


def test_fashion_mnist(nearwise, tmp_path):
    path = Path("/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz")
    if not path.exists():
        pytest.skip("the Debian package dataset-fashion-mnist is not installed")
    np.save(tmp_path / "last.npy", np.frombuffer(gzip.decompress(path.read_bytes())[-784:], np.uint8))
    hits = nearwise.hits("search", path, tmp_path / "last.npy", "-k", 1, "--metric", "euclidean")
    assert hits == [("0", 1, "9999", 0)]
