"""Each way of installing gives a program that does the main job, away from the checkout."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, JITSNOOP, ROOT, Process, jitsnoop, row, run

COMMANDS = "top stat trace serve report diff list doctor".split()
MANUAL = ROOT / "docs" / "jitsnoop.8"


def make(*words, checkout=ROOT):
    build = os.path.relpath(BUILD, ROOT) if checkout == ROOT else "build"
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    return run("make", "-C", checkout, f"-j{os.cpu_count()}", f"BUILD={build}", *words,
               env=environment, timeout=900)


def assert_counts_compiles(program, folder, toy=BUILD / "toy"):
    shutil.copy(toy, folder / "compiler")
    run(program, "stat", "--format", "json", "-o", "run.json", "--", "./compiler", cwd=folder)
    target, = json.loads((folder / "run.json").read_text())["targets"]
    assert row(target["tiers"], tier="toy")["compiles"] == 100
    assert "phase2" in run(program, "report", "run.json", cwd=folder).stdout


def test_make_install(tmp_path):
    stage = tmp_path / "a stage"
    prefix = stage / "opt" / "jit"
    make("install", f"DESTDIR={stage}", "PREFIX=/opt/jit")
    assert_counts_compiles(prefix / "bin" / "jitsnoop", tmp_path)
    assert run("pkg-config", "--cflags", prefix.relative_to(stage) / "share/pkgconfig/jitsnoop.pc",
               cwd=stage).stdout.split() == ["-I/opt/jit/include"]
    assert (prefix / "include/jitsnoop.h").read_text() == (ROOT / "usdt/jitsnoop.h").read_text()
    assert "OVERHEAD" in run("man", "-M", prefix / "share" / "man", "jitsnoop").stdout
    assert (prefix / "share/bash-completion/completions/jitsnoop").exists()

    make("uninstall", f"DESTDIR={stage}", "prefix=/opt/jit")
    assert not [path for path in stage.rglob("*") if path.is_file()]


def test_the_static_binary_needs_no_other_file(tmp_path):
    make("static")
    program = shutil.copy(BUILD / "static" / "jitsnoop", tmp_path)
    assert "There is no dynamic section" in run("readelf", "-d", program).stdout
    assert_counts_compiles(program, tmp_path)

    sudo = os.environ | {"SUDO_UID": "65534", "SUDO_GID": "65534", "SUDO_USER": "nobody"}
    with Process(program, "serve", "--listen", "localhost:0", "--", "sh", "-c", "id -un; cat",
                 env=sudo) as serve:
        serve.wait_for("nobody\n")
        assert ".so" not in Path(f"/proc/{serve.pid}/maps").read_text()


@pytest.mark.full
def test_a_clone_builds_a_clean_package(tmp_path):
    clone = tmp_path / "clone"
    (tmp_path / "config").write_text("[safe]\ndirectory = *\n")  # under sudo it is not ours
    run("git", "clone", "--depth=1", f"file://{ROOT}", clone,
        env=os.environ | {"GIT_CONFIG_GLOBAL": str(tmp_path / "config")})
    make("all", "deb", checkout=clone)
    assert_counts_compiles(clone / "build" / "jitsnoop", tmp_path)

    package, = clone.glob("build/jitsnoop_*_amd64.deb")
    assert "libbpf1" in run("dpkg-deb", "--field", package, "Depends").stdout
    lintian = run("lintian", "--allow-root", "--fail-on", "error", package, status=None)
    assert lintian.status == 0, lintian.stdout
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    shutil.rmtree(clone)
    assert_counts_compiles(tmp_path / "root/usr/bin/jitsnoop", tmp_path)


def test_the_manual_page_has_every_command_and_option():
    page = run("man", "--warnings", "-l", MANUAL, env=os.environ | {"MANWIDTH": "500"})
    assert page.stderr == ""
    helps = jitsnoop("--help").stdout + "".join(jitsnoop(each, "-h").stdout for each in COMMANDS)
    option = r"(?<![\w-])--[a-z][a-z-]+"
    section = page.stdout.partition("\nOPTIONS\n")[2].partition("\nEXAMPLES\n")[0]
    assert set(re.findall(option, section)) == set(re.findall(option, helps))
    assert all(f"jitsnoop {each}" in page.stdout.replace("[top]", "top") for each in COMMANDS)


@pytest.mark.parametrize("line, expected", [
    ("s", ["serve", "stat"]),
    ("serve --b", ["--budget"]),
    ("stat --detail c", ["code", "compiles"]),
    ("stat --detail = p", ["phases"]),
    ("report --format p", ["pprof"]),
    ("stat --format p", []),
    ("stat -- compge", ["compgen"]),
    ("stat -- node --b", []),
])
def test_bash_completion(line, expected):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _jitsnoop "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    assert run("bash", "-c", script, ROOT / "tools/package/completion.bash", JITSNOOP,
               *line.split()).stdout.split() == expected


def test_make_demo_without_a_terminal_prints_a_report():
    report = make("demo").stdout
    assert "Watched: example-jit" in report and "optimizing: time of a compile" in report
