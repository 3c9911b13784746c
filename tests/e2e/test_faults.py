"""Faults that other tracers have had, and that no other file's subject covers."""
import json
import os
import shutil
import signal
import struct
import time

import pytest

from harness import (BUILD, JITSNOOP, ROOT, WORKLOADS, Process, Stat, row, run, runtime, subject,
                     wait_until)
from serving import Serve, prometheus
from toy import INTERVALS, Waiting, state
from visits import changed_files, kernel_objects

COPIES = 25  # of site.c, which has four sites
HUNDRED_SITES = """
    #include <pthread.h>
    #include <stdio.h>
    void (*sites[1000])(int);
    int site_count;
    static void *run(void *unused)
    {
        puts("ready"), fflush(stdout), getchar();
        for (int i = 0; i < site_count; i++)
            sites[i](1);
        puts("compiled"), fflush(stdout), getchar();
        return unused;
    }
    int main(int count, char **words)
    {
        pthread_t thread;
        pthread_create(&thread, 0, run, 0);
        if (count > 1)
            pthread_exit(0);
        return pthread_join(thread, 0);
    }
"""


@pytest.mark.parametrize("words", [[], pytest.param(["leave-main"], marks=pytest.mark.full)],
                         ids=["one-link", "link-for-each"])
def test_a_hundred_sites_detach_after_the_report(tmp_path, words):
    """Without its main thread a process gets perf links, as any does on Linux 6.1."""
    site, program = tmp_path / "site.o", tmp_path / "sites"
    (tmp_path / "main.c").write_text(HUNDRED_SITES)
    run("gcc", "-O2", f"-I{ROOT}/usdt", "-c", "-o", site, WORKLOADS / "header" / "site.c")
    run("gcc", "-o", program, tmp_path / "main.c", *[site] * COPIES)
    with Waiting(program, *words) as target:
        wait_until(lambda: not words or state(target.pid) == "Z", "the main thread's exit")
        with Stat("-p", target.pid) as stat:
            links = [each for each in kernel_objects(stat.pid) if each[0] == "link"]
            target.send()
            target.wait_for("compiled")
            began = time.monotonic()
            stat.popen.send_signal(signal.SIGINT)
            wait_until(stat.path.exists, "the report")
            reported = time.monotonic() - began
            assert stat.status is None or len(links) <= 2
            assert stat.wait() == 0
            print(f"{len(links)} links: the report after {reported:.2f} s, "
                  f"the exit after {time.monotonic() - began:.2f} s")
        assert changed_files(os.listdir(f"/proc/{target.pid}/task")[-1]) == []
        assert target.wait() == 0
    assert row(stat.target["tiers"], tier="sites")["compiles"] == COPIES
    assert len(links) >= 100 or not words


def test_a_renamed_node_of_an_unknown_version(tmp_path):
    """The version changes once Node runs, since it checks that as it starts."""
    original = next((subject("node-debian") / "usr" / "lib").glob("*/libnode.so.*"))
    major = next(int(line.split()[0], 16) for line in run("nm", "-D", original).stdout.splitlines()
                 if "7Version6major_E" in line)
    script = WORKLOADS / "v8" / "churn.js"
    with open(shutil.copy(original, tmp_path), "r+b", 0) as library, Process(
            "env", f"LD_LIBRARY_PATH={tmp_path}",
            shutil.copy(runtime("node-debian"), tmp_path / "renamed"), script) as node:
        wait_until(lambda: node.stdout, "its first output")
        os.pwrite(library.fileno(), struct.pack("i", 99), major)
        with Process(JITSNOOP, "stat", "-p", node.pid, *INTERVALS) as stat:
            stat.wait_for('"V8.TFInlining"', 3)
            assert stat.stop() == node.wait() == 0
    targets = [json.loads(line)["targets"][0] for line in stat.stdout.splitlines()]
    assert {(each["comm"], each["version"][:3]) for each in targets} == {("renamed", "99.")}
    names = {each[name] for target in targets for table, name in (
        ("functions", "function"), ("phases", "phase"), ("deopts", "reason"))
        for each in target[table] if each[name]}
    texts = script.read_bytes() + original.read_bytes()
    assert [name for name in names
            if name.encode() not in texts and name.encode("utf-16-le") not in texts] == []


def test_prometheus_takes_any_bytes_in_a_name(tmp_path):
    names = ['a"b\\c', "two\nlines", "\x1b[2J", "bad\udcff", "bad\udcfe", "d" * 254 + "€"]
    with Serve("--detail", "code", "--", "sh", "-c", '"$@"; read line', "sh",
               BUILD / "header-cases", "names", *names) as serve:
        scrape = serve.scrape_when("compiles_total", len(names))
    (tmp_path / "scrape").write_text(scrape.text)
    with open(tmp_path / "scrape") as text:
        check = run(prometheus("promtool"), "check", "metrics", stdin=text)
    assert check.stdout + check.stderr == "" and "\x1b" not in scrape.text
    assert scrape.sum("compiles_total", tier="bad\ufffd") == 2
