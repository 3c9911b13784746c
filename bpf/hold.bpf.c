// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Holds a command that we launched when its dynamic loader has mapped a library. The signal stops
 * the thread for our tracer, which swallows it; the record, the process's pid, says that it is
 * ours.
 */
#include "bpf/guard.h"

/* HOLD_SIGNAL of user/target/launch.h. The header that defines it needs libc. */
#define SIGURG 23

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 16384);
} holds SEC(".maps");

GUARDED_UPROBE(on_library, registers)
{
	__u32 pid = bpf_get_attach_cookie(registers);

	if (!bpf_ringbuf_output(&holds, &pid, sizeof(pid), 0))
		bpf_send_signal_thread(SIGURG);
}
