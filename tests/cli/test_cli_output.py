"""Where results go: terminals, files and pipes, and what happens when those fail."""

import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest


def test_a_terminal_gets_a_table(nearwise, colleagues, terminal):
    nearwise.run("search", colleagues, "--like", "Alice", "Bob", "-k", 1, stdout=terminal.device)
    assert terminal.read_all().splitlines() == [
        "query  rank  id        score",
        "Alice     1  Dave   0.993761",
        "Bob       1  Carol  0.907816",
    ]


@pytest.mark.parametrize(
    ("arguments", "feed"),
    [(["-"], b"a\x1b[2J,1\nb,2\n"), (["-"], b"a,1\nb,2\nc,\x1b[2J\n"), (["\x1b[2J"], b""), (["-", "--\x1b[2J"], b"")],
)
def test_control_characters_never_reach_a_terminal(nearwise, terminal, arguments, feed):
    nearwise.run("join", *arguments, feed=feed, stdout=terminal.device, stderr=terminal.device)
    shown = terminal.read_all()
    assert r"\x1b[2J" in shown
    assert "\x1b[2J" not in shown


def test_a_file_is_replaced_only_on_success(nearwise, colleagues, tmp_path):
    result = tmp_path / "result.csv"
    result.write_text("old")
    nearwise.error("search", colleagues, "--like", "Zed", "-o", result)

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "cannot write" in nearwise.error("join", colleagues, "-o", result, preexec_fn=fill_the_disk)
    assert result.read_text() == "old"

    assert nearwise.run("join", colleagues, "-o", result.name, cwd=tmp_path) == (0, "", "")
    assert result.read_text() == nearwise.run("join", colleagues)[1]
    assert set(tmp_path.iterdir()) == {colleagues, result}


def test_an_input_is_never_overwritten(nearwise, colleagues):
    before = colleagues.read_text()
    assert "also an input" in nearwise.error("join", colleagues, "-o", colleagues)
    with colleagues.open("a") as appended:
        assert "also an input" in nearwise.error("join", colleagues, stdout=appended)
    assert colleagues.read_text() == before


def test_a_named_pipe_is_written_directly(nearwise, colleagues, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        assert nearwise.run("join", colleagues, "-o", tmp_path / "pipe") == (0, "", "")
        assert pipe.read() == nearwise.run("join", colleagues)[1]


def test_a_full_device_is_an_error(nearwise, colleagues):
    with Path("/dev/full").open("w") as full:
        assert "standard output: No space left" in nearwise.error("join", colleagues, stdout=full)


def test_a_closed_pipe_is_quiet(nearwise, colleagues):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert nearwise.run("join", colleagues, stdout=pipe) == (-signal.SIGPIPE, "", "")


def test_long_work_shows_progress_and_stops_at_ctrl_c(nearwise, terminal, tmp_path):
    items = tmp_path / "items.npy"
    np.save(items, np.random.default_rng(0).integers(0, 256, (400_000, 64), np.uint8))
    with nearwise.start(
        *("join", items, "--threads", 1, "-o", tmp_path / "result.csv"),
        stderr=terminal.device,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits it ignored.
    ) as process:
        try:
            terminal.read_until(b"Searching")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    shown = terminal.read_all()
    assert "% [" in shown
    assert shown.endswith("\r\x1b[K")
    assert list(tmp_path.iterdir()) == [items]
