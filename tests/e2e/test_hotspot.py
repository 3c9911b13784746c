"""HotSpot, against the VM's own account of the same run."""
import json
import os
import re
import shutil
import zipfile
from collections import Counter

import pytest

from caps import UNCAPPED, cap_collector
from harness import (JDKS, JITSNOOP, WORKLOADS, Process, Stat, each, record, row, run, runtime,
                     subject, wait_until)
from java import Log, classes, java, javac, log_flags

every_jdk = pytest.mark.parametrize("jdk", each(JDKS))
CONDA_JDKS = ["jdk-17", "jdk-21", "jdk-25"]
QUIET = "-XX:CompileCommand=quiet"
TRAPS = ["-Xbatch", QUIET, "-XX:CompileCommand=dontinline,Traps$Surprise::run", "Traps"]
# C2 compiles one method over and over within one task, and the program waits for it.
RUNAWAY = ["-Xbatch", "-XX:-TieredCompilation", "-XX:+UnlockDiagnosticVMOptions", QUIET,
           "-XX:CompileCommand=compileonly,Traps::spin", "-XX:RepeatCompilation=1000000",
           "-XX:+PrintCompilation", "Traps"]


def line_of(comment):
    lines = (WORKLOADS / "java" / "Traps.java").read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if line.endswith(f"// {comment}"))


def by_function(target, figure):
    totals = Counter()
    for function in target["functions"]:
        totals[function["function"], function["tier"]] += figure(function)
    return +totals


def succeeded(target):
    return by_function(target, lambda function: function["compiles"] - function["failed"])


def deopts(target, kind, *fields):
    totals = Counter()
    for site in target["deopts"]:
        if site["kind"] == kind:
            frames = (frame["function"] for frame in site["frames"])
            totals[(*(site[field] for field in fields), *frames)] += site["count"]
    return totals


def code_bytes(target):
    return by_function(target, lambda function: function["code_bytes"] or 0)


def assert_equals_log(target, log):
    assert succeeded(target) == log.compiles
    assert code_bytes(target) == log.code_bytes
    assert sum(tier["osr"] for tier in target["tiers"]) == log.osr


def findings(stat, kind):
    return [finding for finding in stat.recording["findings"] if finding["kind"] == kind]


@every_jdk
def test_small_program_equals_the_log(jdk, tmp_path):
    stat = record(java(jdk, *log_flags(tmp_path / "log"), *TRAPS), "--detail", "code")
    target, log = stat.target, Log(tmp_path / "log")

    assert stat.stdout == run(*java(jdk, *TRAPS)).stdout
    assert set(target["signals"].values()) == {"on"} and not stat.recording["lost"]
    assert target["version"].startswith(jdk.replace("debian", "17")[-2:])
    assert_equals_log(target, log)
    assert deopts(target, "eager", "reason", "action") == log.traps
    assert deopts(target, "lazy") == {("Traps::sides",): 1}
    assert deopts(target, "lazy") + deopts(target, "osr") == log.invalidated
    assert ("Traps::spin",) in deopts(target, "osr")
    assert not any(function["deopts"] for function in target["functions"]
                   if function["function"] == "Traps::spin" and function["tier"] == "c1")
    assert not findings(stat, "bailout") and not findings(stat, "code-cache-full")

    places = [[(frame["source"], frame["line"]) for frame in site["frames"]]
              for site in target["deopts"]]
    for comments in ["inner", "middle", "outer"], ["length"], ["sides"]:
        assert [("Traps.java", line_of(comment)) for comment in comments] in places
    outer = row(target["functions"], function="Traps::outer", tier="c2")
    assert (outer["line"], outer["deopts"]) == (line_of("outer"), 1)

    tags = {code["tag"]: code for code in target["code"] if code["tier"] == "c2"}
    c2 = row(target["tiers"], tier="c2")
    assert sum(code["bytes"] for code in tags.values()) == c2["code_bytes"]["sum"]
    assert tags["MachPrologNode"]["count"] == c2["compiles"]
    assert {tag for tag in tags if not tag.endswith("Node")} <= {
        "slow paths", "GC barrier stubs", "padding"}


@pytest.mark.full
@pytest.mark.parametrize("jdk, flags", [
    ("jdk-17", ["-XX:+UseParallelGC", "-XX:-TieredCompilation"]), ("jdk-21", ["-XX:+UseZGC"]),
    ("jdk-25", ["-XX:+UseZGC", "-XX:+UseCompactObjectHeaders", "-Xshare:off"])])
def test_other_settings_equal_the_log(jdk, flags, tmp_path):
    stat = record(java(jdk, *flags, *log_flags(tmp_path / "log"), *TRAPS), "--detail", "code")
    target, log = stat.target, Log(tmp_path / "log")

    assert set(target["signals"].values()) == {"on"} and not stat.recording["lost"]
    assert_equals_log(target, log)
    assert deopts(target, "eager", "reason", "action") == log.traps
    assert ("GC barrier stubs" in [code["tag"] for code in target["code"]]) == (
        "-XX:+UseZGC" in flags)
    assert {thread["name"] for thread in target["threads"]
            if thread["role"] == "application"} == {"java"}


@every_jdk
def test_code_that_is_not_installed_has_no_tags(jdk):
    target = record(java(jdk, "-XX:+UnlockDiagnosticVMOptions", "-XX:RepeatCompilation=1", *TRAPS),
                    "--detail", "code").target
    c2 = row(target["tiers"], tier="c2")

    assert row(target["phases"], phase="regalloc")["time_ns"]["count"] == 2 * c2["compiles"]
    assert sum(code["bytes"] for code in target["code"]) == c2["code_bytes"]["sum"]


@every_jdk
def test_failed_range_check_of_c1_is_eager(jdk, tmp_path):
    target = record(java(jdk, "-Xbatch", "-XX:TieredStopAtLevel=1", *log_flags(tmp_path / "log"),
                         "Changes", "bounds")).target

    assert deopts(target, "eager", "reason") == {("predicate failed", "Changes::sum"): 1}
    assert deopts(target, "eager") + deopts(target, "lazy") == Log(tmp_path / "log").invalidated


@every_jdk
def test_old_version_of_a_redefined_method_is_no_bailout(jdk, tmp_path):
    with zipfile.ZipFile(tmp_path / "agent.jar", "w") as agent:
        agent.writestr("META-INF/MANIFEST.MF",
                       "Premain-Class: Changes\nCan-Redefine-Classes: true\n")
    # The only compiler is busy with sum(), while the method to be redefined waits in its queue.
    with Stat("--", *java(jdk, f"-javaagent:{tmp_path / 'agent.jar'}", "-XX:-TieredCompilation",
                          "-XX:CICompilerCount=1", "-XX:+UnlockDiagnosticVMOptions", QUIET,
                          "-XX:CompileCommand=compileonly,Changes*::su*",
                          "-XX:RepeatCompilation=2000", "-XX:+PrintCompilation", "Changes",
                          "redefine")) as stat:
        stat.wait_for("Changes::sum")
        stat.send()
        stat.wait_for("COMPILE SKIPPED: redefined method")
        assert stat.wait() == 0

    old = row(stat.target["functions"], function="Changes$Part::surprised")
    assert (old["failed"], old["bailout"], old["barred"]) == (1, "redefined method", False)


@every_jdk
def test_a_deopt_in_each_copy_of_a_class_is_no_loop(jdk):
    stat = record(java(jdk, "-Xbatch", "Changes", "copies"))
    copies = row(stat.target["functions"], function="Changes$Part::surprised", tier="c2")

    assert (copies["deopts"], copies["cycles"]) == (12, 1) and not findings(stat, "deopt-loop")


@every_jdk
@pytest.mark.parametrize("varied, last", [("Part", "Part1100::step0000"),
                                          ("step", "Part0000::step1100")])
def test_class_at_the_addresses_of_an_unloaded_one_has_its_own_names(jdk, varied, last, tmp_path):
    target = record(java(jdk, "-Xbatch", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
                         *log_flags(tmp_path / "log"), "Unloading", 100, varied)).target

    assert succeeded(target)[f"Unloading${last}", "c1"] == 1
    assert_equals_log(target, Log(tmp_path / "log"))


def wordy_method(name, statements):
    """Each statement takes a byte of the method's table of lines."""
    return [f"static int {name}(int x, int y) {{", *["y++;"] * statements,
            f"if (x < 0) return -y; // {name}", "return y; }"]


def test_limits(tmp_path):
    fits, cut, astral = "f" * 300, "c" * 60000, "\U0001d4b3\u00e9\U00020000"
    lines = ["public class Limits {",
             *(f"static int {name}(int x) {{ return x * x + 1; }}" for name in (fits, cut, astral)),
             "static int step0(int x) { return x < 0 ? x * x : x; }",
             *(f"static int step{i}(int x) {{ return step{i - 1}(x) + 1; }}" for i in range(1, 96)),
             *wordy_method("wordy", 2990), *wordy_method("endless", 9000),
             "public static void main(String[] words) { for (int i = 20000; i >= -1; i--) {",
             f"{fits}(i); {cut}(i); {astral}(i); step63(i); step95(i);",
             "wordy(i, 0); endless(i, 0); } } }"]
    (tmp_path / "Limits.java").write_text("\r\n".join(lines), "utf-8")
    run(subject("jdk-debian") / "bin" / "javac", "-encoding", "utf-8", tmp_path / "Limits.java")
    stat = record([*UNCAPPED, runtime("jdk-debian"), "-cp", tmp_path, "-Xbatch", QUIET,
                   "-XX:-TieredCompilation", "-XX:MaxInlineLevel=99", "-XX:-DontCompileHugeMethods",
                   "-XX:CompileCommand=exclude,Limits::main", "Limits"], preexec_fn=cap_collector)

    for name, line in (fits, 2), (cut[:300], 3), (astral, 4):
        assert row(stat.target["functions"], function=f"Limits::{name}")["line"] == line
    places = [[(frame["function"].removeprefix("Limits::"), frame["line"])
               for frame in site["frames"]] for site in stat.target["deopts"]]
    for outermost in 63, 95:  # the VM inlines no deeper than 100
        assert [(f"step{i}", 5 + i) for i in [*range(63), outermost]] in places
    assert [("wordy", 1 + lines.index("if (x < 0) return -y; // wordy"))] in places
    assert [("endless", None)] in places
    assert not stat.recording["lost"]


@every_jdk
def test_phases_nest_and_add_up(jdk):
    target = record(java(jdk, *TRAPS)).target

    for tier, parent, phase in [("c1", None, "buildIR"), ("c1", "buildIR", "parse_hir"),
                                ("c1", "emit_lir", "linearScan"), ("c1", None, "codeinstall"),
                                ("c2", None, "parse"), ("c2", "optimizer", "iterGVN"),
                                ("c2", None, "regalloc"), ("c2", "output", "install_code")]:
        runs = row(target["phases"], tier=tier, parent=parent, phase=phase)["time_ns"]["count"]
        assert runs == row(target["tiers"], tier=tier)["compiles"]
    for tier in target["tiers"]:
        phases = [phase for phase in target["phases"] if phase["tier"] == tier["tier"]]
        outermost = [phase for phase in phases if phase["parent"] is None]
        total_ns = sum(phase["time_ns"]["sum"] for phase in outermost)
        assert total_ns == sum(phase["self_ns"] for phase in phases) <= tier["time_ns"]["sum"]
        assert 0 < sum(p["alloc_bytes"]["sum"] for p in outermost) <= tier["alloc_bytes"]["sum"]
        assert tier["wait_ns"]["count"] == tier["compiles"]


@every_jdk
def test_attaching_to_a_running_vm(jdk, tmp_path):
    with Process(*java(jdk, *log_flags(tmp_path / "log"), *TRAPS, "wait")) as vm:
        vm.wait_for("ready")
        with Stat("-p", vm.pid) as stat:
            assert vm.wait() == 0
            assert stat.wait() == 0
    log = Log(tmp_path / "log")

    assert vm.stdout == "ready\n" + run(*java(jdk, *TRAPS)).stdout
    assert not succeeded(stat.target) - log.compiles
    assert not [key for key in log.compiles - succeeded(stat.target) if "Traps" in key[0]]
    assert deopts(stat.target, "eager", "reason", "action") == log.traps


@pytest.mark.parametrize("jdk", each(JDKS + ["jdk-stripped"]))
def test_runaway_compile_that_began_before_we_came(jdk):
    with Process(*java(jdk, *RUNAWAY)) as vm:
        vm.wait_for("Traps::spin")
        with Stat("-p", vm.pid, "-d", 0.5) as stat:
            assert stat.wait() == 0
    runaway = row(stat.target["in_flight"], function="Traps::spin", tier="c2")

    assert runaway["elapsed_ns"] >= 0.5e9 and runaway["alloc_bytes"] > 0
    assert not stat.target["tiers"]
    assert "compiler" in [thread["role"] for thread in stat.target["threads"]]


@pytest.mark.parametrize("jdk", each(["jdk-debian", "jdk-25", "jdk-stripped"]))
def test_runaway_compile_that_begins_while_we_watch(jdk):
    with Process(*java(jdk, *RUNAWAY, "wait")) as vm:
        vm.wait_for("ready")
        with Process(JITSNOOP, "stat", "-p", vm.pid, "-i", 0.1, "--format", "json") as stat:
            stat.wait_for("Tracing")
            vm.send()

            def seen():
                lines = stat.stdout.split("\n")[:-1]
                return [compile for line in lines for target in json.loads(line)["targets"]
                        for compile in target["in_flight"]
                        if compile["function"] == "Traps::spin" and (
                            jdk == "jdk-stripped" or compile["phase"] and compile["alloc_bytes"])]
            assert wait_until(seen, "the compile and its phase")[0]["tier"] == "c2"


@pytest.mark.parametrize("jdk", each(JDKS + ["jdk-stripped"]))
def test_failed_compiles_have_the_vms_reasons(jdk):
    stat = record(java(jdk, "-XX:MaxNodeLimit=1000", "-XX:NodeLimitFudgeFactor=20",
                       "-XX:+PrintCompilation", "-Xbatch", "Bailouts"))
    skipped = re.findall(r"(\S+::\S+).*COMPILE SKIPPED: (.*?)(?: \(retry.*| \(not retry.*)?$",
                         stat.stdout, re.MULTILINE)
    failed = [function for function in stat.target["functions"] if function["failed"]]

    assert skipped and sum(function["failed"] for function in failed) == len(skipped)
    assert {(f["function"], f["bailout"]) for f in failed} == set(dict(skipped).items())
    if jdk != "jdk-stripped":
        finding = row(findings(stat, "bailout"), function="Bailouts::large")
        assert dict(skipped)["Bailouts::large"] in finding["message"]


@every_jdk
def test_method_that_is_recompiled_too_often_is_a_bailout(jdk):
    stat = record(java(jdk, "-XX:PerMethodRecompilationCutoff=0", "-Xbatch", "Bailouts"))

    finding = row(findings(stat, "bailout"), function="Bailouts::fickle")
    assert "PerMethodRecompilationCutoff" in finding["message"]


@every_jdk
@pytest.mark.parametrize("early, late", [(0, 0), (50000, 0), (0, 50000)])
def test_failed_osr_is_a_bailout_only_without_other_code(jdk, early, late):
    stat = record(java(jdk, "-Xbatch", QUIET, "-XX:CompileCommand=dontinline,Stacked::loop",
                       "Stacked", early, late))
    loop = row(stat.target["functions"], function="Stacked::loop", tier="c2")
    is_stuck = not early + late

    assert (loop["failed"], loop["compiles"] > 1, loop["barred"]) == (1, not is_stuck, is_stuck)
    assert [finding["function"] for finding in findings(stat, "bailout")] == [
        "Stacked::loop"] * is_stuck


@pytest.mark.parametrize("jdk", each(JDKS + ["jdk-stripped"]))
def test_full_code_cache(jdk):
    # The VM's own stubs get a heap to themselves, or it would run out of room for those too.
    stat = record(java(jdk, "-Xbatch", "-XX:+SegmentedCodeCache", "-XX:NonNMethodCodeHeapSize=8m",
                       "-XX:ProfiledCodeHeapSize=64k", "-XX:NonProfiledCodeHeapSize=64k",
                       "-XX:ReservedCodeCacheSize=8320k", "-XX:-UseCodeCacheFlushing",
                       "-XX:+PrintCodeCache", "Churn", 100, "keep"))
    heaps = re.findall(r"CodeHeap '.*': size=(\d+)Kb used=(\d+)Kb", stat.stdout)[-3:]
    size, used = (1024 * sum(map(int, column)) for column in zip(*heaps))
    cache = stat.target["code_cache"]

    assert len(findings(stat, "code-cache-full")) == 1
    assert cache["capacity_bytes"] == size
    assert cache["used_bytes"] == pytest.approx(used, rel=0.01)
    assert cache["full_count"] and cache["compiler_off"] == (jdk != "jdk-stripped")


def test_stripped_libjvm_still_shows_compiles(tmp_path):
    target = record(java("jdk-stripped", *log_flags(tmp_path / "log"), *TRAPS)).target

    assert_equals_log(target, Log(tmp_path / "log"))
    assert target["signals"]["compiles"] == "on" and not target["phases"]
    for signal in "phases", "memory", "deopts":
        assert "stripped" in target["signals"][signal]
    assert {second["deopts"] for second in target["timeline"]} == {None}


@pytest.fixture(name="own_jdk")
def stripped_jdk_of_our_own(tmp_path):
    """The folder of libjvm in a copy of the stripped JDK, whose large files are links."""
    def copy(source, destination):
        small = os.path.getsize(source) < 1 << 20 or source.endswith("libjvm.so")
        return shutil.copy(source, destination) if small else os.symlink(source, destination)
    shutil.copytree(subject("jdk-stripped"), tmp_path / "jdk", True, copy_function=copy)
    return tmp_path / "jdk"


def libjvm(jdk):
    return jdk / "lib" / "server" / "libjvm.so"


def traps_on(jdk):
    return [jdk / "bin" / "java", "-cp", classes(), *TRAPS]


def make_debug_file(path, *options):
    path.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", *options, libjvm(subject("jdk-debian")), path)


def test_debug_file_is_found_by_build_id(tmp_path):
    notes = run("readelf", "-n", libjvm(subject("jdk-stripped"))).stdout
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    make_debug_file(tmp_path / "debug" / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug")
    # Only the VM's own mount namespace has the file, as in a container.
    mount = f"mount -t overlay -o lowerdir={tmp_path}:/usr/lib none /usr/lib && exec \"$@\""
    target = record(["unshare", "-m", "sh", "-c", mount, "sh", *java("jdk-stripped", *TRAPS)],
                    "--detail", "code").target

    assert set(target["signals"].values()) == {"on"}
    assert row(target["deopts"], reason="null_check")["frames"][0]["line"] == line_of("length")


def test_debug_file_of_another_build_is_refused(own_jdk):
    debug_file = libjvm(own_jdk).with_suffix(".debuginfo")
    make_debug_file(debug_file)
    assert record(traps_on(own_jdk)).target["signals"]["phases"] == "on"

    notes = run("readelf", "-n", debug_file).stdout
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    debug_file.write_bytes(debug_file.read_bytes().replace(build_id, build_id[::-1]))
    stat = record(traps_on(own_jdk))
    assert "stripped" in stat.target["signals"]["phases"]
    assert stat.stdout == run(*traps_on(own_jdk)).stdout


def test_c1_that_is_not_as_we_know_it_costs_more_traps_for_the_same_phases(own_jdk):
    def phases_and_hits():
        stat = record(traps_on(own_jdk))
        compiles = row(stat.target["tiers"], tier="c1")["compiles"]
        return {(phase["parent"], phase["phase"], phase["time_ns"]["count"] == compiles)
                for phase in stat.target["phases"] if phase["tier"] == "c1"
                }, stat.recording["cost"]["probe_hits"] / compiles

    debug_file = libjvm(own_jdk).with_suffix(".debuginfo")
    make_debug_file(debug_file)
    phases, hits = phases_and_hits()
    make_debug_file(debug_file, "--redefine-sym=_ZN11Compilation8emit_lirEv=other")
    same_phases, more_hits = phases_and_hits()

    assert phases == same_phases and len(phases) == 12 and more_hits > hits + 8


def test_libjvm_with_no_hook_is_refused_clearly(own_jdk):
    run("objcopy", "--remove-section", ".note.stapsdt", libjvm(own_jdk))
    stat = record(traps_on(own_jdk))

    assert "no usable USDT probes" in stat.target["signals"]["compiles"]
    assert stat.stdout == run(*traps_on(own_jdk)).stdout


def matching_share(ours, theirs):
    return sum((ours & theirs).values()) / sum((ours | theirs).values())


@pytest.mark.full
@pytest.mark.parametrize("jdk", CONDA_JDKS)
def test_javac_equals_the_log(jdk, tmp_path):
    stat = record(javac(jdk, "java.naming", tmp_path, *log_flags(tmp_path / "log")))
    target, log = stat.target, Log(tmp_path / "log")

    # A compile may be under way as the VM exits.
    assert sum(log.compiles.values()) > 2000 and not stat.recording["lost"]
    assert matching_share(succeeded(target), log.compiles) > 0.998
    assert matching_share(Counter(code_bytes(target).items()),
                          Counter(log.code_bytes.items())) > 0.998
    assert deopts(target, "eager", "reason", "action") == log.traps
    assert deopts(target, "lazy") + deopts(target, "osr") == log.invalidated


@pytest.mark.full
def test_peak_memory_agrees_with_the_vm():
    """Only 25 keeps such figures."""
    stat = record(java("jdk-25", "-Xbatch", "-XX:CompileCommand=MemStat,*.*,print", "Bailouts"))
    theirs = Counter()
    for tier, name, peak in re.findall(
            r"^(c[12]) .* Arena usage (\S+?)\(.* Total Usage: (\d+)", stat.stdout, re.MULTILINE):
        key = name.replace("/", "."), tier
        theirs[key] = max(theirs[key], int(peak))
    ours = Counter()
    for function in stat.target["functions"]:
        key = function["function"], function["tier"]
        ours[key] = max(ours[key], function["peak_bytes"])

    assert max(theirs.values()) > 4 << 20
    for key, peak in theirs.items():
        assert ours[key] == pytest.approx(peak, rel=0.05, abs=2 * 32768), key
