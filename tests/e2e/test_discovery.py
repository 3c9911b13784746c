"""`--all`, `--cgroup` and `list`, always in a pid namespace that holds only our own processes."""
import json
import os
import signal
import time

import pytest

from harness import JITSNOOP, Process, Stat, row, wait_until
from toy import (BARE_TOY, INTERVALS, TOY, TOY_LIBRARY, Waiting, has_probes, innermost, joining,
                 seen_in_intervals, wait_for_probes)


def compiles_of_each(namespace, stat):
    os.kill(namespace.outer_pid(stat), signal.SIGINT)
    assert stat.wait() == 0, stat.stderr
    return sorted(seen_in_intervals(stat.stdout).values())


def test_all_finds_what_runs_and_what_comes(namespace):
    def once_attached(toy, path=TOY):
        toy.wait_for("ready")
        wait_for_probes(stat, innermost(toy.pid), path)
        assert toy.wait() == 0

    with namespace.start(TOY, "compiles=1", "wait", "compile") as early:
        early.wait_for("ready")
        with namespace.start(JITSNOOP, "stat", "--all", *INTERVALS) as stat:
            stat.wait_for("Tracing 1 JIT,")
            once_attached(early)
            with namespace.start(TOY, "compiles=2", "wait", "compile") as late:
                once_attached(late)
            with namespace.start(BARE_TOY, "compiles=3", "sleep=50", f"dlopen={TOY_LIBRARY}",
                                 "wait", "compile") as loading:
                once_attached(loading, TOY_LIBRARY)
            with namespace.start(TOY, "sleep=100", "exec", TOY, "compiles=4", "wait",
                                 "compile") as replaced:
                once_attached(replaced)
            with namespace.start(TOY, "compiles=5", "sleep=100", "fork=1", "fork=1", "wait",
                                 "compile") as forking:
                once_attached(forking)
            assert compiles_of_each(namespace, stat) == [1, 2, 3, 4, 5]


def test_cgroup_takes_its_members_alone(cgroup, namespace):
    with namespace.start(JITSNOOP, "stat", "--cgroup", cgroup, *INTERVALS) as stat, \
            namespace.start(TOY, "wait", "enabled", "compile") as outsider, \
            namespace.start(TOY, "compiles=2", "wait", "compile") as moved:
        stat.wait_for("Tracing 0 JITs")
        moved.wait_for("ready")
        (cgroup / "cgroup.procs").write_text(str(namespace.outer_pid(moved)))
        with namespace.start(*joining(cgroup / "inner"), TOY, "compiles=3", "wait",
                             "compile") as born:
            born.wait_for("ready")
            for member in (moved, born):
                wait_for_probes(stat, namespace.outer_pid(member), TOY)
            assert not has_probes(namespace.outer_pid(outsider), TOY)
            assert outsider.wait() == moved.wait() == born.wait() == 0
        assert "enabled 0" in outsider.stdout
        assert compiles_of_each(namespace, stat) == [2, 3]


def test_exec_of_a_vfork_that_was_found_before_it(namespace):
    """Its old memory lives on in its parent, and must not be taken for its own."""
    with namespace.start(JITSNOOP, "stat", "--all", *INTERVALS) as stat, \
            namespace.start(TOY, "vfork", TOY, "wait", "hang") as toy:
        toy.wait_for("ready")
        child = innermost(toy.pid)
        wait_until(lambda: stat.stdout.endswith("\n") and len(
            json.loads(stat.stdout.splitlines()[-1])["targets"]) == 2, "both toys")
        toy.send()
        toy.wait_for("ready", 2)
        stat.wait_for('"schema"', stat.stdout.count('"schema"') + 3)
        wait_for_probes(stat, child, TOY)
        toy.send()
        stat.wait_for('"hanging"')
        assert toy.wait() == 0
    assert row(json.loads(next(line for line in stat.stdout.splitlines() if '"hanging"' in line))[
        "targets"][-1]["in_flight"], function="stuck")["phase"] == "hanging"


def test_cpu_time_after_the_last_compile_counts(cgroup):
    """The collector is stopped over the exit, so the kernel has forgotten the process by then."""
    with Waiting(*joining(cgroup), TOY, "wait", "burn=300", "wait") as toy, \
            Stat("--cgroup", cgroup) as stat:
        toy.send()
        toy.wait_for("ready", 2)
        time.sleep(3)  # three of its slowest ticks, of which nothing shows
        os.kill(stat.pid, signal.SIGSTOP)
        assert toy.wait() == 0
        os.kill(stat.pid, signal.SIGCONT)
        assert stat.stop() == 0
    assert stat.target["cpu_ns"] >= 300e6 and stat.target["threads"][0]["cpu_ns"] >= 270e6


def test_not_a_cgroup(namespace, tmp_path):
    with namespace.start(JITSNOOP, "stat", "--cgroup", tmp_path) as stat:
        assert stat.wait() == 1 and "is not a cgroup" in stat.stderr


@pytest.mark.parametrize("words", [["list"], []])
def test_list_attaches_to_nothing(namespace, words):
    with namespace.start(TOY, "wait", "exit=0", "\x1b[2J") as toy, \
            Process(TOY, "wait") as outside:
        toy.wait_for("ready")
        outside.wait_for("ready")
        with namespace.start(JITSNOOP, *words) as listing:
            assert listing.wait() == 0
        assert not has_probes(namespace.outer_pid(toy), TOY)
    titles, line = listing.stdout.splitlines()
    assert titles.split() == ["PID", "RUNTIME", "VERSION", "SIGNALS", "COMMAND"]
    assert line.split()[1:4] == ["usdt", "1", "compiles,phases,memory,deopts,code"]
    assert line.endswith(r"toy wait exit=0 \x1b[2J")
    assert ("--help" in listing.stderr) == (not words)
