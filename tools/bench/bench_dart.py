"""Dart

The target's extra CPU time under `stat`, on Dart 3.12, from interleaved runs. The peer is the VM's
timeline with the streams `Compiler` and `CompilerVerbose`, written to a file. The floor is an
empty probe at each of the sites that jitsnoop uses.

The analyser checks `dart:collection`, and the dev compiler turns a small program into JavaScript.
Both start from snapshots that hold most of their code. `small.dart` is the worst case: it does
almost nothing but start the VM and compile some 800 short functions.
"""
import dataclasses
import functools
import os
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from dart import SOURCES, analyser, dartvm, kernel
from empty_probes import cpu_under_empty_probes, sites_of
from harness import DARTS, Process, Stat, Word, subject
from measure import Cpu, Result, cpu_of, cpu_under_stat, extra_percent, interleave, overhead

DART = DARTS[-1]


@functools.cache
def sites(detail: str) -> list[int]:
    with Process(dartvm(DART), kernel(DART), "late") as vm:
        vm.wait_for("ready")
        with Stat("-p", vm.pid, "--detail", detail) as stat:
            return sites_of(stat)


def compare(what: str, program: Sequence[Word], details: Sequence[str], rounds: int, scratch: Path,
            target: float | None = None, **options: Any) -> Iterator[Result]:
    command = [dartvm(DART), *program]
    timeline = [dartvm(DART), "--timeline_streams=Compiler,CompilerVerbose",
                f"--timeline_recorder=file:{scratch / 'timeline.json'}", *program]
    variants: dict[str, Callable[[], Cpu]] = {
        "plain": lambda: cpu_of(command, **options),
        "timeline": lambda: cpu_of(timeline, **options)}
    for detail in details:
        variants[detail] = functools.partial(cpu_under_stat, command, "--detail", detail, **options)
    if sites("phases"):
        variants["empty"] = lambda: cpu_under_empty_probes(command, dartvm(DART), sites("phases"),
                                                           **options)
    runs = interleave(rounds, **variants)
    for detail in details:
        title = f"{what}, `--detail {detail}`"
        if detail != "phases":
            yield overhead(title, runs["plain"], runs[detail])
            continue
        result = overhead(title, runs["plain"], runs[detail], target, runs["timeline"], "timeline")
        if "empty" in runs:
            plain, empty = ([run.target for run in runs[name]] for name in ("plain", "empty"))
            result = dataclasses.replace(result, floor=extra_percent(plain, empty))
        yield result


def results() -> Iterator[Result]:
    sdk = subject(DART)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        yield from compare("analyser", analyser(DART, scratch, "collection"), ["phases"], 6,
                           scratch, target=3, status=1, env=os.environ | {"HOME": folder})
        yield from compare("dev compiler", [
            sdk / "bin" / "snapshots" / "dartdevc.dart.snapshot", "--dart-sdk-summary",
            sdk / "lib" / "_internal" / "ddc_outline.dill", "-o", scratch / "small.js",
            SOURCES / "small.dart"], ["compiles", "phases", "code"], 8, scratch, target=3)
        yield from compare("small.dart", [kernel(DART)], ["compiles", "phases", "code"], 15,
                           scratch)
