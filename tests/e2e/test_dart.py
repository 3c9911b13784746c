"""The Dart VM, against its own logs of the same run."""
import json
import os
import re
import shutil
import struct
import time
from collections import Counter, defaultdict

import pytest

from caps import UNCAPPED, cap_collector
from dart import SOURCES, analyser, dartvm, kernel
from harness import (DARTS, Process, Stat, each, jitsnoop, record, row, run, runtime, subject,
                     wait_until)

pytestmark = pytest.mark.full
every_dart = pytest.mark.parametrize("name", each(DARTS))
LATEST = DARTS[-1]

LOGS = ["--isolate_log_filter=", "--trace-compiler", "--trace-deoptimization"]
# Then the same functions are optimised at the same moments in every run.
IN_STEP = "--no-background-compilation"
COMPILE = re.compile(r"Compiling (osr )?(optimized )?function (\(background\))?: '(.*)' @ token")
SIZE = re.compile(r"--> '(.*)' entry: \w+ size: (\d+)")
PRIVATE_KEY = re.compile(r"@\d{7,}")
EXTENSION = re.compile(r"_::_(get_|set_|init_)?([^|]+)\|")
WARNING = re.compile(r"warning • .*")
DEOPT = re.compile(r"Deoptimizing \(reason \d+ '(\w+)'\)")


def plain(name):
    """A logged name without private keys, and with an extension's member spelt like a class's."""
    name = EXTENSION.sub(r"_::_\2_\1", PRIVATE_KEY.sub("", name))
    name = re.sub(r"_::_(.+)_constructor#$", r"_::_\1_\1.", name).replace("constructor#", "")
    return re.sub(r"_([gs]et)#", r"_\1_", name)


def as_logged(function):
    """How the VM's log ends a function's name. It puts a closure's parents after the class."""
    if not function:
        return "", "_<anonymous closure>"
    owner, _, member = function.partition(".")
    if not member:
        owner, member = "::", function
    if member == "new":
        return f"_{owner}_", f"_{owner}."
    return f"_{owner}_", member.replace(":", "_")


def unmatched(logged, rows):
    """Takes each row's compiles out of the logged (tier, name); returns what is left of both."""
    by_ending = defaultdict(list)
    for tier, name in logged:
        name = plain(name)
        by_ending[tier, name[-1:]].append(name)
    left = []
    for each_row in sorted(rows, key=lambda one: -len(one["function"] or "")):
        owner, ending = as_logged(each_row["function"])
        names = by_ending[each_row["tier"], ending[-1:]]
        for _ in range(each_row["compiles"]):
            fitting = [name for name in names if name.endswith(ending) and owner in name]
            if each_row["function"] is not None and fitting:
                names.remove(min(fitting, key=lambda name: len(name) - name.index(owner)))
            else:
                left.append(each_row["function"])
    return left, [name for names in by_ending.values() for name in names]


def check_compiles(target, log):
    compiles = COMPILE.findall(log)
    logged = [("optimized" if optimized else "unoptimized", name)
              for _, optimized, _, name in compiles]
    queued = [plain(name) for _, _, background, name in compiles if background]
    unlogged, unseen = unmatched(logged, target["functions"])
    assert not unlogged
    # The VM may exit in the middle of the last one. Closures cannot be told apart by name.
    assert unseen in ([], queued[-1:]) or (
        len(unseen) == 1 and all(name.endswith("closure>") for name in (unseen[0], queued[-1])))
    optimized = row(target["tiers"], tier="optimized")
    assert optimized["osr"] == sum(bool(osr) for osr, *_ in compiles)
    assert optimized["failed"] == log.count("Aborted background compilation")
    waits = optimized["wait_ns"]["count"] if optimized["wait_ns"] else 0
    # A function that the garbage collector moves meanwhile has no wait.
    assert 0.9 * (len(queued) - len(unseen)) <= waits <= len(queued)


def check_code_sizes(target, log):
    """The log gives the installed code's size for an OSR compile, so those are left out."""
    osr_names = {name for osr, _, _, name in COMPILE.findall(log) if osr}
    endings = {as_logged(one["function"])[1] for one in target["functions"]
               if any(plain(name).endswith(as_logged(one["function"])[1])
                      for name in osr_names)}
    ours = sum(one["code_bytes"] or 0 for one in target["functions"]
               if not as_logged(one["function"])[1].endswith(tuple(endings)))
    assert ours == sum(int(size) for name, size in SIZE.findall(log)
                       if not plain(name).endswith(tuple(endings))) > 0


def check_deopts(target, log):
    ours = Counter()
    for site in target["deopts"]:
        ours[site["reason"]] += site["count"]
        ours[site["kind"]] += site["count"]
        ours["frames"] += site["count"] * len(site["frames"])
    assert ours == Counter(DEOPT.findall(log)) + Counter(
        eager=log.count("Eager deopt fp"), lazy=log.count("Lazy deopt fp"),
        frames=log.count("Deoptimizing '"))
    lines = Counter(site["frames"][0]["line"] for site in target["deopts"]
                    for _ in range(site["count"]) if site["frames"][0]["line"])
    assert lines == Counter(int(line) for line in re.findall(r"  Line (\d+): ", log))


def check_against_log(stat, log):
    assert set(stat.target["signals"].values()) == {"on"}
    assert not any(stat.recording["lost"].values())
    check_compiles(stat.target, log)
    check_code_sizes(stat.target, log)
    check_deopts(stat.target, log)
    for tier in stat.target["tiers"]:
        tags = [one for one in stat.target["code"] if one["tier"] == tier["tier"]]
        assert sum(one["bytes"] for one in tags) == tier["code_bytes"]["sum"]
        assert all(one["tag"].split()[-1].isalnum() and one["tag"] != "remainder" for one in tags)


def line_of(text):
    lines = (SOURCES / "small.dart").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def frames_of(site):
    return [(frame["function"], frame["line"]) for frame in site["frames"]]


@every_dart
@pytest.mark.parametrize("flags", [[], [IN_STEP]], ids=["background", "mutator"])
def test_small_program_matches_the_logs(name, flags):
    stat = record([dartvm(name), *LOGS, *flags, kernel(name)], "--detail", "code")
    assert stat.stdout == run(dartvm(name), kernel(name)).stdout
    assert stat.target["version"].startswith(name.removeprefix("dart-") + ".")
    check_against_log(stat, stat.stderr)


@every_dart
def test_analyser_matches_the_logs(name, tmp_path):
    program = analyser(name, tmp_path, "collection")
    options = {"status": 1, "env": os.environ | {"HOME": str(tmp_path)}}
    stat = record([dartvm(name), *LOGS, *program], "--detail", "code", **options)
    plain = run(dartvm(name), *program, **options)
    assert set(WARNING.findall(stat.stdout)) == set(WARNING.findall(plain.stdout)) != set()
    assert len(COMPILE.findall(stat.stderr)) > 200  # about 500; fewer on a busy machine
    check_against_log(stat, stat.stderr)


@every_dart
def test_attaching_late_to_dart_run(name):
    with Process(runtime(name), "--suppress-analytics", *LOGS, IN_STEP, "run",
                 SOURCES / "small.dart", "late") as vm:
        vm.wait_for("ready")
        wait_until(lambda: re.search(r"--> '.*readByte.*\n\Z", vm.stderr), "the VM to wait")
        with Stat("-p", vm.pid, "--detail", "code") as stat:
            earlier = len(vm.stderr)
            vm.send()
            assert vm.wait() == 0
            stat.wait()
    assert vm.stdout == "ready\n" + run(dartvm(name), kernel(name)).stdout
    check_against_log(stat, vm.stderr[earlier:])


@every_dart
def test_places_and_frames(name):
    flags = [IN_STEP, "--max_deoptimization_counter_threshold=1"]
    target = record([dartvm(name), *flags, kernel(name)], "--detail", "compiles").target
    assert frames_of(row(target["deopts"], reason="CheckSmi", kind="eager")) == [
        ("twice", line_of("// eager")), ("outer", line_of("// inlined call"))]
    assert frames_of(row(target["deopts"], kind="lazy")) == [("measure", line_of("// lazy"))]
    sides = row(target["functions"], function="Square.sides", tier="unoptimized")
    assert (sides["source"], sides["line"], sides["column"]) == (
        (SOURCES / "small.dart").as_uri(), line_of("=> 4"), 3)
    outer = row(target["functions"], function="outer", tier="optimized")
    assert (outer["deopts"], outer["bailout"]) == (1, "too many deoptimizations")
    assert row(target["functions"], function="careful", tier="optimized")["bailout"] is None


@every_dart
def test_members_of_extensions_are_named_like_those_of_classes(name):
    source = SOURCES / "extensions.dart"
    stat = record([dartvm(name), *LOGS, IN_STEP, kernel(name, "extensions")])
    check_compiles(stat.target, stat.stderr)
    names = {one["function"] for one in stat.target["functions"]
             if one["source"] == source.as_uri()}
    assert names >= set(re.findall(r"// is: (.*)", source.read_text()))


@every_dart
def test_isolates_of_one_group_match_the_logs(name):
    stat = record([dartvm(name), *LOGS, IN_STEP, kernel(name, "isolates")], "--detail", "code")
    assert stat.stdout == run(dartvm(name), kernel(name, "isolates")).stdout
    check_against_log(stat, stat.stderr)
    if name == "dart-3.11":  # the last to compile regular expressions
        assert "RegExp.é[a-z]+@12" in [one["function"] for one in stat.target["functions"]]


@every_dart
def test_a_deopt_in_each_isolate_group_is_no_loop(name):
    stat = record([dartvm(name), *LOGS, IN_STEP, kernel(name, "groups")], "--detail", "code")
    check_against_log(stat, stat.stderr)
    for function, cycles in ("once", 1), ("fickle", 12):
        totals = row(stat.target["functions"], function=function, tier="optimized")
        assert (totals["deopts"], totals["cycles"]) == (12, cycles)
    assert row(stat.recording["findings"], kind="deopt-loop")["function"] == "fickle"


def test_limits_and_a_large_file(tmp_path):
    """Past 64 KiB the VM's table of lines has wider entries. The last line has no line end."""
    fits, cut, depth = "f" * 1024, "c" * 5000, 40
    lines = [f"import 'long.dart'; import 'endless.dart'; void {fits}() {{}}",
             f"void {cut}() {{}}", *["// " + "é" * 100] * 1000,
             "num step0(num x) => x + x;"]
    lines += [f"@pragma('vm:prefer-inline') num step{i}(num x) => step{i - 1}(x) + 1;"
              for i in range(1, depth - 1)]
    lines += [f"@pragma('vm:never-inline') num outer(num x) => step{depth - 2}(x);",
              f"void main() {{ {fits}(); {cut}(); long(); endless(); "
              "for (var i = 0; i < 99999; i++) { outer(i); } outer(0.5); }"]
    source = tmp_path / "large.dart"
    source.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    for name, blank_lines in ("long", 1000000), ("endless", 5000000):
        (tmp_path / f"{name}.dart").write_text("\n" * blank_lines + f"void {name}() {{}}\n")
    target = record([*UNCAPPED, runtime(LATEST), "--suppress-analytics", IN_STEP,
                     f"--inlining_depth_threshold={depth}", "run", source],
                    preexec_fn=cap_collector).target
    assert row(target["functions"], function="long")["line"] == 1000001
    assert row(target["functions"], function="endless")["line"] is None
    for function, line in (fits, 1), (cut[:1024], 2), ("main", len(lines)):
        assert row(target["functions"], function=function, source=source.as_uri(),
                   tier="unoptimized")["line"] == line
    frames = frames_of(max(target["deopts"], key=lambda site: len(site["frames"])))
    assert frames == [(f"step{i}", 1003 + i) for i in range(31)] + [("outer", len(lines) - 1)]


def test_wide_name_is_cut(tmp_path):
    """Only a regular expression can have such a name, and only 3.11 compiles those."""
    fits, cut, split = "λ" * 512, "ж" * 600, "x" * 511 + "\U0001d4b3"
    source = tmp_path / "wide.dart"
    source.write_text(f"void main() {{ for (var text in {[fits, cut, split]}) "
                      "{ RegExp(text).hasMatch('a'); } }", "utf-8")
    target = record([runtime("dart-3.11"), "--suppress-analytics", "run", source]).target
    assert {f"RegExp.{name}" for name in (fits, cut[:512], split[:511] + "\ufffd")} <= {
        function["function"] for function in target["functions"]}


def timeline_phases(path):
    """(parent, phase) of each scope of the VM's timeline that lies inside a compile."""
    phases, stacks = Counter(), defaultdict(list)
    events = [event for event in json.loads(path.read_text()) if event["ph"] in "BE"]
    for event in events:
        stack = stacks[event["tid"]]
        if event["ph"] == "E":
            stack.pop()
            continue
        compiles = [name for name in stack if name.startswith("CompileFunction")]
        if compiles and not event["name"].startswith("CompileFunction"):
            phases[None if stack[-1] == compiles[-1] else stack[-1], event["name"]] += 1
        stack.append(event["name"])
    return phases


@every_dart
def test_phases_nest_as_in_the_timeline(name, tmp_path):
    timeline = tmp_path / "timeline.json"
    target = record([dartvm(name), "--timeline_streams=Compiler,CompilerVerbose", IN_STEP,
                     f"--timeline_recorder=file:{timeline}", kernel(name)]).target
    ours = Counter()
    for phase in target["phases"]:
        ours[phase["parent"], phase["phase"]] += phase["time_ns"]["count"]
    assert ours == timeline_phases(timeline)
    for tier in target["tiers"]:
        outermost = [phase for phase in target["phases"]
                     if (phase["tier"], phase["parent"]) == (tier["tier"], None)]
        for figure in "time_ns", "alloc_bytes":
            assert 0 < sum(phase[figure]["sum"] for phase in outermost) <= tier[figure]["sum"]
        assert sum(phase["alloc_bytes"]["sum"] for phase in outermost) > (
            0.9 * tier["alloc_bytes"]["sum"])


@every_dart
@pytest.mark.parametrize("change, logged, cause", [
    ("field", "FAIL: Field", "field guard changed: content"),
    ("class", "FAIL: Class", "class hierarchy has new subclasses")])
def test_discards_have_their_cause(name, change, logged, cause):
    # The change must come after the compiler has made its assumption, and before it ends. So each
    # further try aims at the middle of the compile that the last one logged.
    delay = 0.1
    for _ in range(10):
        with Stat("--", dartvm(name), *LOGS, kernel(name, "discards"), change) as stat:
            stat.wait_for("_slow' @ token", count=2)
            time.sleep(delay)
            stat.send()
            stat.wait_for("_slow' entry", count=2)
            assert stat.wait() == 0
        if logged in stat.stderr:
            break
        delay = int(re.findall(r"_slow' entry.* time: (\d+) us", stat.stderr)[1]) / 2e6
    assert logged in stat.stderr
    assert row(stat.target["functions"], function="slow", tier="optimized")["bailout"] == cause
    check_compiles(stat.target, stat.stderr)


@every_dart
def test_an_error_that_leaves_by_longjmp(name):
    command = [dartvm(name), kernel(name, "error")]
    stat = record(command)
    assert stat.stdout == run(*command).stdout
    failed, = [one for one in stat.target["functions"] if one["bailout"]]
    assert "is missing mapping" in failed["bailout"]
    assert row(stat.target["tiers"], tier=failed["tier"])["failed"] == 1
    assert not stat.target["in_flight"] and not any(stat.recording["lost"].values())


def test_aot_has_no_jit(tmp_path):
    program = tmp_path / "small"
    run(runtime(LATEST), "--suppress-analytics", "compile", "exe", "-o", program,
        SOURCES / "small.dart")
    with Process(program, "late") as aot:
        aot.wait_for("ready")
        assert "no JIT here" in jitsnoop("stat", "-p", aot.pid, "-d", 1, status=1).stderr


def renamed(table, function):
    assert function in table
    return table.replace(function + b"\0", function[:-1] + b"?\0")


def find_record(table, function):
    """Where the table has a function's address and size."""
    names = 4 + 12 * struct.unpack_from("<I", table)[0]
    name = table.index(b"\0" + function + b"\0") + 1 - names
    return next(at for at in range(4, names, 12)
                if struct.unpack_from("<III", table, at)[2] == name)


def shifted(table):
    """With a function one byte on, where a probe would split an instruction."""
    at = find_record(table, b"dart::CompileFunctionHelper")
    return table[:at] + bytes([table[at] + 1]) + table[at + 1:]


def swapped(table, first, second):
    """With two functions under each other's names."""
    one, other = (find_record(table, function) + 8 for function in (first, second))
    table = bytearray(table)
    table[one:one + 4], table[other:other + 4] = table[other:other + 4], table[one:one + 4]
    return table


def table_of(name):
    return (subject(name) / "bin" / "dartvm.sym").read_bytes()


def copy_of_vm(folder, table):
    shutil.copy(dartvm(LATEST), folder / "renamed")
    if table is not None:
        (folder / "dartvm.sym").write_bytes(table)
    return [folder / "renamed", IN_STEP, kernel(LATEST)]


@pytest.mark.parametrize("spoil, complaint", [
    (lambda table: None, "No such file"),
    (lambda table: b"", "is no symbol table"),
    (lambda table: table[:len(table) // 2], "cut short"),
    (lambda table: table + bytes(20 << 20), "far larger"),
    (lambda table: table_of(DARTS[0]), "another build"),
    (shifted, "another build"),
    (lambda table: renamed(table, b"dart::CompileFunctionHelper"), "CompileFunctionHelper")],
    ids=["missing", "empty", "cut", "huge", "foreign", "shifted", "unknown"])
def test_bad_symbol_table_is_refused(tmp_path, spoil, complaint):
    stat = record(copy_of_vm(tmp_path, spoil(table_of(LATEST))))
    assert stat.stdout == run(dartvm(LATEST), kernel(LATEST)).stdout
    assert complaint in stat.target["signals"]["compiles"]
    assert stat.recording["cost"]["probe_hits"] == 0


@pytest.mark.parametrize("function, signal", [
    (b"dart::Zone::AllocateExpand", "memory"), (b"dart::CompilerPass::Run", "phases"),
    (b"dart::FlowGraphCompiler::VisitBlocks", "code"), (b"dart::Function::Owner", "deopts")])
def test_a_signal_without_its_offsets_goes_off_alone(tmp_path, function, signal):
    target = record(copy_of_vm(tmp_path, renamed(table_of(LATEST), function)),
                    "--detail", "code").target
    assert function.decode().removeprefix("dart::") in target["signals"].pop(signal)
    assert set(target["signals"].values()) == {"on"}
    assert row(target["tiers"], tier="optimized")["compiles"] > 0


def test_an_offset_that_live_data_contradicts_goes_off(tmp_path):
    table = swapped(table_of(LATEST), b"dart::Class::Name", b"dart::Code::set_owner")
    stat = record(copy_of_vm(tmp_path, table))
    assert "function names" in stat.target["signals"]["deopts"]
    assert {one["function"] for one in stat.target["functions"]} <= {None}
    assert row(stat.target["tiers"], tier="optimized")["compiles"] > 0
