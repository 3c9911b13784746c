// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The reader for V8, as Node.js ships it. */
#include "bpf/v8/config.h"

struct reader_thread {
	struct v8_compile_thread compile;
	struct v8_heap_thread heap;
	struct v8_deopt_thread deopt;
};

#include "bpf/aggregate.h"
#include "bpf/v8/code.h"
#include "bpf/v8/deopt.h"
#include "bpf/v8/jobs.h"
#include "bpf/v8/wasm.h"

/* A hook inside the compile that the thread is working on, with its first two arguments. */
static __always_inline void read_step(struct hit *hit, struct reader_config *config, __u64 first,
				      __u64 second)
{
	struct compile *compile = v8_current(hit);

	/* Wrappers for WebAssembly pass these too, on a thread whose last job may be waiting. */
	if (!compile ||
	    (hit->hook != V8_HOOK_ZONE_MADE && v8_part(compile)->stage != V8_STAGE_EXECUTE))
		return;
	switch (hit->hook) {
	case V8_HOOK_EXECUTE_END:
		hit->own.compile.current = 0;
		v8_stage_end(hit, config, compile, UNKNOWN);
		break;
	case V8_HOOK_ZONE_MADE:
		v8_zone_made(hit, config, compile, first, second);
		break;
	case V8_HOOK_INTERLUDE:
		v8_interlude(hit, config, compile, hit->arg);
		break;
	case V8_HOOK_MAGLEV_PASS:
		v8_maglev_pass(hit, config, compile, hit->arg);
		break;
	default:
		v8_code_starts(hit, config, compile, first, second);
	}
}

static __always_inline void read_zone_stats_end(struct hit *hit, struct reader_config *config,
						__u64 zone_stats)
{
	struct compile *job = compile_find(hit, zone_stats);

	if (job)
		v8_job_end(hit, config, job);
	else
		v8_wasm_end(hit, config, zone_stats);
}

/* `this` of a SharedFunctionInfo is the address of a pointer to it. */
static __always_inline void read_barred(struct hit *hit, __u64 this, __u8 reason)
{
	__u64 function = v8_function_id(hit, v8_pointer_at(this), hit->tid);

	if (function)
		function_bar(hit, V8_TURBOFAN, function, reason);
}

static __always_inline void read_hook(struct pt_regs *registers, struct hit *hit)
{
	__u64 first = PT_REGS_PARM1(registers), second = PT_REGS_PARM2(registers);
	__u64 third = PT_REGS_PARM3(registers);
	struct reader_config *config = hit_config(hit);

	if (!config)
		return;
	switch (hit->hook) {
	case V8_HOOK_IGNITION_BEGIN:
		v8_quick_begin(hit, V8_IGNITION, 0, 0);
		break;
	case V8_HOOK_IGNITION_FUNCTION:
		hit->own.compile.quick.function = second;
		break;
	case V8_HOOK_IGNITION_END:
		if (v8_quick_is(hit, V8_IGNITION))
			v8_quick_end(hit, config, (__u32)second);
		break;
	case V8_HOOK_SPARKPLUG_BEGIN:
		v8_quick_begin(hit, V8_SPARKPLUG,
			       v8_pointer_at(first + config->compile.sparkplug_function), 0);
		break;
	case V8_HOOK_JOB_PREPARE:
		v8_isolate_runs(hit, second);
		v8_job_begin(hit, config, hit->arg, first);
		break;
	case V8_HOOK_JOB_EXECUTE:
	case V8_HOOK_JOB_FINALIZE:
		v8_job_stage(hit, config, hit->arg, first, hit->hook - V8_HOOK_JOB_PREPARE);
		break;
	case V8_HOOK_BARRED:
		read_barred(hit, first, hit->arg ? third : second);
		break;
	case V8_HOOK_WASM_UNIT:
		v8_wasm_unit(hit, second);
		break;
	case V8_HOOK_WASM_BEGIN:
		v8_wasm_begin(hit, config, PT_REGS_SP(registers), third, PT_REGS_PARM4(registers));
		break;
	case V8_HOOK_WASM_LEFT:
		v8_wasm_end(hit, config, 0);
		break;
	case V8_HOOK_WASM_MODULE_FREED:
		atomic_add(&config->compile.wasm_modules_freed, 1);
		break;
	case V8_HOOK_CODE_DONE:
		v8_code_done(hit, config, third, PT_REGS_SIXTH_ARG(registers));
		break;
	case V8_HOOK_ZONE_STATS_END:
		read_zone_stats_end(hit, config, first + hit->arg);
		break;
	default:
		if (hit->hook >= V8_HOOK_DEOPT)
			v8_deopt_hook(registers, hit);
		else
			read_step(hit, config, first, second);
	}
}
