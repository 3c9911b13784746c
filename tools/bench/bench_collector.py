"""The collector

Detaching runs from Ctrl-C to the exit. Memory is read between two snapshots of `stat -i 2`; that of
the maps is the kernel's own figure.
"""
import re
import signal
import tempfile
import time
from pathlib import Path
from typing import Iterator

from harness import BUILD, JITSNOOP, ROOT, WORKLOADS, Process, Stat, run
from measure import Estimate, Result, estimate, resident_mb

TOY = BUILD / "toy"


def detach_ms(pid: int) -> float:
    with Stat("-p", pid) as stat:
        time.sleep(0.1)
        began = time.perf_counter()
        stat.popen.send_signal(signal.SIGINT)
        stat.popen.wait()
        return 1000 * (time.perf_counter() - began)


def detach(folder: Path) -> Result:
    sources, site, program = WORKLOADS / "header", folder / "site.o", folder / "sites"
    (folder / "wait.c").write_text("#include <unistd.h>\nvoid (*sites[1000])(int); int site_count;"
                                   "int main(void) { return pause(); }")
    run("gcc", "-O2", f"-I{ROOT}/usdt", "-c", "-o", site, sources / "site.c")
    copies = -(-1000 // run("readelf", "-n", site).stdout.count("Provider:"))
    run("gcc", "-o", program, folder / "wait.c", *[site] * copies)
    with Process(program) as target:
        times = [detach_ms(target.pid) for _ in range(5)]
    return Result("detach, 1,000 sites", "ms", estimate(times), 200)


def footprint(targets: int, functions: int) -> tuple[float, float]:
    """Resident memory and the maps' memory, in MB."""
    with Process(TOY, "fork=" + str(targets), "wait", f"compiles={functions}",
                 f"functions={functions}", "phases=60", "names=60", "compile", "print",
                 "sleep=600000") as toy:
        toy.wait_for("ready", targets)
        pids = Path(f"/proc/{toy.pid}/task/{toy.pid}/children").read_text()
        with Process(JITSNOOP, "stat", "-p", pids, "-i", 2) as stat:
            stat.wait_for("Tracing")
            toy.send("\n" * targets)
            toy.wait_for("compiles", targets)
            stat.wait_for("Cost:", stat.stdout.count("Cost:") + 2)
            time.sleep(1.5)
            maps = {found[0]: int(found[1]) for info in Path(f"/proc/{stat.pid}/fdinfo").iterdir()
                    for found in re.findall(r"(?s)(?=.*map_id:\s*(\d+)).*memlock:\s*(\d+)",
                                            info.read_text())}
            return resident_mb(stat.pid), sum(maps.values()) / 2**20


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield detach(Path(folder))
    resident, maps = footprint(1, 10_000)
    yield Result("resident memory, 10,000 functions", "MB", Estimate(resident), 15)
    yield Result("BPF maps, the same", "MB", Estimate(maps), 16)
    yield Result("resident memory, 100,000 functions", "MB", Estimate(footprint(1, 100_000)[0]),
                 round(10 * resident), note="the target is ten times that of 10,000")
    further = (footprint(11, 1000)[1] - footprint(1, 1000)[1]) / 10
    yield Result("BPF maps, each further target", "MB", Estimate(further), 1,
                 note="with 1,000 functions and 60 phases")
