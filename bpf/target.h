/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads the target's memory. A read waits for its page, as the target itself would: one may be
 * untouched, swapped out, unmapped for NUMA balancing, or on the move to defragment memory.
 */
#ifndef JITSNOOP_TARGET_H
#define JITSNOOP_TARGET_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

/* If it fails, it leaves zeros. */
static __always_inline bool target_read(void *to, __u32 size, __u64 address)
{
	return !bpf_copy_from_user(to, size, (const void *)address);
}

/* Tests a copy of the size: Linux 6.1 learns no bound for one that clang has put on the stack. */
static __always_inline bool target_read_within(void *to, __u32 room, __u64 size, __u64 address)
{
	barrier_var(size);
	return size <= room && target_read(to, size, address);
}

/* The size with the NUL, or an error. The helper for text cannot wait, so a plain read does. */
static __always_inline long target_read_text(void *to, __u32 room, __u64 address)
{
	long size = bpf_probe_read_user_str(to, room, (const void *)address);

	if (size >= 0)
		return size;
	target_read(to, room, address);
	return bpf_probe_read_user_str(to, room, (const void *)address);
}

/* For more than clang will set inline. */
static __always_inline void zero_fill(void *to, __u32 size)
{
	bpf_probe_read_user(to, size, nullptr);
}

#endif
