"""The examples in the README, the docs and examples/ run, and print what they claim to."""

import doctest
import re
from pathlib import Path

import pytest

import nearwise as nw

ROOT = Path(__file__).parents[2]


def python_blocks(page):
    return re.findall(r"^```(?:python|pycon)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def assert_session_holds(text, names):
    session = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    assert doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed == 0
    names.update(session.globs)


PAGES = [page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]) if python_blocks(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in python_blocks(page):
        if block.startswith(">>>"):
            assert_session_holds(block, names)
        else:
            exec(compile(block, page.name, "exec"), names)


def test_the_package_docstring_holds():
    assert_session_holds(nw.__doc__, {})


def test_the_demo_matches_colleagues_and_classifies_fashion_mnist(run_python):
    printed = run_python((ROOT / "examples/demo.py").read_text())
    assert "Alice  Dave   cosine 0.99376" in printed
    assert "Bob    Carol  cosine 0.90782" in printed
    assert "84.97% of queries" in printed  # The accuracy of the exact nearest neighbour on raw pixels.
