"""`trace`, read the way Perfetto does: slices on a thread must nest."""
import json
import signal
from collections import Counter, defaultdict

import pytest

from harness import JITSNOOP, WORKLOADS, Process, each, jitsnoop, run, runtime, subject
from toy import TOY


class Trace:
    def __init__(self, path):
        whole = json.loads(path.read_text())
        self.events = whole["traceEvents"]
        self.lost = whole["metadata"]["lost"]
        threads = defaultdict(list)
        for event in self.events:
            if event["ph"] == "X":
                threads[event["pid"], event["tid"]].append(event)
        for slices in threads.values():
            self.nest(slices)

    @staticmethod
    def nest(slices):
        """Gives each slice the list of those around it."""
        for event in slices:
            event["start"] = round(event["ts"] * 1000)
            event["end"] = event["start"] + round(event["dur"] * 1000)
        around = []
        for event in sorted(slices, key=lambda event: (event["start"], -event["end"])):
            while around and around[-1]["end"] <= event["start"] < event["end"]:
                around.pop()
            while around and around[-1]["end"] < event["start"]:
                around.pop()
            assert not around or event["end"] <= around[-1]["end"], (around[-1], event)
            event["around"] = [outer["name"] for outer in around]
            around.append(event)

    def of(self, category):
        return [event for event in self.events if event.get("cat") == category]


def trace(folder, *command):
    process = jitsnoop("trace", "-o", folder / "trace.json", "--", *command)
    return Trace(folder / "trace.json"), process


def test_every_compile_phase_and_deopt_is_there(tmp_path):
    timeline, process = trace(tmp_path, TOY, "threads=3", "depth=3", "deopts=1", "bailout_every=10")
    fired = json.loads(process.stdout)
    compiles, phases, deopts = map(timeline.of, ("compile", "phase", "deopt"))
    assert [len(compiles), len(phases), len(deopts)] == [
        fired["compiles"], fired["phases"], fired["deopts"]]
    assert "Wrote 1,500 events" in process.stderr and not timeline.lost
    assert sorted(Counter(event["tid"] for event in compiles).values()) == [100] * 3
    assert sum(event["args"]["alloc_bytes"] for event in compiles) == fired["alloc_bytes"]
    assert sum(event["args"].get("bailout") == "too large" for event in compiles) == fired["failed"]
    for phase in phases:
        depth = int(phase["name"][-1])
        function = phase["args"]["function"]
        assert phase["around"] == [f"toy {function}", "phase0", "phase1"][:depth + 1]
        assert phase["args"] == {
            "function": function, "tier": "toy", "alloc_bytes": (3 - depth) * 1000}
    assert deopts[0]["args"]["frames"] == ["inlined (library.js:7:3)", "function0 (toy.js:100:5)"]
    assert {event["args"]["bytes"] for event in timeline.events if event["ph"] == "C"} == {0, 3000}


def test_the_stretches_of_a_queued_compile_are_joined(tmp_path):
    timeline, _ = trace(tmp_path, TOY, "compiles=5", "queue_us=1000")
    stretches = timeline.of("compile")
    assert len(stretches) == 10
    for first, second in zip(stretches[::2], stretches[1::2]):
        assert first["flow_out"] and second["flow_in"] and first["bind_id"] == second["bind_id"]
        assert second["start"] - first["end"] >= 1_000_000


def tracing(toy, path):
    toy.wait_for("ready")
    return Process(JITSNOOP, "trace", "-p", toy.pid, "-o", path)


def test_ctrl_c_leaves_a_valid_file_with_the_compile_in_flight(tmp_path):
    path = tmp_path / "trace.json"
    with Process(TOY, "wait", "compile", "hang") as toy, tracing(toy, path) as tracer:
        tracer.wait_for("Tracing")
        toy.send()
        toy.wait_for("hanging")
        assert tracer.stop() == 0
    compiles = Trace(path).of("compile")
    assert len(compiles) == 101
    assert compiles[-1]["name"] == "toy stuck" and compiles[-1]["args"]["unfinished"]


def test_what_is_dropped_is_counted(tmp_path):
    path = tmp_path / "trace.json"
    with Process(TOY, "compiles=7000", "phases=29", "wait", "compile") as toy, \
            tracing(toy, path) as tracer:
        tracer.wait_for("Tracing")
        tracer.popen.send_signal(signal.SIGSTOP)
        assert toy.wait() == 0
        tracer.popen.send_signal(signal.SIGCONT)
        assert tracer.wait() == 0
    whole = json.loads(path.read_text())
    dropped = whole["metadata"]["lost"]["trace_events"]
    assert sum(event["ph"] == "X" for event in whole["traceEvents"]) + dropped == 210_000
    assert f"dropped {dropped:,}" in tracer.stderr


def test_a_full_disk_ends_the_run_with_an_error():
    process = jitsnoop("trace", "-o", "/dev/full", "--", TOY, "compile", status=1)
    assert "cannot write /dev/full: No space left on device" in process.stderr


@pytest.mark.parametrize("name", each(["node-debian", "node-26"]))
def test_on_node_each_phase_is_inside_its_compile(tmp_path, name):
    timeline, _ = trace(tmp_path, runtime(name), WORKLOADS / "v8" / "transpile.js",
                        subject("typescript-debian"), "3000")
    assert "trace_overlap" not in timeline.lost
    phases = timeline.of("phase")
    assert any(phase["name"] == "V8.TFInlining" for phase in phases)
    for phase in phases:
        if phase["dur"] and not timeline.lost:
            assert "{tier} {function}".format(**phase["args"]) in phase["around"]


@pytest.mark.full
def test_perfetto_takes_every_event(tmp_path):
    """The Dart SDK has a copy of Perfetto, for its DevTools."""
    [engine] = subject("dart-3.12").rglob("trace_processor.wasm")
    timeline, _ = trace(tmp_path, runtime("node-26"), WORKLOADS / "views" / "orders.js", "0.5")
    nested = [event for event in timeline.of("phase") if len(event["around"]) == 2]
    assert nested and timeline.of("deopt")
    expected = {
        "select group_concat(name) from stats where value and severity != 'info'": "",
        "select count(*) from flow": sum("flow_in" in event for event in timeline.events),
        "select count(*) from counter": sum(event["ph"] == "C" for event in timeline.events),
        "select count(*) from slice where category = 'phase' and depth = 0": 0,
        "select count(*) from slice where category = 'phase' and depth = 2": len(nested),
        "select count(*) from thread_track": len({event["tid"] for event in timeline.events}),
    } | {f"select count(*) from slice where category = '{category}'": len(timeline.of(category))
         for category in ("compile", "phase", "deopt")}
    answers = run(runtime("node-26"), WORKLOADS / "views" / "perfetto.js", engine.parent,
                  tmp_path / "trace.json", *expected).stdout.splitlines()
    assert dict(zip(expected, answers)) == {query: str(each) for query, each in expected.items()}
