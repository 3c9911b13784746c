"""Each finding from a real program, and none from healthy ones."""
import contextlib
import os
import signal
import time
from pathlib import Path

import pytest

from dart import analyser, dartvm
from harness import (WORKLOADS, Process, Stat, each, jitsnoop, record, row, runtime, subject,
                     wait_until)
from java import javac
from toy import TOY, Waiting

PROGRAMS = WORKLOADS / "findings"
NODES = each(["node-debian", "node-26"])
OPTIMISE_WASM = ["--no-liftoff", "--no-wasm-lazy-compilation"]


def kinds(stat):
    return {finding["kind"] for finding in stat.recording["findings"]}


def finding(stat, kind, **fields):
    return row(stat.recording["findings"], kind=kind, **fields)


def verdict(stat):
    return jitsnoop("report", stat.path).stdout.splitlines()[0]


@pytest.mark.parametrize("name", NODES)
def test_deopt_loop(name):
    stat = record([runtime(name), "--no-concurrent-recompilation", PROGRAMS / "deopt-loop.js"])
    loops = {loop["function"]: loop for loop in stat.recording["findings"]
             if loop["kind"] == "deopt-loop"}
    loop = loops.get("total") or loops["price"]  # which one depends on what V8 inlines
    assert (loop["function"], loop["line"]) in [("total", 21), ("price", 2)]
    assert loop["source"].endswith("deopt-loop.js")
    assert "Insufficient type feedback" in loop["message"]
    assert "in price (deopt-loop.js:" in loop["message"]
    assert "deopt-storm" not in kinds(stat)


@pytest.mark.parametrize("name", NODES)
def test_many_lazy_deopts_of_one_compile_are_a_storm_and_no_loop(name):
    stat = record([runtime(name), "--no-concurrent-recompilation",
                   PROGRAMS / "deopt-storm.js", 4000])
    assert " lazy " in finding(stat, "deopt-storm", function="descend", line=8)["message"]
    assert "deopt-loop" not in kinds(stat)


def test_deopts_while_we_are_suspended_are_no_storm():
    with Waiting(TOY, "compiles=1200", "deopts=1", "rest_us=3500", "wait", "compile",
                 "wait") as toy, Stat("-p", toy.pid) as stat:
        os.kill(stat.pid, signal.SIGSTOP)
        toy.send()
        toy.wait_for("ready", 2)
        os.kill(stat.pid, signal.SIGCONT)
        stat.finish()
    seconds = stat.target["timeline"]
    assert len(seconds) >= 4 and "deopt-storm" not in kinds(stat)
    assert [sum(second[key] for second in seconds) for key in ("deopts", "compile_ns")] == [
        1200, stat.target["tiers"][0]["time_ns"]["sum"]]


def test_a_compile_that_is_cut_off_while_we_are_suspended_is_not_slow():
    with Waiting(TOY, "wait", "hang") as toy, Stat("-p", toy.pid) as stat:
        os.kill(stat.pid, signal.SIGSTOP)
        toy.send()
        toy.wait_for("hanging")
        toy.stop(signal.SIGKILL)
        time.sleep(2.5)
        assert stat.stop(signal.SIGCONT) == 0
    assert row(stat.target["in_flight"], function="stuck")["elapsed_ns"] < 0.5e9
    assert not kinds(stat)


def test_slow_compile_and_memory_spike():
    stat = record([runtime("node-debian"), *OPTIMISE_WASM, PROGRAMS / "huge-wasm.js", 160])
    function = row(stat.target["functions"], tier="wasm-turbofan")
    for kind, phase in ("slow-compile", "max_phase"), ("memory-spike", "peak_phase"):
        assert function[phase].startswith("V8.")
        assert function[phase] in finding(stat, kind, function=function["function"])["message"]


def test_a_compile_that_gets_the_process_killed():
    with Stat("-i", "0.1", "--", TOY, f"bytes={200 << 20}", "hang") as stat:
        wait_until(lambda: stat.path.exists() and "slow-compile" in stat.path.read_text(), "it")
        pid = int(stat.stderr.split("(pid ")[1].split(")")[0])
        os.kill(pid, signal.SIGKILL)
        stat.wait()
        shown = jitsnoop("report", stat.path).stdout
    for kind in "slow-compile", "memory-spike":
        assert f"{kind}: stuck (toy.js:99) was still being compiled by toy when the" in shown
    assert "200 MiB, in the phase hanging" in shown


@pytest.mark.parametrize("name", NODES)
def test_bailout(name):
    stat = record([runtime(name), "--allow-natives-syntax", PROGRAMS / "bailout.js"])
    assert "too big to be optimized" in finding(stat, "bailout", function="tooBig")["message"]


def test_queue_backlog():
    stat = record([TOY, "threads=12", "compiles=1", "queue_us=1500000"])
    assert "12 compiles in toy" in finding(stat, "queue-backlog")["message"]


@pytest.mark.full
def test_not_warming_up():
    stat = record([runtime("node-26"), PROGRAMS / "churn.js", 33])
    assert "has not fallen" in finding(stat, "not-warming-up")["message"]


@contextlib.contextmanager
def cpu_quota(percent):
    """The cgroup.procs of a new cgroup, in whichever hierarchy has the cpu controller."""
    root = Path("/sys/fs/cgroup")
    version_1 = (root / "cpu" / "cpu.cfs_quota_us").exists()
    group = (root / "cpu" if version_1 else root) / f"jitsnoop-test-{os.getpid()}"
    if not version_1:
        (root / "cgroup.subtree_control").write_text("+cpu")
    group.mkdir()
    try:
        (group / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text(str(percent * 1000))
        yield group / "cgroup.procs"
    finally:
        group.rmdir()


def test_throttled():
    with cpu_quota(5) as procs, Process(TOY, "spin_us=500", "wait", "compile") as toy:
        procs.write_text(str(toy.pid))
        with Stat("-p", toy.pid) as stat:
            toy.send()
            stat.wait()
    assert "quota" in finding(stat, "throttled")["message"]


def test_a_compile_that_began_unseen_is_a_busy_thread():
    with Process(runtime("node-debian"), *OPTIMISE_WASM, PROGRAMS / "huge-wasm.js", 900) as process:
        process.wait_for("compiling")
        wait_until(lambda: helper_ticks(process.pid) > 30, "the compile to begin")
        with Stat("-p", process.pid, "--detail", "compiles") as stat:
            before = helper_ticks(process.pid)
            wait_until(lambda: helper_ticks(process.pid) > before + 40, "it to go on")
            stat.finish()
    message = finding(stat, "busy-thread")["message"]
    busiest = max(stat.target["threads"], key=lambda thread: thread["cpu_ns"])
    assert busiest["tid"] != process.pid and f"Thread {busiest['tid']} " in message
    assert "not the cause" not in verdict(stat)


def helper_ticks(pid):
    return max(int((task / "stat").read_text().rsplit(")")[-1].split()[11])
               for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid))


@pytest.mark.full
def test_a_server_under_steady_load_raises_nothing_and_is_cleared():
    with Process(runtime("node-26"), PROGRAMS / "server.js") as server, \
            Stat("-p", server.pid) as warming:
        server.wait_for("answered", 6)
        warming.finish()
        with Stat("-p", server.pid) as warm:
            server.wait_for("answered", server.stdout.count("answered") + 3)
            warm.finish()
    assert not kinds(warming) and not kinds(warm)
    assert "is not the cause" in verdict(warm)


@pytest.mark.full
def test_tsc_raises_nothing(tmp_path):
    (tmp_path / "a.ts").write_text("export const sizes = [document].map(d => d.title.length);\n")
    stat = record([runtime("node-26"), subject("typescript") / "bin" / "tsc", "--noEmit", "a.ts"],
                  cwd=tmp_path)
    assert sum(site["count"] for site in stat.target["deopts"]) > 50
    assert not kinds(stat)


@pytest.mark.full
def test_javac_raises_nothing(tmp_path):
    stat = record(javac("jdk-21", "java.logging", tmp_path))
    assert row(stat.target["tiers"], tier="c2")["compiles"] > 50
    assert not kinds(stat)


@pytest.mark.full
def test_the_dart_analyser_raises_nothing(tmp_path):
    stat = record([dartvm("dart-3.12"), *analyser("dart-3.12", tmp_path, "collection")], status=1,
                  env=os.environ | {"HOME": str(tmp_path)})
    assert row(stat.target["tiers"], tier="optimized")["compiles"] > 50
    assert not kinds(stat)
