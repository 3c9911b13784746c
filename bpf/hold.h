/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What bpf/hold.bpf.c and user/probe/holds.c share. */
#ifndef JITSNOOP_HOLD_H
#define JITSNOOP_HOLD_H

#include <linux/types.h>

#define HOLD_COOKIE(signal, pid) ((__u64)(signal) << 32 | (__u32)(pid))

struct hold_record {
	__u64 address; /* of the probe */
	__s32 pid;
	__u32 signal;
};

#endif
