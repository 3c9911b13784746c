"""Options and checks for all of pytest's tests."""
import os

import pytest

pytest.register_assert_rewrite("harness")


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
