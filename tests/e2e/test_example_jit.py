"""The example JIT computes the right values, and jitsnoop shows what it really did."""
import pytest
from harness import EXAMPLE_JIT, record, row, run

PROGRAM = """\
fn share(total, people) = total / people  # the divisor changes at n = 6
fn each(i, n) = share(i * 7 - 300, 3 + n / 6) + (if i < 90 then i % 4 else 0 - i)
fn sum(i, n) = if i == 0 then 0 else each(i, n) + sum(i - 1, n)
fn main(n) = sum(100, n)
"""


def expected(n):
    return sum(int((i * 7 - 300) / (3 + n // 6)) + (i % 4 if i < 90 else -i) for i in range(1, 101))


def write(folder, text):
    (folder / "a.calc").write_bytes(text.encode())
    return folder / "a.calc"


@pytest.mark.parametrize("hot", [0, 1, 7, 150])
def test_every_tier_gives_the_same_values(tmp_path, hot):
    path = write(tmp_path, "\ufeff" + PROGRAM.replace("\n", "\r\n"))
    assert run(EXAMPLE_JIT, "-n", 20, "-t", hot, path).stdout.split() == [
        str(expected(n)) for n in range(20)]
    demo = [EXAMPLE_JIT, "-n", 100, "-r", 0, "-t"]
    assert run(*demo, hot).stdout == run(*demo, 0).stdout


def test_deopt_from_inlined_code(tmp_path):
    path = write(tmp_path, PROGRAM)
    target = record([EXAMPLE_JIT, "-n", 7, "-t", 150, path], "--detail", "code").target
    stacks = [[(f["function"], f["line"], f["column"]) for f in deopt["frames"]]
              for deopt in target["deopts"] if deopt["reason"] == "divisor changed"]
    assert [("share", 1, 33), ("each", 2, 17), ("sum", 3, 38)] in stacks
    assert row(target["functions"], function="sum", tier="optimizing", line=3)["deopts"] > 0
    row(target["phases"], phase="inline", parent="build graph")
    for tier in target["tiers"]:
        assert tier["code_bytes"]["sum"] == sum(
            tag["bytes"] for tag in target["code"] if tag["tier"] == tier["tier"])
    row(target["tiers"], tier="baseline", compiles=4)


def test_demo_has_a_bailout_and_a_deopt_loop():
    stat = record([EXAMPLE_JIT, "-n", 60, "-r", 0])
    assert "graph too large" in {function["bailout"] for function in stat.target["functions"]}
    assert {finding["source"] for finding in stat.recording["findings"]
            if finding["kind"] == "deopt-loop"} == {"demo.calc"}


@pytest.mark.parametrize("text, words", [
    ("fn main() = 1 +\n  f(2)", "a.calc:2:3: not a parameter or a function"),
    ("fn f() = 1", "has no function main"),
    ("fn main() = " + "(" * 100_000, "too many parentheses"),
    ("fn main() = 1" + " + 1" * 100_000, "too large"),
    ("fn main(n) = 1 + main(n)", "recursed too deeply")], ids=lambda value: value[:20])
def test_bad_programs_get_one_line(tmp_path, text, words):
    assert words in run(EXAMPLE_JIT, write(tmp_path, text), status=1).stderr
