"""Every release must open the recordings of all earlier ones whole.

tests/recordings/VERSION/ holds real ones, as that release wrote them. Never edit or remove them.
"""
import gzip
import json

import pytest

from harness import ROOT, jitsnoop

FOLDER = ROOT / "tests" / "recordings"


def files(pattern):
    paths = sorted(FOLDER.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(FOLDER)))


def with_the_keys_of(old, new):
    """A later release may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: with_the_keys_of(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [with_the_keys_of(*pair) for pair in zip(old, new)]
    return new


def read_again(path):
    return json.loads(jitsnoop("report", path, "--format", "json").stdout)


@files("*/*.json.gz")
def test_every_value_is_kept_and_every_view_works(path, tmp_path):
    saved = json.loads(gzip.decompress(path.read_bytes()))
    again = read_again(path)
    if not saved["findings"]:  # they are then worked out afresh
        again["findings"] = []
    assert with_the_keys_of(saved, again) == saved
    [target] = saved["targets"]
    costliest = max(target["functions"], key=lambda function: function["time_ns"])["function"]
    assert costliest in jitsnoop("report", path).stdout
    assert "Nothing moved" in jitsnoop("diff", path, path, "--fail-over", 0).stdout
    jitsnoop("report", path, "-o", tmp_path / "jit.pb.gz")
    assert costliest.encode() in gzip.decompress((tmp_path / "jit.pb.gz").read_bytes())


@files("*/*.jsonl.gz")
def test_intervals_add_up(path):
    parts = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    total = read_again(path)
    assert len(parts) > 1 and len(total["targets"]) == 1
    assert total["duration_ns"] == sum(part["duration_ns"] for part in parts)

    def figure(recordings, table, key):
        return sum(row[key] for recording in recordings for target in recording["targets"]
                   for row in target[table])

    for table, key in [("tiers", "compiles"), ("phases", "self_ns"), ("functions", "time_ns"),
                       ("deopts", "count")]:
        assert figure([total], table, key) == figure(parts, table, key) > 0
