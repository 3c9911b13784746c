// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The reader for V8, as Node.js ships it. */
#include "bpf/v8/config.h"

struct reader_thread {
	__u64 compile; /* the key of the one that this thread works on */
	struct v8_heap_thread heap;
	struct v8_deopt_thread deopt;
};

#include "bpf/aggregate.h"
#include "bpf/v8/deopt.h"

static __always_inline void read_hook(struct pt_regs *registers, struct hit *hit)
{
	if (hit->hook >= V8_HOOK_FIRST_DEOPT)
		v8_deopt_hook(registers, hit);
}
