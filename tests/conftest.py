"""Options, checks and fixtures for all of pytest's tests."""
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import wait_until  # noqa: E402
from toy import Namespace  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="a skipped test is a failure")


def pytest_configure(config):
    if os.geteuid() != 0:
        raise pytest.UsageError("these tests load BPF programs: run them with sudo")


def pytest_collection_modifyitems(items):
    """What a stock runtime compiles, and what it logs as it exits, differs from run to run. Such a
    test gets a second run, which the summary lists. Those with exact counts get none."""
    for item in items:
        if item.path.stem.startswith(("test_v8", "test_dart", "test_hotspot", "test_findings",
                                      "test_walkthrough")) or "tsc" in item.name:
            item.add_marker(pytest.mark.flaky(reruns=1))


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        print(f"\n--no-skips: {len(skipped)} skipped, which counts as a failure")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def namespace():
    with Namespace() as private:
        yield private


@pytest.fixture
def cgroup():
    """A cgroup with one inside it, in a hierarchy that sets no limit."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    root = next(Path(fields[1]) for fields in mounts if fields[2] == "cgroup2")
    path = root / f"jitsnoop-test-{os.getpid()}"
    (path / "inner").mkdir(parents=True)
    yield path
    wait_until(lambda: "populated 0" in (path / "cgroup.events").read_text(), "an empty cgroup")
    (path / "inner").rmdir()
    path.rmdir()
