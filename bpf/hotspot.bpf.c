// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* HotSpot's reader: compiles, and the way to its other parts. */
#include "bpf/hotspot/code.h"
#include "bpf/hotspot/deopts.h"
#include "bpf/hotspot/phases.h"

#define REASON_WORDS 24
#define REGISTER_COUNT 16
#define ALL_LEVELS (-1)
#define BYTECODE_LIMIT (1 << 16)

/* `function` may be 0 for now. */
VERIFIED_ONCE int compile_open(struct hit *hit, __u64 tier, __u64 function)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	struct reader_thread *own;
	struct compile *compile;

	if (!config)
		return 0;
	own = &hit->own;
	own->timer_count = own->arena_count = 0;
	own->allocated = own->held = 0;
	own->section = own->tag = 0;
	own->counts_memory = config->has_memory && hit->wants_phases;
	compile = compile_begin(hit, hit->tid, tier, function, 0);
	own->compiling = compile;
	if (compile && own->counts_memory)
		compile_memory(compile, 0, 0);
	return 0;
}

VERIFIED_ONCE int on_compile_begin(struct hit *hit, __u64 address)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	struct task task;

	if (!config || !checked(hit, config, HOTSPOT_CHECK_TASK,
				task_read(nullptr, &config->layout, address, &task)))
		return 0;
	return compile_open(hit, tier_of_level(task.level),
			    method_announce(hit, task.method, METHOD_ENTRY));
}

/* The id of a reason. The module reads a constant from the file. */
VERIFIED_ONCE __u64 reason_announce(struct hit *hit, __u64 address)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	__u64 *words, id = 0;
	long size;

	if (!config || !address)
		return 0;
	if (address - config->bias < config->image_size)
		return address - config->bias;
	words = (__u64 *)hit->message.data;
	__builtin_memset(words, 0, REASON_WORDS * sizeof(*words));
	size = target_read_text(words, REASON_WORDS * sizeof(*words), address);
	if (size <= 1 || hit->message.data[0] < ' ' || hit->message.data[0] > '~') {
		hit_lost(hit, LOST_FAILED_CHECK);
		return 0;
	}
	for (int i = 0; i < REASON_WORDS; i++)
		id = id_mix(id, words[i]);
	if (name_is_new(hit, NAME_BAILOUT, id))
		text_send(hit, NAME_BAILOUT, id, size);
	return id;
}

/* The task's times count only if they agree with each other and, where we can tell, with ours. */
static __always_inline __u64 queue_wait(struct hit *hit, const struct reader_config *config,
					const struct compile *compile, __u64 task)
{
	struct task_times times;
	__u64 started_ns;

	peek(&times, task + config->layout.task_times);
	started_ns = config->clock_base + times.started;
	if (!times.queued || times.queued > times.started || started_ns > hit_time(hit) ||
	    (config->clock_base && started_ns < compile->resumed_ns))
		return UNKNOWN;
	return times.started - times.queued;
}

/* A method that is barred from OSR alone can still be compiled for its next call. */
static __always_inline void bar_lift(const struct hit *hit, const struct compile *compile)
{
	struct function_totals *totals = functions_get(hit, compile->tier, compile->function);

	if (totals && totals->name.bits & FUNCTION_BARRED)
		__sync_fetch_and_and(&totals->name.bits, ~FUNCTION_BARRED);
}

/* Completes a compile from its task. False if that makes no sense. */
VERIFIED_ONCE int outcome_read(struct hit *hit, struct compile *compile, __u64 task)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	struct task_outcome outcome;
	__u64 method, reason;

	if (!config || !compile ||
	    !checked(hit, config, HOTSPOT_CHECK_TASK,
		     peek(&outcome, task + config->layout.task_outcome) && outcome.osr_bci >= -1 &&
			     outcome.osr_bci < BYTECODE_LIMIT && outcome.is_success <= 1))
		return false;
	if (!compile->function && peek(&method, task + config->layout.task_method))
		compile->function = method_announce(hit, method, METHOD_ENTRY);
	if (outcome.osr_bci >= 0)
		compile->flags |= COMPILE_OSR;
	if (!outcome.is_success) {
		peek(&reason, task + config->layout.task_failure);
		hit->own.failed_function = compile->function;
		compile->flags |= COMPILE_FAILED;
		compile->bailout = reason_announce(hit, reason);
	} else if (compile->tier == HOTSPOT_C2 && outcome.osr_bci < 0) {
		bar_lift(hit, compile);
	}
	if (!compile_has_phases(hit, compile))
		compile->allocated = UNKNOWN;
	compile->wait_ns = queue_wait(hit, config, compile, task);
	return true;
}

static __always_inline void on_compile_end(struct hit *hit, __u64 task)
{
	struct compile *compile = current_compile(hit);

	hit->own.compiling = hit->own.counts_memory = false;
	if (!compile)
		return;
	hit_time(hit); /* the work below is not the compile's */
	if (outcome_read(hit, compile, task))
		compile_end(hit, compile);
	else
		compile_drop(hit, compile->key);
}

VERIFIED_ONCE int code_installed(struct hit *hit, __u64 size)
{
	struct compile *compile = hit ? current_compile(hit) : nullptr;

	if (!compile)
		return 0;
	if (size >= CODE_SIZE_LIMIT) {
		hit_lost(hit, LOST_FAILED_CHECK);
		return 0;
	}
	compile->code_bytes = size;
	tags_finish(hit, compile, size);
	return 0;
}

/* The size of a method's code is that of its instructions, which end where its stubs begin. */
VERIFIED_ONCE int on_nmethod(struct hit *hit, __u64 nmethod)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	__u32 stubs;
	__u64 code;

	if (!config || !nmethod || !peek(&stubs, nmethod + config->layout.nmethod_stubs) ||
	    !peek(&code, nmethod + config->layout.nmethod_code))
		return 0;
	code = config->layout.code_is_pointer ? code - nmethod : (__u32)code;
	return code_installed(hit, stubs - code);
}

/* A method that an agent has redefined keeps the pool that its class had then. */
static __always_inline bool is_superseded(const struct hotspot_layout *layout, __u64 address)
{
	struct method method;
	__u64 pool;

	return method_read(nullptr, layout, address, &method) &&
	       peek(&pool, method.klass + layout->klass_pool) && pool != method.pool;
}

/* Whether a bar from OSR leaves the method without C2's code. */
static __always_inline bool needs_osr(const struct hit *hit, __u64 tier, __u64 function)
{
	struct function_totals *totals = functions_get(hit, tier, function);

	return tier == HOTSPOT_C2 && !(totals && totals->name.bits & FUNCTION_HAS_CODE);
}

/* The VM bars a method's old version too, but that has the name of the new one. */
VERIFIED_ONCE int on_bar(struct hit *hit, __u64 method, __u64 reason, int level)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	__u64 tier = level == ALL_LEVELS ? HOTSPOT_C2 : tier_of_level(level);
	__u64 function = method_announce(hit, method, METHOD_ENTRY);

	if (!config || !tier || !function || is_superseded(&config->layout, method) ||
	    (hit->arg && !needs_osr(hit, tier, function)))
		return 0;
	/* After a failed compile the reason given here says less than the compile's own. */
	function_bar(hit, tier, function,
		     function == hit->own.failed_function ? 0 : reason_announce(hit, reason));
	return 0;
}

/* The verifier allows only constant offsets into the context, so this works on a copy. */
static __always_inline __u64 register_at(const struct pt_regs *registers, struct hit *hit,
					 __u64 offset)
{
	const volatile __u64 *from = (const __u64 *)registers;
	__u64 *copy = (__u64 *)hit->message.data;

#pragma unroll
	for (int i = 0; i < REGISTER_COUNT; i++)
		copy[i] = from[i];
	return copy[offset / sizeof(*copy) % REGISTER_COUNT];
}

/* The hooks whose site names a register. With USDT, a compile's task is known only at its end. */
static __always_inline void on_register(struct hit *hit, const struct reader_config *config,
					__u64 value)
{
	char name[2];

	if (hit->hook == HOTSPOT_NODE_END)
		on_node_end(hit, config, value);
	else if (hit->hook == HOTSPOT_USDT_END)
		on_compile_end(hit, value);
	else if (hit->hook == HOTSPOT_USDT_LOAD)
		code_installed(hit, (__u32)value);
	else if (peek(&name, value))
		compile_open(hit, name[1] == '1' ? HOTSPOT_C1 : HOTSPOT_C2, 0);
}

static __always_inline void read_hook(struct pt_regs *registers, struct hit *hit)
{
	struct reader_config *config = hit_config(hit);
	__u64 first = PT_REGS_PARM1(registers);
	__u64 second = PT_REGS_PARM2(registers);
	__u64 third = PT_REGS_PARM3(registers);

	if (!config)
		return;
	switch (hit->hook) {
	case HOTSPOT_PHASE_BEGIN:
		on_phase_begin(hit, config, first, second, third);
		break;
	case HOTSPOT_PHASE_END:
		on_phase_end(hit, config, first);
		break;
	case HOTSPOT_PHASES_END:
		phase_boundary(hit, config, hit->arg, 0, 0);
		break;
	case HOTSPOT_ARENA_GROW:
		on_arena_grow(hit, config, first, second);
		break;
	case HOTSPOT_ARENA_MOVE:
		on_arena_move(hit, first, second);
		break;
	case HOTSPOT_COMPILE_BEGIN:
		on_compile_begin(hit, first);
		break;
	case HOTSPOT_COMPILE_END:
		on_compile_end(hit, second);
		break;
	case HOTSPOT_NMETHOD:
		on_nmethod(hit, PT_REGS_RC(registers));
		break;
	case HOTSPOT_BAR:
		on_bar(hit, first, second, third);
		break;
	case HOTSPOT_CACHE_FULL:
		message_send(hit, HOTSPOT_MESSAGE_CACHE_FULL, 0, 0);
		break;
	case HOTSPOT_TRAP:
		on_trap(hit, second);
		break;
	case HOTSPOT_C1_EXIT:
		hit->own.c1_exit = hit->arg;
		break;
	case HOTSPOT_UNPACK:
		on_unpack(hit, first, second);
		break;
	case HOTSPOT_CODE_BEGIN:
		on_code_begin(hit, config, second);
		break;
	case HOTSPOT_NODE_BEGIN:
		tag_switch(hit, node_tag(config, first));
		break;
	case HOTSPOT_TAG_BEGIN:
		tag_switch(hit, hit->arg);
		break;
	default:
		on_register(hit, config, register_at(registers, hit, hit->arg));
	}
}
