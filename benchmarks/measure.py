"""A time means little on an unknown machine, so each is set beside a baseline of the same run."""

import timeit
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    work: str
    baseline: str
    seconds: float
    baseline_seconds: float
    target: float  # the least `speedup` that passes; under 1 where the baseline is a floor
    note: str = ""

    @property
    def speedup(self) -> float:
        return self.baseline_seconds / self.seconds


def timed(work: Callable[[], object], repeat: int = 1) -> float:
    """The best wall time, with the garbage collector on as it is for users."""
    return min(timeit.repeat(work, setup="gc.enable()", number=1, repeat=repeat))
