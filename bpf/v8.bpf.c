// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The reader for V8, as Node.js ships it. */
#include "bpf/v8/config.h"

struct reader_thread {
	__u64 compile; /* the key of the one that this thread works on */
	struct v8_heap_thread heap;
};

#include "bpf/aggregate.h"
#include "bpf/v8/heap.h"

static __always_inline void read_hook(struct pt_regs *registers, struct hit *hit)
{
	(void)registers;
	(void)hit;
}
