"""Each error is one line with its cause and remedy, before any tracing starts."""
import os
import shutil
import signal
import stat as file_modes
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import JITSNOOP, Process, Stat, jitsnoop, run
from toy import TOY, Waiting, seen_compiles

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def one_line(process, *phrases):
    assert process.stdout == ""
    assert process.stderr.startswith("jitsnoop: ") and process.stderr.count("\n") == 1
    for phrase in phrases:
        assert phrase in process.stderr


@pytest.fixture
def public():
    """A folder that any user can reach, with copies of jitsnoop and the toy."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(JITSNOOP, folder)
        shutil.copy(TOY, folder)
        yield Path(folder)


@pytest.mark.parametrize("words, phrase", [
    ("stat", "needs one target"),
    ("stat --", "needs one target"),
    ("stat --all -p 1", "needs one target"),
    ("stat node x.js", "-- before a command"),
    ("4242", "put -p before a pid"),
    ("stat -p", "-p needs a value"),
    ("stat -p 12x", "is no pid"),
    ("stat -p 0", "is no pid"),
    ("stat -p 99999999999", "is no pid"),
    ("stat -d 0 -- true", "no length of time"),
    ("stat -d nan -- true", "no length of time"),
    ("stat -d 1,5 -- true", "no length of time"),
    ("stat -i -1 -- true", "no length of time"),
    ("stat --detail all -- true", "compiles, phases or code"),
    ("stat --format pprof -- true", "text or json"),
    ("stat -o run.json.gz -- true", "would not be compressed"),
    ("stat -o run.pprof -- true", "`jitsnoop report` makes a profile"),
    ("trace -o run.pb.gz -- true", "`jitsnoop report` makes a profile"),
    ("diff a b -o moved.json", "writes no JSON"),
    ("stat --listen :1 -- true", "no option --listen"),
    ("stat --frobnicate -- true", "no option --frobnicate"),
    ("stat --max-targets 5000 -- true", "from 1 to 4096"),
    ("serve --budget 0 -- true", "no percentage above 0"),
    ("trace -- true", "give -o FILE"),
    ("diff one", "usage: jitsnoop diff OLD NEW"),
])
def test_wrong_usage(words, phrase):
    one_line(jitsnoop(*words.split(), status=2), phrase)


@pytest.mark.parametrize("duration", ["0.2", " 200ms ", "200 MS", "0.2s\r"])
def test_values_as_people_type_them(duration):
    with Waiting(TOY, "wait") as first, Waiting(TOY, "wait") as second:
        pids = f" {first.pid}, {second.pid}\n{first.pid}\n"
        with Stat("-p", pids, "-d", duration, "--detail", " Code") as stat:
            assert stat.wait() == 0
    assert "for 200 ms" in stat.stderr
    assert [each["signals"]["code"] for each in stat.recording["targets"]] == ["on", "on"]


def test_not_root(public):
    one_line(run(*NOBODY, public / "jitsnoop", "stat", "--", "true", status=1), "root", "sudo")


def test_no_btf():
    hidden = 'mount -t tmpfs none /sys/kernel/btf && exec "$@"'
    one_line(run("unshare", "-m", "sh", "-c", hidden, "sh", JITSNOOP, "stat", "--", "true",
                 status=1), "no BTF", "CONFIG_DEBUG_INFO_BTF")


def test_old_kernel():
    one_line(run("setarch", "--uname-2.6", JITSNOOP, "stat", "--", "true", status=1),
             "too old", "6.1")


def test_proc_of_another_pid_namespace():
    one_line(run("unshare", "-pf", JITSNOOP, "stat", "--", "true", status=1), "--mount-proc")


def test_no_such_process():
    one_line(jitsnoop("stat", "-p", 2**31 - 1, status=1), "no process has pid", "jitsnoop list")


def test_thread_given_as_process():
    with Process(TOY, "threads=1", "loop") as toy:
        toy.wait_for("looping")
        while len(tids := os.listdir(f"/proc/{toy.pid}/task")) < 2:
            pass
        one_line(jitsnoop("stat", "-p", tids[1], status=1), f"use -p {toy.pid}")


def test_no_jit_leaves_the_file_whole(tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("before")
    with Process("cat") as cat:
        one_line(jitsnoop("stat", "-o", kept, "-p", cat.pid, status=1), "has no JIT")
    assert kept.read_text() == "before" and os.listdir(tmp_path) == ["kept"]


@pytest.mark.parametrize("command, phrase", [
    ("no-such-command", "command not found"),
    ("/no/such/command", "command not found"),
    ("/etc/passwd", "Permission denied"),
])
def test_command_that_cannot_run(command, phrase):
    one_line(jitsnoop("stat", "--", command, status=1), command, phrase)


@pytest.mark.parametrize("name, phrase", [("missing/file", "create its directory"),
                                          (".", "give a file's name")])
def test_unwritable_output_runs_nothing(tmp_path, name, phrase):
    one_line(jitsnoop("stat", "-o", tmp_path / name, "--", "touch", tmp_path / "ran", status=1),
             "cannot write", phrase)
    assert os.listdir(tmp_path) == []


def test_full_disk_is_a_failure():
    assert "No space left" in jitsnoop("stat", "-o", "/dev/full", "--", TOY, status=1).stderr


def test_output_keeps_links_modes_and_pipes(tmp_path):
    real, link, pipe = tmp_path / "real", tmp_path / "link", tmp_path / "pipe"
    real.write_text("before")
    real.chmod(0o640)
    link.symlink_to(real)
    jitsnoop("stat", "-o", link, "--", TOY)
    assert link.is_symlink() and "phase0" in real.read_text()
    assert file_modes.S_IMODE(real.stat().st_mode) == 0o640

    os.mkfifo(pipe)
    with Process("cat", pipe) as reader:
        jitsnoop("stat", "-o", pipe, "--", TOY)
        reader.wait()
    assert "phase0" in reader.stdout and pipe.is_fifo()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, None])
def test_every_end_brings_the_report(how):
    with Waiting(TOY, "wait", "compile", "wait") as toy, Stat("-p", toy.pid) as stat:
        toy.send()
        toy.wait_for("ready", 2)
        if how:
            assert stat.stop(how) == 0
        else:
            assert toy.wait() == 0 and stat.wait() == 0
    assert seen_compiles(stat.recording) == {toy.pid: 100}
    assert stat.target["exited"] == (how is None)


def test_under_sudo_the_caller_runs_the_command_and_owns_the_file(public):
    """The real sudo, as nobody, with a rule that only this mount namespace has."""
    (public / "out").mkdir(mode=0o777)
    (public / "out").chmod(0o777)
    rule = ("mount -t tmpfs -o mode=755 none /etc/sudoers.d"
            " && echo 'nobody ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/test"
            ' && chmod 440 /etc/sudoers.d/test && exec "$@"')

    def sudo(*words, status=0):
        return run("unshare", "-m", "sh", "-c", rule, "sh", *NOBODY, "sudo", public / "jitsnoop",
                   "stat", *words, status=status, stdin=subprocess.DEVNULL)

    report = public / "out" / "report"
    assert sudo("-o", report, "--", "sh", "-c", f"id -u; {public}/toy").stdout.startswith("65534\n")
    assert report.stat().st_uid == 65534 and "phase0" in report.read_text()
    assert "Permission denied" in sudo("-o", public / "root's", "--", "true", status=1).stderr
    assert "sudo has a PATH" in sudo("--", "no-such-command", status=1).stderr
