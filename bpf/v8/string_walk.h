/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finds the characters of a V8 string, for the reader and for the module. Each first defines
 * v8_peek(memory, address, size): a number of `size` bytes from the target, or 0 if unreadable.
 */
#ifndef JITSNOOP_V8_STRING_WALK_H
#define JITSNOOP_V8_STRING_WALK_H

#include "bpf/v8/heap_layout.h"

/* The bits of a string's instance type. */
#define V8_FIRST_NONSTRING_TYPE 0x80
#define V8_STRING_SHAPE 7
#define V8_STRING_IS_LATIN1 8
#define V8_STRING_IS_UNCACHED 0x10 /* external, and only a virtual call would find its data */

enum v8_string_shape {
	V8_STRING_FLAT = 0,
	V8_STRING_PAIR = 1,
	V8_STRING_EXTERNAL = 2,
	V8_STRING_SLICE = 3,
	V8_STRING_THIN = 5,
};

#define V8_NO_TYPE 0xffff

static __always_inline __u64 v8_field(const void *memory, __u64 object, __u32 offset)
{
	return v8_peek(memory, V8_FIELD(object, offset), 8);
}

static __always_inline __u32 v8_type(const void *memory, const struct v8_heap_layout *layout,
				     __u64 object)
{
	__u64 map = V8_IS_OBJECT(object) ? v8_field(memory, object, 0) : 0;
	/* 0 is the type of a string. The bit fields that follow it tell that from a failed read. */
	__u64 fields = V8_IS_OBJECT(map) ? v8_field(memory, map, layout->map_type) : 0;

	return fields ? (__u16)fields : V8_NO_TYPE;
}

/* 0 for what is not a string. */
static __always_inline __u32 v8_string_length(const void *memory,
					      const struct v8_heap_layout *layout, __u64 string)
{
	if (v8_type(memory, layout, string) >= V8_FIRST_NONSTRING_TYPE)
		return 0;
	return v8_peek(memory, V8_FIELD(string, layout->string_length), 4);
}

/* One step towards the characters, which are found once `width` is set. False at a dead end. */
static __always_inline bool v8_string_step(const void *memory, const struct v8_heap_layout *layout,
					   struct v8_string_walk *walk)
{
	__u64 string = walk->string, first;
	__u32 type = v8_type(memory, layout, string), first_length;

	if (type >= V8_FIRST_NONSTRING_TYPE)
		return false;
	switch (type & V8_STRING_SHAPE) {
	case V8_STRING_PAIR:
		first = v8_field(memory, string, layout->pair_first);
		first_length = v8_peek(memory, V8_FIELD(first, layout->string_length), 4);
		if (walk->from >= first_length) {
			walk->from -= first_length;
			walk->string = v8_field(memory, string, layout->pair_second);
			return true;
		}
		if (walk->count > first_length - walk->from)
			walk->count = first_length - walk->from;
		walk->string = first;
		return true;
	case V8_STRING_SLICE:
		walk->from += V8_SMI(v8_field(memory, string, layout->slice_offset));
		walk->string = v8_field(memory, string, layout->slice_parent);
		return true;
	case V8_STRING_THIN:
		walk->string = v8_field(memory, string, layout->thin_actual);
		return true;
	case V8_STRING_EXTERNAL:
		if (type & V8_STRING_IS_UNCACHED)
			return false;
		walk->external = true;
		walk->string = v8_field(memory, string, layout->external_characters);
		break;
	case V8_STRING_FLAT:
		walk->string = V8_FIELD(string, layout->string_characters);
		break;
	default:
		return false;
	}
	walk->width = type & V8_STRING_IS_LATIN1 ? 1 : 2;
	walk->string += (__u64)walk->from * walk->width;
	return true;
}

#endif
