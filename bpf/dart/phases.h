/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The phases of a compile are the VM's timeline scopes, which run with the timeline off as well.
 *
 * Most scopes are followed at once by the next, so one trap serves both: a hit ends every phase
 * that began in its own stack frame or in a deeper one. Only where other work follows a scope
 * does its end get a probe.
 */
#ifndef JITSNOOP_DART_PHASES_H
#define JITSNOOP_DART_PHASES_H

#include "bpf/dart/heap.h"

static __always_inline struct dart_compile *dart_side(struct compile *compile)
{
	return (struct dart_compile *)compile->reader;
}

static __always_inline struct compile *current_compile(const struct hit *hit)
{
	return hit->own.compile ? compile_find(hit, hit->own.compile) : nullptr;
}

/* The compile's zone only grows, and lies in the stack frame that is the compile's key. */
static __always_inline void zone_read(struct hit *hit, const struct reader_config *config,
				      struct compile *compile)
{
	__u64 used = config->off[DART_PART_MEMORY] ? 0 : word_at(compile->key, config->zone_used);

	if (!used || used == compile->held)
		return;
	if (used > compile->held && used < DART_ZONE_LIMIT) {
		compile_memory(compile, used, used);
	} else {
		compile->allocated = UNKNOWN;
		part_fail(hit, DART_PART_MEMORY);
	}
}

/* Ends the phases that began with the stack pointer at or below `stack`. */
static __always_inline void phases_leave(struct hit *hit, struct compile *compile, __u64 stack)
{
	const struct dart_compile *own = dart_side(compile);
	__u32 below_key = compile->key - stack;

#pragma nounroll
	for (int ended = 0; ended < MAX_PHASE_DEPTH && compile->depth; ended++) {
		if (own->phase_stacks[(compile->depth - 1) % MAX_PHASE_DEPTH] < below_key)
			break;
		phase_end(hit, compile);
	}
}

/*
 * Between two phases: those up to `ended_stack` are over, and `label`, unless it is 0, begins at
 * `stack`. The label is the address of its text.
 */
VERIFIED_ONCE int phase_boundary(struct hit *hit, const struct reader_config *config,
				 __u64 ended_stack, __u64 stack, __u64 label)
{
	struct compile *compile;

	if (!hit || !config || config->off[DART_PART_PHASES])
		return 0;
	compile = current_compile(hit);
	if (!compile || !compile_has_phases(hit, compile))
		return 0;
	if ((compile->key - ended_stack) >> 32)
		return part_fail(hit, DART_PART_PHASES);
	zone_read(hit, config, compile);
	phases_leave(hit, compile, ended_stack);
	if (!label)
		return 0;
	if (compile->depth >= MAX_PHASE_DEPTH) {
		hit_lost(hit, LOST_PHASE_DEPTH);
		return 0;
	}
	dart_side(compile)->phase_stacks[compile->depth % MAX_PHASE_DEPTH] = compile->key - stack;
	return phase_begin(hit, compile, label);
}

#endif
