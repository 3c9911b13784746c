/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A compile's memory, which lies in arenas. Only the growth of an arena traps. To see what has been
 * given back, the reader reads the sizes of the arenas that have grown: when a phase begins, and
 * when growth may have made a peak.
 *
 * Sizes at the edges of phases would not do alone, since many of C2's phases give back before
 * their end what they have taken.
 */
#ifndef JITSNOOP_HOTSPOT_ARENAS_H
#define JITSNOOP_HOTSPOT_ARENAS_H

#include "bpf/hotspot/thread.h"

#define SMALLEST_CHUNK 32728

static __always_inline struct grown_arena *arena_at(struct reader_thread *own, __u64 index)
{
	barrier_var(index);
	return &own->arenas[index % ARENA_LIMIT];
}

/* Takes note of what an arena has given back. False if that is all that the compile had added. */
static __always_inline bool arena_shrink(struct reader_thread *own, struct grown_arena *arena,
					 __u64 size)
{
	/* It cannot have grown unseen, so then it is gone and its place holds something else. */
	if (size > arena->size || size < arena->base)
		size = arena->base;
	own->held -= arena->size - size;
	arena->size = size;
	return size > arena->base;
}

/* Reads the sizes of those that last grew while `allocated` went from `since` to `until`. */
VERIFIED_ONCE int arenas_settle(struct reader_thread *own, __u32 size_offset, __u64 since,
				__u64 until)
{
	/* From the end, since the last takes the place of one that is forgotten. */
	__u64 index = own ? own->arena_count : 0;

#pragma nounroll
	for (int step = 0; step < ARENA_LIMIT && index; step++) {
		struct grown_arena *arena = arena_at(own, --index);
		__u64 size;

		if (arena->grown_at - since >= until - since)
			continue;
		peek(&size, arena->address + size_offset);
		if (!arena_shrink(own, arena, size))
			*arena = *arena_at(own, --own->arena_count);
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

/* The entry of an arena that is about to grow, up to date. nullptr if there is no room for it. */
static __always_inline struct grown_arena *arena_get(struct reader_thread *own, __u64 address,
						     __u32 size_offset)
{
	__u32 index = arena_find(own, address);
	struct grown_arena *arena;
	__u64 size;

	peek(&size, address + size_offset);
	if (index != ARENA_LIMIT) {
		arena = arena_at(own, index);
		if (arena_shrink(own, arena, size))
			return arena;
	} else {
		if (own->arena_count == ARENA_LIMIT)
			arenas_settle(own, size_offset, 0, own->allocated);
		if (own->arena_count == ARENA_LIMIT)
			return nullptr;
		arena = arena_at(own, own->arena_count++);
	}
	*arena = (struct grown_arena){.address = address, .base = size, .size = size};
	return arena;
}

static __always_inline void on_arena_grow(struct hit *hit, const struct reader_config *config,
					  __u64 address, __u64 request)
{
	__u64 chunk = request > SMALLEST_CHUNK ? (request + 7) & ~7ULL : SMALLEST_CHUNK;
	struct reader_thread *own = &hit->own;
	struct compile *compile = own->counts_memory ? current_compile(hit) : nullptr;
	struct grown_arena *arena;
	struct open_phase *top;

	if (!compile)
		return;
	arena = arena_get(own, address, config->layout.arena_size);
	if (!arena) {
		hit_lost(hit, LOST_FAILED_CHECK);
		own->counts_memory = false;
		compile->allocated = UNKNOWN;
		return;
	}
	arena->size += chunk;
	arena->grown_at = own->allocated;
	own->allocated += chunk;
	own->held += chunk;
	/* What was taken before a phase began is, as a rule, given back only after it. */
	top = phase_top(compile);
	if (own->arena_count > 1 && own->held > (top ? top->peak : compile->peak))
		arenas_settle(own, config->layout.arena_size, top ? top->allocated : 0,
			      own->allocated - chunk);
	compile_memory(compile, own->allocated, own->held);
}

/* Before it matches instructions, the C2 of 17 and 21 hands all its nodes to another arena. */
static __always_inline void on_arena_move(struct hit *hit, __u64 from, __u64 to)
{
	__u32 index = arena_find(&hit->own, from);

	if (index != ARENA_LIMIT)
		arena_at(&hit->own, index)->address = to;
}

/* Before a phase begins, so that it starts from what the compile holds now. */
static __always_inline void memory_update(struct reader_thread *own, struct compile *compile,
					  const struct reader_config *config)
{
	if (!own->counts_memory || !own->arena_count)
		return;
	arenas_settle(own, config->layout.arena_size, 0, own->allocated);
	if (own->held != compile->held)
		compile_memory(compile, own->allocated, own->held);
}

#endif
