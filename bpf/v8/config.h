/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What V8's module tells its reader about one target. */
#ifndef JITSNOOP_V8_CONFIG_H
#define JITSNOOP_V8_CONFIG_H

#include "bpf/v8/compile_layout.h"
#include "bpf/v8/deopt_layout.h"

enum v8_tier {
	V8_IGNITION = 1,
	V8_SPARKPLUG,
	V8_MAGLEV,
	V8_TURBOFAN,
	V8_WASM_LIFTOFF,
	V8_WASM_TURBOFAN,
};

/* A comment says what the site's argument is. */
enum v8_hook {
	V8_HOOK_IGNITION_BEGIN,
	V8_HOOK_IGNITION_FUNCTION,
	V8_HOOK_IGNITION_END,
	V8_HOOK_SPARKPLUG_BEGIN,
	V8_HOOK_JOB_PREPARE, /* one for each stage; the tier */
	V8_HOOK_JOB_EXECUTE,
	V8_HOOK_JOB_FINALIZE,
	V8_HOOK_BARRED, /* whether an isolate comes before the reason */
	V8_HOOK_WASM_UNIT,
	V8_HOOK_WASM_BEGIN, /* enum v8_wasm_entry */
	V8_HOOK_WASM_LEFT,
	V8_HOOK_WASM_MODULE_FREED,
	V8_HOOK_CODE_DONE,
	V8_HOOK_ZONE_STATS_END, /* where it lies in `this` */

	/* These concern the compile that the thread is working on. */
	V8_HOOK_EXECUTE_END,
	V8_HOOK_ZONE_MADE,
	V8_HOOK_INTERLUDE,   /* the group that starts, or 0 */
	V8_HOOK_MAGLEV_PASS, /* the phase */
	V8_HOOK_INSTRUCTION,
	V8_HOOK_GENERATOR_EMITS, /* this and the next two: the tag */
	V8_HOOK_NODE,
	V8_HOOK_CODE_FOLLOWS,

	V8_HOOK_DEOPT, /* this and the rest concern code that is thrown away */
	V8_HOOK_WASM_DEOPT,
	V8_HOOK_CODE_MARKED,
	V8_HOOK_CODE_DROPPED,
	V8_HOOK_OBJECTS_CLEARED,
	V8_HOOK_DEPENDENCY_BROKEN, /* enum v8_mask_place */
};

/* What the reader proves on live data. It stops reading what has failed, and sends a message. */
enum v8_check {
	V8_CHECK_MAGLEV_JOB,
	V8_CHECK_TURBOFAN_JOB,
	V8_CHECK_WASM_BODY,
	V8_CHECK_ZONES,
	V8_CHECK_ASSEMBLER,
	V8_CHECK_DEOPT,
	V8_CHECK_HEAP,
	V8_CHECK_COUNT,
};

/* The reader's own kinds of name. */
enum {
	V8_MESSAGE_FAILED_CHECK = NAME_PRIVATE, /* its id is the check */
	V8_MESSAGE_WASM_FUNCTION,
	V8_MESSAGE_SCRIPT,
	V8_CAUSE_KIND, /* never sent; one kind for each copy of a cause */
};

struct reader_config {
	__u64 bias;
	__u32 failed; /* a bit for each check */
	__s16 trust[V8_CHECK_COUNT];
	struct v8_compile_layout compile;
	struct v8_heap_layout heap;
	struct v8_deopt_layout deopt;
};

#endif
