/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The machine code of one compile so far, by tag. A reader keeps it in its thread's state. */
#ifndef JITSNOOP_TALLY_LAYOUT_H
#define JITSNOOP_TALLY_LAYOUT_H

#include "bpf/shared.h"

#define TALLY_SLOTS 128

struct tally {
	__u32 tag;
	__u32 count;
	__u32 bytes;
};

struct tallies {
	struct tally slots[TALLY_SLOTS];
	__u32 bytes; /* in all of them */
};

#endif
