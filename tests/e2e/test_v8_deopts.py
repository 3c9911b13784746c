"""Deopts and their places on Node, against V8's logs of the same run."""
import re
from collections import Counter

import pytest

from harness import NODES, WORKLOADS, each, record, row, runtime, subject

FOLDER = WORKLOADS / "v8_names"


def logged_deopts(log):
    """Counts by kind, reason and positions. V8 logs only the function of a lazy deopt."""
    deopts = Counter()
    for kind, reason, function, positions in re.findall(
            r"^\[bailout \(kind: (\S+), reason: (.*?)\): begin\. deoptimizing \S+ "
            r"<JSFunction ?(.*?) ?\(sfi.*\n(?: *;;; deoptimize at (.*))?", log, re.M):
        if "lazy" in kind:
            deopts["lazy"] += 1
        else:
            deopts["osr" if "OSR" in reason else "eager", reason, positions] += 1
    return deopts


def seen_deopts(target):
    deopts = Counter()
    for deopt in target["deopts"]:
        positions = " inlined at ".join(
            "<{source}:{line}:{column}>".format(**frame) for frame in deopt["frames"])
        key = "lazy" if deopt["kind"] == "lazy" else (deopt["kind"], deopt["reason"], positions)
        deopts[key] += deopt["count"]
    return deopts


def logged_functions(log):
    """The named scripts' functions for which V8's log shows bytecode."""
    pattern = r"^code-creation,\w+,\d+,\d+,\w+,\d+,(.*) (\S+):(\d+):(\d+),\w+,~$"
    return {(name, source, int(line), int(column))
            for name, source, line, column in re.findall(pattern, log, re.M)}


def traced(node, folder, *arguments):
    log = folder / "deopts.log"
    stat = record([runtime(node), "--trace-deopt-verbose", "--redirect-code-traces",
                   f"--redirect-code-traces-to={log}", *arguments])
    assert not any(stat.recording["lost"].values())
    return stat.target, log.read_text(errors="replace")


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
    }
    assert row(target["functions"], function="outer", tier="turbofan")["deopts"] == 1


@pytest.mark.parametrize("node", each(NODES))
def test_every_deopt_and_place_in_a_compiler_is_that_of_the_logs(node, tmp_path):
    code_log = tmp_path / "code.log"
    target, log = traced(node, tmp_path, "--log-code", "--no-logfile-per-isolate",
                         f"--logfile={code_log}", FOLDER / "transpile.js",
                         subject("typescript-debian"))
    logged = logged_deopts(log)
    assert sum(logged.values()) > 20
    assert seen_deopts(target) == logged
    assert all(frame["line"] and frame["function"] is not None
               for deopt in target["deopts"] for frame in deopt["frames"])

    places = {(f["function"], f["source"], f["line"], f["column"]) for f in target["functions"]
              if f["tier"] == "ignition"}
    assert len(places) > 1000 and all(None not in at for at in places)
    assert {at for at in places if at[1].endswith("typescript.js")} == {
        at for at in logged_functions(code_log.read_text()) if at[1].endswith("typescript.js")}


@pytest.mark.parametrize("node", each(["node-24", "node-26"]))
def test_a_tier_up_is_no_deopt_of_its_function(node, tmp_path):
    target, log = traced(node, tmp_path, "--allow-natives-syntax",
                         FOLDER / "hot_loop.js")
    assert seen_deopts(target) == logged_deopts(log)
    tier_ups = [deopt for deopt in target["deopts"] if deopt["kind"] == "osr"]
    assert {deopt["frames"][-1]["function"] for deopt in tier_ups} == {"spin"}
    assert row(target["functions"], function="spin", tier="maglev")["deopts"] == 0
