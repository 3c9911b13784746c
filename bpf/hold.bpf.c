// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Holds a thread with a signal, and tells the collector, which lets it go on. */
#include "bpf/hold.h"
#include "bpf/guard.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 32768);
} holds SEC(".maps");

GUARDED_UPROBE(on_hold, registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers);
	struct hold_record record = {PT_REGS_IP(registers), (__s32)cookie, cookie >> 32};

	if (!bpf_ringbuf_output(&holds, &record, sizeof(record), 0))
		bpf_send_signal_thread(record.signal);
}
