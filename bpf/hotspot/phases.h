/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Phases and their memory. A phase is the life of a TraceTime object, which the VM makes whether
 * or not it was asked to time anything.
 *
 * Only the growth of an arena traps. To see what has been given back, the reader reads the sizes
 * of the arenas that have grown: when a phase begins, and when growth may have made a peak.
 */
#ifndef JITSNOOP_HOTSPOT_PHASES_H
#define JITSNOOP_HOTSPOT_PHASES_H

#include "bpf/hotspot/thread.h"

#define SMALLEST_CHUNK 32728

static __always_inline struct grown_arena *arena_at(struct reader_thread *own, __u64 index)
{
	barrier_var(index);
	return &own->arenas[index % ARENA_LIMIT];
}

/* Takes note of what an arena has given back, and forgets it if that is all. True if it stays. */
VERIFIED_ONCE int arena_settle(struct reader_thread *own, __u32 index, __u32 size_offset)
{
	struct grown_arena *arena;
	__u64 size;

	if (!own)
		return false;
	arena = arena_at(own, index);
	peek(&size, arena->address + size_offset);
	/* It cannot have grown unseen, so then it is gone and its place holds something else. */
	if (size > arena->size || size < arena->base)
		size = arena->base;
	own->held -= arena->size - size;
	arena->size = size;
	if (size > arena->base)
		return true;
	*arena = *arena_at(own, --own->arena_count);
	return false;
}

/* Settles those that last grew while the compile's allocation went from `since` to `until`. */
VERIFIED_ONCE int arenas_settle(struct reader_thread *own, __u32 size_offset, __u64 since,
				__u64 until)
{
	/* From the end, since the last takes the place of one that is forgotten. */
	__u64 index = own ? own->arena_count : 0;

#pragma nounroll
	for (int step = 0; step < ARENA_LIMIT && index; step++) {
		index = (index - 1) % ARENA_LIMIT;
		if (own->arenas[index].grown_at - since < until - since)
			arena_settle(own, index, size_offset);
	}
	return 0;
}

/* Its index, or ARENA_LIMIT. */
VERIFIED_ONCE int arena_find(struct reader_thread *own, __u64 address)
{
#pragma nounroll
	for (__u32 index = 0; own && index < ARENA_LIMIT && index < own->arena_count; index++)
		if (own->arenas[index].address == address)
			return index;
	return ARENA_LIMIT;
}

VERIFIED_ONCE int on_arena_grow(struct hit *hit, __u64 address, __u64 request)
{
	struct reader_config *config = hit ? hit_config(hit) : NULL;
	__u64 chunk = request > SMALLEST_CHUNK ? (request + 7) & ~7ULL : SMALLEST_CHUNK;
	struct reader_thread *own;
	struct grown_arena *arena;
	struct compile *compile;
	struct open_phase *top;
	__u32 index, size_offset;

	if (!config || !hit->own.counts_memory)
		return 0;
	compile = current_compile(hit);
	if (!compile)
		return 0;
	own = &hit->own;
	size_offset = config->layout.arena_size;
	index = arena_find(own, address);
	if (index == ARENA_LIMIT || !arena_settle(own, index, size_offset)) {
		if (own->arena_count == ARENA_LIMIT) {
			own->counts_memory = false;
			compile->allocated = UNKNOWN;
			return 0;
		}
		index = own->arena_count++;
		arena = arena_at(own, index);
		arena->address = address;
		peek(&arena->base, address + size_offset);
		arena->size = arena->base;
	}
	arena = arena_at(own, index);
	arena->size += chunk;
	arena->grown_at = own->allocated;
	own->allocated += chunk;
	own->held += chunk;
	/* What was taken before a phase began is, as a rule, given back only after it. */
	top = phase_top(compile);
	if (own->held > (top ? top->peak : compile->peak))
		arenas_settle(own, size_offset, top ? top->allocated : 0, own->allocated - chunk);
	compile_memory(compile, own->allocated, own->held);
	return 0;
}

/* Before it matches instructions, C2 hands all its nodes to another arena. */
static __always_inline void on_arena_move(struct hit *hit, __u64 from, __u64 to)
{
	__u32 index = arena_find(&hit->own, from);

	if (index != ARENA_LIMIT)
		arena_at(&hit->own, index)->address = to;
}

static __always_inline struct open_timer *timer_top(struct reader_thread *own)
{
	__u64 index = own->timer_count - 1;

	barrier_var(index);
	return &own->timers[index % MAX_PHASE_DEPTH];
}

/* A compile whose begin was missed has no figures, but the module can show where it is. */
static __always_inline void show_late_phase(struct hit *hit, struct reader_config *config)
{
	config->late_phases[hit->tid % HOTSPOT_LATE_SLOTS] =
		(__u64)hit->tid << 32 | (hit->own.timer_count ? timer_top(&hit->own)->phase : 0);
}

/* Ends phases until `depth` are left. */
VERIFIED_ONCE int on_phases_end(struct hit *hit, __u32 depth)
{
	struct reader_config *config;
	struct compile *compile;

	if (!hit || hit->own.timer_count <= depth)
		return 0;
	hit->own.timer_count = depth;
	compile = current_compile(hit);
	if (compile)
		return phases_end_to(hit, compile, depth);
	config = hit_config(hit);
	if (config)
		show_late_phase(hit, config);
	return 0;
}

/* The destructor also runs for objects that are no phase. */
static __always_inline void on_phase_end(struct hit *hit, __u64 object)
{
	if (hit->own.timer_count && timer_top(&hit->own)->object == object)
		on_phases_end(hit, hit->own.timer_count - 1);
}

VERIFIED_ONCE int phase_open(struct hit *hit, __u64 object, __u64 phase)
{
	struct reader_config *config = hit ? hit_config(hit) : NULL;
	struct reader_thread *own;
	struct compile *compile;

	if (!config)
		return 0;
	own = &hit->own;
	if (own->timer_count == MAX_PHASE_DEPTH) {
		hit_lost(hit, LOST_PHASE_DEPTH);
		return 0;
	}
	own->timer_count++;
	*timer_top(own) = (struct open_timer){object, phase};

	compile = current_compile(hit);
	if (!compile) {
		show_late_phase(hit, config);
		return 0;
	}
	if (own->counts_memory) {
		arenas_settle(own, config->layout.arena_size, 0, own->allocated);
		compile_memory(compile, own->allocated, own->held);
	}
	phase_begin(hit, compile, phase);
	return 0;
}

/* C1's first timer, and those of neither compiler, span the whole compile and are no phase. */
static __always_inline void on_phase_begin(struct hit *hit, __u64 object, __u64 title, __u64 timer)
{
	struct reader_config *config = hit_config(hit);
	__u64 index;

	if (!config)
		return;
	timer -= config->bias;
	if (timer - config->c2_timers < config->c2_timers_size) {
		phase_open(hit, object, title - config->bias);
	} else if (timer - config->c1_timers < config->c1_timers_size) {
		index = (timer - config->c1_timers) / config->timer_size % HOTSPOT_C1_TIMER_LIMIT;
		if (config->c1_depths[index])
			on_phases_end(hit, config->c1_depths[index] - 1);
		if (index)
			phase_open(hit, object, index);
	}
}

#endif
