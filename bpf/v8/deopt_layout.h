/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where V8 keeps what describes a deopt, and the message that carries it. */
#ifndef JITSNOOP_V8_DEOPT_LAYOUT_H
#define JITSNOOP_V8_DEOPT_LAYOUT_H

#include "bpf/v8/heap_layout.h"

/* Which argument of a hook is the mask of the groups of dependencies that are broken. */
enum v8_mask_place {
	V8_MASK_SECOND,
	V8_MASK_THIRD,
	V8_MASK_IN_CLOSURE, /* the second argument starts with a pointer to it */
};

#define V8_REASON_COUNT 256
#define V8_NO_REASON V8_REASON_COUNT

/* What V8's reason for a deopt implies. */
enum v8_reason_class {
	V8_REASON_FAILED_CHECK,
	V8_REASON_TIER_UP,
	V8_REASON_NONE, /* "(unknown)", which each lazy deopt has */
};

/* Offsets, and indexes into a Code's DeoptimizationData. */
struct v8_deopt_layout {
	__u16 function; /* of a Deoptimizer; its Code follows */
	__u16 exit_number;
	__u16 kind;

	__u16 code_flags;
	__u16 maglev_kind;
	__u16 code_data;
	__u16 code_relocations; /* they, or from Node 21 on the InstructionStream that has them */
	__u16 stream_type;
	__u16 code_wrapper_type;

	__u16 array_length;
	__u16 array_items;
	__u16 literals_index;
	__u16 number_index;
	__u16 function_index;
	__u16 inlinings_index;

	bool sees_drops; /* a hook tells whether an eager deopt invalidates its code */
	__u8 reason_classes[V8_REASON_COUNT];
};

/* Why code was invalidated. */
enum v8_cause {
	V8_CAUSE_UNKNOWN,
	V8_CAUSE_EAGER_DEOPT,
	V8_CAUSE_WASM_CALL_TARGET,    /* the only reason that WebAssembly has to deopt */
	V8_CAUSE_WEAK_OBJECT,	      /* one that the code refers to has been collected */
	V8_CAUSE_FIRST_GROUP = 0x20,  /* plus the number of a DependencyGroup's bit */
	V8_CAUSE_FIRST_REASON = 0x40, /* plus a LazyDeoptimizeReason */
};

/* A cause plus this is an id of the kind NAME_BAILOUT. */
#define V8_FIRST_CAUSE_ID 0x1000

#define V8_FRAME_LIMIT 24

struct v8_frame {
	__u64 function;
	__u64 script;
	__s32 position; /* negative if unknown */
	__u32 zero;
};

struct v8_deopt_message {
	__u16 reason;
	__u8 cause;
	__u8 is_lazy;
	__u32 frame_count;
	struct v8_frame frames[V8_FRAME_LIMIT]; /* innermost first */
};

struct v8_deopt_thread {
	struct v8_deopt_message site;
	__u64 isolate; /* the last that this thread was seen to run */
	__u64 cursor;  /* in the relocations, or in a list of dependent code */
	__u64 end;
	__u32 wanted; /* the exit's number, or the mask of groups */
	__s32 position;
	__s32 inlining;
	bool may_drop; /* the last deopt was eager, and has not invalidated its code yet */
};

#endif
