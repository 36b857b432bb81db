"""Results, and their Markdown."""

from dataclasses import dataclass
from typing import ClassVar

from bench.machine import Ceilings


@dataclass(frozen=True)
class Target:
    """Ratios to the fastest peer."""

    must: float
    aim: float


@dataclass(frozen=True)
class Speed:
    HEADER: ClassVar = (
        "workload | nearwise | fastest peer | its time | its recall | ratio | must | aim | of ceiling | verdict"
    )

    workload: str
    target: Target
    seconds: float
    peer: str
    peer_seconds: float
    right: bool = True
    peer_recall: float | None = None
    operations: float = 0  # What a full 8-bit screen computes, where that limits it.
    bytes: float = 0  # What it reads, where that does.

    def share_of(self, ceilings: Ceilings) -> tuple[float, str]:
        work, ceiling = (self.bytes, ceilings.bytes) if self.bytes else (self.operations, ceilings.operations)
        share = work / self.seconds / ceiling if ceiling else 0
        return share, f"{share:.0%} {'reading' if self.bytes else 'int8'}" if share else ""

    def verdict(self, ceilings: Ceilings) -> str:
        ratio = self.peer_seconds / self.seconds
        if not self.right:
            return "WRONG"
        if ratio >= self.target.must:
            return "aim" if ratio >= self.target.aim else "must"
        # Codes are a quarter of the bytes, so no scan gains 4x on a peer that also reads at full bandwidth.
        return "must (bandwidth)" if self.bytes and self.share_of(ceilings)[0] >= 0.9 else "MISS"

    def cells(self, ceilings: Ceilings) -> list[str]:
        recall = "" if self.peer_recall is None else f"{self.peer_recall:.0%}"
        times = [_duration(self.seconds), self.peer, _duration(self.peer_seconds), recall]
        ratios = [f"{self.peer_seconds / self.seconds:.2f}x", f"{self.target.must:g}x", f"{self.target.aim:g}x"]
        return [self.workload, *times, *ratios, self.share_of(ceilings)[1], self.verdict(ceilings)]


@dataclass(frozen=True)
class Memory:
    HEADER: ClassVar = "workload | memory | limit | verdict"

    workload: str
    used: float
    limit: float
    unit: str

    def verdict(self, _ceilings: Ceilings) -> str:
        return "must" if self.used <= self.limit else "MISS"

    def cells(self, ceilings: Ceilings) -> list[str]:
        return [self.workload, f"{self.used:.3g}{self.unit}", f"{self.limit:g}{self.unit}", self.verdict(ceilings)]


Row = Speed | Memory


class Printer:
    """Prints rows as they come, and starts a new table when their kind changes."""

    def __init__(self, ceilings: Ceilings) -> None:
        self._ceilings = ceilings
        self._rows: list[Row] = []

    def add(self, rows: list[Row]) -> None:
        for row in rows:
            if not self._rows or type(row) is not type(self._rows[-1]):
                print(f"\n| {row.HEADER} |\n|{'---|' * (row.HEADER.count('|') + 1)}")
            print("| " + " | ".join(row.cells(self._ceilings)) + " |", flush=True)
            self._rows.append(row)

    def finish(self) -> bool:
        """Sums up, and returns whether every answer was right."""
        verdicts = [row.verdict(self._ceilings) for row in self._rows]
        print(f"\n{len(verdicts)} rows: {verdicts.count('MISS')} below their must, {verdicts.count('WRONG')} wrong.")
        return "WRONG" not in verdicts


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"
