"""V8's tiers for JavaScript, against its own logs of the same run."""
import re
from collections import Counter

import pytest

import v8_logs
from harness import NODES, Process, Stat, each, record, row, run, runtime, subject, wait_until
from v8_logs import PROGRAMS

RELEASES = ["node-debian"] + [f"node-{major}" for major in (18, 20, 22, 24, 26)]
OUTCOMES = ["--allow-natives-syntax", PROGRAMS / "outcomes.js"]


def has_maglev(node):
    return node.endswith(("24", "26"))


def compiler(node):
    return v8_logs.compiler("typescript-debian" if node == "node-debian" else "typescript", 3000)


def assert_compiles_match(stat):
    logged = v8_logs.optimized(stat.stdout)
    seen = Counter()
    for function in stat.target["functions"]:
        if function["tier"] in ("maglev", "turbofan"):
            seen[function["tier"], function["function"]] += function["compiles"]
    # V8 logs nothing for a job that it throws away as it exits.
    discarded = Counter((function["tier"], function["function"])
                        for function in stat.target["functions"]
                        if function["bailout"] == "Discarded before it was installed")
    assert logged.total() > 10
    for tier in stat.target["tiers"]:
        assert not tier["wait_ns"] or tier["wait_ns"]["max"] < stat.recording["duration_ns"]
    assert (logged - seen).total() <= logged.total() / 100, logged - seen
    assert (seen - logged - discarded).total() <= logged.total() / 100, seen - logged


@pytest.mark.parametrize("node", each(NODES))
def test_compiles_and_phases_match_v8s_statistics(node):
    flags = ["--trace-opt", "--turbo-stats"] + ["--maglev-stats"] * has_maglev(node)
    stat = record([runtime(node), *flags, *compiler(node)])
    assert stat.recording["lost"] == {}
    assert_compiles_match(stat)

    logged = v8_logs.phases(stat.stdout, "Turbofan")
    del logged["V8.TFInitPipelineData"]  # it has no zone, and shows as its group
    v8_logs.assert_phases_match(stat.target, "turbofan", logged)
    v8_logs.assert_phases_match(stat.target, "turbofan", logged, "abs_peak_bytes")
    assert row(stat.target["phases"], tier="turbofan", phase="V8.TFInlining")["slowest"]["source"]

    if has_maglev(node):
        execute = row(stat.target["phases"], phase="V8.MaglevExecuteJob")["alloc_bytes"]["sum"]
        logged = v8_logs.phases(stat.stdout, "Maglev")
        assert execute == pytest.approx(logged["V8.MaglevExecuteJob"].alloc_bytes, rel=0.02)
        passes = [phase["alloc_bytes"]["sum"] for phase in stat.target["phases"]
                  if phase["parent"] == "V8.MaglevExecuteJob"]
        assert len(passes) >= 6 and sum(passes) == execute


@pytest.mark.parametrize("node", each(RELEASES))
def test_a_servers_code_matches_v8s_log_in_every_tier(node, tmp_path):
    log = tmp_path / "v8.log"
    stat = record([runtime(node), "--trace-opt", "--log-code", "--no-logfile-per-isolate",
                   f"--logfile={log}", PROGRAMS / "server.js", 2500], "--detail", "code")
    assert stat.recording["lost"] == {}
    assert "\n23750\n" in stat.stdout
    assert_compiles_match(stat)

    logged = v8_logs.code_sizes(log)
    assert len(logged) == 3 + has_maglev(node)
    for tier, sizes in logged.items():
        code = row(stat.target["tiers"], tier=tier)["code_bytes"]
        assert code["count"] == pytest.approx(len(sizes), rel=0.01, abs=1), tier
        assert code["sum"] == pytest.approx(sum(sizes), rel=0.02), tier


@pytest.mark.parametrize("node", each(NODES))
def test_outcomes_and_kinds_of_code(node):
    stat = record([runtime(node), *OUTCOMES], "--detail", "code")
    assert stat.stdout == "done\n"
    assert set(stat.target["signals"].values()) == {"on"}
    assert stat.recording["lost"] == {}

    def compiled(name):
        return row(stat.target["functions"], tier="turbofan", function=name)

    assert (compiled("plain")["compiles"], compiled("plain")["bailout"]) == (1, None)
    assert compiled("inWorker")["code_bytes"] > 0
    assert compiled("tooBig")["bailout"] == "Function is too big to be optimized"
    assert compiled("outdated")["bailout"] == "Bailed out due to dependency change"
    turbofan = row(stat.target["tiers"], tier="turbofan")
    assert turbofan["failed"] >= 2 and turbofan["wait_ns"]["count"] >= 3
    assert sum(tier["osr"] for tier in stat.target["tiers"]) == 1

    kinds = {(code["tier"], code["tag"]): code["bytes"] for code in stat.target["code"]}
    for tag in ("prologue", "moves", "deopt exits", "ArchRet", "X64Add32"):
        assert kinds["turbofan", tag] > 0
    if has_maglev(node):
        assert kinds["maglev", "Int32AddWithOverflow"] > 0


@pytest.mark.parametrize("node", each(["node-debian", "node-26"]))
def test_a_wait_in_the_queue_is_no_work_while_the_thread_compiles_a_wrapper(node):
    stat = record([runtime(node), "--allow-natives-syntax", "--trace-opt",
                   "--concurrent-recompilation-delay=1000", PROGRAMS / "queued.js"])
    stages_ms = re.search(r"queued .* took (.*) ms", stat.stdout)[1].split(",")
    queued = row(stat.target["functions"], tier="turbofan", function="queued")
    assert queued["time_ns"] / 1e6 == pytest.approx(sum(map(float, stages_ms)), abs=100)


@pytest.mark.parametrize("node", each(["node-debian", "node-20", "node-24", "node-26"]))
def test_kinds_of_code_add_up_to_the_code(node):
    target = record([runtime(node), "--no-concurrent-recompilation", PROGRAMS / "server.js", 1500],
                    "--detail", "code").target
    for tier in ["turbofan"] + ["maglev"] * has_maglev(node):
        kinds = [code for code in target["code"] if code["tier"] == tier]
        assert len(kinds) > 15 and all(code["tag"].isprintable() for code in kinds)
        assert row(kinds, tag="out-of-line code")["bytes"] > 0
        exits = row(kinds, tag="deopt exits")
        assert 4 <= exits["bytes"] / exits["count"] < 8  # each is one call
        assert sum(code["bytes"] for code in kinds) == pytest.approx(
            row(target["tiers"], tier=tier)["code_bytes"]["sum"], rel=0.02)


@pytest.mark.parametrize("node", each(["node-debian", "node-26"]))
def test_attaching_to_a_running_node(node):
    with Process(runtime(node), *OUTCOMES, "wait") as target:
        target.wait_for("ready")
        with Stat("-p", target.pid, "--detail", "compiles") as stat:
            target.send()
            target.wait_for("done")
            stat.finish()
        assert target.wait() == 0
    plain = row(stat.target["functions"], tier="turbofan", function="plain")
    assert plain["alloc_bytes"] > 10_000 and plain["code_bytes"] > 0
    assert stat.target["phases"] == []


@pytest.mark.parametrize("node", each(["node-debian", "node-22", "node-26"]))
def test_a_busy_worker_is_the_application(node):
    with Process(runtime(node), PROGRAMS / "busy_worker.js") as target:
        target.wait_for("ready")

        def ticks():
            return int(open(f"/proc/{target.pid}/stat").read().rsplit(")")[-1].split()[11])
        with Stat("-p", target.pid) as stat:
            before = ticks()
            wait_until(lambda: ticks() > before + 40, "the worker to spin")
            stat.finish()
    busiest = max(stat.target["threads"], key=lambda thread: thread["cpu_ns"])
    assert busiest["tid"] != target.pid and busiest["role"] == "application"
    assert "busy-thread" not in [finding["kind"] for finding in stat.recording["findings"]]


@pytest.mark.parametrize("node", each(["node-18", "node-22", "node-24"]))
@pytest.mark.parametrize("in_environment", [False, True])
def test_node_with_large_pages_is_unharmed(node, in_environment):
    option = "--use-largepages=on"
    command = ["env", f"NODE_OPTIONS={option}", runtime(node)] if in_environment else [
        runtime(node), option]
    stat = record(command + OUTCOMES)
    assert stat.stdout == "done\n"
    # Where the kernel has no large pages, Node says so and leaves its code alone.
    if "large pages" not in stat.stderr.lower():
        assert "--use-largepages" in stat.target["signals"]["compiles"]


@pytest.mark.full
def test_a_stripped_build_is_reported_and_unharmed(tmp_path):
    stripped = tmp_path / "renamed"
    run("strip", "-o", stripped, runtime("node-26"))
    stat = record([stripped, *OUTCOMES])
    assert stat.stdout == "done\n"
    assert "stripped" in stat.target["signals"]["compiles"]
    assert stat.target["tiers"] == []


def record_patched(folder, symbol, old, new):
    """Runs Debian's Node on a copy of its library, changed in a symbol that it never uses."""
    original = next((subject("node-debian") / "usr" / "lib").glob("*/libnode.so.*"))
    start = next(int(line.split()[0], 16) for line in run("nm", "-D", original).stdout.splitlines()
                 if symbol in line)
    code = bytearray(original.read_bytes())
    at = code.index(old, start, start + 32)
    code[at:at + len(new)] = new
    (folder / original.name).write_bytes(code)
    stat = record(["env", f"LD_LIBRARY_PATH={folder}", runtime("node-debian"),
                   PROGRAMS / "server.js", 500])
    assert stat.stdout == "4750\n"
    return stat.target


def test_an_offset_that_cannot_be_derived_turns_off_one_signal(tmp_path):
    push, no_instruction = b"\x55", b"\x06"
    target = record_patched(tmp_path, "ZoneStats20GetMaxAllocatedBytes", push, no_instruction)
    assert "cannot decode" in target["signals"]["memory"]
    assert target["signals"]["compiles"] == target["signals"]["phases"] == "on"
    inlining = row(target["phases"], phase="V8.TFInlining")
    assert inlining["time_ns"]["sum"] > 0 and inlining["alloc_bytes"] is None


def test_a_wrong_offset_is_caught_on_live_data(tmp_path):
    load_info, load_another = bytes.fromhex("488b7f38"), bytes.fromhex("488b7f30")
    target = record_patched(tmp_path, "TurbofanCompilationJob17AbortOptimization", load_info,
                            load_another)
    assert target["signals"]["compiles"].startswith("no turbofan")
    assert {tier["tier"] for tier in target["tiers"]} == {"ignition", "sparkplug"}


@pytest.mark.parametrize("constant, old, new", [
    ("TaggedSize", 8, 4), ("class_SeqOneByteString__chars__", 16, 24),  # refused at the attach
    ("class_Map__instance_type__", 12, 14), ("scopeinfo_idx_first_vars", 3, 4)])
def test_an_unknown_heap_keeps_its_timings_and_gets_no_names(constant, old, new, tmp_path):
    target = record_patched(tmp_path, "v8dbg_" + constant, bytes([old]), bytes([new]))
    assert target["signals"]["compiles"].startswith("no names of functions")
    assert row(target["tiers"], tier="ignition")["compiles"] > 500
    assert row(target["tiers"], tier="turbofan")["time_ns"]["sum"] > 0
    assert not any(function["function"] for function in target["functions"])
