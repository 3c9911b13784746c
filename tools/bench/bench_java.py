"""Java

The target's extra CPU time under `stat`, on OpenJDK 21, from interleaved runs. The peer is JFR with
its events for compiles, phases and deopts, no threshold and no other event. It has no figures of
memory, and gives no phases of C1. The floor is an empty probe at each site that jitsnoop uses.

`javac` compiles the JDK's module `java.net.http`, some 46,000 lines. How much it compiles differs
from run to run, so the figure from the count of hits is the steadier one. `Churn` is the worst
case: it does almost nothing but have small methods compiled, and the same ones in each run.
"""
import tempfile
from pathlib import Path
from typing import Iterator

from details import compare_details
from empty_probes import sites_of
from harness import Process, Stat, subject
from java import java, javac
from measure import Result

JDK = "jdk-21"
EVENTS = ["Compilation", "CompilerPhase", "CompilationFailure", "Deoptimization"]


def sites() -> list[int]:
    with Process(*java(JDK, "Traps", "wait")) as vm:
        vm.wait_for("ready")
        with Stat("-p", vm.pid) as stat:
            return sites_of(stat)


def results() -> Iterator[Result]:
    probed = subject(JDK) / "lib/jvm/lib/server/libjvm.so", sites()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        jfr = f"-XX:StartFlightRecording:settings=none,filename={scratch / 'flight.jfr'}" + "".join(
            f",+jdk.{event}#enabled=true,+jdk.{event}#threshold=0ms" for event in EVENTS)
        yield from compare_details(
            "javac", javac(JDK, "java.net.http", scratch), ["phases"], 4,
            ("JFR", javac(JDK, "java.net.http", scratch, jfr)), probed, target=3)
        churn = ["-Xbatch", "Churn", "50"]
        yield from compare_details("Churn", java(JDK, *churn), ["compiles", "phases", "code"], 6,
                                   ("JFR", java(JDK, jfr, *churn)), probed)
