"""The statistics of a benchmark, which is a file bench_X.py beside this one:

    '''A title. What follows the first line is the method, in Markdown.'''

    def results() -> Iterator[Result]:
        runs = interleave(10, ours=our_milliseconds, peer=its_milliseconds)
        yield Result("a start", "ms", estimate(runs["ours"]), 100, {"peer": estimate(runs["peer"])})
"""
import math
import random
import statistics
import time
from dataclasses import dataclass, field
from typing import Callable, Optional, Sequence, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float = 0  # half of the 95% confidence interval


@dataclass(frozen=True)
class Result:
    """One row of the report. All its figures are in `unit`, and less is better."""
    what: str
    unit: str
    measured: Estimate
    target: Optional[float] = None
    peers: dict[str, Estimate] = field(default_factory=dict)
    floor: Optional[Estimate] = None  # the least that any tool could cost, such as an empty probe
    predicted: Optional[float] = None  # probe hits times the cost of a hit, as a cross-check
    note: str = ""
    column: str = ""  # makes it a cell of the section's grid, in the row `what`

    def verdict(self) -> str:
        if self.target is None:
            return ""
        if max(self.measured.value + self.measured.margin, self.predicted or 0) <= self.target:
            return "met"
        if self.measured.value - self.measured.margin > self.target:
            return "missed"
        return "unclear"


def estimate(samples: Sequence[float]) -> Estimate:
    """The mean without the lowest and the highest fifth, with Tukey and McLaughlin's interval."""
    cut = len(samples) // 5
    kept = sorted(samples)[cut:len(samples) - cut]
    freedom = len(kept) - 1
    if not freedom:
        return Estimate(kept[0])
    student = {1: 12.71, 2: 4.30, 3: 3.18}.get(freedom, 1.96 + 2.37 / freedom + 3.5 / freedom**2)
    winsorised = kept + cut * [kept[0], kept[-1]]
    return Estimate(statistics.fmean(kept),
                    student * statistics.stdev(winsorised) * math.sqrt(len(samples)) / len(kept))


def interleave(rounds: int, seconds: float = 0, /,
               **variants: Callable[[], T]) -> dict[str, list[T]]:
    """Runs each variant once a round, in shuffled order, so that drift hits all alike.

    It goes on until it has done the rounds and used the seconds.
    """
    samples: dict[str, list[T]] = {name: [] for name in variants}
    shuffler, deadline = random.Random(1), time.monotonic() + seconds
    while rounds > 0 or time.monotonic() < deadline:
        for name in shuffler.sample(list(variants), len(variants)):
            samples[name].append(variants[name]())
        rounds -= 1
    return samples


def extra_percent(plain: Sequence[float], other: Sequence[float]) -> Estimate:
    """How much more the other takes, pair by pair."""
    typical = statistics.median(plain)
    return estimate([100 * (b - a) / typical for a, b in zip(plain, other, strict=True)])
