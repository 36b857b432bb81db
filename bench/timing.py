"""Races contenders fairly: interleaved, on fresh queries, each on cores that the last one has left."""

import itertools
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bench.data import Array

Call = Callable[[Array], Any]

ROUNDS = 3  # At least; quick contenders go on for more.
MOST_ROUNDS = 9
RACE_SECONDS = 4.0  # Rounds beyond the least are run while long calls have taken less than this.
SHORT_SECONDS = 0.01  # A shorter call is timed in a loop of about this length.


@dataclass
class Contender:
    name: str
    call: Call
    times: list[float] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)  # For the first ROUNDS batches.

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


def race(
    ours: Call, peers: Mapping[str, Call], batches: list[Array], *, keep_answers: bool = True
) -> tuple[Contender, Contender]:
    """Returns our contender and the fastest peer. Round n searches batch n."""
    us = Contender("nearwise", ours)
    rivals = _shortlist([Contender(*peer) for peer in peers.items()], batches)
    start = time.perf_counter()
    for turn in range(MOST_ROUNDS):
        for contender in (us, *rivals):
            seconds, answer = _time(contender.call, batches, turn)
            contender.times.append(seconds)
            if keep_answers and turn < ROUNDS:
                contender.answers.append(answer)
            del answer  # It may be as large as the items.
        rivals = _near_fastest(rivals, {rival.name: min(rival.times) for rival in rivals}, within=1.3)
        short = min(rival.seconds for rival in rivals) < SHORT_SECONDS  # A loop has already averaged these.
        if turn + 1 >= ROUNDS and (short or time.perf_counter() - start > RACE_SECONDS):
            break
    return us, min(rivals, key=lambda rival: rival.seconds)


def _shortlist(peers: list[Contender], batches: list[Array]) -> list[Contender]:
    """Tries every peer on a slice of the queries, which spares the slow ones whole rounds."""
    if len(peers) == 1:
        return peers
    slices = [batch[: min(1000, max(200, len(batch) // 10))] for batch in batches]
    return _near_fastest(peers, {peer.name: _probe(peer.call, slices) for peer in peers}, within=2.5)


def _probe(call: Call, slices: list[Array]) -> float:
    seconds, _ = _time(call, slices, -1)
    # A library's first call also starts its threads, which may be most of a quick one.
    return min(seconds, _time(call, slices, -2)[0]) if SHORT_SECONDS < seconds < 0.1 else seconds


def _near_fastest(peers: list[Contender], seconds: dict[str, float], within: float) -> list[Contender]:
    return [peer for peer in peers if seconds[peer.name] <= within * min(seconds.values())]


def _time(call: Call, batches: list[Array], turn: int) -> tuple[float, Any]:
    """The seconds that one call takes, and the answer for the batch of this turn."""
    _settle()
    start = time.perf_counter()
    answer = call(batches[turn % len(batches)])
    seconds = time.perf_counter() - start
    # The first call after a pause is cold, so the loop grows until it is long enough at the warm rate.
    fresh = itertools.islice(itertools.cycle(batches), turn % len(batches) + 1, None)
    count = 1
    while count * seconds < SHORT_SECONDS:
        count = int(1.3 * SHORT_SECONDS / seconds) + 1
        loop = list(itertools.islice(fresh, count))
        start = time.perf_counter()
        for batch in loop:
            call(batch)
        seconds = (time.perf_counter() - start) / count
    return seconds, answer


def _settle() -> None:
    """Waits until the idle threads of OpenMP, BLAS and TBB have stopped spinning, or for a second."""
    for _ in range(100):
        busy = time.process_time()
        time.sleep(0.01)  # Longer than a scheduler tick, by which other threads' time is counted.
        if time.process_time() - busy < 0.001:
            return
