/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the reader of jitsnoop.h shares with its module. */
#ifndef JITSNOOP_BPF_USDT_H
#define JITSNOOP_BPF_USDT_H

#include "bpf/shared.h"

#ifdef __bpf__
typedef __u8 uint8_t;
typedef __u16 uint16_t;
typedef __u32 uint32_t;
typedef __u64 uint64_t;
#endif

#include "usdt/jitsnoop.h"

enum usdt_hook {
	USDT_BEGIN,
	USDT_PROGRESS,
	USDT_END,
	USDT_DEOPT,
	USDT_SWITCH, /* never runs */
};

#define TICK_SCALE_BITS 24

struct usdt_config {
	__u64 tick_scale; /* nanoseconds in 2^TICK_SCALE_BITS ticks of the cycle counter */
};

/* The message for NAME_FUNCTION, which also carries the frames of deopts. */
struct usdt_place {
	__s32 line;
	__s32 column;
	char text[JITSNOOP_MAX_NAME + 1 + JITSNOOP_MAX_SOURCE + 1]; /* two strings, end to end */
};

/* The message for NAME_DEOPT. Its frames have been sent before it. */
struct usdt_deopt {
	__u32 kind;
	__u32 frame_count;
	char reason[JITSNOOP_MAX_NAME + 1];
};

#define USDT_FRAME_ID(site, index) ((site) + 1 + (index))

#endif
