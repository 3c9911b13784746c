"""V8's own logs, which the tests and the benchmark hold jitsnoop's figures against."""
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from harness import WORKLOADS, Json, Word, subject

PROGRAMS = WORKLOADS / "v8"

# Node 18 says "optimizing" where later ones say "completed compiling".
JOB = re.compile(
    r"\[(?P<outcome>optimizing|completed compiling|aborted optimizing) 0x\w+ "
    r"<JSFunction (?P<name>.*?) ?\(sfi = 0x\w+\)> \(target (?P<tier>[A-Z]+)\w*\)(?P<osr> OSR)?")
STATS_ROW = re.compile(r" *(V8\.\S+) +([\d.]+) \([ \d.]+%\) +(\d+) \([ \d.]+%\) +(\d+) +(\d+)")
WASM_FUNCTION = re.compile(r"Compiled function 0x\w+#(\d+) using (\w+), .* codesize (\d+)")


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
            for index, tier, size in WASM_FUNCTION.findall(log)]


def code_sizes(log: Path) -> dict[str, list[int]]:
    """The sizes of the code in --log-code, by tier."""
    tiers = {"~": "ignition", "^": "sparkplug", "+": "maglev", "*": "turbofan"}
    sizes = defaultdict(list)
    for line in log.read_text(errors="replace").splitlines():
        fields = line.split(",")
        if fields[0] == "code-creation" and (tier := tiers.get(fields[-1].rstrip("'"))):
            sizes[tier].append(int(fields[5]))
    return sizes


def assert_phases_match(target: Json, tier: str, logged: dict[str, Phase],
                        figure: str = "alloc_bytes") -> None:
    """Each phase is there, in its group, and nine in ten have the figure within 2%."""
    seen = {phase["phase"]: phase for phase in target["phases"] if phase["tier"] == tier}
    assert len(logged) > 20
    assert {name: seen[name]["parent"] for name in logged} == {
        name: phase.parent for name, phase in logged.items()}
    off = {}
    for name, phase in logged.items():
        ours = seen[name][figure]["sum"] if figure == "alloc_bytes" else seen[name][figure]
        if abs(ours - getattr(phase, figure)) > getattr(phase, figure) / 50:
            off[name] = (ours, getattr(phase, figure))
    assert len(off) <= len(logged) / 10, off
