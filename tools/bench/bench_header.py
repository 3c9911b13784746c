"""A compiler that includes jitsnoop.h

The program is `tests/workloads/header/speed.c`: compiles that hold nothing but the header's calls,
with one allocation in each phase and names of 15 to 17 bytes. It reads its own CPU time, which
includes that of the probes. A figure for a phase is that of a whole compile of 30 phases, with its
begin and its end, divided by 30. bpftrace builds the histograms of time and bytes for each phase
name from a probe at the phase's begin and one at its end; it keeps no peaks, nesting or functions.
"""
import statistics
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Callable, Iterator

from harness import ROOT, WORKLOADS, Process, Stat, run, wait_until
from measure import Result, estimate, interleave

PHASES = 30
CALLS = 2 + 3 * PHASES
ROUNDS = 6

PEER = """
usdt:PROGRAM:jitsnoop:phase_begin { @began[tid] = nsecs; }
usdt:PROGRAM:jitsnoop:phase_end {
    $name = str(arg1);
    @ns[$name] = hist(nsecs - @began[tid]);
    @bytes[$name] = hist(arg4);
}
interval:ms:20 /!@told/ { @told = 1; printf("Tracing\\n"); }
"""

Watcher = Callable[[Process], AbstractContextManager[object]]


def build(program: Path, *flags: str) -> Path:
    run("cc", "-O2", "-pthread", f"-I{ROOT}/usdt", *flags, "-o", program,
        WORKLOADS / "header" / "speed.c")
    return program


def nobody(_: Process) -> AbstractContextManager[object]:
    return nullcontext()


def stat(target: Process) -> Process:
    return Stat("-p", target.pid)


def bpftrace(target: Process) -> Process:
    """Only ever on one thread: its programs have no guard against being preempted."""
    peer = Process("bpftrace", "-B", "none", "-p", target.pid, "-e",
                   PEER.replace("PROGRAM", target.command[0]))
    peer.wait_for("Tracing")
    return peer


def compile_ns(program: Path, watcher: Watcher, compiles: int, threads: int = 1,
               names: int = PHASES, phases: int = PHASES) -> float:
    """Of the second of two runs, so that every row and name is already there."""
    with Process(program, compiles // threads, phases, threads, names) as target:
        target.wait_for("ready")
        with watcher(target):
            target.send("\n\n")
            wait_until(lambda: target.stdout.count("enabled") == 2, "the compiles")
    ns, _, _, enabled = target.stdout.splitlines()[-1].split()
    assert int(enabled) == (watcher is not nobody or program.name == "alone")
    return float(ns)


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        ours = build(Path(folder, "ours"))
        plain = build(Path(folder, "plain"), "-DPLAIN_PROBES")
        alone = build(Path(folder, "alone"), "-DSWITCHED_ON")
        runs = interleave(
            ROUNDS,
            off=lambda: compile_ns(ours, nobody, 1_000_000) / CALLS,
            on=lambda: compile_ns(ours, stat, 30_000) / PHASES,
            alone=lambda: compile_ns(alone, nobody, 30_000) / PHASES,
            short=lambda: compile_ns(ours, stat, 30_000, phases=1),
            peer=lambda: compile_ns(plain, bpftrace, 2_000) / PHASES,
            threads=lambda: compile_ns(ours, stat, 30_000, threads=10) / PHASES,
            names=lambda: compile_ns(ours, stat, 30_000, names=10 * PHASES) / PHASES)
    yield Result("a call, with no collector", "ns", estimate(runs["off"]), target=1)
    yield Result("a phase, under `stat`", "ns", estimate(runs["on"]),
                 target=statistics.fmean(runs["peer"]) / 20,
                 peer=estimate(runs["peer"]), peer_name="bpftrace")
    yield Result("of that, in the header itself", "ns", estimate(runs["alone"]))
    yield Result("a whole compile of one phase", "ns", estimate(runs["short"]))
    yield Result("a phase, with 10 threads in the same phases", "ns", estimate(runs["threads"]))
    yield Result("a phase, with 300 names of phases", "ns", estimate(runs["names"]))
