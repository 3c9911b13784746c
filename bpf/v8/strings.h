/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads the target's memory, copies strings from V8's heap into the message, and hashes that. */
#ifndef JITSNOOP_V8_STRINGS_H
#define JITSNOOP_V8_STRINGS_H

#include "bpf/messages.h"

#define V8_READ(into, address) target_read(into, sizeof(*(into)), address)

static __always_inline __u64 v8_peek([[maybe_unused]] const void *memory, __u64 address, __u32 size)
{
	__u64 value = 0;

	target_read(&value, size, address);
	return value;
}

/* 0 if it cannot be read. */
static __always_inline __u64 v8_pointer_at(__u64 address)
{
	return v8_peek(nullptr, address, sizeof(__u64));
}

#include "bpf/v8/string_walk.h"

/* Enough for an inferred name of some twenty parts. */
#define V8_STRING_STEPS 1024
#define V8_PIECE_LIMIT 2000

static_assert(V8_SHORT_SOURCE_LIMIT <= V8_PIECE_LIMIT, "a short source is one piece");

/* bpf_loop() hands its callback a pointer to the stack. */
struct v8_loop {
	struct hit *hit;
};

/* Appends the characters that the walk has found. False if they were the last that fit. */
static __always_inline bool v8_piece_append(struct hit *hit)
{
	struct v8_heap_thread *own = &hit->own.heap;
	__u64 at = own->size, size = (__u64)own->walk.count * own->walk.width;
	__u64 room = own->size_limit - at - sizeof(__u16);
	__u16 header;

	if (at + sizeof(header) >= own->size_limit)
		return false;
	if (size > room)
		size = room & ~1ULL;
	if (!size)
		return false;
	barrier_var(at);
	barrier_var(size); /* or the verifier sees a test of `size - 1` */
	if (at > MESSAGE_DATA_SIZE - V8_PIECE_LIMIT - sizeof(header) || size > V8_PIECE_LIMIT ||
	    !target_read(&hit->message.data[at + sizeof(header)], size, own->walk.string))
		return false;
	header = size | (own->walk.width == 2 ? V8_PIECE_IS_WIDE : 0);
	__builtin_memcpy(&hit->message.data[at], &header, sizeof(header));
	own->size = at + sizeof(header) + size;
	own->copied += size / own->walk.width;
	return size < room - 1;
}

/* Each piece is found by a walk from the top, which needs no stack. */
static long v8_copy_step([[maybe_unused]] __u32 step, struct v8_loop *loop)
{
	struct reader_config *config = hit_config(loop->hit);
	struct v8_heap_thread *own = &loop->hit->own.heap;

	if (!config || !v8_string_step(nullptr, &config->heap, &own->walk))
		return 1;
	if (!own->walk.width)
		return 0;
	if (!v8_piece_append(loop->hit) || own->copied >= own->length)
		return 1;
	own->walk =
		(struct v8_string_walk){own->whole, own->copied, own->length - own->copied, 0, 0};
	return 0;
}

/*
 * Appends up to `limit` bytes of a string's pieces to the message, and returns its length: 0 for
 * what is no string. With a limit of 0 it only leaves the walk at the first piece.
 */
VERIFIED_ONCE __u32 v8_string_append(struct hit *hit, __u64 string, __u32 limit)
{
	struct v8_loop loop = {hit};
	struct reader_config *config;
	struct v8_heap_thread *own;

	if (!hit)
		return 0;
	config = hit_config(hit);
	if (!config)
		return 0;
	own = &hit->own.heap;
	own->whole = string;
	own->length = v8_string_length(nullptr, &config->heap, string);
	own->copied = 0;
	own->size_limit = own->size + limit;
	own->walk = (struct v8_string_walk){.string = string, .count = own->length};
	if (own->length)
		bpf_loop(V8_STRING_STEPS, v8_copy_step, &loop, 0);
	return own->length;
}

static long v8_hash_step(__u32 step, struct v8_loop *loop)
{
	struct v8_heap_thread *own = &loop->hit->own.heap;
	__u64 at = step * 8ULL, word;

	if (at >= own->size || at > MESSAGE_DATA_SIZE - 8)
		return 1;
	word = *(__u64 *)&loop->hit->message.data[at];
	if (own->size - at < 8)
		word &= (1ULL << (own->size - at) * 8) - 1;
	own->hash = id_mix(own->hash, word);
	return 0;
}

static __always_inline __u64 v8_message_hash(struct hit *hit)
{
	struct v8_loop loop = {hit};

	hit->own.heap.hash = 0;
	bpf_loop(MESSAGE_DATA_SIZE / 8, v8_hash_step, &loop, 0);
	return hit->own.heap.hash;
}

#endif
