"""Recordings: `report` and `diff`

Each recording is generated, in the layout that `stat` writes. It has one process, a function row of
about 300 bytes for each function, and a deopt site for every twentieth. The second recording of a
`diff` has the same functions in another order and with other times. The figures are wall time and
peak resident memory. With ten times the functions, both are given per 100,000 functions.
"""
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator

from harness import JITSNOOP, Word
from measure import Estimate, Result, estimate

FUNCTIONS = 100_000
TIERS = ["ignition", "sparkplug", "maglev", "turbofan"]


def place(number: int) -> str:
    return (f'"function":"handler{number}","source":"/srv/app/lib/module{number // 50}.js",'
            f'"line":{number % 50 * 20 + 1},"column":3')


def function_row(number: int, ns: int) -> str:
    return (f'{{{place(number)},"tier":"{TIERS[number % len(TIERS)]}","compiles":1,"failed":0,'
            f'"time_ns":{ns},"max_ns":{ns},"max_phase":null,"alloc_bytes":{ns // 2},'
            f'"peak_bytes":{ns // 4},"peak_phase":null,"code_bytes":{ns // 100},"deopts":0,'
            '"cycles":0,"bailout":null,"barred":false}')


def generate(path: Path, functions: int, seed: int) -> Path:
    chance = random.Random(seed)
    order = chance.sample(range(functions), functions)
    count = functions // len(TIERS)
    times = {"count": count, "sum": count * 2**17, "buckets": [[2**17, count]]}
    tiers = [{"tier": tier, "compiles": count, "time_ns": times} for tier in TIERS]
    with path.open("w") as file:
        file.write('{"schema":1,"start":"2026-01-01T00:00:00Z","duration_ns":60000000000,'
                   '"targets":[{"pid":1,"comm":"node","runtime":"v8",'
                   f'"tiers":{json.dumps(tiers)},"functions":[\n')
        file.write(",\n".join(function_row(number, chance.getrandbits(18)) for number in order))
        file.write('],"deopts":[\n')
        file.write(",\n".join(
            f'{{"kind":"eager","reason":"wrong map","count":1,"frames":[{{{place(number)}}}]}}'
            for number in order[::20]))
        file.write("]}]}\n")
    return path


def seconds_and_megabytes(words: list[Word]) -> tuple[float, float]:
    """GNU time stands between, since a child's peak starts at that of its parent."""
    start = time.monotonic()
    result = subprocess.run(["/usr/bin/time", "-f", "%M", JITSNOOP, *map(str, words)], check=True,
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    return time.monotonic() - start, int(result.stderr) / 1024


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        files = {scale: [generate(Path(folder, f"{scale}-{seed}.json"), scale * FUNCTIONS, seed)
                         for seed in (1, 2)] for scale in (1, 10)}
        os.sync()
        for command, count in (("report", 1), ("diff", 2)):
            runs = [seconds_and_megabytes([command, *files[1][:count]]) for _ in range(5)]
            seconds = estimate([run[0] for run in runs])
            megabytes = runs[0][1]
            large = seconds_and_megabytes([command, *files[10][:count]])
            yield Result(f"`{command}`, 100,000 functions", "s", seconds, 1,
                         note=f"{megabytes:.0f} MB at the peak")
            yield Result(f"`{command}`, 1,000,000 functions: time per 100,000", "s",
                         Estimate(large[0] / 10), 1,
                         note=f"{large[0] / seconds.value:.1f} times the time")
            yield Result(f"`{command}`, 1,000,000 functions: memory per 100,000", "MB",
                         Estimate(large[1] / 10), megabytes)
