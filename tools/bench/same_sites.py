"""Other probes at the very sites that jitsnoop uses: empty ones as the floor, and bpftrace's."""
import contextlib
import ctypes
import json
import os
import re
import shutil
import struct
import tempfile
from pathlib import Path
from typing import Iterator, Sequence

from harness import Process, Word, run

SYS_BPF, PROG_LOAD, LINK_CREATE = 321, 5, 28
PROG_TYPE_KPROBE, TRACE_UPROBE_MULTI = 2, 48
RETURN_ZERO = bytes([0xb7]) + bytes(7) + bytes([0x95]) + bytes(7)

# From this depth a preempted program may share its stack: see bpf/guard.h.
UNSAFE_STACK_BYTES = 49

libc = ctypes.CDLL(None, use_errno=True)


def _descriptors(process: Process) -> str:
    return "".join(path.read_text() for path in Path(f"/proc/{process.pid}/fdinfo").iterdir())


def sites_of(collector: Process) -> list[int]:
    """The file offsets that a running jitsnoop probes."""
    offsets = re.findall(r"(?m)^\d+\t (0x\w+)\t", _descriptors(collector))
    assert offsets, "this kernel does not list the sites of a link"
    return [int(offset, 16) for offset in offsets]


@contextlib.contextmanager
def _bpf(command: int, attributes: bytes) -> Iterator[int]:
    fd = libc.syscall(SYS_BPF, command, attributes, len(attributes))
    if fd < 0:
        raise OSError(ctypes.get_errno(), "bpf")
    try:
        yield fd
    finally:
        os.close(fd)


@contextlib.contextmanager
def empty_probes(binary: Path, sites: Sequence[int], pid: int) -> Iterator[None]:
    buffers = [ctypes.create_string_buffer(data) for data in (
        RETURN_ZERO, b"GPL", bytes(binary), struct.pack(f"{len(sites)}Q", *sites))]
    code, licence, path, offsets = map(ctypes.addressof, buffers)
    load = struct.pack("IIQQ44xI", PROG_TYPE_KPROBE, 2, code, licence, TRACE_UPROBE_MULTI)
    with _bpf(PROG_LOAD, load) as program, _bpf(LINK_CREATE, struct.pack(
            "I4xI4xQQ16xI4xI", program, TRACE_UPROBE_MULTI, path, offsets, len(sites), pid)):
        yield


def _copy_without_sections(binary: Path, folder: str) -> str:
    """bpftrace takes a site for a file offset only if it finds no symbol there."""
    with open(shutil.copy(binary, folder), "r+b") as copy:
        for field, size in (0x28, 8), (0x3c, 4):  # e_shoff; e_shnum and e_shstrndx
            os.pwrite(copy.fileno(), bytes(size), field)
    return copy.name


def _probed_offsets(tracer: Process) -> set[int]:
    return {probe["offset"] for probe in json.loads(run("bpftool", "-j", "perf").stdout)
            if probe["pid"] == tracer.pid and probe["fd_type"] == "uprobe"}


def _deepest_stack(tracer: Process) -> int:
    programs = set(re.findall(r"prog_type:\s*2\n(?:.*\n)*?prog_id:\s*(\d+)", _descriptors(tracer)))
    code = "".join(run("bpftool", "prog", "dump", "xlated", "id", program).stdout
                   for program in programs)
    return max(map(int, re.findall(r"(?:r10 |\+= )-(\d+)", code)))


def bpftrace_command(places: Sequence[str], *options: Word) -> list[Word]:
    """It keeps a histogram of the time from each FILE:PLACE to the thread's next."""
    return ["bpftrace", "--unsafe", "-B", "none", *options, "-e",
            'interval:ms:10 /!@told/ { @told = 1; printf("Tracing\\n"); }'
            + ",".join(f"uprobe:{place}" for place in places)
            + '{ @ns[reg("ip")] = hist(nsecs - @at[tid]); @at[tid] = nsecs; }']


@contextlib.contextmanager
def bpftrace(binary: Path, sites: Sequence[int]) -> Iterator[list[Word]]:
    """The words that run a command under bpftrace.

    It probes a file and not a process, so it gets a copy in a mount namespace of its own.
    """
    with tempfile.TemporaryDirectory() as folder, Process(
            "unshare", "--mount", "sh", "-c", 'mount --bind "$1" "$2" && shift 2 && exec "$@"',
            "sh", _copy_without_sections(binary, folder), binary,
            *bpftrace_command([f"{binary}:{site:#x}" for site in sites])) as tracer:
        tracer.wait_for("Tracing")
        assert _probed_offsets(tracer) == set(sites)
        assert _deepest_stack(tracer) < UNSAFE_STACK_BYTES
        yield ["nsenter", "--mount", "--wd=.", "--target", tracer.pid]
