"""The collector

Detaching runs from Ctrl-C to the exit. The other rows are of `stat -i 1` on the toy compiler, with
one target, 1,000 functions and 60 phases unless they say otherwise. Memory is read between two
snapshots; that of the maps is the kernel's own figure. A snapshot is the collector's CPU time in
one interval. With ten times the data, the target is ten times the figure.
"""
import re
import signal
import statistics
import tempfile
import time
from pathlib import Path
from typing import Iterator, NamedTuple

from harness import BUILD, JITSNOOP, ROOT, WORKLOADS, Process, Stat, run
from measure import Estimate, Result, estimate
from usage import cpu_seconds, resident_mb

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


class Footprint(NamedTuple):
    resident_mb: float
    maps_mb: float
    snapshot_ms: float


def footprint(targets: int = 1, functions: int = 1000, phases: int = 60) -> Footprint:
    with Process(TOY, f"fork={targets}", "wait", f"compiles={functions}", f"functions={functions}",
                 f"phases={phases}", f"names={phases}", "compile", "sleep=2000",
                 "rest_us=200000", "compiles=1", "loop") as toy:
        toy.wait_for("ready", targets)
        pids = Path(f"/proc/{toy.pid}/task/{toy.pid}/children").read_text()
        with Process(JITSNOOP, "stat", "-p", pids, "-i", 1) as stat:
            stat.wait_for("Tracing")
            toy.send("\n" * targets)
            toy.wait_for("looping", targets)
            spent = []
            for _ in range(7):
                stat.wait_for("Cost:", stat.stdout.count("Cost:") + 1)
                time.sleep(0.3)
                spent.append(1000 * cpu_seconds(stat.pid))
            maps = {found[0]: int(found[1]) for info in Path(f"/proc/{stat.pid}/fdinfo").iterdir()
                    for found in re.findall(r"(?s)(?=.*map_id:\s*(\d+)).*memlock:\s*(\d+)",
                                            info.read_text())}
            return Footprint(resident_mb(stat.pid), sum(maps.values()) / 2**20,
                             statistics.median(b - a for a, b in zip(spent[1:], spent[2:])))


def growth(what: str, count: int, small: Footprint, large: Footprint) -> Iterator[Result]:
    for name, unit, field in ("resident memory", "MB", 0), ("a snapshot", "ms", 2):
        yield Result(f"{name}, {10 * count:,} {what}", unit, Estimate(large[field]),
                     10 * small[field], note=f"{small[field]:.1f} with {count:,}")


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield detach(Path(folder))
    usual, ten = footprint(functions=10_000), footprint(targets=10)
    yield Result("resident memory, 10,000 functions", "MB", Estimate(usual.resident_mb), 15)
    yield Result("BPF maps, the same", "MB", Estimate(usual.maps_mb), 16)
    one = footprint()
    yield Result("BPF maps, each further target", "MB",
                 Estimate((ten.maps_mb - one.maps_mb) / 9), 1)
    yield from growth("functions", 10_000, usual, footprint(functions=100_000))
    yield from growth("targets", 10, ten, footprint(targets=100))
    yield from growth("phases", 60, one, footprint(phases=600))
