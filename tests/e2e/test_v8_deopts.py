"""Deopts and their places on Node, against V8's logs of the same run."""
import re
from collections import Counter

import pytest

from harness import NODES, WORKLOADS, each, record, row, runtime, subject

FOLDER = WORKLOADS / "v8_names"
DEOPT = re.compile(
    r"\[marking dependent code .*\(opt id (?P<marked>\d+)\) for .*, reason: (?P<cause>.*)\]"
    r"|\[bailout \(kind: (?P<kind>\S+), reason: (?P<reason>.*?)\): .*opt id (?P<code>\d+).*\n"
    r"(?: *;;; deoptimize at (?P<positions>.*))?"
    r"|^  translating (?:interpreted|baseline) frame (?P<frame>.*) => |^\[bailout (?P<end>end)",
    re.M)


def logged_deopts(log):
    """Counts eager deopts by reason and positions, and lazy ones by cause and functions."""
    deopts = Counter()
    causes = {}
    for line in DEOPT.finditer(log):
        if line["marked"]:
            causes[line["marked"]] = line["cause"]  # so an earlier eager deopt had kept the code
        elif line["kind"]:
            deopt, frames = line, []
        elif not line["end"]:
            frames.insert(0, line["frame"])
        elif "lazy" in deopt["kind"]:
            deopts["lazy", causes.get(deopt["code"], "unknown"), *frames] += 1
        elif "OSR" in deopt["reason"]:
            deopts["osr", deopt["reason"], deopt["positions"]] += 1
        else:
            deopts["eager", deopt["reason"], deopt["positions"]] += 1
            causes.setdefault(deopt["code"], "marked due to eager deopt")
    return deopts


def seen_deopts(target, log):
    deopts = Counter()
    for deopt in target["deopts"]:
        reason, frames = deopt["reason"], deopt["frames"]
        if reason.startswith("dependent ") and "reason: code dependencies" in log:
            reason = "code dependencies"  # all that V8 says before Node 24
        if "weak objects" in reason and "reason: weak objects" in log:
            reason = "weak objects"
        if deopt["kind"] == "lazy":
            where = [frame["function"] for frame in frames]
        else:
            where = [" inlined at ".join("<{source}:{line}:{column}>".format(**f) for f in frames)]
        deopts[deopt["kind"], reason, *where] += deopt["count"]
    return deopts


def logged_functions(log):
    """The named scripts' functions for which V8's log shows bytecode."""
    pattern = r"^code-creation,\w+,\d+,\d+,\w+,\d+,(.*) (\S+):(\d+):(\d+),\w+,~$"
    return {(name, source, int(line), int(column))
            for name, source, line, column in re.findall(pattern, log, re.M)}


def traced(node, *arguments):
    stat = record([runtime(node), "--trace-deopt-verbose", *arguments])
    return stat.target, stat.stdout


@pytest.mark.parametrize("node", each(NODES))
def test_each_sort_of_deopt_has_its_reason_and_frames(node):
    script = FOLDER / "deopts.js"
    lines = script.read_text().split("\n")
    target = record([runtime(node), "--allow-natives-syntax", script]).target
    seen = set()
    for deopt in target["deopts"]:
        if deopt["frames"][0]["source"] == str(script):
            names = tuple(frame["function"] for frame in deopt["frames"])
            assert names == tuple(lines[f["line"] - 1].split("// ")[-1] for f in deopt["frames"])
            seen.add((deopt["kind"], deopt["reason"], deopt["count"], names))
    assert seen == {
        ("eager", "wrong map", 1, ("leaf", "middle", "outer")),
        ("eager", "not a Smi", 1, ("recursive",)),
        ("lazy", "marked due to eager deopt", 3, ("recursive",)),
        ("lazy", "dependent property cell changed", 1, ("relay", "readsGlobal")),
        ("lazy", "dependent field type constness changed", 1, ("callsMethod",)),
        ("eager", "wrong call target", 1, ("dispatch",)),
        ("lazy", "marked due to eager deopt", 1, ("dispatch",)),
    }
    assert row(target["functions"], function="outer", tier="turbofan")["deopts"] == 1


@pytest.mark.parametrize("node", each(NODES))
def test_code_that_is_invalidated_between_calls_makes_a_loop(node):
    stat = record([runtime(node), "--allow-natives-syntax", FOLDER / "invalidated.js"])
    price = row(stat.target["functions"], function="price", tier="turbofan")
    assert (price["compiles"], price["cycles"], price["deopts"]) == (30, 30, 0)
    assert price["invalidation"] == "dependent prototype chain changed"
    finding = row(stat.recording["findings"], kind="deopt-loop", function="price")
    assert price["invalidation"] in finding["message"]


@pytest.mark.parametrize("node", each(NODES))
def test_an_eager_deopt_that_keeps_its_code_is_not_blamed_later(node):
    flags = ["--no-maglev"] if node.endswith(("24", "26")) else []
    target, log = traced(node, "--allow-natives-syntax", *flags, FOLDER / "after_loop.js")
    assert seen_deopts(target, log) == logged_deopts(log)
    assert row(target["deopts"], kind="lazy")["reason"] == "dependent prototype chain changed"


@pytest.mark.parametrize("node", each(NODES))
def test_code_that_the_garbage_collector_invalidates_makes_a_loop(node):
    target, log = traced(node, "--allow-natives-syntax", "--expose-gc", FOLDER / "collected.js")
    logged = len(re.findall(r"marking dependent code .* read>.* weak objects", log))
    read = row(target["functions"], function="read", tier="turbofan")
    assert read["cycles"] == logged == 12
    assert read["invalidation"] == "embedded weak objects cleared"


@pytest.mark.parametrize("node", each(["node-24", "node-26", "node-conda-24", "node-conda-26"]))
def test_code_that_is_thrown_away_before_its_job_is_freed_ends_a_cycle(node):
    target, log = traced(node, "--allow-natives-syntax", FOLDER / "maglev_loop.js")
    logged = len(re.findall(r"marking dependent code .*MAGLEV.* price>", log))
    assert row(target["functions"], function="price", tier="maglev")["cycles"] == logged == 60


@pytest.mark.parametrize("node", each(["node-debian", "node-26"]))
@pytest.mark.parametrize("rounds", [1, 3])
def test_deopts_of_several_workers_are_no_loop(node, rounds):
    stat = record([runtime(node), "--allow-natives-syntax", FOLDER / "workers.js", rounds])
    surprised = row(stat.target["functions"], function="surprised", tier="turbofan")
    assert (surprised["deopts"], surprised["cycles"]) == (12 * rounds, rounds)
    assert row(stat.target["deopts"], reason="wrong map")["count"] == 12 * rounds
    assert "deopt-loop" not in [finding["kind"] for finding in stat.recording["findings"]]


@pytest.mark.parametrize("node", each(NODES))
def test_every_deopt_and_place_in_a_compiler_is_that_of_the_logs(node, tmp_path):
    code_log = tmp_path / "code.log"
    target, log = traced(node, "--log-code", "--no-logfile-per-isolate",
                         f"--logfile={code_log}", FOLDER / "transpile.js",
                         subject("typescript-debian"))
    logged = logged_deopts(log)
    assert sum(logged.values()) > 20
    assert seen_deopts(target, log) == logged
    assert all(frame["line"] and frame["function"] is not None
               for deopt in target["deopts"] for frame in deopt["frames"])

    places = {(f["function"], f["source"], f["line"], f["column"]) for f in target["functions"]
              if f["tier"] == "ignition"}
    assert len(places) > 1000 and all(None not in at for at in places if "node:" not in at[1])
    assert {at for at in places if at[1].endswith("typescript.js")} == {
        at for at in logged_functions(code_log.read_text()) if at[1].endswith("typescript.js")}


@pytest.mark.parametrize("node", each(["node-24", "node-26"]))
def test_a_tier_up_is_no_deopt_of_its_function(node):
    for rounds in (10**7, 10**8, 2 * 10**9):  # until the loop outlasts Turbofan's compile
        target, log = traced(node, FOLDER / "hot_loop.js", rounds)
        if "(OSR)" in log:
            break
    assert seen_deopts(target, log) == logged_deopts(log)
    tier_ups = [deopt for deopt in target["deopts"] if deopt["kind"] == "osr"]
    assert {deopt["frames"][-1]["function"] for deopt in tier_ups} == {"spin"}
    assert row(target["functions"], function="spin", tier="maglev")["deopts"] == 0


@pytest.mark.parametrize("node", each(["node-26"]))
def test_a_deopt_of_webassembly_is_counted(node):
    target, log = traced(node, "--allow-natives-syntax", FOLDER / "wasm_deopt.js")
    deopt = row(target["deopts"], reason="wrong call target in WebAssembly")
    assert deopt["count"] == log.count("wrong call target, type: Wasm): begin") == 1
