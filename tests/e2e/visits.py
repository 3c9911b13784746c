"""Collectors that come and go, or are killed, while a runtime compiles hard."""
import ctypes
import os
import random
import re
import signal
import struct
import time
from contextlib import ExitStack
from pathlib import Path

import dart
from harness import JITSNOOP, WORKLOADS, Process, run, runtime, wait_until
from java import java
from toy import TOY

# The kernel puts back the first half of a 10-byte nop; the second is a displacement that is unused.
LONG_NOP = re.compile(rb"(\x66\x2e\x0f\x1f\x84).....", re.S)


def busy_command(name):
    """It compiles until its input ends, and checks or prints the results of the code."""
    if name.startswith("node"):
        return [runtime(name), WORKLOADS / "v8" / "churn.js"]
    if name.startswith("dart"):
        return [dart.dartvm(name), dart.kernel(name), "again"]
    if name.startswith("jdk"):
        return java(name, "Churn", 0)
    return [TOY, "threads=1", "deopts=1", "rest_us=20", "loop", "enabled"]


def forbid_probe_calls():
    """A seccomp filter that kills for the two system calls that probes can bring."""
    load, at_least, above, give = 0x20, 0x35, 0x25, 0x06
    rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in [
        (load, 0, 0, 0), (at_least, 0, 2, 335), (above, 1, 0, 336), (give, 0, 0, 0x80000000),
        (give, 0, 0, 0x7fff0000)]))
    set_seccomp, mode_filter = 22, 2
    assert not ctypes.CDLL(None).prctl(set_seccomp, ctypes.c_long(mode_filter),
                                       struct.pack("HP", 5, ctypes.addressof(rules)))


def kernel_objects(pid):
    """The links and maps that a process holds, as bpftool names them."""
    text = run("sh", "-c", f"cat /proc/{pid}/fdinfo/*", status=None).stdout
    assert "uretprobe" not in text
    return set(re.findall(r"^(link|map)_id:\s*(\d+)", text, re.M))


def code_of(pid):
    """For each executable mapping of a file: its path, the file's bytes and those in memory."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, rights, offset, _, inode, *path = line.split()
        if rights != "r-xp" or inode == "0":
            continue
        start, end = (int(each, 16) for each in span.split("-"))
        with open(f"/proc/{pid}/mem", "rb", 0) as memory, open(path[0], "rb", 0) as file:
            original = os.pread(file.fileno(), end - start, int(offset, 16))
            yield path[0], original, os.pread(memory.fileno(), len(original), start)


def changed_files(pid):
    return [path for path, original, now in code_of(pid)
            if now != original and LONG_NOP.sub(rb"\1", now) != LONG_NOP.sub(rb"\1", original)]


def visit(pid, dice, held):
    """One or two collectors, ended before, during or after their attach. Counts the attached."""
    with ExitStack() as stack:
        collectors = [stack.enter_context(Process(
            JITSNOOP, "stat", "-p", pid, "--detail", dice.choice(["compiles", "phases", "code"])))
            for _ in range(dice.choice([1, 1, 2]))]
        if dice.random() < 0.25:
            time.sleep(dice.uniform(0, 0.1))
            return 0
        for collector in collectors:
            collector.wait_for("Tracing")
            held |= kernel_objects(collector.pid)
        for collector in collectors:
            time.sleep(dice.uniform(0, 0.02))
            how = dice.choice([signal.SIGINT, signal.SIGKILL])
            assert collector.stop(how) == (0 if how == signal.SIGINT else -how), collector.stderr
            assert "cannot be traced" not in collector.stderr
        return len(collectors)


def check_no_harm(name, attaches):
    def results(process):
        return {line for line in process.stdout.splitlines() if not line.startswith("{")}

    def warm(process):
        wait_until(lambda: process.stdout, "its first output")
        return process

    dice, held = random.Random(attaches), set()
    with Process(*busy_command(name)) as alone:
        assert warm(alone).wait() == 0
    with Process(*busy_command(name), preexec_fn=forbid_probe_calls) as target:
        warm(target)
        with Process(JITSNOOP, "stat", "-p", target.pid) as witness:
            witness.wait_for("Tracing")
            assert changed_files(target.pid)
        while attaches > 0:
            attaches -= visit(target.pid, dice, held)
            assert target.status is None, target.stderr
        wait_until(lambda: not changed_files(target.pid), "the last probe to go")
        assert target.wait() == 0
    assert (results(target), target.stderr) == (results(alone), alone.stderr)

    def left():
        return {(kind, number) for kind in ("link", "map") for number in re.findall(
            r"^(\d+):", run("/usr/sbin/bpftool", kind, status=None).stdout, re.M)} & held
    assert held
    wait_until(lambda: not left(), "the last link and map to go")
