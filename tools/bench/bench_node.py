"""Node.js

The target's extra CPU time under `stat`, on Node 24, from interleaved runs. The peers also give
figures for each phase: V8's trace events (`disabled-by-default-v8.turbofan` and its kin for
WebAssembly and Maglev), `--turbo-stats`, and bpftrace with histograms of time alone from probes on
the begin and end of Turbofan's phases. The floor is an empty probe at each site that jitsnoop uses.

`tsc` checks TypeScript's own declarations with the DOM library, and as the large input compiles its
own JavaScript. SQLite is sql.js, filling and querying a table. Prettier formats one of its own
plug-ins; nothing was tuned to it. All but the large input are so short that warming up is most of
what they do.
"""
import dataclasses
import functools
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, Sequence

import v8_logs
from empty_probes import cpu_under_empty_probes, sites_of
from harness import Process, Stat, Word, record, row, runtime, subject
from measure import (Cpu, Estimate, Result, cpu_of, cpu_under_stat, estimate, extra_percent,
                     interleave, overhead, reap, resident_mb)

NODE = "node-24"
IDLE = ["-e", "console.log('ready'); process.stdin.resume()"]
DETAILS = ("compiles", "phases", "code")
CATEGORIES = ",".join(f"disabled-by-default-v8.{name}"
                      for name in ("turbofan", "wasm.turbofan", "maglev"))
PHASE_HISTOGRAMS = """
uprobe:NODE:_ZN2v88internal8compiler9ZoneStats12NewEmptyZoneE* {
    @began[tid] = nsecs; @name[tid] = arg1;
}
uprobe:NODE:_ZN2v88internal8compiler9ZoneStats10ReturnZoneE* /@began[tid]/ {
    @ns[@name[tid]] = hist(nsecs - @began[tid]); delete(@began[tid]);
}
interval:ms:10 /!@ready/ { @ready = 1; printf("Tracing\\n"); }
"""


@dataclasses.dataclass
class Bench:
    node: Path  # a copy of its own, since bpftrace probes a file and not a process
    scratch: Path

    def sites(self, detail: str) -> list[int]:
        with Process(self.node, *IDLE) as node:
            node.wait_for("ready")
            with Stat("-p", node.pid, "--detail", detail) as stat:
                return sites_of(stat)

    def bpftrace(self) -> Process:
        return Process("bpftrace", "-B", "none", "-e",
                       PHASE_HISTOGRAMS.replace("NODE", str(self.node)))

    def under_bpftrace(self, command: Sequence[Word]) -> Cpu:
        with self.bpftrace() as peer:
            peer.wait_for("Tracing")
            with Process(*command) as process:
                return Cpu(sum(reap(process)))

    def variants(self, program: Sequence[Word]) -> dict[str, Callable[[], Cpu]]:
        command = [self.node, *program]
        sites = self.sites("phases")
        return {
            "plain": lambda: cpu_of(command),
            "trace events": lambda: cpu_of(
                [self.node, "--trace-event-categories", CATEGORIES, *program], cwd=self.scratch),
            "`--turbo-stats`": lambda: cpu_of(
                [self.node, "--turbo-stats", "--turbo-stats-wasm", "--maglev-stats", *program]),
            "bpftrace": lambda: self.under_bpftrace(command),
            "empty": lambda: cpu_under_empty_probes(command, self.node, sites),
        } | {detail: functools.partial(cpu_under_stat, command, "--detail", detail)
             for detail in DETAILS}

    def compare(self, what: str, program: Sequence[Word], names: Sequence[str],
                rounds: int) -> Iterator[Result]:
        """`names` are the variants beside the plain run, phase detail and the trace events."""
        variants = self.variants(program)
        runs = interleave(rounds, **{name: variants[name]
                                     for name in ["plain", "phases", "trace events", *names]})
        plain = runs["plain"]
        phases = overhead(f"{what}, `--detail phases`", plain, runs["phases"], None,
                          runs["trace events"], "trace events")
        floor = extra(plain, runs["empty"]) if "empty" in runs else None
        yield dataclasses.replace(phases, floor=floor)
        for name in names:
            if name in DETAILS:
                yield overhead(f"{what}, `--detail {name}`", plain, runs[name])
            elif name != "empty":
                yield Result(f"{what}, `--detail phases`", phases.unit, phases.measured,
                             peer=extra(plain, runs[name]), peer_name=name)

    def hook_cost(self) -> Result:
        """Half a million hits make a difference that stands clear of the noise."""
        command: list[Word] = [self.node, "--no-liftoff", *v8_logs.sqlite(10)]
        sites = self.sites("code")
        runs = interleave(5, plain=lambda: cpu_of(command),
                          probed=lambda: cpu_under_stat(command, "--detail", "code"),
                          empty=lambda: cpu_under_empty_probes(command, self.node, sites))
        hits = statistics.fmean(run.recording["cost"]["probe_hits"]
                                for run in runs["probed"] if run.recording)

        def per_hit(name: str) -> Estimate:
            return estimate([1e9 * (run.target - plain.target) / hits
                             for plain, run in zip(runs["plain"], runs[name])])
        floor = per_hit("empty")
        return Result("a hook at `--detail code`", "ns", per_hit("probed"), 1.3 * floor.value,
                      floor=floor, note=f"{hits:,.0f} hits; the target is 1.3 times the floor")

    def start(self) -> Iterator[Result]:
        def until_tracing(make: Callable[[], Process]) -> tuple[float, float]:
            began = time.monotonic()
            with make() as tool:
                tool.wait_for("Tracing")
                return 1000 * (time.monotonic() - began), resident_mb(tool.pid)

        with Process(self.node, *IDLE) as node:
            node.wait_for("ready")
            runs = interleave(3, ours=lambda: until_tracing(lambda: Stat("-p", node.pid)),
                              peer=lambda: until_tracing(self.bpftrace))
        ours, peer = ([estimate(figures) for figures in zip(*runs[name])] for name in runs)
        yield Result("start to `Tracing`", "ms", ours[0], 100, peer[0], "bpftrace")
        yield Result("collector, once attached", "MB resident", ours[1], 15, peer[1], "bpftrace")


def extra(plain: Sequence[Cpu], other: Sequence[Cpu]) -> Estimate:
    return extra_percent([run.target for run in plain], [run.target for run in other])


def large_input(command: Sequence[Word]) -> Result:
    run = cpu_under_stat(command)
    return Result("`tsc` on 6 MB, `--detail phases`", "% more CPU",
                  Estimate(100 * run.predicted / (run.target - run.predicted)), 2,
                  note=f"hits times the cost of a hit in one run of {run.target:.1f} s, "
                       "which is too long to repeat in pairs")


def time_accuracy(what: str, flag: str, tier: str, program: Sequence[Word]) -> Result:
    stat = record([runtime(NODE), flag, *program])
    logged = {name: phase.time_ns for name, phase in v8_logs.phases(stat.stdout, "").items()
              if phase.parent}
    errors = {name: 100 * abs(row(stat.target["phases"], tier=tier, phase=name)["time_ns"]["sum"]
                              / time_ns - 1)
              for name, time_ns in logged.items() if time_ns >= sum(logged.values()) / 100}
    worst = max(errors, key=errors.__getitem__)
    return Result(f"{what}, time of a phase against `{flag}`", "% off at worst",
                  Estimate(errors[worst]), 10,
                  note=f"the {len(errors)} phases with 1% of the time or more, in one run; the "
                       f"worst is {worst} and the median {statistics.median(errors.values()):.1f}%")


def results() -> Iterator[Result]:
    typescript, prettier = subject("typescript"), subject("prettier")
    tsc: list[Word] = [typescript / "bin" / "tsc", "--noEmit", "--lib", "esnext,dom",
                       typescript / "lib" / "typescript.d.ts"]
    formatter: list[Word] = [prettier / "bin" / "prettier.cjs", "--no-config",
                             prettier / "plugins" / "graphql.js"]
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(shutil.copy(runtime(NODE), folder)), Path(folder))
        yield from bench.compare("`tsc`", tsc, ["empty", "compiles", "code", "`--turbo-stats`"], 4)
        yield large_input([bench.node, typescript / "bin" / "tsc", "--allowJs", "--outDir", folder,
                           "--target", "es2022", typescript / "lib" / "_tsc.js"])
        yield from bench.compare("SQLite", v8_logs.sqlite(20000),
                                 ["compiles", "code", "bpftrace"], 5)
        yield from bench.compare("Prettier", formatter, [], 5)
        yield bench.hook_cost()
        yield from bench.start()
    yield time_accuracy("`tsc`", "--turbo-stats", "turbofan", tsc)
    yield time_accuracy("SQLite", "--turbo-stats-wasm", "wasm-turbofan",
                        ["--no-liftoff", *v8_logs.sqlite(10)])
