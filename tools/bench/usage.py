"""The CPU time and memory of processes, alone and under each of jitsnoop's commands."""
import contextlib
import fcntl
import json
import os
import pty
import re
import struct
import tempfile
import termios
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from harness import JITSNOOP, Process, Word, wait_until

COMMANDS = ("stat", "top", "trace", "serve")
DETAILS = ("compiles", "phases", "code")


@dataclass(frozen=True)
class Cpu:
    """The CPU seconds of one run."""
    target: float  # the command and its children; a probe's time is the target's
    collector: float = 0
    predicted: float = 0  # what the recording of `stat` says that its probes cost
    hits: int = 0


def cpu_seconds(pid: int) -> float:
    """Of all threads of a process that runs or is not yet reaped, without its children."""
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid() names


def resident_mb(pid: int, field: str = "VmRSS") -> float:
    """VmHWM gives the peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def reap(process: Process, expected: int = 0) -> tuple[float, float]:
    """The CPU seconds of the process itself, and of its children."""
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    own = cpu_seconds(process.pid)
    _, status, usage = os.wait4(process.pid, 0)
    process.popen.returncode = os.waitstatus_to_exitcode(status)
    assert process.status == expected, (
        f"{process.command} exited with {process.status}:\n{process.stderr[-4000:]}")
    return own, usage.ru_utime + usage.ru_stime - own


def cpu_of(command: Sequence[Word], status: int = 0, through: Sequence[Word] = (),
           before: Callable[[int], contextlib.AbstractContextManager[object]] = (
               contextlib.nullcontext), **options: Any) -> Cpu:
    """Neither `through`, which runs the command, nor `before`, which gets its pid, is counted."""
    with Process(*through, "sh", "-c", 'echo ready; read -r _; exec "$@"', "sh", *command,
                 **options) as process:
        wait_until(lambda: process.stdout, "the shell")
        with before(process.pid):
            spent = cpu_seconds(process.pid)
            process.send()
            return Cpu(sum(reap(process, status)) - spent)


@contextlib.contextmanager
def terminal() -> Iterator[tuple[int, dict[str, Any]]]:
    """Our end of a terminal of 200 by 60, and the options that put a Process on it."""
    ours, its = pty.openpty()
    fcntl.ioctl(its, termios.TIOCSWINSZ, struct.pack("4H", 60, 200, 0, 0))
    try:
        yield ours, {"stdin": its, "stdout": its}
    finally:
        os.close(its)
        os.close(ours)


def _discard(fd: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(fd, 1 << 16):
            pass


class Watcher(Process):
    output: Path  # of `stat`, as JSON, or of `trace`


@contextlib.contextmanager
def watching(verb: str, detail: str, *target: Word, **options: Any) -> Iterator[Watcher]:
    with contextlib.ExitStack() as stack:
        output = Path(stack.enter_context(tempfile.TemporaryDirectory()), "output")
        words: dict[str, list[Word]] = {
            "stat": ["--format", "json", "-o", output], "top": [], "trace": ["-o", output],
            "serve": ["--listen", "127.0.0.1:0", "--budget", 100]}
        if verb == "top":
            screen, on_it = stack.enter_context(terminal())
            threading.Thread(target=_discard, args=[screen], daemon=True).start()
            options |= on_it | {"env": options.get("env", os.environ) | {
                "TERM": "xterm", "TMPDIR": str(output.parent)}}
        with Watcher(JITSNOOP, verb, "--detail", detail, *words[verb], *target,
                     **options) as watcher:
            watcher.output = output
            yield watcher


def cpu_under(verb: str, detail: str, command: Sequence[Word], status: int = 0,
              **options: Any) -> Cpu:
    with watching(verb, detail, "--", *command, **options) as watcher:
        collector, target = reap(watcher, status)
        if verb != "stat":
            return Cpu(target, collector)
        cost = json.loads(watcher.output.read_text())["cost"]
    return Cpu(target, collector, cost["estimated_ns"] / 1e9, cost["probe_hits"])
