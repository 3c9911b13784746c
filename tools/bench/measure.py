"""What benchmarks measure with. A benchmark is a file bench_X.py beside this one:

    '''A title. What follows the first line is the method, in Markdown.'''

    def results() -> Iterator[Result]:
        runs = interleave(plain=lambda: cpu_of(command), probed=lambda: cpu_under_stat(command))
        yield overhead("tsc under `stat`", runs["plain"], runs["probed"], target=2)
"""
import math
import os
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Optional, Sequence, TypeVar

from harness import Json, Process, Stat, Word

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
    peer: Optional[Estimate] = None
    peer_name: str = ""
    floor: Optional[Estimate] = None  # the least that any tool could cost, such as an empty probe
    predicted: Optional[float] = None  # probe hits times the cost of a hit, as a cross-check
    note: str = ""

    def verdict(self) -> str:
        if self.target is None:
            return ""
        if self.measured.value + self.measured.margin <= self.target:
            return "met"
        if self.measured.value - self.measured.margin > self.target:
            return "missed"
        return "within noise"


def estimate(samples: Sequence[float]) -> Estimate:
    """The mean, with Student's interval."""
    freedom = len(samples) - 1
    if not freedom:
        return Estimate(samples[0])
    student = {1: 12.71, 2: 4.30, 3: 3.18}.get(freedom, 1.96 + 2.37 / freedom + 3.5 / freedom**2)
    return Estimate(statistics.fmean(samples),
                    student * statistics.stdev(samples) / math.sqrt(len(samples)))


def interleave(rounds: int = 10, **variants: Callable[[], T]) -> dict[str, list[T]]:
    """Runs each variant once a round, in turning order, so that drift hits all alike.

    One more round comes first, to fill the caches, and is thrown away.
    """
    names = list(variants)
    samples: dict[str, list[T]] = {name: [] for name in names}
    for turn in range(rounds + 1):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(variants[name]())
    return {name: each[1:] for name, each in samples.items()}


def extra_percent(plain: Sequence[float], other: Sequence[float]) -> Estimate:
    """How much more the other takes, pair by pair."""
    typical = statistics.fmean(plain)
    return estimate([100 * (b - a) / typical for a, b in zip(plain, other, strict=True)])


@dataclass(frozen=True)
class Cpu:
    """The CPU seconds of one run."""
    target: float  # the command and its children; a probe's time is the target's
    collector: float = 0
    predicted: float = 0  # what the recording says that its probes cost
    recording: Optional[Json] = None


def cpu_seconds(pid: int) -> float:
    """Of all threads of a process that runs or is not yet reaped, without its children."""
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid() names


def resident_mb(pid: int, field: str = "VmRSS") -> float:
    """VmHWM gives the peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def reap(process: Process, expected: int = 0) -> tuple[float, float]:
    """The CPU seconds of the process itself, and of its children."""
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    own = cpu_seconds(process.pid)
    _, status, usage = os.wait4(process.pid, 0)
    process.popen.returncode = os.waitstatus_to_exitcode(status)
    assert process.status == expected, (
        f"{process.command} exited with {process.status}:\n{process.stderr[-4000:]}")
    return own, usage.ru_utime + usage.ru_stime - own


def cpu_of(command: Sequence[Word], status: int = 0, **options: Any) -> Cpu:
    with Process(*command, **options) as process:
        return Cpu(sum(reap(process, status)))


def cpu_under_stat(command: Sequence[Word], *words: Word, status: int = 0, **options: Any) -> Cpu:
    """Runs the command under `jitsnoop stat WORDS`."""
    stat = Stat(*words, "--", *command, **options)
    try:
        collector, target = reap(stat, status)
    finally:
        stat.__exit__()
    return Cpu(target, collector, stat.recording["cost"]["estimated_ns"] / 1e9, stat.recording)


def overhead(what: str, plain: Sequence[Cpu], probed: Sequence[Cpu],
             target: Optional[float] = None, peer: Sequence[Cpu] = (),
             peer_name: str = "") -> Result:
    """The row for the target's extra CPU time, from interleaved runs."""
    seconds = [run.target for run in plain]
    collector = statistics.fmean(run.collector for run in probed)
    return Result(
        what, "% more CPU", extra_percent(seconds, [run.target for run in probed]), target,
        peer=extra_percent(seconds, [run.target for run in peer]) if peer else None,
        peer_name=peer_name,
        predicted=100 * sum(run.predicted for run in probed) / sum(seconds),
        note=f"{len(plain)} pairs of {statistics.fmean(seconds):.2f} s; "
             f"the collector itself took {1000 * collector:.0f} ms")
