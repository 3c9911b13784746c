"""The rows for one program on a stock runtime: each level of detail, beside a peer and a floor."""
import dataclasses
import functools
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, Sequence

from empty_probes import cpu_under_empty_probes
from harness import Word
from measure import Cpu, Result, cpu_of, cpu_under_stat, extra_percent, interleave, overhead


def compare_details(what: str, command: Sequence[Word], details: Sequence[str], rounds: int,
                    peer: tuple[str, Sequence[Word]], probed: tuple[Path, Sequence[int]],
                    target: Optional[float] = None, **options: Any) -> Iterator[Result]:
    """`peer` is a name and a command, and `probed` a file and the sites of `--detail phases`."""
    variants: dict[str, Callable[[], Cpu]] = {
        "plain": lambda: cpu_of(command, **options),
        "peer": lambda: cpu_of(peer[1], **options)}
    for detail in details:
        variants[detail] = functools.partial(cpu_under_stat, command, "--detail", detail, **options)
    if probed[1]:
        variants["empty"] = lambda: cpu_under_empty_probes(command, *probed, **options)
    runs = interleave(rounds, **variants)
    for detail in details:
        title = f"{what}, `--detail {detail}`"
        if detail != "phases":
            yield overhead(title, runs["plain"], runs[detail])
            continue
        result = overhead(title, runs["plain"], runs[detail], target, runs["peer"], peer[0])
        if "empty" in runs:
            plain, empty = ([run.target for run in runs[name]] for name in ("plain", "empty"))
            result = dataclasses.replace(result, floor=extra_percent(plain, empty))
        yield result
