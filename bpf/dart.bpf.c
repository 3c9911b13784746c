// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The reader for the Dart VM. user/runtime/dart/sites.c says where each hook sits. */
#include "bpf/dart/config.h"
#include "bpf/tally_layout.h"

/* The machine code of one compile so far. */
struct emitted {
	__u64 compile;
	__u64 graph_compiler;
	struct {
		__u32 tag;
		__u32 count;
		__u32 start;
	} open;
	struct tallies tallies;
};

struct reader_thread {
	__u64 compile;	  /* the key of the innermost one, or 0 */
	__u64 deopt_site; /* its id so far; 0 outside a deopt */
	__u64 frame_handle;
	__u64 vm_thread;
	struct dart_deopt deopt;
	struct emitted emitted;
};

/* What is kept in compile->reader. */
struct dart_compile {
	__u64 outer;			     /* the key of the compile that this one interrupts */
	__u64 handle;			     /* of the function */
	__u64 suspect_field;		     /* a handle */
	__u32 phase_stacks[MAX_PHASE_DEPTH]; /* how far below the key each open phase began */
};

static_assert(sizeof(struct dart_compile) <= READER_COMPILE_SIZE, "compile too large");
static_assert(sizeof(struct dart_names) <= MESSAGE_DATA_SIZE, "message too large");

/* A map from word to word, for what the VM never says that we may forget. */
#define DART_LRU(name, size)                                                                       \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_LRU_HASH);                                               \
		__uint(max_entries, size);                                                         \
		__type(key, __u64);                                                                \
		__type(value, __u64);                                                              \
	} name SEC(".maps")

#include "bpf/dart/compiles.h"
#include "bpf/dart/deopts.h"

/* Between a caller's stack pointer and its callee's frame: a return address and a frame pointer. */
#define CALL_SIZE 16

static __always_inline void read_hook(struct pt_regs *registers, struct hit *hit)
{
	const struct reader_config *config = hit_config(hit);
	__u64 stack = PT_REGS_SP(registers), frame = PT_REGS_FP(registers);
	__u64 first = PT_REGS_PARM1(registers), second = PT_REGS_PARM2(registers);
	__u64 result = PT_REGS_RC(registers), label = PT_REGS_PARM4(registers);
	struct request request = {stack - CALL_SIZE, first, (__s64)PT_REGS_PARM3(registers),
				  (__u8)second};

	if (!config || config->off[DART_PART_COMPILES])
		return;
	switch (hit->hook) {
	case DART_PASS_BEGIN: /* a pass never lies inside a scope of its direct caller */
		phase_boundary(hit, config, frame + CALL_SIZE, stack, label);
		break;
	case DART_PHASE_BEGIN:
		phase_boundary(hit, config, stack, stack, label);
		break;
	case DART_PHASE_END:
		phase_boundary(hit, config, stack, stack, 0);
		break;
	case DART_CODE_BEGIN:
		code_begin(hit, first);
		break;
	case DART_CODE_RANGE:
		code_range(hit, config, second);
		break;
	case DART_COMPILE_BEGIN:
		dart_compile_begin(hit, config, &request);
		break;
	case DART_COMPILE_END:
		dart_compile_end(hit, config, frame, result);
		break;
	case DART_COMPILE_ERROR:
		if (!hit->arg || hit->own.compile == frame)
			compile_error(hit, config, result);
		if (hit->arg)
			dart_compile_end(hit, config, frame, 0);
		break;
	case DART_COMPILE_ABORT:
		compile_omen(hit, second);
		break;
	case DART_FIELD_CHECK:
		compile_omen(hit, first);
		break;
	case DART_HIERARCHY_CHECKED:
		compile_omen(hit, result);
		break;
	case DART_CHECKS_PASSED:
		compile_omen(hit, 0);
		break;
	case DART_QUEUED:
		queue_join(hit, word_at(second, config->handle_object));
		break;
	case DART_BARRED:
		if (class_id(config, result) == config->function_cid)
			function_bar(hit, DART_OPTIMIZED, function_id(hit, config, result),
				     DART_CAUSE_TOO_MANY_DEOPTS);
		break;
	case DART_DEOPT_BEGIN:
		deopt_begin(hit, config, first);
		break;
	case DART_DEOPT_FRAME:
		deopt_frame(hit, config, first, second);
		break;
	case DART_DEOPT_POSITION:
		deopt_position(hit, config, stack);
		break;
	case DART_DEOPT_END:
		deopt_end(hit, config);
		break;
	default:
		break;
	}
}
