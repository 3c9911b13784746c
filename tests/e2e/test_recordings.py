"""`report`, `diff` and pprof, on recordings of the toy and of Node."""
import copy
import gzip
import json
import os
import re
import resource
import subprocess

import pytest

from harness import BUILD, JITSNOOP, WORKLOADS, Stat, jitsnoop, record, row, run, runtime, subject

TOY = BUILD / "toy"
WORK = ["compiles=200", "phases=4", "depth=2", "names=4", "deopts=1", "bailout_every=5"]


@pytest.fixture(scope="module")
def text():
    stat = record([TOY, *WORK, "spin_us=20"], "--detail", "code")
    return stat.path.read_text()


def report(folder, content, *words, **options):
    path = folder / "saved.json"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return jitsnoop("report", path, *words, **options)


def jq(*words):
    return lambda text: subprocess.check_output(["jq", *words], input=text.encode())


def test_a_recording_is_written_back_unchanged(text, tmp_path):
    assert report(tmp_path, text, "--format", "json").stdout == text


def test_findings_stay_with_their_program_across_an_exec():
    """The second program comes first, since it uses more CPU."""
    stat = record([TOY, "compile", "exec", TOY, "burn=100", *WORK, "compile"])
    verdicts = re.findall(r"^toy \d+: .*", jitsnoop("report", stat.path).stdout, re.M)
    assert len(verdicts) == 2 and ["finding" in each for each in verdicts] == [True, False]


def test_report_needs_no_root(text, tmp_path):
    """The binary and the file go by descriptor, since their folders may be closed to nobody."""
    expected = report(tmp_path, text).stdout
    assert "deopt-loop" in expected and "function0" in expected
    with JITSNOOP.open("rb") as binary, (tmp_path / "saved.json").open() as saved:
        assert run(f"/proc/self/fd/{binary.fileno()}", "report", "-", stdin=saved, user=65534,
                   pass_fds=[binary.fileno()]).stdout == expected


@pytest.mark.parametrize("edit", [
    jq("."), jq("-c", "."), jq("-S", "--tab", "."),
    jq('.note = {"by": [1, {"schema": 9}]} | .targets[].functions[].mine = [[]]'),
    lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n",
    lambda text: re.sub(r'("compiles":\d+)', r"\1.0e0", text),
    lambda text: re.sub(r'T([\d:.]+)Z"', r' \1+00:00"', text),
    lambda text: gzip.compress(text.encode()),
], ids=["jq", "compact", "sorted", "more keys", "windows", "floats", "zone", "gzip"])
def test_an_edited_recording_reads_the_same(text, tmp_path, edit):
    assert report(tmp_path, edit(text), "--format", "json").stdout == text


def test_every_bucket_edge_survives_jq(text, tmp_path):
    edges = list(range(17)) + [m << shift for shift in range(1, 61) for m in range(9, 17)]
    buckets = [[min(edge, 2**64 - 1), 1] for edge in edges]
    recording = json.loads(text)
    recording["targets"][0]["tiers"][0]["wait_ns"] = {"count": len(buckets), "buckets": buckets}
    again = json.loads(
        report(tmp_path, jq(".")(json.dumps(recording)), "--format", "json").stdout)
    assert again["targets"][0]["tiers"][0]["wait_ns"]["buckets"] == buckets


@pytest.mark.parametrize("edit, words", [
    (lambda text: "", "it is empty"),
    (lambda text: " \n", "not a recording"),
    (lambda text: text[:len(text) // 2], "cut short"),
    (lambda text: text + text[:1], "`head -n -1` keeps"),
    (lambda text: gzip.compress(text.encode())[:-9], "cut short"),
    (lambda text: "Compiling took 1 s\n", "not a recording"),
    (lambda text: '{"traceEvents": []}', "not a recording"),
    (lambda text: "23.4 million orders a second\n" + text, "stat -o FILE.json"),
    (lambda text: "[1]", "not a recording"),
    (lambda text: '{"a":' + "[" * 10**6, "not a recording"),
    (lambda text: text.encode("utf-16"), "UTF-16"),
    (lambda text: text.replace('"schema":1', '"schema":2'), "schema 2"),
    (lambda text: '{"targets": {"new": 1}, "schema": 2}', "schema 2"),
    (lambda text: text.replace('"schema":1,', '"schema":1'), "line 3 is not valid JSON"),
    (jq(".duration_ns = -1"), 'line 4: "duration_ns" must be a whole number'),
    (jq(".targets[0].tiers[0].time_ns.count += 1"), "do not agree"),
    (jq("del(.targets[0].functions[0].tier)"), 'has no "tier"'),
    (jq('.targets[0].comm = "x" * 5000000'), "limit of 4.00 MiB"),
    (jq("-c", '.targets = [range(20001) | {comm: "a", runtime: "b"}]'), "limit of 20,000"),
    (jq('.targets[0].tiers = [range(257) | {tier: tostring}]'), "tiers in a process"),
    (jq('.targets[0].phases = [range(8193) | {tier: "a", phase: tostring}]'), "limit of 8,192"),
    (jq('.lost = ([range(100000) | {key: tostring, value: 1}] | from_entries)'), "limit of 256"),
])
def test_a_bad_file_gets_one_clear_line(text, tmp_path, edit, words):
    result = report(tmp_path, edit(text), status=1)
    assert words in result.stderr and "saved.json" in result.stderr
    assert result.stderr.count("\n") == 1 and not result.stdout


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def test_just_below_the_limits_it_loads(text, tmp_path):
    long_name = jq('.targets[0].functions[0].function = "x" * 3900000')(text)
    assert "xxxx" in report(tmp_path, long_name, "--format", "json", preexec_fn=capped).stdout
    many = jq("-c", '.targets = [range(20000) | {pid: (. + 1), comm: "a", runtime: "b"}]')(text)
    assert "20,000" in report(tmp_path, many, preexec_fn=capped).stdout
    deep = text.replace("{", '{"mine":' + "[" * 1000 + "]" * 1000 + ",", 1)
    assert report(tmp_path, deep, "--format", "json", preexec_fn=capped).stdout == text
    wide = jq("-c", ".targets[0].tiers = [range(256) | {tier: tostring}] | .targets[0].phases = "
              '[range(8192) | {tier: "0", phase: tostring, parent: "\\(. + 1)", self_ns: 1}]')(text)
    assert "32 of 256" in report(tmp_path, wide, preexec_fn=capped).stdout
    report(tmp_path, wide, "-o", tmp_path / "wide.pprof", preexec_fn=capped)


def test_a_cost_that_is_unknown_stays_so(text, tmp_path):
    unknown = jq("(.cost, .targets[].cost).estimated_ns = null")(text)
    again = json.loads(report(tmp_path, unknown, "--format", "json").stdout)
    assert again["cost"]["estimated_ns"] is again["targets"][0]["cost"]["estimated_ns"] is None
    assert "took an unknown time" in report(tmp_path, unknown).stdout


@pytest.mark.parametrize("words, start", [
    ("a.JSON", b"{"), ("a.pb.gz", b"\x1f\x8b"), ("a.txt", b"Compiling"),
    ("a.json --format text", b"Compiling")])
def test_the_name_of_the_output_gives_the_format(text, tmp_path, words, start):
    report(tmp_path, text, "-o", *words.split(), cwd=tmp_path)
    assert (tmp_path / words.split()[0]).read_bytes().startswith(start)


def test_a_finding_counts_for_its_own_host_alone(text, tmp_path):
    healthy = jq(".targets[0].functions = []")(text)
    (tmp_path / "healthy.json").write_bytes(healthy)
    verdicts = report(tmp_path, text, tmp_path / "healthy.json").stdout.splitlines()[:2]
    assert sorted("finding" in verdict for verdict in verdicts) == [False, True]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("w") as file:
        file.truncate(100 << 30)
    assert "limit of 1.00 GiB" in jitsnoop("report", file.name, status=1, preexec_fn=capped).stderr


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    assert "No such file" in jitsnoop("report", tmp_path / "none", status=1).stderr
    assert "Is a directory" in jitsnoop("report", tmp_path, status=1).stderr


def test_intervals_add_up_to_the_toys_own_counts():
    with Stat("-i", "0.1", "--", TOY, *WORK, "rest_us=3000") as stat:
        assert stat.wait() == 0
        assert stat.path.read_text().count("\n") >= 2
        total = json.loads(jitsnoop("report", stat.path, "--format", "json").stdout)
    counts = json.loads(stat.stdout)
    [target] = total["targets"]
    tier = row(target["tiers"], tier="toy")
    assert (tier["compiles"], tier["failed"]) == (counts["compiles"], counts["failed"])
    assert tier["alloc_bytes"]["sum"] == counts["alloc_bytes"]
    assert tier["time_ns"]["max"] == max(each["max_ns"] for each in target["functions"])
    assert sum(site["count"] for site in target["deopts"]) == counts["deopts"]
    assert row(total["findings"], kind="deopt-loop", function="function0")


def test_files_of_hosts_with_equal_pids_stay_apart(text, tmp_path):
    recording = json.loads(text)
    recording["targets"][0]["exited"] = False
    (tmp_path / "other.json").write_text(json.dumps(recording))
    merged = json.loads(
        report(tmp_path, json.dumps(recording), tmp_path / "other.json", "--format", "json").stdout)
    assert merged["targets"] == recording["targets"] * 2
    assert merged["duration_ns"] == recording["duration_ns"]


def diff(folder, old, new, *words, status=0):
    for name, recording in (("old.json", old), ("new.json", new)):
        (folder / name).write_text(json.dumps(recording))
    return jitsnoop("diff", folder / "old.json", folder / "new.json", *words, status=status)


def test_the_gate_fails_on_growth_over_its_limit_alone(text, tmp_path):
    old = json.loads(text)
    new = record([TOY, *WORK, "spin_us=20", "bytes=1500"], "--detail", "code").recording
    for recording in old, new:  # on a loaded machine the times may really differ
        for each in recording["targets"][0]["tiers"] + recording["targets"][0]["phases"]:
            each["time_ns"] = None
        for each in recording["targets"][0]["functions"]:
            each["time_ns"] = None
    failed = diff(tmp_path, old, new, "--fail-over", "40", status=1)
    assert re.search(r"toy +phase1 +phase0 +memory .* \+50.0% +over the limit", failed.stdout)
    assert "more than 40%" in failed.stderr
    assert "+50.0%" in diff(tmp_path, old, new, "--fail-over", "60").stdout
    assert "-33.3%" in diff(tmp_path, new, old, "--fail-over", "0").stdout
    assert "+50.0%" in diff(tmp_path, old, new).stdout


def test_larger_changes_do_not_hide_one_that_fails_the_gate(tmp_path):
    def recording(others, culprit):
        counts = {f"f{number}": others for number in range(20)} | {"culprit": culprit}
        return {"schema": 1, "targets": [{"pid": 1, "comm": "a", "runtime": "b", "functions": [
            {"function": name, "tier": "c", "compiles": count} for name, count in counts.items()]}]}

    shown = diff(tmp_path, recording(9000, 10), recording(10, 90), "--fail-over", "10", status=1)
    assert re.search(r"culprit +compiles +10 +90 .*over the limit", shown.stdout)


def test_the_gate_catches_slower_phases_and_new_deopts(tmp_path):
    old = record([TOY, "spin_us=20"]).recording
    new = record([TOY, "spin_us=500", "deopts=1"]).recording
    shown = diff(tmp_path, old, new, "--fail-over", "50", status=1).stdout
    assert re.search(r"phase0 +time .*over the limit", shown)
    assert re.search(r"inlined .*deopts +0 +\d+ +new", shown)
    assert "New findings\ndeopt-loop" in shown


@pytest.mark.full
def test_the_gate_passes_a_repeated_run_of_tsc_and_fails_one_without_maglev(tmp_path):
    (tmp_path / "a.ts").write_text("export const title = document.title;\n")
    old, again, changed = (
        record([runtime("node-26"), *flags, subject("typescript") / "bin" / "tsc", "--noEmit",
                "a.ts"], cwd=tmp_path).recording for flags in ([], [], ["--no-maglev"]))
    assert "over the limit" not in diff(tmp_path, old, again, "--fail-over", "10").stdout
    assert re.search(r"turbofan +compiles .*over the limit",
                     diff(tmp_path, old, changed, "--fail-over", "10", status=1).stdout)


def test_moved_lines_and_folders_are_no_change(text, tmp_path):
    old = json.loads(text)
    new = copy.deepcopy(old)
    target = new["targets"][0]
    for at in target["functions"] + [at for site in target["deopts"] for at in site["frames"]]:
        at.update(line=at["line"] + 7, source="/build/2/" + at["source"])
    assert "Nothing moved" in diff(tmp_path, old, new, "--fail-over", "0").stdout


def test_a_missing_signal_is_no_change(text, tmp_path):
    brief = record([TOY, *WORK, "spin_us=20"], "--detail", "compiles").recording
    assert "Phases" not in diff(tmp_path, brief, json.loads(text)).stdout


def test_a_gate_with_nothing_to_compare_fails(text, tmp_path):
    old = json.loads(text)
    assert "no process" in diff(tmp_path, old, old | {"targets": []}, status=1).stderr
    blind = old | {"targets": [{"comm": "a", "runtime": "b", "signals": {"compiles": "no probe"}}]}
    for pair in (old, blind), (blind, old), (blind, blind):
        assert "no probe" in diff(tmp_path, *pair, "--fail-over", "10", status=1).stderr
    shed = old | {"targets": [old["targets"][0] | {"shed_ns": 2 * 10**9}]}
    assert "lacks 2.00 s of phases" in diff(tmp_path, old, shed, status=1).stderr


@pytest.mark.full
def test_go_tool_pprof_reads_a_profile(text, tmp_path):
    stat = record([runtime("node-debian"), "--no-concurrent-recompilation",
                   WORKLOADS / "findings" / "deopt-loop.js"], "--detail", "code")
    profile = tmp_path / "jit.pb.gz"
    report(tmp_path, text, stat.path, "--format", "pprof", "-o", profile)
    target = {key: stat.target[key] + json.loads(text)["targets"][0][key]
              for key in ("tiers", "phases", "code", "deopts")}

    def pprof(sample_type, *words):
        result = run("go", "tool", "pprof", f"-sample_index={sample_type}", *words, profile,
                     env=os.environ | {"HOME": str(tmp_path)})
        assert not result.stderr
        return result.stdout

    def tiers(key):
        return sum(tier[key]["sum"] for tier in target["tiers"] if tier[key])

    for sample_type, unit, total in [
            ("compile_time", "ns", tiers("time_ns")),
            ("compiler_bytes", "B", tiers("alloc_bytes")),
            ("code_bytes", "B", tiers("code_bytes")),
            ("phase_time", "ns", sum(phase["self_ns"] for phase in target["phases"])),
            ("phase_bytes", "B", sum(phase["alloc_bytes"]["sum"] for phase in target["phases"]
                                     if phase["alloc_bytes"] and not phase["parent"])),
            ("tag_bytes", "B", sum(each["bytes"] for each in target["code"])),
            ("deopts", "", sum(site["count"] for site in target["deopts"]))]:
        assert f" of {total}{unit} total" in pprof(sample_type, "-top", f"-unit={unit or 'count'}")
    assert re.search(r"V8\.TF\w+\n +total\n +turbofan", pprof("compile_time", "-traces"))
    assert re.search(r"price \S*deopt-loop.js:\d+ \(inline\)\n +total \S*deopt-loop.js:23\n +eager",
                     pprof("deopts", "-traces", "-lines"))


@pytest.mark.full
def test_phases_that_call_each_other_give_finite_stacks(tmp_path):
    phases = [{"tier": "t", "phase": phase, "parent": parent, "self_ns": 1}
              for parent, phase in [("b", "a"), ("a", "b")]]
    recording = {"schema": 1, "targets": [{"comm": "a", "runtime": "b", "phases": phases}]}
    report(tmp_path, json.dumps(recording), "-o", tmp_path / "jit.pprof")
    stacks = run("go", "tool", "pprof", "-sample_index=phase_time", "-traces",
                 tmp_path / "jit.pprof", env=os.environ | {"HOME": str(tmp_path)}).stdout
    assert re.search(r"1ns +a\n +b\n +t\n", stacks) and re.search(r"1ns +b\n +a\n +t\n", stacks)
