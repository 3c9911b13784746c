"""Node.js

Node 26. Its own tools are V8's trace events (`disabled-by-default-v8.turbofan` and its kin for
WebAssembly and Maglev) and `--turbo-stats` with its kin, which prints totals at the exit.

SQLite is sql.js, filling and querying a table. `tsc` checks TypeScript's own declarations with the
DOM library, and as the large input compiles its own 6 MB of JavaScript. Prettier formats one of its
plug-ins. `npm ls` lists npm's own dependencies; nothing was tuned to it. All but the large input
are so short that warming up is most of what they do.

The target for the start is a tenth of the time that bpftrace takes to find two functions by name,
and at most 100 ms.
"""
import statistics
import tempfile
from typing import Callable, Iterator, Sequence

import stock
import v8_logs
from harness import Word, record, row, runtime, subject
from measure import Estimate, Result
from stock import Program, Runtime

NODE = "node-26"
CATEGORIES = ",".join(f"disabled-by-default-v8.{name}"
                      for name in ("turbofan", "wasm.turbofan", "maglev"))
HOOKS = [f"_ZN2v88internal8compiler9ZoneStats{name}E*"
         for name in ("12NewEmptyZone", "10ReturnZone")]


def node(*program: Word) -> Callable[..., list[Word]]:
    return lambda *flags: [runtime(NODE), *flags, *program]


def large_tsc(folder: str) -> list[Word]:
    """Its checker overflows Node's usual stack on this input."""
    typescript = subject("typescript")
    return ["--stack-size=6000", typescript / "bin" / "tsc", "--allowJs", "--outDir", folder,
            "--target", "es2022", typescript / "lib" / "_tsc.js"]


def time_errors(flag: str, tier: str, program: Sequence[Word]) -> dict[str, float]:
    """In percent, for each phase with 1% of the time or more."""
    stat = record([runtime(NODE), flag, "--no-concurrent-recompilation", *program])
    logged = {name: phase.time_ns for name, phase in v8_logs.phases(stat.stdout, "").items()
              if phase.parent}
    return {name: 100 * abs(row(stat.target["phases"], tier=tier, phase=name)["time_ns"]["sum"]
                            / time_ns - 1)
            for name, time_ns in logged.items() if time_ns >= sum(logged.values()) / 100}


def time_accuracy(what: str, flag: str, tier: str, program: Sequence[Word]) -> Result:
    """A thread that is preempted between two phases puts one run far off, so it takes three."""
    runs = [time_errors(flag, tier, program) for _ in range(3)]
    errors = {name: statistics.median(run[name] for run in runs)
              for name in runs[0] if all(name in run for run in runs)}
    worst = max(errors, key=errors.__getitem__)
    return Result(f"{what}, time of a phase against `{flag}`", "% off at worst",
                  Estimate(errors[worst]), 10,
                  note=f"the {len(errors)} phases with 1% of the time or more, each as the median "
                       f"of three runs; the worst is {worst}, and the median "
                       f"{statistics.median(errors.values()):.1f}%")


def results() -> Iterator[Result]:
    typescript, prettier = subject("typescript"), subject("prettier")
    npm = subject("node-conda-24") / "lib" / "node_modules" / "npm"
    tsc: list[Word] = [typescript / "bin" / "tsc", "--noEmit", "--lib", "esnext,dom",
                       typescript / "lib" / "typescript.d.ts"]
    with tempfile.TemporaryDirectory() as folder:
        v8 = Runtime(runtime(NODE), node("-e", "console.log('ready'); process.stdin.resume()")(), {
            "trace events": ["--trace-event-categories", CATEGORIES,
                             "--trace-event-file-pattern", f"{folder}/events.json"],
            "`--turbo-stats`": ["--turbo-stats", "--turbo-stats-wasm", "--maglev-stats"]}, HOOKS)
        yield from stock.results(v8, [
            Program("SQLite", node(*v8_logs.sqlite(20000)), 35, 35),
            Program("`tsc`", node(*tsc), 80, 80),
            Program("large `tsc`", node(*large_tsc(folder)), 200, budget=2),
            Program("Prettier", node(prettier / "bin" / "prettier.cjs", "--no-config",
                                     prettier / "plugins" / "graphql.js"), 30),
            Program("`npm ls`", node(npm / "bin" / "npm-cli.js", "ls", "--all", "--omit=dev",
                                     "--offline", "--cache", folder, "--prefix", npm), 30)])
    yield time_accuracy("`tsc`", "--turbo-stats", "turbofan", tsc)
    yield time_accuracy("SQLite", "--turbo-stats-wasm", "wasm-turbofan",
                        ["--no-liftoff", *v8_logs.sqlite(10)])
