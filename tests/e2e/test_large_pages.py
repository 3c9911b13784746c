"""Under --use-largepages=on Node copies its code, and would die of a probe that is in place."""
import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import JITSNOOP, WORKLOADS, Process, Stat, jitsnoop, run, runtime, wait_until
from toy import INTERVALS, Waiting, joining, state

pytestmark = [pytest.mark.full, pytest.mark.skipif(
    "[never]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text(),
    reason="without large pages Node leaves its code alone")]

OPTION = "--use-largepages=on"
CHURN = WORKLOADS / "v8" / "churn.js"


def replacing(how="exec", node="node-24"):
    return [runtime(node), WORKLOADS / "replace_itself.js", how, OPTION, CHURN]


def check_runs_to_its_end(node):
    wait_until(lambda: node.stdout.count("\n") == 2 or node.status is not None, "its result")
    assert (node.wait(), node.stderr) == (0, "")


@pytest.mark.parametrize("in_cgroup", [False, True], ids=["all", "cgroup"])
@pytest.mark.parametrize("in_environment", [False, True], ids=["argument", "environment"])
def test_beside_a_traced_node(cgroup, namespace, in_cgroup, in_environment):
    node = runtime("node-24")
    words = ["env", f"NODE_OPTIONS={OPTION}", node] if in_environment else [node, OPTION]
    choice = ["--cgroup", cgroup] if in_cgroup else ["--all"]
    with namespace.start(JITSNOOP, "stat", *choice, *INTERVALS) as stat, \
            namespace.start(*joining(cgroup), node, CHURN) as plain:
        stat.wait_for('"turbofan"')
        with namespace.start(*joining(cgroup), *words, CHURN) as copying:
            stat.wait_for("--use-largepages")
            named = jitsnoop("stat", "-d", 0.1, "-p", namespace.outer_pid(copying))
            assert "--use-largepages" in named.stdout
            assert copying.wait() == plain.wait() == 0
    assert copying.stdout == plain.stdout


@pytest.mark.parametrize("name, collectors", [("node-22", 1), ("node-24", 2)])
def test_exec_under_p(name, collectors):
    with Waiting(*replacing(node=name)) as node, ExitStack() as stack:
        stats = [stack.enter_context(Process(JITSNOOP, "stat", "-p", node.pid, *INTERVALS))
                 for _ in range(collectors)]
        for stat in stats:
            stat.wait_for("Tracing")
        node.send()
        for stat in stats:
            stat.wait_for("--use-largepages")
        check_runs_to_its_end(node)


@pytest.mark.parametrize("how", ["exec", "spawn"])
def test_under_discovery(namespace, how):
    """Under a shell, since nsenter would stop along with its child."""
    with namespace.start("sh", "-c", '"$@"; exit $?', "sh", *replacing(how)) as node:
        node.wait_for("ready")
        with namespace.start(JITSNOOP, "stat", "--all", *INTERVALS) as stat:
            stat.wait_for("Tracing 1 JIT")
            node.send()
            stat.wait_for("--use-largepages")
            check_runs_to_its_end(node)


def test_without_the_option_it_waits_for_no_collector():
    with Waiting(*(word for word in replacing() if word != OPTION)) as node, \
            Stat("-p", node.pid) as stat:
        os.kill(stat.pid, signal.SIGSTOP)
        wait_until(lambda: state(stat.pid) == "T", "the collector's stop")
        node.send()
        check_runs_to_its_end(node)
        assert stat.stop(signal.SIGCONT) == 0


def test_the_parent_sees_no_stop():
    """Unless the collector takes over 0.1 s to wake, as it may on a busy machine."""
    def is_seen():
        with Waiting(*replacing()) as node, Stat("-p", node.pid):
            node.send()
            wait_until(lambda: node.stdout.count("\n") == 2, "its result")
            seen = os.waitid(os.P_PID, node.pid, os.WCONTINUED | os.WNOHANG)
            check_runs_to_its_end(node)
        return seen
    assert not all(is_seen() for _ in range(10))


def test_no_probe_without_the_right_to_let_it_go_on():
    with Waiting("setpriv", "--reuid=60001", runtime("node-24"), "-e",
                 "console.log('ready'); process.stdin.resume()", cwd="/") as node:
        stat, doctor = (run("setpriv", "--bounding-set=-kill", JITSNOOP, command, "-p", node.pid,
                            status=1) for command in ("stat", "doctor"))
    assert "CAP_KILL is missing" in stat.stderr and "CAP_KILL is missing" in doctor.stdout


def test_exec_of_a_launched_command():
    with Stat("--", *replacing()) as stat:
        stat.wait_for("ready")
        stat.send()
        wait_until(lambda: stat.stdout.count("\n") == 2 or stat.status is not None, "its result")
        assert stat.wait() == 0
    assert "--use-largepages" in stat.recording["targets"][-1]["signals"]["compiles"]


def test_it_waits_for_the_slowest_collector_even_if_that_is_ending():
    with Waiting(*replacing()) as node, Stat("-p", node.pid) as slow, \
            Process(JITSNOOP, "stat", "-p", node.pid, *INTERVALS) as quick:
        quick.wait_for("Tracing")
        os.kill(slow.pid, signal.SIGSTOP)
        wait_until(lambda: state(slow.pid) == "T", "the collector's stop")
        node.send()
        quick.wait_for("V8 has not started")
        assert quick.stop() == 0
        wait_until(lambda: state(node.pid) == "T", "the stop at the gate")
        os.kill(slow.pid, signal.SIGTERM)
        assert slow.stop(signal.SIGCONT) == 0
        check_runs_to_its_end(node)


def test_a_preloaded_thread_makes_it_look_started(tmp_path):
    (tmp_path / "early.c").write_text("""
        #include <pthread.h>
        #include <unistd.h>
        __attribute__((constructor)) static void start(void)
        {
            pthread_t thread;
            pthread_create(&thread, 0, (void *(*)(void *))pause, 0);
        }""")
    run("gcc", "-shared", "-fPIC", "-o", tmp_path / "early.so", tmp_path / "early.c")
    with Stat("--", "env", f"LD_PRELOAD={tmp_path}/early.so", runtime("node-24"), OPTION,
              CHURN) as stat:
        assert stat.wait() == 0 and stat.stdout
    assert "from a copy" in stat.target["signals"]["compiles"]
