"""top and trace

A refresh is all that `top` does on a tick: it reads the maps, looks for findings, subtracts the
last snapshot, and draws on a terminal of 200 by 60. It is the collector's CPU time, while the toy
compiler holds that many functions and goes on compiling. A key only draws. `trace` follows `tsc`
as it compiles its own source.
"""
import contextlib
import json
import os
import re
import select
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator

from bench_node import large_tsc
from harness import BUILD, JITSNOOP, TIMEOUT, Process, jitsnoop, runtime
from measure import Estimate, Result, estimate
from usage import cpu_seconds, resident_mb, terminal

REDRAW = b"\x0c"


class Top(Process):
    def __init__(self, pid: int, functions: int, screen: int, on_it: dict[str, Any]) -> None:
        self.terminal = screen
        super().__init__(JITSNOOP, "top", "-p", pid, "-i", 0.5, "--max-functions", functions,
                         env=os.environ | {"TERM": "xterm"}, **on_it)

    def next_screen(self, keys: bytes = b"") -> bytes:
        os.write(self.terminal, keys)
        output = b""
        while select.select([self.terminal], [], [], 0.02 if output else TIMEOUT)[0]:
            output += os.read(self.terminal, 1 << 16)
        return output

    def show(self, text: str, keys: bytes = b"") -> None:
        deadline = time.monotonic() + TIMEOUT
        while text.encode() not in self.next_screen(keys + REDRAW):
            time.sleep(0.2)
            assert time.monotonic() < deadline, f"top never showed {text}"
            keys = b""

    def milliseconds(self, keys: bytes = b"") -> float:
        """The CPU time up to the next screen."""
        before = cpu_seconds(self.pid)
        self.next_screen(keys)
        return 1000 * (cpu_seconds(self.pid) - before)


@contextlib.contextmanager
def top_of(functions: int) -> Iterator[Top]:
    """The toy goes round until every name has arrived, and then slows down."""
    with Process(BUILD / "toy", f"functions={functions}", "phases=0", "loop", "rest_us=1000",
                 "loop") as toy:
        toy.wait_for("looping")
        with terminal() as its_own, Top(toy.pid, functions, *its_own) as top:
            top.next_screen()
            top.show(f"1 of {functions:,}", b"3")
            toy.send()
            toy.wait_for("looping", 2)
            for _ in range(2):
                top.next_screen()
            yield top


def top_results() -> Iterator[Result]:
    with top_of(100_000) as top:
        refresh = estimate([top.milliseconds() for _ in range(10)])
        memory = resident_mb(top.pid, "VmHWM")
        top.show("PAUSED", b"p<<")
        key = estimate([top.milliseconds(b"r") for _ in range(10)])
    yield Result("a refresh of `top`, 100,000 functions", "ms", refresh, 50)
    yield Result("sorting those by name", "ms", key, 50)
    with top_of(1_000_000) as top:
        yield Result("a refresh of `top`, 1,000,000 functions", "ms",
                     estimate([top.milliseconds() for _ in range(5)]), 500,
                     note=f"{refresh.value:.0f} ms for a tenth of them")
        yield Result("its peak memory", "MB", Estimate(resident_mb(top.pid, "VmHWM")), 10 * memory,
                     note="the target is ten times that of 100,000")


def trace_result() -> Result:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        tracer = jitsnoop("trace", "-o", path, "--", runtime("node-26"), *large_tsc(folder))
        lost = json.loads(path.read_text())["metadata"]["lost"]
    written = re.findall(r"Wrote ([\d,]+) events", tracer.stderr)[0]
    dropped = lost.get("trace_events", 0) + lost.get("trace_overlap", 0)
    return Result("`trace` of `tsc`", "events dropped", Estimate(dropped), 0,
                  note=f"{written} events written")


def results() -> Iterator[Result]:
    yield from top_results()
    yield trace_result()
