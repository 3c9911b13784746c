// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Holds a thread with a signal, and tells the collector, which lets it go on. */
#include "bpf/hold.h"
#include "bpf/guard.h"

#define SIGSTOP 19 /* its header needs libc */
#define PATIENCE_NS 100000000
#define MOST_TURNS (1 << 23) /* that bpf_loop() allows */

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 32768);
} holds SEC(".maps");

static long is_read_or_late([[maybe_unused]] __u32 turn, const __u64 *deadline_ns)
{
	return !bpf_ringbuf_query(&holds, BPF_RB_AVAIL_DATA) || bpf_ktime_get_ns() > *deadline_ns;
}

GUARDED_UPROBE(on_hold, registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers);
	__u64 deadline_ns = bpf_ktime_get_ns() + PATIENCE_NS;
	struct hold_record record = {PT_REGS_IP(registers), (__s32)cookie, cookie >> 32};

	if (bpf_ringbuf_output(&holds, &record, sizeof(record), 0))
		return;
	bpf_send_signal_thread(record.signal);
	/* The collector can hide a stop from the parent, if it comes before that takes effect. */
	if (record.signal == SIGSTOP)
		bpf_loop(MOST_TURNS, is_read_or_late, &deadline_ns, 0);
}
