"""Compilers that include jitsnoop.h, against their own counts."""
import json
import signal
import time
from bisect import bisect_left
from collections import Counter

import pytest
from harness import BUILD, JITSNOOP, Process, Stat, jitsnoop, record, row
from toy import TOY, counts_of, losses, own_counts

CASES = BUILD / "header-cases"


def record_toy(words, *options):
    return record([TOY, *words.split()], "--detail", "code", *options)


def record_case(*words):
    return record([CASES, *words], "--detail", "code")


@pytest.mark.parametrize("words", [
    "compiles=60 deopts=2 bailout_every=7 osr_every=4 tiers=3",
    "threads=8 compiles=50 phases=9 depth=3 queue_us=1",
    "compiles=3 phases=39", "compiles=3 phases=40", "compiles=3 phases=41",
    "compiles=2 phases=1000 depth=16 names=48",
    "compiles=2 code=3000 tags=100",
    "compiles=1 phases=1 allocs=70000 bytes=1",
    "compiles=2 allocs=5 bytes=5000000000",
    "seccomp compile",
])
def test_counts_are_exact(words):
    stat = record_toy(words)
    own = own_counts(stat.stdout)
    assert counts_of(stat.target) == own
    assert losses(stat.recording) == {} and stat.target["in_flight"] == []
    assert sum(tier["alloc_sizes"]["sum"] for tier in stat.target["tiers"]) == own["alloc_bytes"]
    assert sum(f["compiles"] for f in stat.target["functions"]) == own["compiles"]
    assert sum(tag["bytes"] for tag in stat.target["code"]) == own["code_bytes"]


@pytest.mark.parametrize("detail, phases, tags", [("compiles", 0, 0), ("phases", 300, 0)])
def test_less_detail_keeps_the_totals(detail, phases, tags):
    stat = record([TOY], "--detail", detail)
    assert counts_of(stat.target) == own_counts(stat.stdout) | {"phases": phases, "code": tags}


def test_memory_of_nested_phases():
    target = record_case("memory").target
    assert {p["phase"]: (p["parent"], p["alloc_bytes"]["sum"], p["peak_bytes"], p["abs_peak_bytes"])
            for p in target["phases"] if p["tier"] == "case"} == {
        "group": (None, 5234, 5200, 6200), "spike": ("group", 5030, 5000, 6200),
        "shrink": ("group", 4, 0, 1230)}
    tier = row(target["tiers"], tier="case", code_bytes=None, wait_ns=None)
    assert (tier["alloc_bytes"]["sum"], tier["peak_bytes"]["max"]) == (6234, 6200)
    row(target["tiers"], tier="silent", alloc_bytes=None, peak_bytes=None, alloc_sizes=None)
    row(target["phases"], tier="silent", alloc_bytes=None, peak_bytes=None)


def own_times(stat):
    return {label: int(ns) for label, ns in map(str.split, stat.stdout.splitlines())}


def test_times_of_a_compile_that_moves_and_holds_another():
    stat = record_case("moving")
    own = own_times(stat)
    outer = row(stat.target["tiers"], tier="case", failed=1)
    work, wait = outer["time_ns"]["sum"], outer["wait_ns"]["sum"]
    across = row(stat.target["phases"], phase="across", parent=None)["time_ns"]["sum"]
    inside = row(stat.target["phases"], phase="inside", parent=None)["time_ns"]["sum"]
    # Each lies between an interval inside it and one around it, but for the clocks' rates.
    slack = own["all"] / 1000
    assert own["before"] + own["inside"] - slack <= across <= work
    assert own["inside"] - slack <= inside <= across - own["before"] + slack
    assert own["queue"] - slack <= wait <= own["all"] - work + slack


def test_timeline_puts_each_stretch_on_its_thread(tmp_path):
    jitsnoop("trace", "-o", tmp_path / "trace.json", "--", CASES, "moving")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slices = sorted((event for event in events if event["ph"] == "X"), key=lambda e: e["ts"])
    first, moved, last = (event for event in slices if event["name"] == "case f")
    assert first["tid"] == last["tid"] != moved["tid"] and last["args"]["bailout"] == "cancelled"
    assert first["ts"] + first["dur"] + 59_000 < moved["ts"] < last["ts"]
    nested, inside = row(slices, name="nested stub"), row(slices, name="inside")
    for outer, inner in ((moved, nested), (nested, inside)):
        assert outer["tid"] == inner["tid"] and outer["ts"] <= inner["ts"]
        assert 19_900 < inner["dur"] <= outer["dur"]


def test_self_time_is_what_the_inner_phases_leave():
    phases = record_toy("compiles=10 phases=2 depth=2 names=2 spin_us=50").target["phases"]
    outer, inner = row(phases, phase="phase0"), row(phases, phase="phase1", parent="phase0")
    assert inner["self_ns"] == inner["time_ns"]["sum"] >= 10 * 50_000
    assert outer["self_ns"] == pytest.approx(outer["time_ns"]["sum"] - inner["self_ns"], abs=10)


def test_compile_left_by_longjmp_is_abandoned():
    stat = record_case("jumping")
    assert [p["phase"] for p in stat.target["phases"]] == ["next"]
    assert row(stat.target["tiers"], compiles=1)["time_ns"]["sum"] <= own_times(stat)["next"]
    assert losses(stat.recording) == {"abandoned": 1}


def test_null_and_unpaired_calls_do_no_harm():
    stat = record_case("careless")
    assert row(stat.target["tiers"], tier="case", compiles=1, failed=0)["peak_bytes"]["max"] == 7
    row(stat.target["functions"], function="", source=None, line=None)
    assert [p["phase"] for p in stat.target["phases"]] == [""]
    row(stat.target["deopts"], kind="eager", reason="", count=1, frames=[])
    row(row(stat.target["deopts"], kind="lazy", reason="")["frames"], function="", source=None)
    assert losses(stat.recording) == {}


def check_name(target, name, source=None, count=1):
    row(target["tiers"], tier=name, compiles=count)
    row(target["functions"], tier=name, function=name, source=source or name, bailout=name)
    assert row(target["phases"], tier=name, phase=name)["time_ns"]["count"] == count
    row(target["code"], tier=name, tag=name, count=count)
    assert row(target["deopts"], reason=name, count=count)["frames"][0]["function"] == name


def test_any_bytes_in_a_name_stay_text():
    plain = ['a"b\\c', "two\nlines", "\x1b[2J\x1b]0;title\x07", "größe €", "%s%n"]
    names = plain + ["bad\udcff", "bad\udcfe"]
    target = record_case("names", *names).target
    for name in plain:
        check_name(target, name)
    check_name(target, "bad\ufffd", count=2)
    text = jitsnoop("stat", "--detail", "code", "--", CASES, "names", *names).stdout
    assert "title" in text and not {"\x1b", "\x07"} & set(text)


def test_long_names_are_cut():
    target = record_case("names", "a" * 255, "b" * 256, "c" * 100_000, "d" * 254 + "€").target
    check_name(target, "a" * 255)
    check_name(target, "b" * 255, source="b" * 256)
    check_name(target, "c" * 255, source="c" * 1023)
    check_name(target, "d" * 254 + "\ufffd", source="d" * 254 + "€")


def test_name_on_an_absent_page_before_a_hole():
    stat = record_case("pages")
    check_name(stat.target, "far away")
    assert losses(stat.recording) == {}


def test_record_on_untouched_pages():
    stat = record_case("untouched")
    assert counts_of(stat.target)["compiles"] == counts_of(stat.target)["phases"] == 512
    assert losses(stat.recording) == {}


def test_record_that_is_paged_out():
    stat = record_case("paged-out")
    assert row(stat.target["phases"], phase="only")["time_ns"]["count"] == 1
    assert losses(stat.recording) == {}


@pytest.mark.parametrize("count", [4096, pytest.param(20_000, marks=pytest.mark.full)])
def test_compiles_past_the_limit_in_flight_are_counted(count):
    stat = record_case("crowd", count)
    assert row(stat.target["tiers"], compiles=4096)["wait_ns"]["count"] == 4096
    assert losses(stat.recording) == ({"in_flight_limit": count - 4096} if count > 4096 else {})


def test_bucket_edges():
    edges = [*range(17), *(step << shift for shift in range(1, 52) for step in range(9, 17))]
    sizes = sorted({edge + offset for edge in edges[1:-1] for offset in (-1, 0, 1)})
    tiers = record_case("sizes", *sizes).target["tiers"]
    expected = sorted(map(list, Counter(edges[bisect_left(edges, s)] for s in sizes).items()))
    for histogram in (row(tiers, tier="case")["alloc_bytes"],
                      row(tiers, tier="together")["alloc_sizes"]):
        assert histogram["buckets"] == expected
        assert [histogram[key] for key in ("count", "sum", "min", "max")] == [
            len(sizes), sum(sizes), 0, sizes[-1]]


@pytest.mark.parametrize("depth", [16, 17, 100_000])
def test_phases_past_the_depth_limit_are_counted(depth):
    stat = record_toy(f"compiles=2 phases={depth} depth={depth}")
    assert counts_of(stat.target) == own_counts(stat.stdout) | {"phases": 2 * 16}
    assert stat.recording["lost"].get("phase_depth", 0) == 2 * (depth - 16)


@pytest.mark.parametrize("count", [32, 33, 100_000])
def test_deep_deopt_keeps_the_inner_frames_and_the_outermost(count):
    target = record_case("frames", count).target
    frames = row(target["deopts"], kind="lazy", count=1)["frames"]
    assert [frame["line"] for frame in frames] == [*range(1, 32), count]
    row(target["deopts"], kind="osr", count=1)
    row(target["functions"], function="f", deopts=1)


def test_deopts_count_against_the_compiled_function():
    stat = record_toy("compiles=24 functions=2 tiers=2 deopts=3")
    assert sorted((f["tier"], f["function"], f["line"], f["deopts"])
                  for f in stat.target["functions"]) == [
        ("toy", "function0", 1, 36), ("toy1", "function1", 2, 36)]
    row(stat.recording["findings"], kind="deopt-loop", function="function1", line=2)


@pytest.mark.parametrize("hits", [10_000, pytest.param(1_000_000, marks=pytest.mark.full)])
def test_red_zone_survives(hits):
    assert row(record_case("red-zone", hits).target["deopts"])["count"] == hits


def test_hostile_records_spare_an_honest_neighbour():
    stat = record_toy(f"branch=4 exec {CASES} hostile 1000 compile")
    own = own_counts(stat.stdout)
    assert counts_of(row(stat.recording["targets"], pid=own["pid"])) == own
    hostile = row(stat.recording["targets"], comm=CASES.name)
    row(hostile["functions"], function="honest", compiles=1)
    assert {"failed_check", "unreadable"} <= set(losses(stat.recording))


def test_compile_that_began_before_the_attach_is_left_out():
    with Process(TOY, "hang", "hang", "compile") as toy:
        toy.wait_for("hanging")
        with Stat("-p", toy.pid) as first:
            toy.send()
            toy.wait_for("hanging", 2)
            # The second compile has a live record, but began before this one.
            with Stat("-p", toy.pid) as second:
                assert toy.wait() == first.wait() == second.wait() == 0
    for stat, compiles in ((first, 101), (second, 100)):
        assert counts_of(stat.target)["compiles"] == compiles
        assert counts_of(stat.target)["phases"] == compiles + 200
        assert losses(stat.recording) == {}


def test_only_the_kernel_holds_the_semaphore():
    with Process(TOY, *"wait enabled compile wait enabled".split()) as toy:
        toy.wait_for("ready")
        with Stat("-p", toy.pid) as stays, Stat("-p", toy.pid, "--detail", "code") as goes:
            goes.stop(signal.SIGKILL)
            toy.send()
            toy.wait_for("ready", 2)
            assert counts_of(stays.finish()["targets"][0])["phases"] == 300
        with Stat("-p", toy.pid) as killed:
            killed.stop(signal.SIGKILL)
        assert toy.wait() == 0
    assert [line for line in toy.stdout.splitlines() if "enabled" in line] == [
        "enabled 1", "enabled 0"]


def test_new_threads_count_and_a_twin_process_does_not():
    with Process(TOY, "rest_us=100", "loop") as twin, \
            Process(TOY, "threads=4", "wait", "compile") as toy:
        twin.wait_for("looping")
        toy.wait_for("ready")
        with Stat("-p", toy.pid, "--detail", "code") as stat:
            assert toy.wait() == stat.wait() == 0
    assert counts_of(stat.target) == own_counts(toy.stdout)


def test_threads_on_one_cpu_never_mix():
    stat = record(["taskset", "-c", "0", TOY, "threads=16", "private_names=1", "compiles=500",
                   "phases=30"])
    for thread in range(16):
        tier = f"toy{thread or ''}"
        row(stat.target["tiers"], tier=tier, compiles=500)
        for phase in range(3):
            sizes = row(stat.target["phases"], tier=tier, phase=f"phase{phase}")["alloc_bytes"]
            assert (sizes["count"], sizes["min"], sizes["max"]) == (5000, 1000 + thread,
                                                                    1000 + thread)


STUCK = {"function": "stuck", "source": "toy.js", "line": 99, "tier": "toy", "phase": "hanging"}


def test_stuck_compile_shows_its_phase_and_bytes():
    with Process(TOY, "wait", "hang") as toy:
        toy.wait_for("ready")
        with Stat("-p", toy.pid) as stat:
            began = time.monotonic_ns()
            toy.send()
            toy.wait_for("hanging")
            stat.finish()
        stuck = row(stat.target["in_flight"], **STUCK, alloc_bytes=1000)
        assert 0 < stuck["elapsed_ns"] < time.monotonic_ns() - began
        assert toy.wait() == 0


def test_growing_compile_outlives_kill_9():
    with Process(TOY, "bytes=5000000", "wait", "hang") as toy:
        toy.wait_for("ready")
        with Stat("-p", toy.pid) as stat:
            toy.send()
            toy.wait_for("hanging")
            toy.stop(signal.SIGKILL)
            assert stat.wait() == 0
    row(stat.target["in_flight"], **STUCK, alloc_bytes=5_000_000)


@pytest.mark.parametrize("lead_in", [0, 1])
def test_stuck_compile_outlives_kill_9(lead_in):
    with Process(TOY, f"lead_in={lead_in}", "wait", "hang") as toy:
        toy.wait_for("ready")
        with Process(JITSNOOP, "stat", "-p", toy.pid, "--format", "json", "-i", 0.1) as stat:
            stat.wait_for("Tracing")
            toy.send()
            stat.wait_for('"hanging"')
            toy.stop(signal.SIGKILL)
            assert stat.wait() == 0
    last = row(json.loads(stat.stdout.splitlines()[-1])["targets"], exited=True)
    row(last["in_flight"], **STUCK, alloc_bytes=1000)
