"""Debian's kernels, in QEMU. `test_every_reader` runs on the host and again in there."""
import pytest

import dart
from guest import in_guest, passed_in_guest
from harness import BUILD, JITSNOOP, WORKLOADS, record, row, runtime
from java import java

pytestmark = pytest.mark.full

# For each stock runtime: a small program, its optimising tier, and a function that it deoptimises.
PROGRAMS = {
    "v8": (lambda: [runtime("node-26"), "--allow-natives-syntax", WORKLOADS / "deopt_once.js"],
           "turbofan", "add"),
    "dart": (lambda: [dart.dartvm("dart-3.12"), dart.kernel("dart-3.12")], "optimized", "outer"),
    "hotspot": (lambda: java("jdk-21", "-Xbatch", "Traps"), "c2", "Traps::outer"),
}
IN_GUEST = ["test_kernels.py::test_every_reader", "test_header.py", "test_example_jit.py",
            "test_serve.py::test_metrics_equal_the_programs_own_counts",
            "test_serve.py::test_over_budget_only_optimising_compiles_and_deopts_count"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_reader(name):
    command, tier, function = PROGRAMS[name]
    target = record(command(), "--detail", "code").target
    assert target["runtime"] == name
    assert row(target["functions"], tier=tier, function=function)["deopts"] >= 1
    assert row(target["tiers"], tier=tier)["time_ns"]["count"] >= 1
    assert len([phase for phase in target["phases"] if phase["tier"] == tier]) >= 10


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_on_another_kernel(kernel):
    for command, _, _ in PROGRAMS.values():
        command()  # builds what the guest cannot write
    assert passed_in_guest(kernel, "-k", "not full or test_every_reader",
                           *(f"tests/e2e/{name}" for name in IN_GUEST)) > 30


@pytest.mark.parametrize("mode, words", [
    ("integrity", "function4"), ("confidentiality", "boot with lockdown=integrity")])
def test_lockdown(mode, words):
    guest = in_guest("6.12", JITSNOOP, "stat", "--", BUILD / "toy", boot=f"lockdown={mode}")
    assert words in guest.stdout + guest.stderr


def test_the_unit_runs_under_systemd():
    guest = in_guest("6.1", WORKLOADS / "serve" / "under-systemd", JITSNOOP, BUILD / "toy")
    assert 'jitsnoop_compiles_total{runtime="usdt",tier="toy"} 100\n' in guest.stdout
    assert "Seccomp:\t2\n" in guest.stdout and "NoNewPrivs:\t1\n" in guest.stdout
    assert "Result=success" in guest.stdout
