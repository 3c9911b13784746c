"""Functions' names and places on Node, against the programs' own comments, and source maps."""
import json
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import (NODES, WORKLOADS, Process, Stat, each, record, row, run, runtime, subject,
                     wait_until)

FOLDER = WORKLOADS / "v8_names"
BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def compiled(target):
    return [function for function in target["functions"] if function["tier"] == "ignition"]


def place(at):
    return at["function"], at["source"], at["line"], at["column"]


@pytest.mark.parametrize("node", each(NODES))
def test_names_are_those_that_users_know(node):
    target = record([runtime(node), FOLDER / "names.js"]).target
    functions = compiled(target)
    for source in (str(FOLDER / "names.js"), (FOLDER / "module.mjs").as_uri()):
        lines = (FOLDER / source.rsplit("/")[-1]).read_text().split("\n")
        expected = {(line.split("// is:")[1].strip(), number)
                    for number, line in enumerate(lines, 1) if "// is:" in line}
        assert expected <= {(f["function"], f["line"]) for f in functions if f["source"] == source}

    evals = [function for function in functions if function["function"] == "evaluated"]
    assert [(f["line"], f["column"]) for f in evals] == [(2, 20), (2, 20)]
    assert all(re.fullmatch(rf"eval#\w+ at {FOLDER}/names.js", f["source"]) for f in evals)
    assert row(functions, function="crowded")["line"] == 1
    assert row(functions, function=("long" * 200)[:510] + "...")["compiles"] == 1
    assert row(functions, function="made")["line"] == 3
    assert place(row(functions, function="labelled")) == ("labelled", "template.js", 3, 19)
    assert place(row(functions, function="shifted")) == ("shifted", "page.html", 11, 38)
    for worker in ("workerA", "workerB"):
        assert row(functions, function=worker)["compiles"] == 1


@pytest.mark.parametrize("node", each(NODES))
def test_a_function_stays_one_when_it_moves(node):
    target = record([runtime(node), "--allow-natives-syntax", "--expose-gc", "--stress-compaction",
                     FOLDER / "moved.js"]).target
    survivor = row(target["functions"], function="survivor", tier="turbofan")
    assert (survivor["compiles"], survivor["line"]) == (5, 2)


@pytest.mark.parametrize("node", each(["node-debian", "node-26"]))
def test_what_is_past_a_limit_is_cut(node):
    with Process(runtime(node), "--allow-natives-syntax",
                 "--max-inlined-bytecode-size-cumulative=9000", FOLDER / "limits.js") as target:
        target.wait_for("ready")
        with Stat("-p", target.pid) as stat:
            target.send()
            target.wait_for("done")
            stat.finish()
    functions = stat.target["functions"]
    assert row(functions, function="inLongName")["source"] == "s" * 1022 + "..."
    assert [frame["function"] for frame in row(stat.target["deopts"], reason="wrong map")["frames"]
            ] == [f"link{depth}" for depth in [*range(23), 29]]
    assert {f["function"] for f in functions if f["tier"] == "wasm-liftoff"} == {
        "first", "n" * 512 + "...", "wasm-function[2]"}


def trace_until_gone(script, before_reading=lambda: None):
    """The target runs its last function and dies while the collector cannot look."""
    with Process(runtime("node-debian"), script) as target:
        target.wait_for("ready")
        with Stat("-p", target.pid) as stat:
            stat.popen.send_signal(signal.SIGSTOP)
            wait_until(lambda: ") T " in open(f"/proc/{stat.pid}/stat").read(), "the stop")
            target.send()
            target.wait()
            before_reading()
            stat.popen.send_signal(signal.SIGCONT)
            stat.wait()
    return compiled(stat.target)


@pytest.mark.parametrize("edited", [False, True])
def test_names_survive_a_target_that_exits_at_once(edited, tmp_path):
    script = tmp_path / "brief.js"
    script.write_bytes(("\ufeff" + "// é 𠮷\r\n" * 400 + """function last() {
        require('querystring').escape('a b');
        process.reallyExit(0);
    }
    process.stdin.on('data', () => last());
    console.log('ready');""").encode())
    functions = trace_until_gone(script, lambda: edited and script.write_text("\n" * 5000))
    assert place(row(functions, function="last")) == (
        ("last", str(script), None, None) if edited else ("last", str(script), 401, 14))
    assert row(functions, function="qsEscape", source="node:querystring")["line"] > 100


@pytest.mark.parametrize("size, line", [(64 << 20, 1025), ((64 << 20) + 1, None)])
def test_the_limit_of_a_source_file_on_disk(size, line, tmp_path):
    script = tmp_path / "large.js"
    end = """function last() { process.reallyExit(0); }
    process.stdin.on('data', () => last());
    console.log('ready');"""
    script.write_text((("//".ljust(65000) + "\n") * 1024 + end).ljust(size))
    assert place(row(trace_until_gone(script), function="last"))[1:3] == (str(script), line)


@pytest.mark.parametrize("option", ["--sourceMap", "--inlineSourceMap"])
def test_typescript_is_shown_in_its_source(option, tmp_path):
    (tmp_path / "my src").mkdir()
    source = shutil.copy(FOLDER / "typed.ts", tmp_path / "my src")
    node = runtime("node-debian")
    run(node, subject("typescript-debian") / "bin" / "tsc", option, "--inlineSources", "--noLib",
        "--outDir", tmp_path / "dist", source, status=None)
    target = record([node, tmp_path / "dist" / "typed.js"]).target
    length = row(target["functions"], function="length", tier="turbofan")
    assert (length["source"], length["line"]) == (str(tmp_path / "dist" / "typed.js"), 1)
    assert place(length["original"])[:3] == ("length", source, 7)
    frame = row(target["deopts"], reason="wrong map")["frames"][0]
    assert place(frame["original"])[:3] == ("length", source, 8)


def vlq(*numbers):
    text = ""
    for number in numbers:
        rest = abs(number) << 1 | (number < 0)
        while rest >= 32:
            text, rest = text + BASE64[rest % 32 + 32], rest // 32
        text += BASE64[rest]
    return text


def minified(folder):
    script = folder / "min.js"
    script.write_text("function a(){}const b=async()=>a();b()\n//# sourceMappingURL=min.js.map\n")
    (folder / "min.js.map").write_text(json.dumps({
        "version": 3, "sources": ["webpack://app/src/cart.js"], "names": ["addItem", "checkout"],
        "mappings": ",".join([vlq(9, 0, 40, 9, 0), vlq(11, 0, 10, -3, 1), vlq(2, 0, 0, 11)])}))
    return script


def test_a_minified_function_gets_its_name_back(tmp_path):
    functions = compiled(record([runtime("node-debian"), minified(tmp_path)]).target)
    source = "webpack://app/src/cart.js"
    assert place(row(functions, function="a")["original"]) == ("addItem", source, 41, 10)
    assert place(row(functions, function="b")["original"]) == ("checkout", source, 51, 18)


@pytest.mark.parametrize("fault", ["missing", "cut", "huge", "pipe"])
def test_a_bad_source_map_leaves_the_generated_place(fault, tmp_path):
    script = minified(tmp_path)
    source_map = tmp_path / "min.js.map"
    if fault in ("cut", "huge"):
        with source_map.open("r+") as file:
            file.truncate(60 if fault == "cut" else 1 << 32)
    else:
        source_map.unlink()
    if fault == "pipe":
        run("mkfifo", source_map)
    function = row(compiled(record([runtime("node-debian"), script]).target), function="a")
    assert place(function) == ("a", str(script), 1, 11)
    assert not function.get("original")


@pytest.mark.parametrize("mode", [0o644, 0o600])
def test_a_source_map_is_read_with_the_rights_of_the_target(mode):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        script = minified(folder)
        (folder / "min.js.map").chmod(mode)
        target = record(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                         runtime("node-debian"), script]).target
    assert ("original" in row(compiled(target), function="a")) == (mode == 0o644)
