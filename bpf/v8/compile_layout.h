/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where V8's compilers keep their state, and the ids that the reader gives to what it sees. */
#ifndef JITSNOOP_V8_COMPILE_LAYOUT_H
#define JITSNOOP_V8_COMPILE_LAYOUT_H

#include "bpf/shared.h"

/* A small object, or the start of one, read in one piece. Layouts count its fields in words. */
#define V8_BLOCK_WORDS 8

struct v8_block {
	__u64 words[V8_BLOCK_WORDS];
};

#define V8_WORD(block, index) ((block)->words[(index) % V8_BLOCK_WORDS])

/* A Zone is an arena. A ZoneStats lists the zones of one Turbofan pipeline. All in words. */
struct v8_zone_layout {
	__u8 allocated; /* in the segments before the current one */
	__u8 position;
	__u8 segment;
	__u8 name;
	__u8 segment_header; /* in bytes; 0 if the layout is unknown */

	__u8 stats_begin; /* of an array of pointers to the live zones */
	__u8 stats_end;
	__u8 stats_peak;
	__u8 stats_returned; /* bytes of the zones that are gone */
};

#define V8_LIVE_ZONE_LIMIT 32

static inline __attribute__((always_inline)) __u64 v8_zone_size(const struct v8_zone_layout *layout,
								const struct v8_block *zone)
{
	__u64 segment = V8_WORD(zone, layout->segment);
	__u64 used = V8_WORD(zone, layout->position) - segment - layout->segment_header;

	return V8_WORD(zone, layout->allocated) + (segment ? used : 0);
}

/* The zone that outlives a compile's phases. Its name proves that we have found it. */
struct v8_outer_zone {
	__u64 name;   /* an address in the image; 0 if the zone was not found */
	__s64 offset; /* in Turbofan's job, in Maglev's info, else from the stack pointer */
};

struct v8_job_layout {
	struct v8_outer_zone zone;
	__u16 zone_stats;
	__u16 info;
	__u16 info_function; /* a handle: Turbofan's to an SFI, Maglev's to a JSFunction */
	__u16 info_osr;
	__u16 reason; /* in Turbofan's info, in Maglev's job */
};

enum v8_stage {
	V8_STAGE_PREPARE,
	V8_STAGE_EXECUTE, /* the only one that may run on another thread */
	V8_STAGE_FINALIZE,
	V8_STAGE_COUNT,
};

/* The entries into the optimising and the baseline compiler for WebAssembly. */
enum v8_wasm_entry {
	V8_WASM_ENTRY_LIFTOFF,
	V8_WASM_ENTRY_TURBOFAN,
	V8_WASM_ENTRY_TURBOSHAFT,
	V8_WASM_ENTRY_COUNT,
};

struct v8_wasm_layout {
	struct v8_outer_zone zone;
	bool body_is_fourth; /* else the third argument, counting the pointer to the result */
	bool body_is_indirect;
};

/*
 * Ids of phases. The groups are in the order in which a compile passes through them, and so are
 * Maglev's passes. A phase that has a zone is V8_PHASE_FIRST_ZONE plus its index in `phases`.
 */
enum v8_phase {
	V8_GROUP_INITIALIZING = 1,
	V8_GROUP_BROKER,
	V8_GROUP_GRAPH_CREATION,
	V8_GROUP_LOWERING,
	V8_GROUP_BLOCK_BUILDING,
	V8_GROUP_TURBOSHAFT,
	V8_GROUP_WASM_INITIALIZING,
	V8_GROUP_WASM_OPTIMIZATION,
	V8_GROUP_WASM_SELECTION,
	V8_GROUP_REGISTER_ALLOCATION,
	V8_GROUP_CODE_GENERATION,
	V8_GROUP_FINALIZE_CODE, /* its one phase has the same name */
	V8_GROUP_MAGLEV_STAGES,
	V8_PHASE_FIRST_MAGLEV_PASS = V8_GROUP_MAGLEV_STAGES + V8_STAGE_COUNT,
	V8_PHASE_FIRST_ZONE = 64,
};

/* An entry of `phases`: where a name lies, counted from `phase_names`, and these low bits. */
#define V8_PHASE_GROUP 0xf    /* the one that it opens, or 0 */
#define V8_PHASE_SETS_UP 0x10 /* it does itself what is an interlude after other phases */
#define V8_PHASE_FLAG_BITS 5
#define V8_PHASE_OFFSET_LIMIT ((1U << (32 - V8_PHASE_FLAG_BITS)) - 1)
#define V8_PHASE_LIMIT 256

/* Ids of the kinds of code. */
enum v8_tag {
	V8_TAG_PROLOGUE = 1,
	V8_TAG_MOVES,
	V8_TAG_OUT_OF_LINE,
	V8_TAG_DEOPT_EXITS,
	V8_TAG_JUMP_TABLES,
	V8_TAG_METADATA,
	V8_TAG_FIRST_OPCODE = 16,
	V8_TAG_FIRST_NODE = 1024,
};

#define V8_OPCODE_MASK 0x1ff

/* Three fields in the midst of an Assembler. */
struct v8_assembler {
	__u64 buffer;
	__u64 unused;
	__u64 next_instruction;
};

/* A bailout is V8's own reason, which is a byte, or this. */
#define V8_BAILOUT_DISCARDED 256

struct v8_compile_layout {
	struct v8_zone_layout zones;
	__u8 job_state;	 /* in words */
	__u8 job_timers; /* microseconds for each stage, in words */
	struct v8_job_layout maglev;
	struct v8_job_layout turbofan;
	__u16 sparkplug_function;
	struct v8_wasm_layout wasm[V8_WASM_ENTRY_COUNT];

	__u16 assembler_buffer; /* the offset of a struct v8_assembler */
	__u16 generator_buffer; /* the same, from the start of a CodeGenerator */

	__u32 wasm_modules_freed; /* a new module may have the very addresses of such a one */
	__u64 phase_names;
	__u32 phases[V8_PHASE_LIMIT]; /* sorted, and filled up with ones */
};

#define V8_WASM_MAGIC 0x000000016d736100ULL

struct v8_wasm_message {
	__u64 module;	      /* its bytes, or 0 while it is still being streamed */
	__u64 sample_address; /* the last word of the body, which shows that it is still there */
	__u64 sample;
	__u32 index;
	__u32 modules_freed;
};

/* The reader's part of a compile in flight. */
struct v8_compile {
	__u64 job; /* 0 for WebAssembly */
	__u64 info;
	__u64 zone_stats; /* 0 for Maglev, and for WebAssembly until it is seen */
	__u64 zone;	  /* 0 if memory is not measured */
	__u64 zone_name;
	__u64 stage_began_ns; /* 0 between stages */
	__u64 assembler;      /* the address of its struct v8_assembler, once a hook has shown it */
	__u32 stage;
	__u32 group;
	__u32 tag; /* of the code from `tag_offset` on */
	__u32 tag_offset;
	bool sets_up; /* of the open phase */
};

static_assert(sizeof(struct v8_compile) <= READER_COMPILE_SIZE, "too large");

/* A compile by one of the quick tiers, which stays on its thread and has no phases. */
struct v8_quick_compile {
	__u64 tier; /* 0 if there is none */
	__u64 began_ns;
	__u64 function; /* for JavaScript, a handle to the SFI until the end */
	__u64 zone;
	__u64 key; /* of its stand-in among the compiles in flight, or 0 */
	__u32 epoch;
};

struct v8_compile_thread {
	__u64 current; /* the key of the compile that this thread worked on last */
	struct v8_quick_compile quick;
	__u64 wasm_module; /* a hash of the last that the collector was woken for */
	__u32 wasm_index;
	__u32 wasm_body_size;
	bool has_wasm_index;
	struct v8_block job;
	__u64 zone_list[V8_LIVE_ZONE_LIMIT];
};

#endif
