"""serve

A server is warmed up under `wrk`. Then windows without and with `serve` take turns, and each gives
the server's CPU time per request. `serve` is attached before its window and scraped after it.
The row on the budget is `serve`'s own estimate. The programs are in `tests/workloads/serve/`.
"""
import contextlib
import re
import time
from typing import Iterator

from harness import BUILD, WORKLOADS, Process, Word, run, runtime
from measure import Estimate, Result, estimate, extra_percent, interleave
from serving import Serve, get
from usage import Cpu, cpu_seconds, resident_mb

PROGRAMS = WORKLOADS / "serve"


def load(server: Process, seconds: int) -> tuple[float, int]:
    """The server's CPU seconds, and the requests that it answered in them."""
    port = re.findall(r"port (\d+)", server.stdout)[0]
    before = cpu_seconds(server.pid)
    report = run("wrk", "-t1", "-c8", f"-d{seconds}s", f"http://127.0.0.1:{port}/").stdout
    return cpu_seconds(server.pid) - before, int(re.findall(r"(\d+) requests in", report)[0])


def warm_server(name: str, *command: Word) -> Result:
    def plain() -> Cpu:
        seconds, requests = load(server, 1)
        return Cpu(seconds / requests)

    def served() -> Cpu:
        with Serve("-p", server.pid) as serve:
            seconds, requests = load(server, 1)
            probes = serve.scrape().sum("probe_seconds_total")
            serve.stop()
        return Cpu(seconds / requests, predicted=probes / requests)

    with Process(*command) as server:
        server.wait_for("port ")
        load(server, 15)
        runs = interleave(10, plain=plain, served=served)
    without, under = ([each.target for each in runs[key]] for key in ("plain", "served"))
    return Result(f"a warm {name} server under `serve`", "% more CPU",
                  extra_percent(without, under), 0.5,
                  predicted=100 * sum(each.predicted for each in runs["served"]) / sum(without),
                  note=f"{len(without)} pairs of 1 s")


def idle() -> Iterator[Result]:
    with Process(runtime("node-26"), PROGRAMS / "server.js") as node:
        node.wait_for("port ")
        with Serve("-p", node.pid) as serve:
            serve.scrape()
            time.sleep(1)
            before = cpu_seconds(serve.pid)
            time.sleep(8)
            yield Result("the idle collector", "% of a core",
                         Estimate(100 * (cpu_seconds(serve.pid) - before) / 8), 0.1)
            yield Result("its resident memory, with one Node", "MB",
                         Estimate(resident_mb(serve.pid)), 15)


def scrape_of_100() -> Result:
    with contextlib.ExitStack() as stack:
        toys = [stack.enter_context(Process(
            BUILD / "toy", "wait", "compiles=1000", "functions=500", "tiers=2", "phases=31",
            "names=31", "compile", "rest_us=400000", "loop")) for _ in range(100)]
        for toy in toys:
            toy.wait_for("ready")
        serve = stack.enter_context(Serve("-p", ",".join(str(toy.pid) for toy in toys)))
        for toy in toys:
            toy.send()
            toy.wait_for("looping")
        assert serve.scrape().sum("compiles_total") >= 100_000
        times: list[float] = []
        for _ in range(10):
            time.sleep(0.5 + 5 * max(times, default=0.2))  # or the last reply would be used again
            start = time.perf_counter()
            get(f"{serve.url}/metrics")
            times.append(time.perf_counter() - start)
    return Result("a scrape with 100 targets", "ms", estimate([1000 * each for each in times]), 50,
                  note="each has 500 functions and 62 phase rows, and has compiled since the last")


def probe_seconds(budget: float, seconds: int) -> float:
    with Process(runtime("node-26"), "--allow-natives-syntax",
                 PROGRAMS / "compile_forever.js") as node:
        node.wait_for("ready")
        with Serve("-p", node.pid, "--budget", budget) as serve:
            node.send()
            time.sleep(seconds)
            return serve.scrape().sum("probe_seconds_total")


def over_budget() -> Result:
    return Result("probes in 20 s of a Node that compiles without pause", "s",
                  Estimate(probe_seconds(1, 20)), 0.6 + 0.2,
                  {"no budget, from 2 s": Estimate(10 * probe_seconds(100, 2))},
                  note="the target is the first allowance and 1% of 20 s")


def results() -> Iterator[Result]:
    yield warm_server("Node", runtime("node-26"), PROGRAMS / "server.js")
    yield warm_server("Java", runtime("jdk-21"), PROGRAMS / "Server.java")
    yield from idle()
    yield scrape_of_100()
    yield over_budget()
