"""Matches four colleagues by their interests, then finds the neighbours of 10,000 images among 60,000."""

import gzip
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import nearwise as nw

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # From Debian's dataset-fashion-mnist.


def match_colleagues() -> None:
    interests = {"Alice": [5, 1, 0, 6], "Bob": [0, 10, 3, 0], "Carol": [2, 6, 3, 2], "Dave": [7, 2, 1, 8]}
    names = list(interests)
    scores, ids = nw.Index(list(interests.values()), metric="cosine").join(k=1)

    print("Whose interests are most alike?")
    for name, score, other in zip(names, scores[:, 0], ids[:, 0], strict=True):
        print(f"  {name:<5}  {names[other]:<5}  cosine {score:.5f}")


def read_fashion_mnist(part: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The images of "train" or "t10k", as rows of 784 pixels, and their labels."""
    images = gzip.decompress((FASHION_MNIST / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FASHION_MNIST / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784), np.frombuffer(labels, np.uint8, offset=8)


def search_images() -> None:
    items, item_labels = read_fashion_mnist("train")
    queries, query_labels = read_fashion_mnist("t10k")

    start = time.perf_counter()
    index = nw.Index(items, metric="euclidean")
    built = time.perf_counter()
    _, ids = index.search(queries, k=10)
    searched = time.perf_counter()
    report = index.explain(queries, k=10)

    print(f"The exact 10 nearest of {len(index):,} Fashion-MNIST images, for each of {len(queries):,} others")
    print(f"  build    {built - start:.2f} s")
    print(f"  search   {searched - built:.2f} s on {report.threads} threads")
    print(f"  route    {report.route}, {report.instruction_set}; {report.refined:.2%} of pairs scored in float64")
    print(f"  nearest  the same kind of garment for {np.mean(item_labels[ids[:, 0]] == query_labels):.2%} of queries")


if __name__ == "__main__":
    match_colleagues()
    print()
    search_images()
