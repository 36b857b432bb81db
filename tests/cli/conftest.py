"""Fixtures that run the real executable, through pipes or on a terminal."""

import csv
import io
import os
import pty
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
PATIENCE = 120  # Seconds before a command counts as hung.


class Command:
    def __init__(self, executable):
        self.executable = executable

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen([self.executable, *map(str, arguments)], **options)

    def run(self, *arguments, feed=b"", **options):
        """Returns the exit status, standard output and standard error."""
        with self.start(*arguments, stdin=subprocess.PIPE, **options) as process:
            try:
                output, messages = process.communicate(feed, timeout=PATIENCE)
            finally:
                process.kill()
        return process.returncode, (output or b"").decode(), (messages or b"").decode()

    def hits(self, *arguments, **options):
        """Returns (query, rank, id, score) for each line of a run that must succeed quietly."""
        status, output, messages = self.run(*arguments, **options)
        assert (status, messages) == (0, "")
        header, *rows = csv.reader(io.StringIO(output, newline=""))
        assert header == ["query", "rank", "id", "score"]
        return [(query, int(rank), item, float(score)) for query, rank, item, score in rows]

    def error(self, *arguments, status=1, **options):
        """Returns the one line that a run which must fail prints."""
        actual, output, messages = self.run(*arguments, **options)
        assert (actual, output, messages.count("\n")) == (status, "", 1), messages
        assert messages.startswith("nearwise: ")
        return messages


class Terminal:
    def __init__(self):
        self.screen, self.device = pty.openpty()

    def read_until(self, wanted):
        shown = b""
        while wanted not in shown:
            assert select.select([self.screen], [], [], PATIENCE)[0], f"waited for {wanted!r}, saw {shown!r}"
            shown += os.read(self.screen, 1)
        return shown.decode().replace("\r\n", "\n")

    def read_all(self):
        os.write(self.device, b"\0")
        return self.read_until(b"\0")[:-1]


@pytest.fixture(scope="session")
def nearwise():
    folders = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    executable = os.environ.get("NEARWISE_CLI") or shutil.which("nearwise", path=folders)
    assert executable, "install nearwise, or point NEARWISE_CLI at the executable"
    return Command(Path(executable).resolve())


@pytest.fixture
def terminal():
    opened = Terminal()
    yield opened
    os.close(opened.screen)
    os.close(opened.device)


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets in ../shared/data are absent")
    return SHARED_DATA


@pytest.fixture
def colleagues(tmp_path):
    path = tmp_path / "colleagues.csv"
    path.write_text("name,hiking,chess,cooking,jazz\nAlice,5,1,0,6\nBob,0,10,3,0\nCarol,2,6,3,2\nDave,7,2,1,8\n")
    return path
