"""The limits of recordings that are too large to try in `make test`.

Each run has a cap on its memory and its CPU time. Work that grew with the square would break it.
"""
import gzip
import json
import time

import pytest

from harness import JITSNOOP, run

GIB = 1 << 30
HEAD = '{"schema":1,"targets":[{"pid":1,"comm":"node","runtime":"v8","%s":['
TAIL = "]}]}\n"


def capped(*words, gib, seconds, status=0):
    start = time.monotonic()
    result = run("prlimit", f"--as={int(gib * GIB)}", f"--cpu={seconds}", "/usr/bin/time", "-f",
                 "%U s of user time, %M KiB", JITSNOOP, *words, status=status)
    print(f"\n{words[0]}: {time.monotonic() - start:.1f} s, {result.stderr.splitlines()[-1]}")
    return result


@pytest.fixture
def path(tmp_path):
    yield tmp_path / "large.json"
    (tmp_path / "large.json").unlink()


def write_rows(file, table, rows):
    file.write(HEAD % table)
    file.write(next(rows))
    file.writelines("," + row for row in rows)
    file.write(TAIL)


def test_a_file_just_under_a_gibibyte(path):
    count = 3_650_000
    with path.open("w") as file:
        write_rows(file, "functions", (
            f'{{"function":"handler{n:07}","source":"/srv/app/lib/module{n // 50:05}.js","line":1,'
            '"column":3,"tier":"turbofan","compiles":1,"failed":0,"time_ns":123456,"max_ns":123456,'
            '"max_phase":null,"alloc_bytes":61728,"peak_bytes":30864,"peak_phase":null,'
            '"code_bytes":1234,"deopts":0,"cycles":0,"bailout":null}' for n in range(count)))
    assert 0.95 * GIB < path.stat().st_size <= GIB
    assert f"15 of {count:,}" in capped("report", path, gib=2, seconds=60).stdout
    assert "Nothing moved" in capped("diff", path, path, gib=4, seconds=120).stdout


def test_ten_gibibytes_in_gzip(path):
    megabyte = gzip.compress(b'"%s",' % (b"x" * 1021) * 1024)
    path.write_bytes(gzip.compress(b'{"schema":1,"mine":[') + megabyte * 10240)
    assert "limit of 1.00 GiB" in capped("report", path, gib=0.25, seconds=20, status=1).stderr


@pytest.mark.parametrize("count, status, words", [
    (16_000_000, 0, "Functions by compile time"), (70_000_000, 1, "limit of 2.00 GiB")])
def test_rows_in_memory(path, count, status, words):
    """The shortest row that there is takes ten times its size in memory."""
    with path.open("w") as file:
        file.write(HEAD % "functions" + '{"tier":"a"},' * (count - 1) + '{"tier":"a"}' + TAIL)
    result = capped("report", path, gib=4.5, seconds=60, status=status)
    assert words in result.stdout + result.stderr


def test_many_long_names(path):
    with path.open("w") as file:
        write_rows(file, "functions", (
            f'{{"tier":"a","time_ns":{n},"function":"{n}{"x" * 3_900_000}"}}' for n in range(250)))
    assert "249xxx" in capped("report", path, gib=2, seconds=60).stdout


def test_the_most_processes_in_many_intervals(path):
    """Each process has a tier of its own, and a finding."""
    targets = [{"pid": pid, "comm": "node", "runtime": "usdt", "age_ns": 1,
                "tiers": [{"tier": f"t{pid}", "compiles": 1}],
                "phases": [{"tier": f"t{pid}", "phase": "parse"}],
                "functions": [{"function": f"f{pid}", "tier": f"t{pid}", "barred": True}]}
               for pid in range(1, 20_001)]
    with path.open("w") as file:
        for second in range(60):
            print(json.dumps({"schema": 1, "start": f"2026-01-01T00:00:{second:02}Z",
                              "duration_ns": 10**9, "targets": targets}), file=file)
    assert "20,000 processes for 60.0 s" in capped("report", path, gib=1, seconds=20).stdout
    assert "Nothing moved" in capped("diff", path, path, gib=2, seconds=40).stdout
