"""`-- COMMAND`: nothing is missed in it or its children, and it behaves as it does alone."""
import fcntl
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import (JITSNOOP, ROOT, WORKLOADS, Process, Stat, jitsnoop, record, run, subject,
                     wait_until)
from toy import (BARE_TOY, TOY, TOY_LIBRARY, printed_compiles, seen_compiles, seen_in_intervals,
                 state)


def command_pid(stat):
    return int(stat.stderr.split("(pid ")[1].split(")")[0])


@pytest.mark.parametrize("command, total", [
    ([TOY, "threads=4", "compile"], 400),
    ([TOY, "compile", "fork=4", "compile"], 500),
    ([TOY, "compile", "branch=3", "exec", TOY, "compiles=7", "compile"], 207),
    ([TOY, "compile", "exec", TOY, "compiles=7"], 107),
    ([BARE_TOY, "sleep=50", f"dlopen={TOY_LIBRARY}", "compile"], 100),
    ([BARE_TOY, "fork=2", f"dlopen={TOY_LIBRARY}", "compile"], 200),
    ([BARE_TOY, "leave-main", f"dlopen={TOY_LIBRARY}", "compile"], 100),
    ([BARE_TOY, "leave-main", "sleep=50", f"dlopen={TOY_LIBRARY}", "compile"], 100),
    ([TOY, "leave-main", "exec", TOY], 100),
    (["sh", "-c", f"{TOY} & {TOY}; wait; env {TOY}"], 300),
    (["/usr/bin/python3", "-c", "import subprocess, sys, threading; "
      "threading.Thread(target=subprocess.run, args=[sys.argv[1:]]).start()", TOY], 100),
], ids=["threads", "fork", "fork-exec", "exec", "dlopen", "fork-dlopen", "main-left",
        "main-long-gone", "exec-by-thread", "shell", "spawned-by-thread"])
def test_counts_from_the_first_compile(command, total, tmp_path):
    if command[:2] == [BARE_TOY, "leave-main"]:
        # Once the main thread is gone, any collector that leaves the loader takes our probe along.
        command = [shutil.copy("/lib64/ld-linux-x86-64.so.2", tmp_path), *command]
    stat = record(command)
    assert seen_compiles(stat.recording) == printed_compiles(stat.stdout)
    assert seen_compiles(stat.recording).total() == total
    assert stat.recording["lost"] == {}


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_status_and_report_without_a_jit(script, status):
    assert record(["sh", "-c", script], status=status).recording["targets"] == []


def test_inherits_nothing_of_ours():
    script = "ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n; env; cat"
    with Stat("--", "sh", "-c", script) as stat, Process("sh", "-c", script) as alone:
        for process in (stat, alone):
            process.send("input\n")
            assert process.wait() == 0
    assert stat.stdout == alone.stdout and stat.stdout.endswith("input\n")


def test_signals_reach_the_command_once():
    script = ("trap 'echo urgent' URG; trap 'echo user' USR1; "
              "kill -URG $$; kill -USR1 $$; /bin/true; echo done")
    assert record(["sh", "-c", script]).stdout == "urgent\nuser\ndone\n"


@pytest.mark.parametrize("through", [[], ["sh", "-c", '"$0"; exit $?']], ids=["first", "child"])
def test_leak_sanitizer_still_works(tmp_path, through):
    """It needs ptrace for itself."""
    run("gcc", "-fsanitize=address", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT}/usdt", "-o",
        tmp_path / "toy", *(WORKLOADS / "toy").glob("*.c"))
    stat = record([*through, tmp_path / "toy"])
    assert "LeakSanitizer" not in stat.stderr and seen_compiles(stat.recording).total() == 100


def test_a_fork_that_starts_a_runtime_without_an_exec():
    """As a daemon's launcher does."""
    script = """if True:
        import os, struct, sys
        from ctypes import CDLL, addressof, byref, c_void_p, create_string_buffer
        create = CDLL(sys.argv[1]).JNI_CreateJavaVM
        if os.fork():
            sys.exit(os.wait()[1])
        flags = [create_string_buffer(flag) for flag in (b"-Xcomp", b"-XX:TieredStopAtLevel=1")]
        options = create_string_buffer(b"".join(struct.pack("PP", addressof(f), 0) for f in flags))
        arguments = struct.pack("iiPP", 0x10008, len(flags), addressof(options), 0)
        print(os.getpid(), flush=True)
        os._exit(create(byref(c_void_p()), byref(c_void_p()), arguments))"""
    stat = record(["/usr/bin/python3", "-c", script,
                   subject("jdk-debian") / "lib" / "server" / "libjvm.so"])
    assert seen_compiles(stat.recording)[int(stat.stdout)] > 0


def test_job_control():
    with Stat("--", TOY, "wait", "compile") as stat:
        stat.wait_for("ready")
        os.kill(command_pid(stat), signal.SIGSTOP)
        wait_until(lambda: state(command_pid(stat)) in "tT", "the stop")
        stat.send()
        os.kill(command_pid(stat), signal.SIGCONT)
        assert stat.wait() == 0
    assert seen_compiles(stat.recording).total() == 100


@pytest.mark.parametrize("turns", range(0, 40, 8))
def test_killed_collector_leaves_the_command_running(tmp_path, turns):
    script = f"for i in $(seq 40); do {TOY} compiles=1 >/dev/null; echo turn; done; echo finished"
    with Stat("--", "sh", "-c", script) as stat:
        stat.wait_for("turn", turns)
        os.kill(stat.pid, signal.SIGKILL)
        wait_until(lambda: "finished" in stat.stdout, "the command")
    assert stat.stdout == "turn\n" * 40 + "finished\n"


def test_duration_ends_the_command_after_the_report():
    with Stat("-d", 0.3, "--", TOY, "compile", "hang") as stat:
        assert stat.popen.wait() == 0
        assert not Path(f"/proc/{command_pid(stat)}").exists()
    assert not stat.target["exited"]


def test_intervals_add_up_across_many_short_processes(tmp_path):
    script = f"for i in $(seq 80); do {TOY} compiles=$i; done"
    path = tmp_path / "intervals"
    done = jitsnoop("stat", "-i", 0.05, "--format", "json", "-o", path, "--", "sh", "-c", script)
    seen = seen_in_intervals(path.read_text())
    assert seen == printed_compiles(done.stdout) and len(seen) == 80


def test_long_gone_processes_are_summed():
    stat = record([TOY, "fork=90", "compile"])
    seen = seen_compiles(stat.recording)
    assert seen.total() == 9000 and len(stat.recording["targets"]) == 65 and seen[0] >= 2600


def test_targets_past_the_limit_are_counted():
    stat = record([TOY, "compile", "fork=1", "compile"], "--max-targets", 1)
    assert seen_compiles(stat.recording).total() == 100
    assert stat.recording["lost"] == {"target_limit": 1}


def test_blocked_output_does_not_block_the_command(tmp_path):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    script = f"{TOY} compile wait threads=2 compile >{tmp_path}/out; touch {tmp_path}/done"
    with Process(JITSNOOP, "stat", "-i", 0.01, "--", "sh", "-c", script, stdout=writer) as stat:
        wait_until(lambda: Path(f"/proc/{stat.pid}/syscall").read_text().startswith("1 0x1 ")
                   and state(stat.pid) == "S", "a write that blocks")
        stat.send()
        wait_until((tmp_path / "done").exists, "the command")
    os.close(reader)
    os.close(writer)


def test_closed_pipe_ends_it():
    done = run("sh", "-c", f"{JITSNOOP} stat -i 0.05 -- {TOY} sleep=100000 | head -1")
    assert "Broken pipe" in done.stderr
