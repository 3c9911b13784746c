"""No miscount under load: millions of events, full tables, and collectors that come and go."""
import json
import random
import signal
import time
from collections import Counter

import pytest
from harness import JITSNOOP, Process, Stat, record, row
from toy import TOY, counts_of, losses, own_counts

QUIET = "compiles=2000 functions=1000 names=200 tiers=2 code=100 tags=100 deopts=1"


@pytest.mark.parametrize("compiles", [50, pytest.param(5300, marks=pytest.mark.full)])
def test_intervals_of_64_threads_add_up(compiles):
    """The larger run has over 10 million phases."""
    words = f"threads=64 compiles={compiles} phases=30 depth=3 names=30 deopts=1 wait compile"
    with Process(TOY, *words.split()) as toy:
        toy.wait_for("ready")
        with Process(JITSNOOP, "stat", "-p", toy.pid, "--detail", "code", "--format", "json",
                     "-i", 0.01) as stat:
            stat.wait_for("Tracing")
            assert toy.wait() == stat.wait() == 0
    own, total, phase_bytes = own_counts(toy.stdout), Counter(), 0
    for interval in map(json.loads, stat.stdout.splitlines()):
        assert losses(interval) == {}
        for target in interval["targets"]:
            counts = counts_of(target)
            assert all(0 <= counts[key] <= own[key] for key in own)
            total.update(counts)
            phase_bytes += sum(phase["alloc_bytes"]["sum"] for phase in target["phases"]
                               if phase["alloc_bytes"] and not phase["parent"])
    assert dict(total) | {"pid": toy.pid} == own
    assert phase_bytes == own["alloc_bytes"]


@pytest.mark.parametrize("words", [
    "compiles=32 tiers=32 names=1 queue_us=1", "compiles=1024 phases=1 names=1024",
    "compiles=1 code=2048 tags=2048", "compiles=8192 functions=8192 deopts=1 phases=1"])
def test_tables_hold_their_stated_limits(words):
    stat = record([TOY, *words.split()], "--detail", "code")
    if "functions" in words:  # their names may come faster than the ring is read
        assert set(losses(stat.recording)) <= {"names"}
    else:
        assert losses(stat.recording) == {}
    assert counts_of(stat.target) == own_counts(stat.stdout)


@pytest.mark.parametrize("words, count, cause", [
    ("compiles=500 phases=20 names=10000", "phases", "phase_limit"),
    ("compiles=5 code=20000 tags=20000", "code", "code_limit"),
    ("compiles=10000 functions=10000 deopts=1 phases=1", "deopts", "deopt_limit"),
    ("compiles=1000 tiers=1000 phases=0", "compiles", "tier_limit")])
def test_shown_and_lost_add_up_in_a_full_table(words, count, cause):
    stat = record([TOY, "threads=2", *words.split()], "--detail", "code")
    assert (counts_of(stat.target)[count] + losses(stat.recording)[cause]
            == own_counts(stat.stdout)[count])


def test_full_function_table_keeps_the_totals():
    stat = record([TOY, "threads=4", "compiles=3000", "functions=3000"], "--detail", "code",
                  "--max-functions", 200)
    assert counts_of(stat.target) == own_counts(stat.stdout)
    assert (sum(function["compiles"] for function in stat.target["functions"])
            + losses(stat.recording)["function_limit"] == 12_000)


def test_deopts_reach_48000_functions_and_the_rest_are_counted():
    stat = record([TOY, *"compiles=50000 functions=50000 phases=0 deopts=1".split()])
    assert sum(function["deopts"] for function in stat.target["functions"]) == 48_000
    assert losses(stat.recording)["owner_limit"] == 2000


def test_full_ring_costs_names_but_no_counts():
    words = "compiles=30000 functions=30000 phases=1 wait compile wait"
    with Process(TOY, *words.split()) as toy:
        toy.wait_for("ready")
        with Stat("-p", toy.pid, "--detail", "code", "--max-functions", 30_000) as stat:
            stat.popen.send_signal(signal.SIGSTOP)
            toy.send()
            toy.wait_for("ready", 2)
            stat.popen.send_signal(signal.SIGCONT)
            assert toy.wait() == stat.wait() == 0
    assert counts_of(stat.target) == own_counts(toy.stdout)
    assert set(losses(stat.recording)) == {"names"}
    unnamed = sum(f["compiles"] for f in stat.target["functions"] if f["function"] is None)
    assert unnamed == stat.recording["lost"]["names"]


@pytest.mark.full
def test_noisy_target_pushes_out_nothing_of_another():
    noise = "compiles=12000 functions=12000 names=12000 tiers=100 code=50 tags=50 deopts=1"
    with Process(TOY, *noise.split(), "wait", "compile", "wait") as noisy, \
            Process(TOY, *QUIET.split(), "wait", "compile") as quiet:
        noisy.wait_for("ready")
        quiet.wait_for("ready")
        with Stat("-p", f"{noisy.pid},{quiet.pid}", "--detail", "code",
                  "--max-functions", 1000) as stat:
            noisy.send()
            noisy.wait_for("ready", 2)
            assert quiet.wait() == 0
            stat.finish()
    assert {f"{table}_limit" for table in ("tier", "phase", "function", "deopt", "code")} <= set(
        losses(stat.recording))
    target = row(stat.recording["targets"], pid=quiet.pid)
    assert counts_of(target) == own_counts(quiet.stdout)
    assert [(f["compiles"], f["deopts"]) for f in target["functions"]] == [(2, 2)] * 1000


@pytest.mark.parametrize("visits", [3, pytest.param(20, marks=pytest.mark.full)])
def test_attach_and_detach_in_mid_compile_leave_no_stray_sample(visits):
    """Each compile is alike, and is handed over in three parts."""
    dice = random.Random(visits)
    with Process(TOY, *"threads=3 phases=100 depth=2 names=2 queue_us=200 loop".split()) as toy:
        toy.wait_for("looping")
        for _ in range(visits):
            with Stat("-p", toy.pid) as stat:
                time.sleep(dice.uniform(0, 0.05))
                assert losses(stat.finish()) == {}
            counts = counts_of(stat.target)
            assert 0 <= counts["phases"] - 100 * counts["compiles"] <= 3 * 100
            assert counts["alloc_bytes"] == 100_000 * counts["compiles"]
            for phase in stat.target["phases"]:
                assert (phase["phase"], phase["parent"], phase["alloc_bytes"]["min"],
                        phase["alloc_bytes"]["max"]) in [("phase0", None, 2000, 2000),
                                                         ("phase1", "phase0", 1000, 1000)]
                assert phase["time_ns"]["max"] < stat.recording["duration_ns"]
        assert toy.wait() == 0
