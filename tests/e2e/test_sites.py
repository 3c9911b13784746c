"""Each runtime, attached late. A single-stepped probe costs 15 times more, so no phase has one."""
import re
from pathlib import Path

import pytest

from harness import DARTS, JDKS, NODES, Process, Stat, each, wait_until
from visits import busy_command, code_of

# nop, push, jumps and calls, as arch/x86/kernel/uprobes.c emulates them.
EMULATED = re.compile(rb"\x90|\x41?[\x50-\x57]|[\x70-\x7f\xe9\xeb]|\x0f[\x80-\x8f]|\x67?\xe8")


def probed_instructions(pid, detail):
    with Stat("-p", pid, "--detail", detail) as stat:
        found = {(Path(path).name, page + at): original[page + at:page + at + 2]
                 for path, original, now in code_of(pid) if now != original
                 for page in range(0, len(now), 4096)
                 if now[page:page + 4096] != original[page:page + 4096]
                 for at, byte in enumerate(now[page:page + 4096]) if byte != original[page + at]}
        stat.finish()
    assert {stat.target["signals"][each] for each in ("compiles", "memory", "deopts")} == {"on"}
    return found


@pytest.mark.parametrize("name", each(NODES + DARTS + JDKS))
def test_no_phase_hook_is_single_stepped(name):
    with Process(*busy_command(name)) as target:
        wait_until(lambda: target.stdout, "its first output")
        of_compiles = probed_instructions(target.pid, "compiles")
        of_phases = {site: code for site, code in probed_instructions(target.pid, "phases").items()
                     if site not in of_compiles}
    assert of_phases
    assert {site: code for site, code in of_phases.items() if not EMULATED.match(code)} == {}
