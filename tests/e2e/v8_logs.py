"""V8's own logs, which the tests and the benchmark hold jitsnoop's figures against."""
import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from harness import WORKLOADS, Word, subject

PROGRAMS = WORKLOADS / "v8"

# Node 18 says "optimizing" where later ones say "completed compiling".
JOB = re.compile(
    r"\[(?P<outcome>optimizing|completed compiling|aborted optimizing) 0x\w+ "
    r"<JSFunction (?P<name>.*?) ?\(sfi = 0x\w+\)> \(target (?P<tier>[A-Z]+)\w*\)(?P<osr> OSR)?")
STATS_ROW = re.compile(r" *(V8\.\S+) +([\d.]+) \([ \d.]+%\) +(\d+) \([ \d.]+%\) +(\d+) +(\d+)")
WASM_FUNCTION = re.compile(
    r"Compiled function 0x\w+#(\d+) using (\w+) in \d+ \S+ and (\d+)[ /\d]* (?:max/total )?bytes; "
    r"bodysize \d+ codesize (\d+)")


def compiler(typescript: str = "typescript", lines: int = 5000) -> list[Word]:
    return [PROGRAMS / "transpile.js", subject(typescript), lines]


def sqlite(rows: int = 5000) -> list[Word]:
    return [PROGRAMS / "sqlite.js", subject("sql.js"), rows]


def optimized(log: str) -> Counter[tuple[str, str]]:
    """The completed and aborted compiles of --trace-opt, by tier and function."""
    return Counter((job["tier"].lower(), job["name"]) for job in JOB.finditer(log))


@dataclass
class Phase:
    parent: Optional[str]
    time_ns: float
    alloc_bytes: int
    peak_bytes: int
    abs_peak_bytes: int


def phases(log: str, title: str) -> dict[str, Phase]:
    """The table of --turbo-stats or its kin whose heading starts with the title."""
    lines = log[log.index(f"{title} phase"):].split(" totals ")[0].splitlines()
    table: dict[str, Phase] = {}
    members: list[Phase] = []
    for above, line in zip(lines, lines[1:]):
        if not (match := STATS_ROW.match(line)):
            continue
        name = match[1]
        table[name] = Phase(None, float(match[2]) * 1e6, *map(int, match.groups()[2:]))
        # A group is the sum of the rows before it, under a short rule.
        if above.startswith(" ") and above.endswith("---"):
            for member in members:
                member.parent = name
            members = []
        else:
            members.append(table[name])
    return table


def wasm_compiles(log: str) -> list[tuple[str, int, int]]:
    """The tier, function index and code size of --trace-wasm-compilation-times."""
    return [("wasm-" + tier.lower(), int(index), int(size))
            for index, tier, _, size in WASM_FUNCTION.findall(log)]


def code_sizes(log: Path, kinds: dict[str, str]) -> dict[str, list[int]]:
    """The sizes in --log-code, by the tier that `kinds` gives for V8's number of a kind."""
    sizes: dict[str, list[int]] = {tier: [] for tier in kinds.values()}
    with log.open(errors="replace") as lines:
        for fields in csv.reader(lines, quoting=csv.QUOTE_NONE):
            if fields[0] == "code-creation" and fields[-1] in kinds:
                sizes[kinds[fields[-1]]].append(int(fields[5]))
    return sizes
