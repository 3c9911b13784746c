"""Swap is a setting of the whole machine, so this test has a machine of its own."""
from guest import in_guest
from harness import BUILD, subject
from swapping import COMMANDS

SCRIPT = """
    set -e; modprobe --dirname "$0" --all lzo-rle zram
    echo 1G >/sys/block/zram0/disksize; busybox mkswap /dev/zram0; busybox swapon /dev/zram0
    JITSNOOP_BUILD=$1 exec python3 -m pytest --no-skips tests/stress/swapping.py
"""


def test_targets_that_are_swapped_out():
    for command in COMMANDS.values():
        command()  # builds what the guest cannot write
    guest = in_guest("6.1", "sh", "-c", SCRIPT, subject("linux-6.1"), BUILD, status=None)
    assert f"{len(COMMANDS)} passed" in guest.stdout, guest.stdout + guest.stderr
