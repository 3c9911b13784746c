"""The floor of a benchmark: probes at the very sites that jitsnoop uses, which do nothing."""
import contextlib
import ctypes
import os
import re
import struct
from pathlib import Path
from typing import Any, Iterator, Sequence

from harness import Process, Word
from measure import Cpu, reap

SYS_BPF, PROG_LOAD, LINK_CREATE = 321, 5, 28
PROG_TYPE_KPROBE, TRACE_UPROBE_MULTI = 2, 48
RETURN_ZERO = bytes([0xb7]) + bytes(7) + bytes([0x95]) + bytes(7)

libc = ctypes.CDLL(None, use_errno=True)


def sites_of(collector: Process) -> list[int]:
    """The file offsets that a running jitsnoop probes. Empty if the kernel lists none."""
    links = "".join(path.read_text() for path in Path(f"/proc/{collector.pid}/fdinfo").iterdir())
    return [int(offset, 16) for offset in re.findall(r"(?m)^\d+\t (0x\w+)\t", links)]


@contextlib.contextmanager
def _bpf(command: int, attributes: bytes) -> Iterator[int]:
    fd = libc.syscall(SYS_BPF, command, attributes, len(attributes))
    if fd < 0:
        raise OSError(ctypes.get_errno(), "bpf")
    try:
        yield fd
    finally:
        os.close(fd)


def cpu_under_empty_probes(command: Sequence[Word], binary: Path, sites: Sequence[int],
                           status: int = 0, **options: Any) -> Cpu:
    """The probes belong to this one process, and are in place before the command starts."""
    buffers = [ctypes.create_string_buffer(data) for data in (
        RETURN_ZERO, b"GPL", bytes(binary), struct.pack(f"{len(sites)}Q", *sites))]
    code, licence, path, offsets = map(ctypes.addressof, buffers)
    load = struct.pack("IIQQ44xI", PROG_TYPE_KPROBE, 2, code, licence, TRACE_UPROBE_MULTI)
    with Process("sh", "-c", 'read -r _; exec "$@"', "sh", *command, **options) as process:
        with _bpf(PROG_LOAD, load) as program, _bpf(LINK_CREATE, struct.pack(
                "I4xI4xQQ16xI4xI", program, TRACE_UPROBE_MULTI, path, offsets, len(sites),
                process.pid)):
            process.send()
            return Cpu(sum(reap(process, status)))
