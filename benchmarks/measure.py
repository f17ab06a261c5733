"""A time means little on an unknown machine, so each is set beside a baseline of the same run."""

import gc
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median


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


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(*timers: Callable[[], float], rounds: int = 5) -> list[float]:
    """The median of each. They take turns, because a shared machine's speed drifts."""
    os.sync()  # or the kernel would still be writing out the data that was just made
    gc.freeze()  # or a baseline would pay for collecting all that this process has imported
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [median(own) for own in zip(*times, strict=True)]
