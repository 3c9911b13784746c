"""docs/deopt-loop.md: the loop is found where the page says, and its fix ends it."""
import re

import pytest

from harness import ROOT, WORKLOADS, each, jitsnoop, runtime

PROGRAM = WORKLOADS / "views" / "orders.js"


def report(node, source, folder):
    """Runs it for a number of orders, with compiles in step, so that load changes nothing."""
    bounded = source.replace("Date.now() < end", "priced < 3e6")
    assert bounded != source
    (folder / "orders.js").write_text(bounded)
    return jitsnoop("stat", "--", runtime(node), "--no-concurrent-recompilation",
                    folder / "orders.js").stdout


@pytest.mark.parametrize("node", each(["node-debian", "node-26"]))
def test_the_loop_is_found_and_the_fix_ends_it(node, tmp_path):
    page = (ROOT / "docs" / "deopt-loop.md").read_text()
    source = PROGRAM.read_text()
    assert re.search(r"```js\n(.*?)```", page, re.S)[1] in source
    before = report(node, source, tmp_path)
    assert re.search(r"^deopt-loop: priceOrder \(\S*orders.js:15\b", before, re.M), before
    assert re.search(r"at currentSettings \(\S*orders.js:9:12\)\n +inlined into priceOrder",
                     before), before
    old, new = re.search(r"```diff\n-(.*)\n\+(.*)", page).groups()
    assert "deopt-loop" not in report(node, source.replace(old, new), tmp_path)
