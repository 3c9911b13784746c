"""What the end-to-end tests, the stress tests and the benchmarks share."""
import functools
import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterable, Optional, Sequence, TypeVar, Union

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("JITSNOOP_BUILD", "build")
JITSNOOP = BUILD / "jitsnoop"
SANITIZED = BUILD / "unit" / "jitsnoop"  # under ASan and UBSan, from `make test-unit`
EXAMPLE_JIT = BUILD / "example-jit"
WORKLOADS = ROOT / "tests" / "workloads"
CACHE = Path(os.environ.get("JITSNOOP_CACHE", "/var/cache/jitsnoop"))

# Only a hang reaches this, so it is long enough for a loaded machine and for QEMU.
TIMEOUT = float(os.environ.get("JITSNOOP_TIMEOUT", 180))

# Names for subject(), as tools/install-runtimes has them.
NODES = ["node-debian", "node-machine"] + [
    f"{build}-{major}" for build in ("node", "node-conda") for major in (18, 20, 22, 24, 26)]
DARTS = ["dart-3.11", "dart-3.12"]
JDKS = ["jdk-debian", "jdk-17", "jdk-21", "jdk-25"]

# With these set, jitsnoop would run its commands as the user who called sudo.
for variable in ("SUDO_UID", "SUDO_GID", "SUDO_USER"):
    os.environ.pop(variable, None)

# Under nohup our children would ignore it too. A handler is not handed on.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

Word = Union[str, int, float, Path]
Json = dict[str, Any]
T = TypeVar("T")


@functools.cache
def subject(name: str) -> Path:
    """The folder of a private copy of a runtime or a workload, unpacked at first use."""
    subprocess.run([ROOT / "tools" / "install-runtimes", name], check=True)
    return CACHE / name


def runtime(name: str) -> Path:
    """The node, dart or java of a subject."""
    return subject(name) / "bin" / {"node": "node", "dart": "dart", "jdk": "java"}[
        name.split("-")[0]]


def each(names: Iterable[str]) -> list[Any]:
    """Subjects for pytest.mark.parametrize. Those not from Debian are left to `make test-all`."""
    import pytest
    return [name if name.endswith(("-debian", "-stripped"))
            else pytest.param(name, marks=pytest.mark.full) for name in names]


def wait_until(condition: Callable[[], Optional[T]], what: str, timeout: float = TIMEOUT) -> T:
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


class Process:
    """A process in a group of its own, which is killed on leaving `with`.

    Its output goes to files, so it never blocks on a pipe. The options are Popen's.
    """

    def __init__(self, *command: Word, **options: Any) -> None:
        self.command = [str(word) for word in command]
        self._stdout = tempfile.TemporaryFile("a+b")
        self._stderr = tempfile.TemporaryFile("a+b")
        options = {"stdin": subprocess.PIPE, "stdout": self._stdout, "stderr": self._stderr,
                   **options}
        self.popen = subprocess.Popen(self.command, start_new_session=True, **options)
        self.pid = self.popen.pid

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        self.popen.wait()
        if self.popen.stdin:
            self.popen.stdin.close()

    @property
    def stdout(self) -> str:
        return self._read(self._stdout.fileno())

    @property
    def stderr(self) -> str:
        return self._read(self._stderr.fileno())

    @property
    def status(self) -> Optional[int]:
        """None while it runs."""
        return self.popen.poll()

    @staticmethod
    def _read(fd: int) -> str:
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    def send(self, text: str = "\n") -> None:
        assert self.popen.stdin
        self.popen.stdin.write(text.encode())
        self.popen.stdin.flush()

    def wait_for(self, text: str, count: int = 1) -> None:
        """Waits until it has printed the text, on either stream."""
        def printed() -> bool:
            ended = self.status is not None
            output = self.stdout + self.stderr
            found = output.count(text) >= count
            assert found or not ended, f"{self.command} ended without {text!r}:\n{output[-4000:]}"
            return found
        wait_until(printed, f"{text!r} from {self.command}")

    def wait(self, timeout: float = TIMEOUT) -> int:
        """Ends its input, and waits for its exit."""
        if self.popen.stdin:
            self.popen.stdin.close()
        return self.popen.wait(timeout)

    def stop(self, how: int = signal.SIGINT) -> int:
        self.popen.send_signal(how)
        return self.popen.wait(TIMEOUT)


def run(*command: Word, status: Optional[int] = 0, timeout: float = TIMEOUT,
        **options: Any) -> Process:
    """Runs a command to its end, and checks its exit status unless that is None."""
    with Process(*command, **options) as process:
        process.wait(timeout)
    assert status in (None, process.status), (
        f"{process.command} exited with {process.status}:\n{process.stderr[-4000:]}")
    return process


def jitsnoop(*words: Word, status: Optional[int] = 0, **options: Any) -> Process:
    return run(JITSNOOP, *words, status=status, **options)


class Stat(Process):
    """`jitsnoop stat --format json WORDS`. Its `with` block starts once it is tracing.

        with Stat("-p", target.pid) as stat:
            ...
            recording = stat.finish()
    """

    def __init__(self, *words: Word, program: Path = JITSNOOP, **options: Any) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self.path = Path(self._folder.name, "recording.json")
        super().__init__(program, "stat", "--format", "json", "-o", self.path, *words, **options)

    def __enter__(self) -> "Stat":
        try:
            self.wait_for("Tracing")
        except BaseException:
            self.__exit__()
            raise
        return self

    @functools.cached_property
    def recording(self) -> Json:
        recording: Json = json.loads(self.path.read_text())
        return recording

    @property
    def target(self) -> Json:
        """The only target of the recording."""
        targets: list[Json] = self.recording["targets"]
        assert len(targets) == 1, [(t["pid"], t["comm"], t["runtime"]) for t in targets]
        return targets[0]

    def finish(self) -> Json:
        """Presses Ctrl-C, unless it has ended already."""
        assert self.stop() == 0, self.stderr
        return self.recording


def record(command: Sequence[Word], *words: Word, status: int = 0, **options: Any) -> Stat:
    """Runs a command under `stat WORDS`. The result's stdout is the command's own."""
    with Stat(*words, "--", *command, **options) as stat:
        assert stat.wait() == status, f"exit status {stat.status}:\n{stat.stderr[-4000:]}"
    return stat


def row(rows: Iterable[Json], **fields: Any) -> Json:
    """The only row with these fields, as in row(target["tiers"], tier="c2")."""
    found = [each for each in rows if fields.items() <= each.items()]
    assert len(found) == 1, f"{len(found)} rows have {fields}"
    return found[0]
