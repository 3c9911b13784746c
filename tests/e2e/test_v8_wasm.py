"""V8's tiers for WebAssembly, against its own logs of the same run."""
import re
import signal
from collections import Counter

import pytest

import v8_logs
from harness import NODES, Stat, each, record, row, run, runtime
from v8_logs import PROGRAMS

RELEASES = [f"node-{major}" for major in (18, 20, 22, 24, 26)]


def wasm_functions(target):
    return [function for function in target["functions"] if function["tier"].startswith("wasm-")]


@pytest.mark.parametrize("node", each(NODES))
@pytest.mark.parametrize("tier, flag", [("wasm-liftoff", "--liftoff"),
                                        ("wasm-turbofan", "--no-liftoff")])
def test_functions_are_named_by_their_module(node, tier, flag):
    stat = record([runtime(node), flag, PROGRAMS / "wasm_names.js"], "--detail", "code")
    assert stat.stdout == "11 12 13 14 15\n"
    functions = wasm_functions(stat.target)
    assert {function["tier"] for function in functions} == {tier}
    assert all(function["alloc_bytes"] and function["code_bytes"] for function in functions)

    named = {function["function"] for function in functions
             if function["source"] == "wasm://arithmetic"}
    assert named == {"increment", "wasm-function[1]", "größer::drei"}
    unnamed = [function["source"] for function in functions
               if function["function"] == "wasm-function[0]"]
    assert len(set(unnamed)) == 2 and all(re.fullmatch("wasm://[0-9a-f]{8}", s) for s in unnamed)

    if tier == "wasm-turbofan":
        assert sum(code["bytes"] for code in stat.target["code"] if code["tier"] == tier) == sum(
            function["code_bytes"] for function in functions)


@pytest.mark.parametrize("node", each(["node-debian", "node-26"]))
def test_a_module_that_is_invalid_or_freed_leaves_nothing_behind(node):
    stat = record([runtime(node), "--expose-gc", PROGRAMS / "wasm_churn.js"])
    assert stat.stdout == "CompileError\n"
    assert stat.target["in_flight"] == [] and stat.recording["lost"] == {}
    # One that is freed before the collector runs has no name.
    named = [f for f in wasm_functions(stat.target) if f["function"].startswith("add")]
    assert named and all(
        (f["source"], f["compiles"]) == ("wasm://m" + f["function"][3:], 1) for f in named)


@pytest.mark.parametrize("node", each(RELEASES))
def test_sqlites_compiles_match_v8s_log(node):
    stat = record([runtime(node), "--trace-wasm-compilation-times", *v8_logs.sqlite()])
    assert stat.recording["lost"] == {}
    assert run(runtime(node), *v8_logs.sqlite()).stdout in stat.stdout

    logged = Counter((tier, f"wasm-function[{index}]", size)
                     for tier, index, size in v8_logs.wasm_compiles(stat.stdout))
    seen = Counter((function["tier"], function["function"], function["code_bytes"])
                   for function in wasm_functions(stat.target))
    assert logged.total() > 600 and {tier for tier, _, _ in logged} == {
        "wasm-liftoff", "wasm-turbofan"}
    assert (logged - seen).total() + (seen - logged).total() <= logged.total() / 100


@pytest.mark.parametrize("node", each(RELEASES))
def test_sqlites_phases_match_v8s_statistics(node):
    # Without tier-up, so that no compile is under way when V8 prints them.
    stat = record([runtime(node), "--turbo-stats-wasm", "--no-liftoff", "--wasm-lazy-compilation",
                   *v8_logs.sqlite(10)])
    v8_logs.assert_phases_match(stat.target, "wasm-turbofan", v8_logs.phases(stat.stdout, ""))


@pytest.mark.parametrize("node", each(["node-debian", "node-22", "node-24", "node-26"]))
def test_the_compile_that_exhausts_memory_is_in_the_report(node):
    # Node 24 and later count half a gigabyte of reserved code space against the limit.
    limit = (1024 if node.endswith(("24", "26")) else 512) << 20
    with Stat("--", "prlimit", f"--data={limit}", "--core=0", runtime(node),
              PROGRAMS / "wasm_hog.js") as stat:
        assert stat.wait() - 128 in (signal.SIGABRT, signal.SIGTRAP, signal.SIGILL)
    assert "out of memory" in stat.stderr
    hog = row(stat.target["in_flight"], function="hog")
    assert (hog["source"], hog["tier"]) == ("wasm://generated", "wasm-turbofan")
    assert hog["phase"].startswith("V8.") and hog["elapsed_ns"] > 0
    assert 100 << 20 < hog["alloc_bytes"]
