"""Targets whose memory is swapped out again and again. test_swap.py runs this in QEMU."""
import contextlib
import ctypes
import os
import re
import struct
import time
from pathlib import Path

import dart
import java
import pytest
import v8_logs
from harness import Stat, runtime
from toy import losses

PROCESS_MADVISE, MADV_PAGEOUT = 440, 21
COMMANDS = {
    "node": lambda: [runtime("node-26"), "--no-concurrent-recompilation",
                     *v8_logs.compiler(lines=20)],
    "java": lambda: java.java("jdk-21", "-Xbatch", "Churn", 5),
    "dart": lambda: [dart.dartvm("dart-3.12"), "--no-background-compilation",
                     dart.kernel("dart-3.12")],
}


def swap_out(pid):
    pidfd = os.pidfd_open(pid)
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, rights = line.split()[:2]
        start, end = (int(each, 16) for each in span.split("-"))
        if rights.startswith("rw"):
            ctypes.CDLL(None).syscall(PROCESS_MADVISE, pidfd, struct.pack("QQ", start, end - start),
                                      ctypes.c_long(1), MADV_PAGEOUT, 0)
    os.close(pidfd)


def swapped_in():
    return int(re.findall(r"pswpin (\d+)", Path("/proc/vmstat").read_text())[0])


def places(command, swapping):
    with Stat("--", *command) as stat:
        pid = int(Path(f"/proc/{stat.pid}/task/{stat.pid}/children").read_text())
        while swapping and stat.status is None:
            with contextlib.suppress(ProcessLookupError, FileNotFoundError):
                swap_out(pid)
            time.sleep(0.5)
        assert stat.wait() == 0
    assert losses(stat.recording) == {} and stat.target["signals"]["compiles"] == "on"
    return {(each["function"], each["source"], each["line"]) for each in stat.target["functions"]}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_function_keeps_its_name_and_place(name):
    plain, before = places(COMMANDS[name](), False), swapped_in()
    assert places(COMMANDS[name](), True) == plain
    assert swapped_in() > before + 1000
