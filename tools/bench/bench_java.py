"""Java

OpenJDK 21. Its own tool is JFR with the events for compiles, phases and deopts, no threshold and no
other event. Much of its cost is its start.

`Churn` is the worst case: it does almost nothing but have small methods compiled. `javac` compiles
the JDK's module `java.net.http`, some 46,000 lines. `jdeps` lists what the module `java.xml`
depends on; nothing was tuned to it.
"""
import tempfile
from functools import partial
from pathlib import Path
from typing import Iterator

import stock
from harness import subject
from java import java, javac
from measure import Result
from stock import Program, Runtime

JDK = "jdk-21"
EVENTS = ["Compilation", "CompilerPhase", "CompilationFailure", "Deoptimization"]


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        jfr = f"-XX:StartFlightRecording:settings=none,filename={folder}/flight.jfr" + "".join(
            f",+jdk.{event}#enabled=true,+jdk.{event}#threshold=0ms" for event in EVENTS)
        hotspot = Runtime(subject(JDK) / "lib/jvm/lib/server/libjvm.so",
                          java(JDK, "Traps", "wait"), {"JFR": [jfr]})
        yield from stock.results(hotspot, [
            Program("`Churn`", lambda *flags: java(JDK, *flags, "-Xbatch", "Churn", "200"), 35, 40),
            Program("`javac`", partial(javac, JDK, "java.net.http", Path(folder)), 150, 100, 3),
            Program("`jdeps`", lambda *flags: [
                subject(JDK) / "bin" / "jdeps", *(f"-J{flag}" for flag in flags), "-m", "java.xml"],
                60, budget=3)])
