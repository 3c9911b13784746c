/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Compiles of WebAssembly functions. Each runs from start to end in one call, on one thread. */
#ifndef JITSNOOP_V8_WASM_H
#define JITSNOOP_V8_WASM_H

#include "bpf/v8/phases.h"
#include "bpf/v8/quick.h"

#define V8_WASM_BODY_LIMIT 7654321 /* the specification's, for one function */
/* Liftoff can take long, and much memory, for a body of this size. It is then shown in flight. */
#define V8_WASM_LARGE_BODY 8192

struct v8_function_body {
	__u64 signature;
	__u32 offset; /* in the module */
	__u64 start;
	__u64 end;
};

/* WasmCompilationUnit::ExecuteCompilation(). A unit starts with its function's index. */
static __always_inline void v8_wasm_unit(struct hit *hit, __u64 unit)
{
	hit->own.compile.has_wasm_index = V8_READ(&hit->own.compile.wasm_index, unit);
}

/* Sends its name if that is new. 0 if the body makes no sense. */
VERIFIED_ONCE __u64 v8_wasm_function_id(struct hit *hit, struct reader_config *config,
					__u64 address)
{
	struct v8_wasm_message *message;
	struct v8_function_body body;
	__u64 id, module, freed;

	if (!hit || !config || v8_has_failed(config, V8_CHECK_WASM_BODY))
		return 0;
	if (!V8_READ(&body, address) || body.end - body.start - 1 >= V8_WASM_BODY_LIMIT) {
		v8_check_fails(hit, config, V8_CHECK_WASM_BODY);
		return 0;
	}
	hit->own.compile.wasm_body_size = body.end - body.start;
	freed = config->compile.wasm_modules_freed;
	id = id_mix(id_mix(id_mix(body.start, 0), body.end),
		    freed << 32 | hit->own.compile.wasm_index);
	if (!name_is_new(hit, V8_MESSAGE_WASM_FUNCTION, id))
		return id;

	module = body.start - body.offset;
	if (v8_pointer_at(module) != V8_WASM_MAGIC)
		module = 0;
	message = (struct v8_wasm_message *)hit->message.data;
	message->module = module;
	message->sample_address = body.end - sizeof(message->sample);
	message->sample = v8_pointer_at(message->sample_address);
	message->index = hit->own.compile.wasm_index;
	message->modules_freed = freed;
	message_send(hit, V8_MESSAGE_WASM_FUNCTION, id, sizeof(*message));
	/* A short program frees its modules within a tick, so their names must be read now. */
	module = id_mix(id_mix(module, 0), freed);
	if (module != hit->own.compile.wasm_module)
		collector_wake();
	hit->own.compile.wasm_module = module;
	return id;
}

/* The entry of one of the compilers, with its third and fourth argument. */
VERIFIED_ONCE int v8_wasm_begin(struct hit *hit, struct reader_config *config, __u64 stack,
				__u64 third, __u64 fourth)
{
	const struct v8_wasm_layout *layout;
	__u64 entry, body, function, zone;
	struct compile *compile;

	if (!hit || !config)
		return 0;
	entry = hit->arg;
	barrier_var(entry);
	/* The debugger calls Liftoff without a unit. */
	if (entry >= V8_WASM_ENTRY_COUNT || !hit->own.compile.has_wasm_index)
		return 0;
	/* What Liftoff cannot compile it leaves to the optimising tier, within the same unit. */
	if (v8_quick_is(hit, V8_WASM_LIFTOFF))
		v8_quick_end(hit, config, UNKNOWN);

	layout = &config->compile.wasm[entry];
	body = layout->body_is_fourth ? fourth : third;
	function = v8_wasm_function_id(hit, config,
				       layout->body_is_indirect ? v8_pointer_at(body) : body);
	zone = v8_outer_zone(config, &layout->zone, stack);
	if (entry == V8_WASM_ENTRY_LIFTOFF) {
		v8_quick_begin(hit, V8_WASM_LIFTOFF, function, zone);
		if (hit->own.compile.wasm_body_size < V8_WASM_LARGE_BODY)
			return 0;
		hit->own.compile.quick.key = stack;
		compile = compile_begin(hit, stack, V8_WASM_LIFTOFF, function, COMPILE_SHEDDABLE);
	} else {
		hit->own.compile.has_wasm_index = false;
		hit->own.compile.current = stack;
		compile = compile_begin(hit, stack, V8_WASM_TURBOFAN, function, 0);
	}
	if (!compile)
		return 0;
	v8_part(compile)->zone = zone;
	v8_part(compile)->zone_name = layout->zone.name;
	v8_part(compile)->stage = V8_STAGE_EXECUTE;
	if (entry != V8_WASM_ENTRY_LIFTOFF)
		v8_first_group(hit, compile, V8_GROUP_WASM_INITIALIZING);
	return 0;
}

/* A ZoneStats that is no job's is being destroyed, or with 0 the compiler is left without one. */
VERIFIED_ONCE int v8_wasm_end(struct hit *hit, struct reader_config *config, __u64 zone_stats)
{
	struct compile *compile;

	if (!hit || !config)
		return 0;
	compile = v8_current(hit);
	if (!compile || compile->tier != V8_WASM_TURBOFAN ||
	    (v8_part(compile)->zone_stats && v8_part(compile)->zone_stats != zone_stats))
		return 0;
	v8_part(compile)->zone_stats = zone_stats;
	/* Its outer zone may be gone by now. With phases, it was measured at the finished code. */
	if (!compile->depth)
		v8_measure_memory(hit, config, compile);
	if (compile->code_bytes == UNKNOWN)
		compile->flags |= COMPILE_FAILED;
	return compile_end(hit, compile);
}

#endif
