"""A compiler that includes jitsnoop.h

The program is `tests/workloads/header/speed.c`: compiles that hold nothing but the header's calls,
with one allocation in each phase and names of 15 to 17 bytes. It reads its own CPU time, which
includes that of the probes. A figure for a phase is that of a whole compile of 30 phases, with its
begin and its end, divided by 30. bpftrace builds the histograms of time and bytes for each phase
name from a probe at the phase's begin and one at its end; it keeps no peaks, nesting or functions.

The rows on growth change one thing each. Where targets run the same file, the kernel asks at each
hit which of their links is meant, and that grows with their number.
"""
import contextlib
import shutil
import statistics
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, Optional

from harness import ROOT, WORKLOADS, Process, Word, run, wait_until
from measure import Result, estimate, interleave
from usage import COMMANDS, DETAILS, cpu_under, watching

PHASES = 30
CALLS = 2 + 3 * PHASES
ROUNDS = 10

PEER = """
usdt:PROGRAM:jitsnoop:phase_begin { @began[tid] = nsecs; }
usdt:PROGRAM:jitsnoop:phase_end {
    $name = str(arg1);
    @ns[$name] = hist(nsecs - @began[tid]);
    @bytes[$name] = hist(arg4);
}
interval:ms:20 /!@told/ { @told = 1; printf("Tracing\\n"); }
"""

Watcher = Callable[[list[Process]], contextlib.AbstractContextManager[Process]]


def build(program: Path, *flags: str) -> Path:
    run("cc", "-O2", "-pthread", f"-I{ROOT}/usdt", *flags, "-o", program,
        WORKLOADS / "header" / "speed.c")
    return program


def jitsnoop(verb: str, detail: str) -> Watcher:
    return lambda targets: watching(verb, detail, "-p", ",".join(str(t.pid) for t in targets))


def bpftrace(targets: list[Process]) -> Process:
    """Only ever on one thread: its programs have no guard against being preempted."""
    return Process("bpftrace", "-B", "none", "-p", targets[0].pid, "-e",
                   PEER.replace("PROGRAM", targets[0].command[0]))


def phase_ns(program: Path, watcher: Optional[Watcher], compiles: int = 20_000,
             phases: int = PHASES, threads: int = 1, names: int = 0, functions: int = 1,
             processes: int = 1, own_files: bool = False) -> float:
    """Of the second of two runs, so that every row and name is already there."""
    with contextlib.ExitStack() as stack:
        targets = [stack.enter_context(Process(
            shutil.copy(program, f"{program}-{index}") if own_files else program,
            compiles // threads, phases, threads, names or phases, functions))
            for index in range(processes)]
        for target in targets:
            target.wait_for("ready")
        if watcher:
            stack.enter_context(watcher(targets)).wait_for("Tracing")
        for target in targets:
            target.send("\n\n")
        wait_until(lambda: all(t.stdout.count("enabled") == 2 for t in targets), "the compiles")
    ns, _, _, enabled = zip(*(target.stdout.splitlines()[-1].split() for target in targets))
    assert set(enabled) == {"1" if watcher or program.name == "alone" else "0"}
    return statistics.fmean(map(float, ns)) / phases


def own_cost(program: Path) -> Result:
    command: list[Word] = ["sh", "-c", 'echo | "$@"', "sh", program, 200_000, PHASES, 1, PHASES, 1]
    runs = [cpu_under("stat", "phases", command) for _ in range(5)]
    return Result("the `cost` that it reports, against the program's CPU time", "% off",
                  estimate([100 * abs(each.predicted / each.target - 1) for each in runs]), 30)


def growth(under_stat: Callable[..., float]) -> Iterator[Result]:
    def in_processes(own_files: bool, count: int) -> float:
        return under_stat(compiles=2000, processes=count, own_files=own_files)

    steps: dict[str, tuple[Callable[[int], float], tuple[int, ...]]] = {
        "threads": (lambda count: under_stat(threads=count), (1, 10, 100)),
        "targets": (partial(in_processes, True), (1, 10, 100)),
        "targets of one file": (partial(in_processes, False), (1, 10, 100)),
        "names of phases": (lambda count: under_stat(names=count), (30, 300, 900)),
        "functions": (lambda count: under_stat(functions=count), (200, 2_000, 20_000)),
        "phases in a compile": (lambda count: under_stat(phases=count), (3, 30, 300))}
    for what, (measure, counts) in steps.items():
        few, more, most = map(estimate, interleave(
            5, **{str(count): partial(measure, count) for count in counts}).values())
        yield Result(f"a phase, with {counts[2]:,} {what}", "ns", most,
                     note=f"{few.value:.0f} with {counts[0]:,}; "
                          f"{more.value:.0f} with {counts[1]:,}")


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        ours = build(Path(folder, "ours"))
        plain = build(Path(folder, "plain"), "-DPLAIN_PROBES")
        alone = build(Path(folder, "alone"), "-DSWITCHED_ON")
        under_stat = partial(phase_ns, ours, jitsnoop("stat", "phases"))
        runs = {name: estimate(samples) for name, samples in interleave(
            ROUNDS, off=lambda: phase_ns(ours, None, 1_000_000) * PHASES / CALLS, on=under_stat,
            alone=partial(phase_ns, alone, None), short=partial(under_stat, phases=1),
            peer=partial(phase_ns, plain, bpftrace, 2_000)).items()}
        yield Result("a call, with no collector", "ns", runs["off"], 1)
        yield Result("a phase, under `stat`", "ns", runs["on"], runs["peer"].value / 20,
                     {"bpftrace": runs["peer"]})
        yield Result("of that, in the header itself", "ns", runs["alone"])
        yield Result("a whole compile of one phase", "ns", runs["short"])
        yield own_cost(ours)
        yield from growth(under_stat)
        cells = interleave(5, **{
            f"{verb} {detail}": partial(phase_ns, ours, jitsnoop(verb, detail), 2_000)
            for detail in DETAILS for verb in COMMANDS})
    for name, samples in cells.items():
        verb, detail = name.split()
        yield Result(f"`{verb}`", "ns for a phase", estimate(samples),
                     column=f"`--detail {detail}`")
