"""`serve` for a long time while processes come and go. SOAK_MINUTES sets how long."""
import os
import re
import statistics
import time
from collections import Counter
from pathlib import Path

import dart
import java
import v8_logs
from harness import JITSNOOP, Process, run, runtime, wait_until
from serving import Serve
from toy import TOY, Namespace, innermost
from visits import kernel_objects

MINUTES = float(os.environ.get("SOAK_MINUTES", 30))


class PrivateServe(Serve):
    """In a pid namespace of its own, around a shell that runs the lines which it is sent."""

    def __init__(self, namespace, *words):
        Process.__init__(self, "nsenter", "--pid", "--mount", "--target", innermost(namespace.pid),
                         JITSNOOP, "serve", "--listen", "127.0.0.1:0", "--budget", 100, *words)

    def footprint(self):
        """Once no target is left: resident kB, descriptors, and entries in the hash maps."""
        wait_until(lambda: all(each["exited"] for each in self.snapshot()["targets"]), "quiet")
        pid = Namespace.outer_pid(self)
        maps = [number for kind, number in kernel_objects(pid) if kind == "map"]
        entries = sum(run("/usr/sbin/bpftool", "map", "dump", "id", number).stdout.count("key:")
                      for number in maps
                      if " hash " in run("/usr/sbin/bpftool", "map", "show", "id", number).stdout)
        resident = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
        return int(resident), len(os.listdir(f"/proc/{pid}/fd")), entries


def check_flat(name, footprints):
    """The second quarter against the last: the first fills the list of exited targets."""
    quarter = len(footprints) // 4
    early, late = ([statistics.median(each) for each in zip(*part)]
                   for part in (footprints[quarter:2 * quarter], footprints[-quarter:]))
    print(f"\n{name}: resident kB, descriptors and map entries went from {early} to {late}")
    assert late[0] < 1.1 * early[0] and late[1] <= early[1] and late[2] == early[2] == 0


def logged_compiles(folder):
    node = v8_logs.optimized((folder / "node").read_text())
    return Counter({
        "v8": node.total(),
        "hotspot": java.Log(folder / "java").compiles.total(),
        "dart": len(re.findall(r"Compiling (?:osr )?(?:optimized )?function",
                               (folder / "dart").read_text())),
    })


def test_soak(tmp_path):
    commands = [
        [runtime("node-26"), "--trace-opt", "--no-concurrent-recompilation",
         *v8_logs.compiler(lines=200), f">{tmp_path}/node"],
        java.java("jdk-21", "-Xbatch", *java.log_flags(tmp_path / "java"), "Churn", 20),
        [dart.dartvm("dart-3.12"), "--isolate_log_filter=", "--trace-compiler",
         "--no-background-compilation", dart.kernel("dart-3.12"), f"2>{tmp_path}/dart"],
    ]
    line = "".join(" ".join(map(str, command)) + "; " for command in commands) + "echo round\n"
    logged, footprints = Counter(), {"launching": [], "discovering": []}
    with Namespace() as namespace, PrivateServe(namespace, "--", "sh") as launching, \
            PrivateServe(namespace, "--all") as discovering:
        deadline, rounds = time.monotonic() + 60 * MINUTES, 0
        while time.monotonic() < deadline:
            launching.send(line)
            launching.wait_for("round\n", rounds := rounds + 1)
            logged += logged_compiles(tmp_path)
            time.sleep(10)
            footprints["launching"].append(launching.footprint())
            footprints["discovering"].append(discovering.footprint())
        scrape = launching.scrape()
        assert discovering.scrape().sum("compiles_total") > 0

    def succeeded(**labels):
        return (scrape.sum("compiles_total", **labels)
                - scrape.sum("compile_failures_total", **labels))
    seen = {"v8": sum(scrape.sum("compiles_total", tier=tier) for tier in ("maglev", "turbofan")),
            "hotspot": succeeded(runtime="hotspot"),
            "dart": scrape.sum("compiles_total", runtime="dart")}
    print(f"\n{3 * rounds} processes; compiles in their logs: {dict(logged)}; counted: {seen}")
    for name, each in footprints.items():
        check_flat(name, each)
    for name, count in seen.items():
        assert abs(count - logged[name]) <= logged[name] / 1000


def test_ten_thousand_short_processes():
    """Twenty at a time, and each lives long enough to be found."""
    batch = (f"for i in $(seq 25); do for j in $(seq 20); do "
             f"{TOY} compiles=3 sleep=60 compile >/dev/null & done; wait; done")
    footprints = []
    with Namespace() as namespace, PrivateServe(namespace, "--all") as serve:
        for _ in range(20):
            with namespace.start("sh", "-c", batch) as shell:
                assert shell.wait() == 0
            footprints.append(serve.footprint())
        print(f"\n{serve.scrape().sum('compiles_total') / 3:.0f} of 10,000 were traced in time")
    check_flat("serve --all", footprints)
