"""Compares a recording with what tests/workloads/toy says that it did."""
import json

from harness import BUILD

TOY = BUILD / "toy"


def own_counts(output):
    return json.loads(output.splitlines()[-1])


def losses(recording):
    return {cause: count for cause, count in recording["lost"].items() if count}


def counts_of(target):
    """What the toy counts, as jitsnoop has it."""
    def total(table, field, part=None):
        values = (each[field] for each in target[table] if each[field] is not None)
        return sum(value[part] if part else value for value in values)

    return {
        "pid": target["pid"], "compiles": total("tiers", "compiles"),
        "failed": total("tiers", "failed"), "osr": total("tiers", "osr"),
        "phases": total("phases", "time_ns", "count"),
        "allocs": total("tiers", "alloc_sizes", "count"),
        "alloc_bytes": total("tiers", "alloc_bytes", "sum"), "code": total("code", "count"),
        "code_bytes": total("tiers", "code_bytes", "sum"), "deopts": total("deopts", "count"),
    }
