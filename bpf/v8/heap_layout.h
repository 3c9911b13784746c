/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where V8's heap objects keep what names a function, and the messages that carry it. */
#ifndef JITSNOOP_V8_HEAP_LAYOUT_H
#define JITSNOOP_V8_HEAP_LAYOUT_H

#include "bpf/shared.h"

/* A pointer to a heap object is odd. A small integer (Smi) is the upper half of an even word. */
#define V8_IS_OBJECT(tagged) ((tagged) & 1)
#define V8_FIELD(tagged, offset) ((tagged) - 1 + (offset))
#define V8_SMI(tagged) ((__s32)((tagged) >> 32))
#define V8_STRONG(maybe_weak) ((maybe_weak) & ~2ULL)

/* A SharedFunctionInfo (SFI) is read in one piece, of at most this many words. */
#define V8_SFI_WORDS 16

/* Offsets, and instance types. */
struct v8_heap_layout {
	__u16 map_type;
	__u16 sfi_type;
	__u16 scope_type;
	__u16 script_type;
	__u16 debug_info_type;

	__u16 function_sfi;
	__u16 sfi_scope;
	__u16 sfi_script;
	__u16 sfi_number; /* int32: which function of its script it is; 0 is the top level */

	__u16 scope_local_count;
	__u16 scope_position; /* 0 where the position follows the names */
	__u16 scope_locals;

	__u16 script_source;
	__u16 script_name; /* the line offset and the column offset follow */
	__u16 script_id;
	__u16 script_caller; /* the SFI that called eval */

	__u16 string_length;
	__u16 string_characters;
	__u16 pair_first;
	__u16 pair_second;
	__u16 slice_parent;
	__u16 slice_offset;
	__u16 thin_actual;
	__u16 external_characters;
};

/* The place in a string that the next step of a walk looks at. */
struct v8_string_walk {
	__u64 string; /* in the end, the address of the characters */
	__u32 from;
	__u32 count; /* at most this many; in the end, how many lie together */
	__u32 width; /* 0, and in the end the bytes of a character */
	__u32 external;
};

/*
 * A string in a message is a series of pieces. Each is a 16-bit count of bytes, with this bit for
 * UTF-16 instead of Latin-1, and those bytes.
 */
#define V8_PIECE_IS_WIDE 0x8000

#define V8_FUNCTION_NAME_LIMIT 512 /* bytes of pieces */
#define V8_SCRIPT_NAME_LIMIT 1024
/* A source this short is copied, since that of an eval may be collected before the module looks. */
#define V8_SHORT_SOURCE_LIMIT 2000

/* How the module finds a Script. The garbage collector may have moved it by then. */
struct v8_script_sighting {
	__u64 address;
	__s32 id; /* within its isolate */
	__u32 zero;
};

/* The pieces of its name follow, and then those of its source if that is short. */
struct v8_script_message {
	struct v8_script_sighting sighting;
	__u64 external; /* the address of the source, if it lies outside the heap */
	__u32 width;
	__u32 length;
	__s32 line_offset;
	__s32 column_offset;
	__u32 name_size;
	__u16 is_cut;
	__u16 is_eval; /* it has no name, and the one that follows is its caller's */
};

/* The pieces of its name follow. */
struct v8_function_message {
	struct v8_script_sighting sighting;
	__u64 script;
	__s32 position; /* in characters from the start of the source */
	__u32 is_cut;	/* the name was too long, or of too many pieces */
};

#define V8_RECENT_SCRIPTS 16

struct v8_heap_thread {
	__u64 sfi_map; /* the last that proved to be the map of an SFI */
	__u64 sfi[V8_SFI_WORDS];
	__u64 script; /* the id of the script of the function that was seen last */
	struct v8_script_sighting sighting;
	struct {
		__u64 sighting; /* a hash */
		__u64 script;
	} recent[V8_RECENT_SCRIPTS];

	/* A string on its way into the message. */
	struct v8_string_walk walk;
	__u64 whole;
	__u32 length;
	__u32 copied;
	__u32 size; /* of the message */
	__u32 size_limit;
	__u64 hash;
};

#endif
