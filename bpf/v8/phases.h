/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The phases of the optimising tiers, inside their groups.
 *
 * One trap serves a phase: its start is the end of the one before. Each of Turbofan's starts by
 * making a zone that bears its name. V8 marks groups only under a flag, so they follow from the
 * phases. The few places where a pipeline does real work between two phases have a hook too.
 */
#ifndef JITSNOOP_V8_PHASES_H
#define JITSNOOP_V8_PHASES_H

#include "bpf/v8/zones.h"

/* The index in `phases` of the last name that does not lie above `offset`. */
static __always_inline __u32 v8_phase_search(const struct reader_config *config, __u64 offset)
{
	__u64 index = 0;

#pragma unroll
	for (__u64 step = V8_PHASE_LIMIT / 2; step; step /= 2) {
		__u64 entry = config->compile.phases[(index + step) % V8_PHASE_LIMIT];
		__u64 is_above = (offset - (entry >> V8_PHASE_FLAG_BITS)) >> 63;

		barrier_var(is_above); /* a branch would double the verifier's work at each step */
		index += step - is_above * step;
	}
	return index;
}

/*
 * Ends the open phase, and moves on to the group if that is a later one. The clock is read before
 * and after, so that the time that this takes is the group's and in no phase.
 */
VERIFIED_ONCE int v8_between_phases(struct hit *hit, struct reader_config *config,
				    struct compile *compile, __u32 group)
{
	struct v8_compile *own;

	if (!hit || !config || !compile)
		return 0;
	own = v8_part(compile);
	hit_time(hit);
	v8_measure_memory(hit, config, compile);
	if (compile->depth > 1)
		phase_end(hit, compile);
	if (group > own->group) {
		phase_end(hit, compile);
		own->group = group;
	}
	if (!compile->depth && own->group)
		phase_begin(hit, compile, own->group);
	hit->now_ns = 0;
	return 0;
}

/* Opens a compile's first group, which is charged with what has been allocated so far. */
static __always_inline void v8_first_group(struct hit *hit, struct compile *compile, __u32 group)
{
	if (!compile_has_phases(hit, compile))
		return;
	if (v8_part(compile)->zone)
		compile_memory(compile, 0, 0);
	v8_part(compile)->group = group;
	phase_begin(hit, compile, group);
}

/* ZoneStats::NewEmptyZone(). */
VERIFIED_ONCE int v8_zone_made(struct hit *hit, struct reader_config *config,
			       struct compile *compile, __u64 zone_stats, __u64 name)
{
	__u32 index, entry, group;
	struct v8_compile *own;
	__u64 offset;

	if (!hit || !config || !compile || compile->tier == V8_MAGLEV)
		return 0;
	own = v8_part(compile);
	if (!own->zone_stats)
		own->zone_stats = zone_stats;
	offset = name - config->bias - config->compile.phase_names;
	if (offset >= V8_PHASE_OFFSET_LIMIT)
		return 0;
	index = v8_phase_search(config, offset);
	entry = config->compile.phases[index % V8_PHASE_LIMIT];
	if (entry >> V8_PHASE_FLAG_BITS != offset)
		return 0; /* a zone that serves many phases */
	group = entry & V8_PHASE_GROUP;

	/* Wrappers between JavaScript and WebAssembly run such phases too, but never the first. */
	if (zone_stats != own->zone_stats) {
		if (group == V8_GROUP_BROKER && own->group == V8_GROUP_INITIALIZING)
			v8_check_fails(hit, config, V8_CHECK_TURBOFAN_JOB);
		return 0;
	}
	if (own->job && group == V8_GROUP_WASM_SELECTION)
		group = 0;
	else if (!own->job && group < V8_GROUP_WASM_OPTIMIZATION)
		group = V8_GROUP_WASM_OPTIMIZATION;
	v8_job_wake(compile);
	v8_between_phases(hit, config, compile, group);
	own->sets_up = entry & V8_PHASE_SETS_UP;
	if (group != V8_GROUP_FINALIZE_CODE)
		phase_begin(hit, compile, V8_PHASE_FIRST_ZONE + index);
	v8_job_rest(compile);
	return 0;
}

static __always_inline void v8_interlude(struct hit *hit, struct reader_config *config,
					 struct compile *compile, __u32 group)
{
	if (compile->depth && (group || !v8_part(compile)->sets_up))
		v8_between_phases(hit, config, compile, group);
}

/* A pass that runs again from within a later one, or from within itself, counts as part of that. */
static __always_inline void v8_maglev_pass(struct hit *hit, struct reader_config *config,
					   struct compile *compile, __u32 pass)
{
	struct open_phase *open = phase_top(compile);

	if (compile->tier != V8_MAGLEV || !open || open->phase >= pass)
		return;
	v8_between_phases(hit, config, compile, 0);
	phase_begin(hit, compile, pass);
}

#endif
