"""Dart

Dart 3.12. Its own tool is the VM's timeline with the streams `Compiler` and `CompilerVerbose`,
written to a file.

`small.dart` is the worst case: it does almost nothing but start the VM and compile some 800 short
functions. The analyser checks `dart:collection`, and the dev compiler turns a small program into
JavaScript. Both start from snapshots that hold most of their code.
"""
import os
import tempfile
from pathlib import Path
from typing import Callable, Iterator

import stock
from dart import SOURCES, analyser, dartvm, kernel
from harness import DARTS, Word, subject
from measure import Result
from stock import Program, Runtime

DART = DARTS[-1]


def dart(*program: Word) -> Callable[..., list[Word]]:
    return lambda *flags: [dartvm(DART), *flags, *program]


def results() -> Iterator[Result]:
    sdk = subject(DART)
    with tempfile.TemporaryDirectory() as folder:
        vm = Runtime(dartvm(DART), dart(kernel(DART), "late")(), {
            "timeline": ["--timeline_streams=Compiler,CompilerVerbose",
                         f"--timeline_recorder=file:{folder}/timeline.json"]})
        yield from stock.results(vm, [
            Program("`small.dart`", dart(kernel(DART)), 20, 30),
            Program("analyser", dart(*analyser(DART, Path(folder), "collection")), 90, 70, 3,
                    {"status": 1, "env": os.environ | {"HOME": folder}}),
            Program("dev compiler", dart(
                sdk / "bin" / "snapshots" / "dartdevc.dart.snapshot", "--dart-sdk-summary",
                sdk / "lib" / "_internal" / "ddc_outline.dill", "-o", f"{folder}/small.js",
                SOURCES / "small.dart"), 40, budget=3)])
