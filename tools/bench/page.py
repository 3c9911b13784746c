"""Results as Markdown and as a chart."""
import html
import itertools
import math
from dataclasses import dataclass
from typing import Iterator, Optional

from measure import Estimate, Result

INTRODUCTION = """\
# Performance

`sudo make bench` measures all of this and writes this page; `BENCH='serve node'` repeats some
sections. Run it on an idle machine.

![Each figure as a share of its target](performance.svg)

- The chart leaves out rows whose target is zero, such as those against half of a peer.
- Variants run in turns, in shuffled order. A figure is the mean without the lowest and the highest
  fifth, and `±` is its 95% confidence interval. † marks a difference that cannot be told from zero.
- A target is **met** or **missed** only if the whole interval is on one side of it, and met only if
  hits × cost is within it too.
- A probe runs in the target's thread, so its time is the target's. The collector's own CPU time
  is counted apart.
- *Hits × cost* is the cross-check for an overhead that is smaller than the noise. It is the `cost`
  that jitsnoop reports: the hits, times the trap and the program as timed in that run.
- The *floor* is an empty probe at each site that jitsnoop uses. It is mostly the trap, whose cost
  depends on the processor and the kernel's mitigations. The overheads scale with it.

On a stock runtime, each program runs under `stat --detail phases` beside the peers, and the target
is half of the cheapest of the runtime's own tools. bpftrace sits at jitsnoop's sites, and keeps
only a histogram of the time from each to the next: no names, functions or memory. A second table
has each command at each level of detail. There `serve` has no budget, so that it sheds nothing.
"""
COLOURS = {"met": "#2a7f62", "unclear": "#b8860b", "missed": "#c0392b"}


@dataclass(frozen=True)
class Section:
    """What one bench_X.py found."""
    title: str
    method: str
    machine: str
    results: list[Result]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{float(f'{value:.3g}'):g}"


def figure(estimate: Optional[Estimate]) -> str:
    if not estimate:
        return ""
    if not estimate.margin:
        return number(estimate.value)
    text = f"{number(estimate.value)} ± {number(float(f'{estimate.margin:.2g}'))}"
    return text + (" †" if abs(estimate.value) < estimate.margin else "")


def cells(result: Result) -> dict[str, str]:
    return {
        "what": result.what,
        "unit": result.unit,
        "target": "" if result.target is None else number(result.target),
        "measured": figure(result.measured),
        "hits × cost": "" if result.predicted is None else number(result.predicted),
        "peers": "<br>".join(f"{name}: {figure(peer)}" for name, peer in result.peers.items()),
        "floor": figure(result.floor),
        "verdict": result.verdict(),
        "note": result.note,
    }


def table(rows: list[dict[str, str]]) -> str:
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    lines = [columns, ["---"] * len(columns)] + [[row[each] for each in columns] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(results: list[Result]) -> str:
    text = table([cells(result) for result in results if not result.column])
    grid: dict[str, dict[str, str]] = {}
    for result in results:
        if result.column:
            grid.setdefault(result.what, {result.unit: result.what})[result.column] = figure(
                result.measured)
    return text + ("\n" + table(list(grid.values())) if grid else "")


def markdown(sections: list[Section]) -> str:
    machines = sorted({section.machine for section in sections})
    text = INTRODUCTION
    if len(machines) == 1:
        text += f"\nMeasured on {machines[0]}.\n"
    for section in sections:
        machine = f"Measured on {section.machine}." if len(machines) > 1 else ""
        parts = [f"## {section.title}", section.method, machine, tables(section.results)]
        text += "\n" + "\n\n".join(filter(None, parts))
    return text


def chart(sections: list[Section]) -> str:
    """A line for each row that has a target, on a logarithmic scale around that target."""
    lines = sum(1 + sum(bool(result.target) for result in each.results) for each in sections)
    bottom = 50 + 20 * lines

    def x(share: float) -> int:
        return round(700 + 100 * math.log10(min(max(share, 0.01), 100)))

    def label(at: int, y: int, anchor: str, words: str, style: str = "") -> str:
        text = html.escape(words.replace("`", ""))
        return f'<text x="{at}" y="{y}" text-anchor="{anchor}" style="{style}">{text}</text>'

    def marks(result: Result, target: float, y: int) -> Iterator[str]:
        colour = COLOURS[result.verdict()]
        share, margin = result.measured.value / target, result.measured.margin / target
        yield label(485, y + 4, "end", result.what)
        yield f'<path d="M{x(share - margin)} {y}H{x(share + margin)}" stroke="{colour}"/>'
        yield f'<circle cx="{x(share)}" cy="{y}" r="4" fill="{colour}"/>'
        for peer in result.peers.values():
            yield (f'<circle cx="{x(peer.value / target)}" cy="{y}" r="4" '
                   'fill="none" stroke="#555"/>')

    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="940" height="{bottom + 10}" '
             'font-family="sans-serif" font-size="12">',
             '<rect width="100%" height="100%" fill="white"/>',
             label(700, 16, "middle", "● jitsnoop, with its interval; ○ peer (left is better)")]
    for share, words in ((0.01, "≤ 1/100"), (0.1, "1/10"), (1, "target"), (10, "10×"),
                         (100, "≥ 100×")):
        stroke = "black" if share == 1 else "#ddd"
        parts += [label(x(share), 36, "middle", words),
                  f'<path d="M{x(share)} 42V{bottom}" stroke="{stroke}"/>']
    for index, (verdict, colour) in enumerate(COLOURS.items()):
        parts.append(label(10 + 80 * index, 16, "start", f"● {verdict}", f"fill: {colour}"))
    heights = itertools.count(58, 20)
    for section in sections:
        parts.append(label(10, next(heights) + 4, "start", section.title, "font-weight: bold"))
        for result in section.results:
            if result.target:
                parts += marks(result, result.target, next(heights))
    return "\n".join(parts + ["</svg>\n"])
