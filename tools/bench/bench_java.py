"""Java

The target's extra CPU time under `stat`, on OpenJDK 21, from interleaved runs. The peer is JFR with
its events for compiles, phases and deopts, no threshold and no other event. Much of its cost is
its start. The floor is an empty probe at each site that jitsnoop uses.

`javac` compiles the JDK's module `java.net.http`, some 46,000 lines. How much it compiles differs
from run to run, so the figure from the count of hits is the steadier one. For the larger module
`jdk.compiler`, pairs would take minutes, so it has only that figure. `Churn` is the worst case: it
does almost nothing but have small methods compiled, and the same ones in each run.
"""
import tempfile
from pathlib import Path
from typing import Iterator

from details import compare_details
from empty_probes import sites_of
from harness import Process, Stat, subject
from java import java, javac
from measure import Estimate, Result, cpu_under_stat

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
            "javac", javac(JDK, "java.net.http", scratch), ["phases"], 3,
            ("JFR", javac(JDK, "java.net.http", scratch, jfr)), probed, target=3)
        large = cpu_under_stat(javac(JDK, "jdk.compiler", scratch))
        share = 100 * large.predicted / (large.target - large.predicted)
        yield Result("javac on `jdk.compiler`, hits × cost", "% more CPU", Estimate(share), 3,
                     note=f"one run of {large.target:.1f} s")
        churn = ["-Xbatch", "Churn", "200"]
        yield from compare_details("Churn", java(JDK, *churn), ["compiles", "phases", "code"], 5,
                                   ("JFR", java(JDK, jfr, *churn)), probed)
