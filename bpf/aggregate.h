/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Follows a compile from its begin to its end: its clock, its nested phases and its memory.
 * A compile may move between threads, but only one works on it at a time.
 *
 * The clock is hit_time(). A reader that knows when something really happened may set
 * hit->now_ns to that before a call.
 */
#ifndef JITSNOOP_AGGREGATE_H
#define JITSNOOP_AGGREGATE_H

#include "bpf/totals.h"

/* `key` is any word that no other compile of the target has meanwhile, such as a job's address. */
static __always_inline struct compile *compile_find(const struct hit *hit, __u64 key)
{
	__u64 item = table_key(hit->target, 0, key);

	return bpf_map_lookup_elem(&in_flight, &item);
}

/* Forgets a compile, and counts nothing. The pointer to it is then dead. */
static __always_inline bool compile_drop(const struct hit *hit, __u64 key)
{
	__u64 item = table_key(hit->target, 0, key);

	if (bpf_map_delete_elem(&in_flight, &item))
		return false;
	quota_release(hit->target, TABLE_IN_FLIGHT);
	return true;
}

VERIFIED_ONCE int compile_insert(struct hit *hit, __u64 key, __u64 tier, __u64 function,
				 __u64 flags)
{
	struct compile *compile;

	if (!hit)
		return 0;
	if (compile_find(hit, key) && compile_drop(hit, key))
		hit_lost(hit, LOST_ABANDONED);
	compile = table_insert(&in_flight, table_key(hit->target, 0, key), hit->target,
			       TABLE_IN_FLIGHT);
	if (!compile) {
		hit_lost(hit, LOST_IN_FLIGHT_LIMIT);
		return 0;
	}
	compile->key = key;
	compile->tier = tier;
	compile->function = function;
	compile->flags = flags;
	compile->code_bytes = UNKNOWN;
	compile->wait_ns = UNKNOWN;
	compile->allocated = UNKNOWN;
	compile->epoch = hit->epoch;
	compile->tid = hit->tid;
	compile->resumed_ns = hit_time(hit);
	entry_publish(&compile->target, hit->target);
	return 0;
}

/* nullptr if there is no room, which is counted. */
static __always_inline struct compile *compile_begin(struct hit *hit, __u64 key, __u64 tier,
						     __u64 function, __u64 flags)
{
	compile_insert(hit, key, tier, function, flags);
	return compile_find(hit, key);
}

static __always_inline __u64 difference_or_zero(__u64 larger, __u64 smaller)
{
	if (larger <= smaller)
		return 0;
	barrier_var(larger); /* clang's saturating subtraction takes two branches */
	return larger - smaller;
}

/* The work that the compile has had up to now. */
static __always_inline __u64 compile_clock(struct hit *hit, const struct compile *compile)
{
	if (!compile->resumed_ns)
		return compile->work_ns;
	return compile->work_ns + difference_or_zero(hit_time(hit), compile->resumed_ns);
}

/* Puts a stretch of work on the timeline. `compile` gives its names and bytes. */
VERIFIED_ONCE int work_event(struct hit *hit, const struct compile *compile, __u64 flags)
{
	struct timeline_event *event;

	if (!hit || !compile)
		return 0;
	event = event_reserve(hit, RECORD_WORK);
	if (!event)
		return 0;
	event->flags = compile->flags | flags;
	event->start_ns = compile->resumed_ns ? compile->resumed_ns : hit_time(hit);
	event->duration_ns = difference_or_zero(hit_time(hit), event->start_ns);
	event->compile = compile->key;
	event->tier = compile->tier;
	event->function = compile->function;
	event->id = compile->bailout;
	event->alloc_bytes = compile->allocated;
	event->held_bytes = compile->allocated == UNKNOWN ? UNKNOWN : compile->held;
	event->code_bytes = compile->code_bytes;
	event_submit(event);
	return 0;
}

/* The compile stops work here. The clocks of its open phases stand still as well. */
VERIFIED_ONCE int compile_pause(struct hit *hit, struct compile *compile)
{
	if (!hit || !compile || !compile->resumed_ns)
		return 0;
	if (hit->tracing)
		work_event(hit, compile, 0);
	compile->work_ns = compile_clock(hit, compile);
	compile->resumed_ns = 0;
	compile->paused_ns = hit_time(hit);
	return 0;
}

/* It goes on, on this thread. The pause is added to wait_ns. */
VERIFIED_ONCE int compile_resume(struct hit *hit, struct compile *compile)
{
	if (!hit || !compile || compile->resumed_ns)
		return 0;
	if (compile->wait_ns == UNKNOWN)
		compile->wait_ns = 0;
	compile->wait_ns += difference_or_zero(hit_time(hit), compile->paused_ns);
	compile->resumed_ns = hit_time(hit);
	compile->tid = hit->tid;
	return 0;
}

/* The innermost phase that is measured, or nullptr. */
static __always_inline struct open_phase *phase_top(struct compile *compile)
{
	__u64 depth = compile->depth;

	if (!depth)
		return nullptr;
	if (depth > MAX_PHASE_DEPTH)
		depth = MAX_PHASE_DEPTH;
	barrier_var(depth); /* or clang drops the remainder, which the verifier needs */
	return &compile->stack[(depth - 1) % MAX_PHASE_DEPTH];
}

/*
 * The bytes that the compile has allocated in all, and those that it holds now. Call it before
 * phase_begin(), phase_end() and compile_end(), and whenever `held` may be at a peak.
 */
VERIFIED_ONCE int compile_memory(struct compile *compile, __u64 allocated, __u64 held)
{
	struct open_phase *top;

	if (!compile)
		return 0;
	compile->allocated = allocated;
	compile->held = held;
	if (held > compile->peak)
		compile->peak = held;
	top = phase_top(compile);
	if (top && held > top->peak)
		top->peak = held;
	return 0;
}

/* False if phase probes have come or gone since the compile began: its nesting is then unknown. */
static __always_inline bool compile_has_phases(const struct hit *hit, const struct compile *compile)
{
	return hit->wants_phases && compile->epoch == hit->epoch;
}

VERIFIED_ONCE int phase_begin(struct hit *hit, struct compile *compile, __u64 phase)
{
	struct open_phase *top;

	if (!hit || !compile || !compile_has_phases(hit, compile))
		return 0;
	if (++compile->depth > MAX_PHASE_DEPTH) {
		hit_lost(hit, LOST_PHASE_DEPTH);
		return 0;
	}
	top = phase_top(compile);
	if (top)
		*top = (struct open_phase){
			.phase = phase,
			.began_ns = compile_clock(hit, compile),
			.allocated = compile->allocated,
			.held = compile->held,
			.peak = compile->held,
		};
	return 0;
}

/* Ends the innermost phase, if there is one. */
VERIFIED_ONCE int phase_end(struct hit *hit, struct compile *compile)
{
	struct phase_sample sample = {.alloc_bytes = UNKNOWN};
	struct open_phase *ended, *parent;

	if (!hit || !compile || !compile_has_phases(hit, compile))
		return 0;
	ended = phase_top(compile);
	if (!ended || compile->depth-- > MAX_PHASE_DEPTH)
		return 0;

	sample.phase = ended->phase;
	sample.time_ns = difference_or_zero(compile_clock(hit, compile), ended->began_ns);
	sample.self_ns = difference_or_zero(sample.time_ns, ended->inner_ns);
	sample.start_ns = hit_time(hit) - sample.time_ns;
	if (ended->allocated != UNKNOWN && compile->allocated != UNKNOWN) {
		sample.alloc_bytes = difference_or_zero(compile->allocated, ended->allocated);
		sample.abs_peak_bytes = ended->peak;
		sample.peak_bytes = ended->peak - ended->held;
		sample.self_peak_bytes = difference_or_zero(sample.peak_bytes, ended->inner_peak);
	}
	parent = phase_top(compile);
	if (parent) {
		sample.parent = parent->phase;
		parent->inner_ns += sample.time_ns;
		parent->inner_peak += sample.peak_bytes;
		if (ended->peak > parent->peak)
			parent->peak = ended->peak;
	}
	phase_add(hit, compile, &sample);
	return 0;
}

/* Ends the phases that are open, until `depth` of them are left. */
VERIFIED_ONCE int phases_end_to(struct hit *hit, struct compile *compile, __u32 depth)
{
	if (!hit || !compile)
		return 0;
	if (compile->depth > MAX_PHASE_DEPTH && depth <= MAX_PHASE_DEPTH)
		compile->depth = MAX_PHASE_DEPTH;
#pragma nounroll
	for (int ended = 0; ended < MAX_PHASE_DEPTH && compile->depth > depth; ended++)
		phase_end(hit, compile);
	return 0;
}

/* Ends its open phases, counts it and forgets it. The pointer to it is then dead. */
VERIFIED_ONCE int compile_end(struct hit *hit, struct compile *compile)
{
	struct compile_sample sample;

	if (!hit || !compile)
		return 0;
	if (compile->depth)
		phases_end_to(hit, compile, 0);
	if (hit->tracing)
		work_event(hit, compile, EVENT_ENDS_COMPILE);
	sample = (struct compile_sample){
		.tier = compile->tier,
		.function = compile->function,
		.flags = compile->flags,
		.bailout = compile->bailout,
		.time_ns = compile_clock(hit, compile),
		.wait_ns = compile->wait_ns,
		.alloc_bytes = compile->allocated,
		.peak_bytes = compile->peak,
		.code_bytes = compile->code_bytes,
		.slowest_phase = compile->slowest_phase,
		.largest_phase = compile->largest_phase,
	};
	compile_drop(hit, compile->key);
	compile_add(hit, &sample);
	return 0;
}

#endif
