"""Dart

The target's extra CPU time under `stat`, on Dart 3.12, from interleaved runs. The peer is the VM's
timeline with the streams `Compiler` and `CompilerVerbose`, written to a file. The floor is an
empty probe at each of the sites that jitsnoop uses.

The analyser checks `dart:collection`, and the dev compiler turns a small program into JavaScript.
Both start from snapshots that hold most of their code. `small.dart` is the worst case: it does
almost nothing but start the VM and compile some 800 short functions.
"""
import functools
import os
import tempfile
from pathlib import Path
from typing import Any, Iterator, Sequence

from dart import SOURCES, analyser, dartvm, kernel
from details import compare_details
from empty_probes import sites_of
from harness import DARTS, Process, Stat, Word, subject
from measure import Result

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
    timeline: list[Word] = [dartvm(DART), "--timeline_streams=Compiler,CompilerVerbose",
                            f"--timeline_recorder=file:{scratch / 'timeline.json'}", *program]
    return compare_details(what, command, details, rounds, ("timeline", timeline),
                           (dartvm(DART), sites("phases")), target, **options)


def results() -> Iterator[Result]:
    sdk = subject(DART)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        yield from compare("analyser", analyser(DART, scratch, "collection"), ["phases"], 5,
                           scratch, target=3, status=1, env=os.environ | {"HOME": folder})
        yield from compare("dev compiler", [
            sdk / "bin" / "snapshots" / "dartdevc.dart.snapshot", "--dart-sdk-summary",
            sdk / "lib" / "_internal" / "ddc_outline.dill", "-o", scratch / "small.js",
            SOURCES / "small.dart"], ["compiles", "phases", "code"], 6, scratch, target=3)
        yield from compare("small.dart", [kernel(DART)], ["compiles", "phases", "code"], 12,
                           scratch)
