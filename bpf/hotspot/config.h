/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What HotSpot's reader and its module tell each other. */
#ifndef JITSNOOP_HOTSPOT_CONFIG_H
#define JITSNOOP_HOTSPOT_CONFIG_H

#include "bpf/shared.h"

enum hotspot_hook {
	HOTSPOT_COMPILE_BEGIN,
	HOTSPOT_COMPILE_END,
	HOTSPOT_NMETHOD,
	HOTSPOT_BAR, /* its argument is whether it concerns only OSR */
	HOTSPOT_CACHE_FULL,
	HOTSPOT_PHASE_BEGIN,
	HOTSPOT_PHASE_END,
	HOTSPOT_PHASES_END, /* its argument is how many stay open */
	HOTSPOT_ARENA_GROW,
	HOTSPOT_ARENA_MOVE,
	HOTSPOT_TRAP,
	HOTSPOT_C1_EXIT, /* its argument is a cause */
	HOTSPOT_UNPACK,
	HOTSPOT_CODE_BEGIN,
	HOTSPOT_NODE_BEGIN,
	HOTSPOT_TAG_BEGIN, /* its argument is the tag */
	/* The argument of these is the offset of a register in struct pt_regs. */
	HOTSPOT_NODE_END,   /* the node */
	HOTSPOT_USDT_BEGIN, /* the compiler's name */
	HOTSPOT_USDT_END,   /* the task */
	HOTSPOT_USDT_LOAD,  /* the size of the code */
};

enum hotspot_tier {
	HOTSPOT_C1 = 1,
	HOTSPOT_C2,
};

/* Any other tag is where a node's vtable pointer leads in libjvm. */
enum hotspot_tag {
	HOTSPOT_TAG_SLOW_PATHS = 1,
	HOTSPOT_TAG_BARRIER_STUBS,
	HOTSPOT_TAG_PADDING,
	HOTSPOT_TAG_COUNT,
};

enum hotspot_message {
	HOTSPOT_MESSAGE_METHOD = NAME_PRIVATE, /* struct method_text */
	HOTSPOT_MESSAGE_DEOPT,		       /* struct deopt_site */
	HOTSPOT_MESSAGE_CACHE_FULL,
};

/* Checks that only a hit can make. */
enum hotspot_check {
	HOTSPOT_CHECK_TASK,
	HOTSPOT_CHECK_FRAMES,
	HOTSPOT_CHECK_SECTION,
	HOTSPOT_CHECK_COUNT,
};

/* Offsets of fields, and sizes of classes. */
struct hotspot_layout {
	__u32 task_method;
	__u32 task_level;
	__u32 task_outcome;
	__u32 task_times;
	__u32 task_failure;
	__u32 method_const;
	__u32 const_pool;
	__u32 const_words;
	__u32 const_flags;
	__u32 const_has_lines; /* a bit of the flags */
	__u32 const_code_size;
	__u32 const_name;
	__u32 const_size;
	__u32 pool_holder;
	__u32 pool_source;
	__u32 pool_size;
	__u32 klass_name;
	__u32 klass_pool;
	__u32 symbol_hash;
	__u32 symbol_length;
	__u32 symbol_body;
	__u32 nmethod_method;
	__u32 nmethod_level;
	__u32 nmethod_stubs;
	__u32 nmethod_code;
	__u32 code_is_pointer; /* whether nmethod_code is a pointer or an offset */
	__u32 thread_vframes;
	__u32 vframes_count;
	__u32 vframes_nmethod;
	__u32 vframes_first;
	__u32 vframe_size;
	__u32 vframe_bci;
	__u32 vframe_method;
	__u32 arena_size;
	__u32 section;		  /* of instructions, in what a node is emitted to */
	__u32 section_is_pointer; /* whether that holds the section or points to it */
};

#define HOTSPOT_LATE_SLOTS 64
#define HOTSPOT_C1_TIMER_LIMIT 32

/*
 * The id of a C1 phase is the index of its timer. That of a C2 phase, and of most bailouts, is the
 * address of its text in libjvm, less the bias.
 */
struct reader_config {
	struct hotspot_layout layout;
	__u64 bias;
	__u64 image_size;
	__u64 clock_base; /* the zero of the VM's clock; 0 if unknown */
	__u64 c1_timers;  /* less the bias */
	__u64 c1_timers_size;
	__u64 timer_size;
	__u64 c2_timers;
	__u64 c2_timers_size;
	__u64 has_memory;
	/* At most this many phases stay open when one of C1's begins. */
	__u8 c1_parents[HOTSPOT_C1_TIMER_LIMIT];

	/* Written by the reader. */
	__u8 passed[HOTSPOT_CHECK_COUNT];
	__u8 failed[HOTSPOT_CHECK_COUNT];
	/* For compiles that began before the probes: tid << 32 | phase, at tid % the size. */
	__u64 late_phases[HOTSPOT_LATE_SLOTS];
};

#define HOTSPOT_FRAME_LIMIT 64

/* Why a frame is deoptimised. */
enum hotspot_cause {
	HOTSPOT_CAUSE_INVALIDATION,
	HOTSPOT_CAUSE_TRAP,
	HOTSPOT_CAUSE_PREDICATE, /* range checks that C1 had merged or moved have failed */
	HOTSPOT_CAUSE_TIER_UP,	 /* C1's code leaves a hot loop, for C2's code to take over */
};

struct deopt_site {
	__s32 request; /* of a trap */
	__u16 cause;
	__u16 count;
	__u64 frames[HOTSPOT_FRAME_LIMIT]; /* ids of method_text messages, innermost first */
};

#endif
