"""Finding the right file and the right process: namespaces, containers, odd files, few rights."""
import json
import os
import shutil
import struct
import time
from pathlib import Path

import pytest

from harness import JITSNOOP, SANITIZED, Process, Stat, jitsnoop, row, run, wait_until
from toy import (BARE_TOY, INTERVALS, PRIVATE_PIDS, TOY, TOY_LIBRARY, Waiting, counts_of,
                 innermost, own_counts, printed_compiles, seen_compiles, seen_in_intervals,
                 wait_for_probes)
from visits import changed_files, kernel_objects

STEPS = ["wait", "compile"]


def trace_to_its_end(toy, pid=None, program=JITSNOOP):
    """The recording of a waiting toy's 100 compiles."""
    pid = pid or innermost(toy.pid)
    with Stat("-p", pid, program=program) as stat:
        assert toy.wait() == 0 and stat.wait() == 0
    assert seen_compiles(stat.recording) == {pid: 100}
    return stat.recording


def test_other_file_at_the_same_path(tmp_path):
    shutil.copy(BARE_TOY, tmp_path / "toy")
    script = f"mount -t tmpfs none {tmp_path} && cp {TOY} {tmp_path} && exec {tmp_path}/toy $*"
    with Waiting("unshare", "-m", "sh", "-c", script, "sh", *STEPS) as toy:
        trace_to_its_end(toy)


@pytest.mark.parametrize("replaced", [False, True])
def test_binary_gone(tmp_path, replaced):
    with Waiting(shutil.copy(TOY, tmp_path), *STEPS) as toy:
        (tmp_path / "toy").unlink()
        if replaced:
            shutil.copy(BARE_TOY, tmp_path / "toy")
        trace_to_its_end(toy)


@pytest.mark.parametrize("around", [
    PRIVATE_PIDS, PRIVATE_PIDS * 2, ["unshare", "--user", "--map-root-user"] + PRIVATE_PIDS],
    ids=["pid", "nested", "user"])
def test_target_in_namespaces(around):
    with Waiting(*around, TOY, "threads=1", *STEPS) as toy:
        assert trace_to_its_end(toy)["targets"][0]["container"]


@pytest.mark.parametrize("around", [[], PRIVATE_PIDS], ids=["beside", "deeper"])
def test_collector_in_a_pid_namespace(around):
    done = run(*PRIVATE_PIDS, JITSNOOP, "stat", "--format", "json", "--", *around, TOY)
    recording = json.loads(done.stdout.partition("\n")[2])
    (pid, compiles), = seen_compiles(recording).items()
    assert pid < 50 and compiles == 100


@pytest.mark.parametrize("mount", [
    "mount -t overlay -o lowerdir=lower:empty none top",
    "mount -t tmpfs none top && cp lower/toy top"], ids=["one-layer", "equal-inodes"])
def test_two_containers_count_once_each(tmp_path, mount):
    for name in ("lower", "empty", "top"):
        (tmp_path / name).mkdir()
    shutil.copy(TOY, tmp_path / "lower")
    command = ["unshare", "-m", "sh", "-c", f"{mount} && exec top/toy $*", "sh"]
    with Waiting(*command, *STEPS, cwd=tmp_path) as first, \
            Waiting(*command, "compiles=7", *STEPS, cwd=tmp_path) as second, \
            Waiting(*command, *STEPS, cwd=tmp_path) as bystander, \
            Stat("-p", f"{first.pid},{second.pid}") as stat:
        assert bystander.wait() == first.wait() == second.wait() == stat.wait() == 0
    assert seen_compiles(stat.recording) == {first.pid: 100, second.pid: 7}


def runc(bundle, name, command, capabilities=(), own_pids=True):
    """The command that runs a container over the host's /usr, with build/ as /build."""
    (bundle / "rootfs").mkdir(parents=True)
    run("runc", "spec", cwd=bundle)
    config = json.loads((bundle / "config.json").read_text())
    config["process"].update(terminal=False, args=[str(word) for word in command], rlimits=[])
    config["process"]["capabilities"] = {
        kind: [f"CAP_{each}" for each in capabilities]
        for kind in ("bounding", "effective", "permitted")}
    config["mounts"] += [
        {"destination": inside, "source": str(outside), "options": ["rbind", "ro"]}
        for inside, outside in [("/build", JITSNOOP.parent)]
        + [(each, each) for each in ("/usr", "/lib", "/lib64")]]
    config["linux"]["cgroupsPath"] = f"/{name}"
    config["linux"]["namespaces"] = [
        each for each in config["linux"]["namespaces"] if own_pids or each["type"] != "pid"]
    (bundle / "config.json").write_text(json.dumps(config))
    return ["runc", "--root", bundle / "state", "run", "--no-pivot", "--no-new-keyring",
            "--pid-file", bundle / "pid", "--bundle", bundle, name]


LEAST_CAPABILITIES = ["BPF", "PERFMON", "SYS_PTRACE", "DAC_READ_SEARCH", "CHECKPOINT_RESTORE"]


def capabilities_here():
    """Where each probe is a perf event, those need CAP_SYS_ADMIN too."""
    one_link = "one link holds all" in jitsnoop("doctor").stdout
    return LEAST_CAPABILITIES + ([] if one_link else ["SYS_ADMIN"])


def test_collector_in_one_real_container_and_target_in_another(tmp_path):
    identity = os.urandom(32).hex()
    with Waiting(*runc(tmp_path / "app", identity, ["/build/toy", *STEPS])) as toy:
        pid = pid_in(tmp_path / "app" / "pid")
        command = ["/build/jitsnoop", "stat", "--format", "json", "-p", pid]
        with Process(*runc(tmp_path / "agent", os.urandom(8).hex(), command, capabilities_here(),
                           own_pids=False)) as agent:
            agent.wait_for("Tracing")
            assert toy.wait() == agent.wait() == 0
    recording = json.loads(agent.stdout)
    assert seen_compiles(recording) == {pid: 100}
    assert recording["targets"][0]["container"] == identity[:12]


def pid_in(pid_file):
    return int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the container"))


@pytest.mark.parametrize("dropped", [None] + LEAST_CAPABILITIES)
def test_least_capabilities(dropped):
    """As one ordinary user, on the process of another."""
    needed = capabilities_here()
    held = ",".join(["-all"] + [f"+{each.lower()}" for each in needed if each != dropped])

    def as_user(uid, program, *options):
        """Its folder may be closed to that user, so it runs from a descriptor."""
        fd = os.open(program, os.O_RDONLY)
        return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", *options,
                f"/proc/self/fd/{fd}"], fd

    target, target_fd = as_user(60001, TOY)
    collector, collector_fd = as_user(60002, JITSNOOP, f"--inh-caps={held}",
                                      f"--ambient-caps={held}")
    with Waiting(*target, *STEPS, pass_fds=[target_fd]) as toy, \
            Process(*collector, "stat", "--format", "json", "-p", toy.pid,
                    pass_fds=[collector_fd]) as stat:
        os.close(target_fd)
        os.close(collector_fd)
        if dropped is None or ("SYS_ADMIN" in needed
                               and dropped in ("BPF", "PERFMON", "CHECKPOINT_RESTORE")):
            stat.wait_for("Tracing")
            assert toy.wait() == stat.wait() == 0
            assert seen_compiles(json.loads(stat.stdout)) == {toy.pid: 100}
        else:
            assert stat.wait() == 1 and f"CAP_{dropped}" in stat.stderr


@pytest.mark.parametrize("steps", [["leave-main", "wait"], ["wait", "leave-main", "sleep=1200"]],
                         ids=["before", "after"])
def test_main_thread_exits(steps):
    with Waiting(TOY, *steps, "compile") as toy:
        trace_to_its_end(toy, toy.pid)


def test_main_thread_exits_and_then_another_target_does():
    with Waiting(TOY, "wait", "leave-main", "wait", "compile") as toy, \
            Waiting(TOY, "wait") as other, Stat("-p", f"{toy.pid},{other.pid}") as stat:
        before = kernel_objects(stat.pid)
        toy.send()
        wait_until(lambda: kernel_objects(stat.pid) - before, "links on another thread")
        before = kernel_objects(stat.pid)
        assert other.wait() == 0
        wait_until(lambda: before - kernel_objects(stat.pid), "the other's link to go")
        time.sleep(0.5)  # the kernel takes its probes out after it has taken the descriptor
        assert toy.wait() == stat.wait() == 0
    assert seen_compiles(stat.recording) == {toy.pid: 100}


def test_pid_follows_exec_and_new_libraries_but_not_children():
    with Waiting(TOY, "wait", "compile", "branch=1", "compile", "exec", BARE_TOY, "compiles=7",
                 f"dlopen={TOY_LIBRARY}", "wait", "compile") as toy, \
            Process(JITSNOOP, "stat", "-p", toy.pid, *INTERVALS) as stat:
        stat.wait_for("Tracing")
        toy.send()
        toy.wait_for("ready", 2)
        wait_for_probes(stat, toy.pid, TOY_LIBRARY)
        assert toy.wait() == stat.wait() == 0
    assert seen_in_intervals(stat.stdout) == {toy.pid: 107}


def test_reused_pid_starts_afresh():
    """The thread that detaches from a target can take the id first, so a retry lets it end."""
    script = f"""
        mkfifo /mnt/input; exec 3<>/mnt/input
        echo 499 >/proc/sys/kernel/ns_last_pid; {TOY} hang <&3 >/mnt/out &
        until grep -q hanging /mnt/out; do :; done; kill -9 500; wait
        until echo 499 >/proc/sys/kernel/ns_last_pid; {TOY} compiles=7 >/mnt/out & [ $! = 500 ]
        do wait; sleep 0.1; done; wait"""
    done = run(*PRIVATE_PIDS, "sh", "-c", 'mount -t tmpfs none /mnt && exec "$@"', "sh",
               JITSNOOP, "stat", "--format", "json", "--", "sh", "-c", script)
    killed, *_, reborn = json.loads(done.stdout)["targets"]
    assert killed["pid"] == reborn["pid"] == 500
    assert row(killed["in_flight"], function="stuck")["phase"] == "hanging"
    assert (reborn["in_flight"], reborn["tiers"][0]["compiles"]) == ([], 7)


def test_reused_thread_id_gives_no_stray_sample():
    """The first thread dies in a phase, and the second gets its id and its stack."""
    def own_ids():
        return [task.joinpath("status").read_text().split("NSpid:")[1].split()[1]
                for task in Path(f"/proc/{pid}/task").iterdir()]

    with Waiting(*PRIVATE_PIDS, TOY, "wait", "next-id=500", "vanish", "wait", "next-id=500",
                 "rest_us=100", "loop") as toy, Stat("-p", pid := innermost(toy.pid)) as stat:
        toy.send()
        toy.wait_for("ready", 2)
        wait_until(lambda: len(os.listdir(f"/proc/{pid}/task")) == 1, "the first thread's end")
        began = time.monotonic_ns()
        toy.send()
        toy.wait_for("looping")
        assert own_ids() == ["1", "500"]
        assert toy.wait() == stat.wait() == 0
    assert counts_of(stat.target) | {"pid": 1, "code": 0} == own_counts(toy.stdout) | {"code": 0}
    assert stat.target["tiers"][0]["time_ns"]["max"] < time.monotonic_ns() - began
    assert len(stat.target["in_flight"]) + stat.recording["lost"].get("abandoned", 0) == 1


def test_detaching_in_mid_compile_leaves_no_sample_and_nothing_in_a_child():
    """A forked child inherits the probes and the semaphore, although it is no target."""
    with Waiting(TOY, "wait", "fork=1", "hang", "enabled") as forking, \
            Waiting(TOY, "wait", "hang", "enabled") as toy, \
            Stat("-p", f"{toy.pid},{forking.pid}") as stat:
        for each in (toy, forking):
            each.send()
            each.wait_for("hanging")
        target = row(stat.finish()["targets"], pid=toy.pid)
        assert changed_files(toy.pid) == changed_files(innermost(forking.pid)) == []
        assert toy.wait() == forking.wait() == 0
    assert "enabled 0" in toy.stdout and "enabled 0" in forking.stdout
    assert not seen_compiles(stat.recording) and counts_of(target)["phases"] == 0
    row(target["in_flight"], function="stuck", phase="hanging")


def test_path_longer_than_path_max(tmp_path):
    name = "a folder " * 25
    script = f"for i in $(seq 20); do mkdir '{name}'; cd -P '{name}'; done; cp {TOY} .; ./toy $*"
    with Waiting("bash", "-c", script, "bash", *STEPS, cwd=tmp_path) as toy:
        trace_to_its_end(toy, program=SANITIZED)
    run("rm", "-r", tmp_path / name)


SECTIONS_OFFSET, SECTION_COUNT, NAMES_INDEX = 0x28, 0x3c, 0x3e


@pytest.mark.parametrize("offset, layout, value", [
    (SECTIONS_OFFSET, "Q", 1 << 40), (SECTIONS_OFFSET, "Q", 64), (SECTION_COUNT, "H", 0),
    (SECTION_COUNT, "H", 65000), (NAMES_INDEX, "H", 9999)])
def test_damaged_elf_file_spoils_no_other_target(tmp_path, offset, layout, value):
    """The kernel runs a program whatever its section headers say."""
    damaged = bytearray(TOY.read_bytes())
    struct.pack_into(layout, damaged, offset, value)
    (tmp_path / "toy").write_bytes(damaged)
    (tmp_path / "toy").chmod(0o755)
    with Stat("--", "sh", "-c", f"{tmp_path}/toy compiles=3 >/dev/null && {TOY}",
              program=SANITIZED) as stat:
        assert stat.wait() == 0
    assert seen_compiles(stat.recording) == printed_compiles(stat.stdout)


@pytest.mark.parametrize("kept", [0.001, 0.3, 0.99])
def test_library_cut_short_after_it_was_mapped(tmp_path, kept):
    library = Path(shutil.copy(TOY_LIBRARY, tmp_path))
    with Waiting(BARE_TOY, f"dlopen={library}", "wait") as toy:
        os.truncate(library, int(kept * library.stat().st_size))
        done = run(SANITIZED, "stat", "-d", 0.1, "-p", toy.pid, status=1)
    assert done.stderr.count("\n") == 1 and "has no JIT" in done.stderr


def test_doctor():
    with Waiting(TOY, "wait") as toy, Process("cat") as cat:
        healthy = jitsnoop("doctor", "-p", toy.pid).stdout
        assert "FAIL" not in healthy
        for check in ("kernel", "BTF", "uprobes", "lockdown", "capabilities", "probes", "deopts"):
            assert f"ok    {check}" in healthy
        assert "has no JIT" in jitsnoop("doctor", "-p", cat.pid, status=1).stdout


@pytest.mark.parametrize("modes, status", [("[none] integrity confidentiality", 0),
                                           ("none [integrity] confidentiality", 0),
                                           ("none integrity [confidentiality]", 1)])
def test_doctor_reads_lockdown(modes, status):
    script = ("mount -t tmpfs none /sys/kernel/security && "
              f"echo '{modes}' >/sys/kernel/security/lockdown && exec {JITSNOOP} doctor")
    done = run("unshare", "-m", "sh", "-c", script, status=status)
    assert ("lockdown=integrity" in done.stdout) == bool(status)
