"""Running commands and tests on another kernel, in QEMU."""
import os
import re

from harness import BUILD, ROOT, run


def in_guest(kernel, *command, boot="", status=0):
    """`boot` adds to the kernel's command line."""
    return run(ROOT / "tools" / "vm-run", kernel, "--", *command, status=status, timeout=900,
               cwd=ROOT, env={**os.environ, "VM_APPEND": boot})


def passed_in_guest(kernel, *words):
    """Runs pytest, checks that no test fails, and gives their number."""
    script = 'uname -r; JITSNOOP_BUILD=$0 exec python3 -m pytest --no-skips --durations=8 "$@"'
    guest = in_guest(kernel, "sh", "-c", script, BUILD, *words, status=None)
    print(guest.stdout, guest.stderr)
    assert guest.status == 0 and guest.stdout.startswith(f"{kernel}.")
    return int(re.findall(r"(\d+) passed", guest.stdout)[0])
