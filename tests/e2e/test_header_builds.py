"""jitsnoop.h in the ways that people build their compilers."""
import re
import struct

import pytest
from harness import ROOT, WORKLOADS, jitsnoop, record, row, run

SOURCES = WORKLOADS / "header"
PORTABLE = [SOURCES / "portable.c", SOURCES / "other.c"]
STRICT = [f"-I{ROOT}/usdt", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion",
          "-Wcast-qual", "-Wundef", "-Werror"]
LANGUAGES = ["gcc -std=c99", "clang-22 -std=c99", "g++ -xc++ -std=c++11",
             "clang++-22 -xc++ -std=c++11"]
PROBES = {"compile_begin", "compile_progress", "compile_end", "deopt"}
NOPS = bytes.fromhex("90 66 2e 0f 1f 84 00 00 00 00 00")


def build(output, command, *inputs):
    assert run(*command.split(), *STRICT, "-o", output, *inputs).stderr == ""
    return output


def notes(program):
    """The name, the address and the operands of each."""
    found = re.findall(r"Name: (\w+)\s+Location: (\w+).*\n\s+Arguments: (.*)",
                       run("readelf", "-n", program).stdout)
    return [(name, int(address, 16), operands) for name, address, operands in found]


def check_portable(program):
    stat = record([program], "--detail", "code")
    assert int(re.fullmatch(r"enabled 1, record of (\d+)\n", stat.stdout)[1]) < 8192
    tier = row(stat.target["tiers"], tier="second", compiles=1, osr=1, failed=0)
    assert (tier["alloc_bytes"]["sum"], tier["code_bytes"]["sum"]) == (900, 12)
    assert row(stat.target["phases"], phase="here", parent=None)["time_ns"]["count"] == 1
    assert row(stat.target["phases"], phase="there", parent="here")["time_ns"]["count"] == 100
    row(stat.target["code"], tag="entry", count=1, bytes=12)
    row(stat.target["functions"], function="outer", source="a.js", line=10, deopts=1)
    frames = row(stat.target["deopts"], kind="lazy", reason="changed", count=1)["frames"]
    assert [(f["function"], f["source"], f["line"], f["column"]) for f in frames] == [
        ("inner", "b.js", 7, 3), ("outer", "a.js", 12, 9)]
    assert not any(stat.recording["lost"].values())


@pytest.mark.parametrize("command", [
    *(f"{language} {level}" for language in LANGUAGES for level in ("-O0", "-O2")),
    *(pytest.param(command, marks=pytest.mark.full) for command in [
        "gcc-12 -std=c99 -O2", "clang-14 -std=c99 -O2",
        "gcc -O1 -no-pie", "gcc -O3 -flto", "gcc -Os -static", "gcc -O2 -masm=intel -s",
        "gcc -O2 -ffunction-sections -Wl,--gc-sections", "clang-22 -O1 -fPIC",
        "gcc -O2 -ffunction-sections -fuse-ld=gold -Wl,--gc-sections,--icf=all",
        "gcc -O0 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections",
        "clang-22 -O3 -flto -fuse-ld=lld", "g++ -xc++ -std=c++23 -O2 -flto",
        "clang-22 -O2 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections,--icf=all,-z,now"])])
def test_builds_without_a_warning_and_counts(tmp_path, command):
    program = build(tmp_path / "program", command, *PORTABLE)
    assert {(name, operands) for name, _, operands in notes(program) if name in PROBES} == {
        (name, "8@%rdi 8@%rsi 8@%rdx 8@%rcx 8@%r8") for name in PROBES}
    assert run(program).stdout.startswith("enabled 0")
    check_portable(program)


def test_compile_goes_on_in_a_library(tmp_path):
    library = build(tmp_path / "libother.so", "gcc -O2 -shared -fPIC", PORTABLE[1])
    check_portable(build(tmp_path / "program", "gcc -O2", PORTABLE[0], library))
    assert "jitsnoop" not in run("nm", "-D", library).stdout


@pytest.mark.parametrize("language", LANGUAGES)
def test_disable_leaves_nothing(tmp_path, language):
    program = build(tmp_path / "program", f"{language} -O1 -DJITSNOOP_DISABLE", *PORTABLE)
    assert run(program).stdout == "enabled 0, record of 1\n"
    assert notes(program) == [] and " jitsnoop" not in run("nm", "-C", program).stdout


@pytest.mark.parametrize("language", ["clang-22 -std=c99 -O2", "clang-22 -xc++ -std=c++11 -O0"])
def test_cross_compiles_for_arm64(tmp_path, language):
    target = "--target=aarch64-linux-gnu -nostdlibinc -isystem /usr/aarch64-linux-gnu/include"
    found = notes(build(tmp_path / "arm.o", f"{language} {target} -c", PORTABLE[0]))
    assert {operands for name, _, operands in found if name in PROBES} == {
        "8@x0 8@x1 8@x2 8@x3 8@x4"}


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_scope_guards_end_with_a_throw_or_a_bailout(tmp_path, compiler):
    program = build(tmp_path / "scopes", f"{compiler} -std=c++11 -O2", SOURCES / "scopes.cc")
    stat = record([program])
    assert stat.stdout == run(program).stdout == "thrown\n"
    row(stat.target["tiers"], tier="scoped", compiles=3, failed=1)
    assert row(stat.target["phases"], phase="inner", parent="outer")["time_ns"]["count"] == 3
    row(stat.target["functions"], function="f", bailout="gave up")
    build(program, f"{compiler} -std=c++11 -DJITSNOOP_DISABLE", SOURCES / "scopes.cc")


@pytest.mark.full
def test_300_sites_in_a_program_and_a_library(tmp_path):
    copies = [build(tmp_path / "site.o", "gcc -O2 -fPIC -c", SOURCES / "site.c")]
    library = build(tmp_path / "libsites.so", "gcc -shared", *copies * 150)
    program = build(tmp_path / "sites", "gcc -Wl,--no-as-needed", SOURCES / "sites.c",
                    *copies * 150, library)
    assert [name for name, _, _ in notes(program) + notes(library)].count("compile_begin") == 300
    assert sorted((f["line"], f["alloc_bytes"], f["compiles"])
                  for f in record([program]).target["functions"]) == [
        (number, number, 1) for number in range(1, 301)]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Its addresses of code are also its offsets in the file."""
    return build(tmp_path_factory.mktemp("header") / "program", "gcc -O2 -pie", *PORTABLE)


def test_sites_are_a_short_and_a_long_nop(program):
    code = program.read_bytes()
    assert {code[address:address + len(NOPS)] for _, address, _ in notes(program)} == {NOPS}


@pytest.mark.parametrize("damage, words", [("stale note", "has no probe at"),
                                           ("other version", "other than version 1")])
def test_refuses_notes_that_it_cannot_trust(tmp_path, program, damage, words):
    address = notes(program)[-1][1]
    old, new = {"stale note": (struct.pack("<Q", address), struct.pack("<Q", address + 3)),
                "other version": (b"want_code\0", b"want_more\0")}[damage]
    damaged = tmp_path / "damaged"
    damaged.write_bytes(program.read_bytes().replace(old, new))
    damaged.chmod(0o755)
    result = jitsnoop("stat", "--", damaged)
    assert "enabled 0" in result.stdout and words in " ".join(result.stdout.split())


def test_bpftrace_sees_compiles_and_deopts(program):
    script = f"""usdt:{program}:jitsnoop:compile_begin {{ printf("%s %d\\n", str(arg2), arg4); }}
                 usdt:{program}:jitsnoop:deopt {{ printf("%s %d\\n", str(arg2), arg4); }}"""
    lines = run("bpftrace", "-e", script, "-c", program).stdout.splitlines()
    assert {"outer 10", "changed 2"} <= set(lines)
