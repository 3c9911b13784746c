"""Running the toy compiler, and comparing what it counted with what jitsnoop did."""
import json
from collections import Counter
from pathlib import Path

from harness import BUILD, Process, wait_until

TOY = BUILD / "toy"
BARE_TOY = BUILD / "toy-bare"
TOY_LIBRARY = BUILD / "libtoy.so"
INTERVALS = ["--format", "json", "-i", 0.05]
PRIVATE_PIDS = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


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


def printed_compiles(output):
    """By pid, as the toys know it."""
    counts = Counter()
    for line in output.splitlines():
        if line.startswith("{"):
            counts[json.loads(line)["pid"]] += json.loads(line)["compiles"]
    return +counts


def seen_compiles(recording):
    counts = Counter()
    for target in recording["targets"]:
        counts[target["pid"]] += sum(tier["compiles"] for tier in target["tiers"])
    return +counts


def seen_in_intervals(lines):
    return sum((seen_compiles(json.loads(line)) for line in lines.splitlines()), Counter())


class Waiting(Process):
    """A command that ends in a toy with a `wait`. Its `with` block starts once that waits."""

    def __enter__(self):
        self.wait_for("ready")
        return self


def has_probes(pid, path):
    """A probe makes its page a private copy."""
    block = ""
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        if "-" in line.split()[0]:
            block = line
        elif line.startswith("Anonymous:") and " r-xp " in block and block.endswith(str(path)):
            if int(line.split()[1]):
                return True
    return False


def wait_for_probes(stat, pid, path):
    """`stat` prints INTERVALS. It prints none while it is still attaching."""
    wait_until(lambda: has_probes(pid, path), "the probes")
    stat.wait_for('"schema"', stat.stdout.count('"schema"') + 2)


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def joining(cgroup):
    """Put before a command, which then starts in the cgroup."""
    return ["sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$@"', "sh"]


def children(pid):
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def innermost(pid):
    """The last of a chain of single children."""
    return innermost(children(pid)[0]) if children(pid) else pid


class Namespace(Waiting):
    """A pid namespace, so that discovery sees only what a test has started."""

    def __init__(self):
        super().__init__(*PRIVATE_PIDS, "sh", "-c", "echo ready; read line")

    def start(self, *command, **options):
        return Process("nsenter", "--pid", "--mount", "--target", innermost(self.pid), *command,
                       **options)

    @staticmethod
    def outer_pid(process):
        return children(process.pid)[0]
