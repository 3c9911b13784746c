"""Threads that preempt each other inside our programs. A fault can panic the kernel: QEMU only."""
import json

import pytest

from guest import in_guest, passed_in_guest
from harness import JITSNOOP
from toy import TOY, counts_of, losses, own_counts

THREADS = 32
# A turn of 0.1 ms, on kernels that let us choose, so that many a turn ends inside a program.
SCRIPT = """
    set -e; mount -t debugfs none /sys/kernel/debug; cd /sys/kernel/debug/sched
    grep -q '(full)' preempt
    [ ! -e base_slice_ns ] || echo 100000 >base_slice_ns
    echo HRTICK >features
    uname -r; exec "$@"
"""


@pytest.mark.parametrize("kernel", ["6.1", "newest"])
def test_threads_on_one_cpu_keep_their_own_stack_and_scratch(kernel):
    """Each `compile` starts new threads, whose first hit is the most fragile."""
    words = f"threads={THREADS} private_names=1 compiles=50 phases=30 depth=3 deopts=1".split()
    words += ["compile"] * 20
    guest = in_guest(kernel, "sh", "-c", SCRIPT, "sh", JITSNOOP, "stat", "--format", "json",
                     "--detail", "code", "--", "taskset", "-c", 0, TOY, *words, boot="preempt=full")
    release, own, recording = guest.stdout.split("\n", 2)
    if kernel == "newest":  # it must be one with the per-CPU stack
        assert [int(part) for part in release.split(".")[:2]] >= [6, 13]
    recording = json.loads(recording)
    target, = recording["targets"]
    assert (counts_of(target), losses(recording)) == (own_counts(own), {})
    assert {tier["tier"]: (tier["compiles"], tier["alloc_sizes"]["min"], tier["alloc_sizes"]["max"])
            for tier in target["tiers"]} == {
        f"toy{thread or ''}": (1000, 1000 + thread, 1000 + thread) for thread in range(THREADS)}


def test_large_pages_where_each_probe_has_a_link():
    assert passed_in_guest("6.1", "tests/e2e/test_large_pages.py", "-k", "under_p and 24") == 1
