"""The rows for a stock runtime: what its programs cost under jitsnoop, its peers and the floor."""
import statistics
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, Sequence

from harness import Process, Stat, Word
from measure import Estimate, Result, estimate, extra_percent, interleave
from same_sites import bpftrace, bpftrace_command, empty_probes, sites_of
from usage import COMMANDS, DETAILS, Cpu, cpu_of, cpu_under, resident_mb

UNIT = "% more CPU"
Runs = dict[str, list[Cpu]]


@dataclass(frozen=True)
class Program:
    name: str
    command: Callable[..., list[Word]]  # with the runtime's flags that it is given
    seconds: float  # how long to go on comparing it with the peers
    grid_seconds: float = 0  # the same for each command at each level of detail
    budget: Optional[float] = None
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Runtime:
    binary: Path
    idle: list[Word]  # prints "ready", and waits
    tools: dict[str, list[str]]  # its own that time each phase, with their flags
    hooks: Sequence[str] = ()  # symbols for bpftrace to find, as the peer of our start

    def sites(self, detail: str) -> list[int]:
        with Process(*self.idle) as target:
            target.wait_for("ready")
            with Stat("-p", target.pid, "--detail", detail) as stat:
                return sites_of(stat)


def seconds_of(runs: Runs, name: str) -> list[float]:
    return [run.target for run in runs[name]]


def extra(runs: Runs, name: str) -> Estimate:
    return extra_percent(seconds_of(runs, "plain"), seconds_of(runs, name))


def predicted(runs: Runs, name: str) -> float:
    return (100 * statistics.median(run.predicted for run in runs[name])
            / statistics.median(seconds_of(runs, "plain")))


def beside_peers(runtime: Runtime, program: Program, sites: Sequence[int],
                 into_bpftrace: Sequence[Word]) -> Iterator[Result]:
    command, alone = program.command(), partial(cpu_of, **program.options)
    alone(command)  # fills the caches
    runs = interleave(
        5, program.seconds, plain=partial(alone, command),
        ours=partial(cpu_under, "stat", "phases", command, **program.options),
        empty=partial(alone, command, before=partial(empty_probes, runtime.binary, sites)),
        bpftrace=partial(alone, command, through=into_bpftrace),
        **{tool: partial(alone, program.command(*flags)) for tool, flags in runtime.tools.items()})
    peers = {name: extra(runs, name) for name in [*runtime.tools, "bpftrace"]}
    yield Result(
        program.name, UNIT, extra(runs, "ours"), program.budget, peers, extra(runs, "empty"),
        predicted(runs, "ours"),
        f"{len(runs['plain'])} rounds of {statistics.median(seconds_of(runs, 'plain')):.2f} s; "
        f"{statistics.median(run.hits for run in runs['ours']):,.0f} hits; the collector took "
        f"{1000 * statistics.median(run.collector for run in runs['ours']):.0f} ms")
    cheapest = min(runtime.tools, key=lambda tool: peers[tool].value)
    halfway = [(plain.target + peer.target) / 2
               for plain, peer in zip(runs["plain"], runs[cheapest])]
    yield Result(f"{program.name}, above half of {cheapest}", UNIT,
                 extra_percent(halfway, seconds_of(runs, "ours")), 0)


def grid(program: Program) -> Iterator[Result]:
    command = program.command()
    runs = interleave(
        3, program.grid_seconds, plain=partial(cpu_of, command, **program.options),
        **{f"{verb} {detail}": partial(cpu_under, verb, detail, command, **program.options)
           for verb in COMMANDS for detail in DETAILS})
    for detail in DETAILS:
        column = f"`--detail {detail}`"
        for verb in COMMANDS:
            yield Result(f"{program.name}, `{verb}`", UNIT, extra(runs, f"{verb} {detail}"),
                         column=column)
        yield Result(f"{program.name}, hits × cost", UNIT,
                     Estimate(predicted(runs, f"stat {detail}")), column=column)


def hook(runtime: Runtime, program: Program) -> Result:
    """At `--detail code` there are so many hits that their cost stands clear of the noise."""
    command, alone = program.command(), partial(cpu_of, **program.options)
    runs = interleave(
        10, 15, plain=partial(alone, command),
        ours=partial(cpu_under, "stat", "code", command, **program.options),
        empty=partial(alone, command,
                      before=partial(empty_probes, runtime.binary, runtime.sites("code"))))
    hits = statistics.median(run.hits for run in runs["ours"])
    ours, floor = (estimate([1e9 * (run.target - plain.target) / hits
                             for plain, run in zip(runs["plain"], runs[name])])
                   for name in ("ours", "empty"))
    return Result(f"a hook, {program.name} at `--detail code`", "ns", ours, 1.3 * floor.value,
                  floor=floor, note=f"{hits:,.0f} hits; the target is 1.3 times the floor",
                  predicted=1e9 * statistics.median(run.predicted for run in runs["ours"]) / hits)


def own_cost(results: Sequence[Result]) -> Result:
    """How far hits × cost is from the measured overheads that are clear of the noise."""
    def noise(result: Result) -> float:
        return result.measured.margin / abs(result.measured.value)

    def error(result: Result) -> float:
        return abs((result.predicted or 0) / result.measured.value - 1)

    results = [result for result in results if result.predicted]
    clear = [result for result in results if noise(result) < 0.2] or [min(results, key=noise)]
    worst = max(clear, key=error)
    return Result("the `cost` that it reports, against the measured one", "% off at worst",
                  Estimate(100 * error(worst), 100 * noise(worst)), 30,
                  note=f"the worst of the {len(clear)} clearest rows: {worst.what}")


def start(runtime: Runtime) -> Iterator[Result]:
    def until_tracing(make: Callable[[], Process]) -> tuple[float, float]:
        began = time.monotonic()
        with make() as tool:
            tool.wait_for("Tracing")
            return 1000 * (time.monotonic() - began), resident_mb(tool.pid)

    with Process(*runtime.idle) as target:
        target.wait_for("ready")
        tools: dict[str, Callable[[], Process]] = {"ours": lambda: Stat("-p", target.pid)}
        if runtime.hooks:
            tools["bpftrace"] = lambda: Process(*bpftrace_command(
                [f"{runtime.binary}:{hook}" for hook in runtime.hooks], "-p", target.pid))
        runs = interleave(15, **{name: partial(until_tracing, tools[name]) for name in tools})
    times, sizes = ({name: estimate([run[figure] for run in runs[name]]) for name in runs}
                    for figure in (0, 1))
    ours = times.pop("ours")
    yield Result("start to `Tracing`", "ms", ours,
                 min([100] + [peer.value / 10 for peer in times.values()]), times)
    yield Result("collector, once attached", "MB resident", sizes.pop("ours"), 15, sizes)


def results(runtime: Runtime, programs: Sequence[Program]) -> Iterator[Result]:
    """The first program is the small one."""
    sites = runtime.sites("phases")
    with bpftrace(runtime.binary, sites) as into_bpftrace:
        costs = [result for program in programs
                 for result in beside_peers(runtime, program, sites, into_bpftrace)]
    costs.append(hook(runtime, programs[0]))
    yield from costs
    yield own_cost(costs)
    yield from start(runtime)
    for program in programs:
        if program.grid_seconds:
            yield from grid(program)
