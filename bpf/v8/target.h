/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading the state of V8's compilers, and giving up on a layout that proves wrong. */
#ifndef JITSNOOP_V8_TARGET_H
#define JITSNOOP_V8_TARGET_H

#include "bpf/aggregate.h"
#include "bpf/v8/strings.h"

#define V8_READ(into, address) (!bpf_probe_read_user(into, sizeof(*(into)), (void *)(address)))

/* 0 if it cannot be read. */
static __always_inline __u64 v8_pointer_at(__u64 address)
{
	return v8_peek(NULL, address, sizeof(__u64));
}

static __always_inline struct v8_compile *v8_part(struct compile *compile)
{
	return (struct v8_compile *)compile->reader;
}

/* The compile that this thread works on, or NULL. A job that it has prepared may have moved on. */
static __always_inline struct compile *v8_current(const struct hit *hit)
{
	struct compile *compile = compile_find(hit, hit->own.compile.current);

	return compile && compile->tid == hit->tid ? compile : NULL;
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

static __always_inline bool v8_has_failed(const struct reader_config *config, enum v8_check check)
{
	return config->compile.failed & 1U << check;
}

VERIFIED_ONCE int v8_check_fails(struct hit *hit, struct reader_config *config, __u32 check)
{
	if (!hit || !config)
		return 0;
	hit_lost(hit, LOST_FAILED_CHECK);
	if (message_send(hit, V8_MESSAGE_FAILED_CHECK, check, 0))
		__sync_fetch_and_or(&config->compile.failed, 1U << check);
	return 0;
}

#endif
