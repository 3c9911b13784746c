/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The reader's part of a compile in flight. */
#ifndef JITSNOOP_V8_COMPILE_H
#define JITSNOOP_V8_COMPILE_H

#include "bpf/aggregate.h"

static __always_inline struct v8_compile *v8_part(struct compile *compile)
{
	return (struct v8_compile *)compile->reader;
}

/* The compile that this thread works on, or nullptr. A job that it has prepared may have moved on.
 */
static __always_inline struct compile *v8_current(const struct hit *hit)
{
	struct compile *compile = compile_find(hit, hit->own.compile.current);

	return compile && compile->tid == hit->tid ? compile : nullptr;
}

/*
 * Between hits, a job in one of its two short stages must look paused to the collector, since it
 * may well be waiting by then. A hit that needs its clock wakes it, and rests it again.
 */
static __always_inline void v8_job_wake(struct compile *compile)
{
	if (v8_part(compile)->job)
		compile->resumed_ns = v8_part(compile)->stage_began_ns;
}

static __always_inline void v8_job_rest(struct compile *compile)
{
	if (v8_part(compile)->stage != V8_STAGE_EXECUTE)
		compile->resumed_ns = 0;
}

#endif
