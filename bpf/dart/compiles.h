/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A compile is one call of CompileFunctionHelper, and its key is that call's frame pointer. */
#ifndef JITSNOOP_DART_COMPILES_H
#define JITSNOOP_DART_COMPILES_H

#include "bpf/dart/code.h"
#include "bpf/dart/phases.h"

#define NO_OSR (-1LL)

/* When each function, by its address, joined the queue. The VM may also just empty that. */
DART_LRU(dart_queued, 4096);

static __always_inline void queue_join(struct hit *hit, __u64 function)
{
	__u64 key = id_mix(id_mix(function, 0), hit->target);
	__u64 now = hit_time(hit);

	if (function)
		bpf_map_update_elem(&dart_queued, &key, &now, BPF_ANY);
}

/* How long the function has waited, or UNKNOWN. */
static __always_inline __u64 queue_leave(struct hit *hit, __u64 function)
{
	__u64 key = id_mix(id_mix(function, 0), hit->target);
	__u64 *joined = bpf_map_lookup_elem(&dart_queued, &key);
	__u64 wait_ns;

	if (!joined)
		return UNKNOWN;
	wait_ns = difference_or_zero(hit_time(hit), *joined);
	bpf_map_delete_elem(&dart_queued, &key);
	return wait_ns;
}

struct request {
	__u64 key;
	__u64 handle;
	__s64 osr_id;
	__u64 optimized;
};

/* The VM may compile one function in the middle of another, whose clock then stands still. */
VERIFIED_ONCE int dart_compile_begin(struct hit *hit, const struct reader_config *config,
				     const struct request *request)
{
	struct compile *compile;
	__u64 function, id;

	if (!hit || !config || !request)
		return 0;
	function = function_in(hit, config, request->handle, DART_PART_COMPILES);
	if (!function)
		return 0;
	id = function_id(hit, config, function);
	compile = compile_begin(hit, request->key,
				request->optimized ? DART_OPTIMIZED : DART_UNOPTIMIZED, id,
				hit->arg | (request->osr_id == NO_OSR ? 0 : COMPILE_OSR));
	if (!compile)
		return 0;
	if (request->optimized && request->osr_id == NO_OSR)
		compile->wait_ns = queue_leave(hit, function);
	compile_pause(hit, current_compile(hit));
	dart_side(compile)->handle = request->handle;
	dart_side(compile)->outer = hit->own.compile;
	hit->own.compile = request->key;
	return 0;
}

/* A bailout that is named by a string of the heap; DART_CAUSE_ERROR if that is no string. */
VERIFIED_ONCE __u64 cause_send(struct hit *hit, const struct reader_config *config, __u32 kind,
			       __u64 string, __u64 function)
{
	__u64 id = id_mix(id_mix(function, kind), string);
	int used;

	if (!hit || !config)
		return 0;
	if (!name_is_new(hit, kind, id))
		return id;
	names_begin(hit);
	used = text_append(hit, config, DART_TEXT_NAME, string, 0);
	if (used < 0)
		return DART_CAUSE_ERROR;
	names_send(hit, kind, id, used);
	return id;
}

/* Why the VM threw away what it had compiled. It stops at the first field guard that fails. */
VERIFIED_ONCE __u64 discard_cause(struct hit *hit, const struct reader_config *config,
				  struct compile *compile)
{
	__u64 field;

	if (!hit || !config || !compile || config->off[DART_PART_CAUSES])
		return 0;
	if (compile->bailout)
		return compile->bailout;
	if (!dart_side(compile)->suspect_field)
		return DART_CAUSE_NOT_OPTIMIZABLE;
	field = word_at(dart_side(compile)->suspect_field, config->handle_object);
	if (!class_check(hit, class_id(config, field), config->field_cid, DART_PART_CAUSES))
		return 0;
	return cause_send(hit, config, DART_MESSAGE_FIELD, word_at(field, config->field_name),
			  compile->function);
}

static __always_inline __u64 code_size(struct hit *hit, const struct reader_config *config,
				       __u64 code)
{
	__u64 instructions;

	if (config->off[DART_PART_CODE_SIZE])
		return UNKNOWN;
	instructions = word_at(code, config->code_instructions);
	if (!class_check(hit, class_id(config, instructions), config->instructions_cid,
			 DART_PART_CODE_SIZE))
		return UNKNOWN;
	return (__u32)int_at(instructions, config->instructions_size) >>
	       config->instructions_size_shift;
}

/* `result` is the code, or else the compile has failed. */
VERIFIED_ONCE int dart_compile_end(struct hit *hit, const struct reader_config *config, __u64 key,
				   __u64 result)
{
	struct compile *compile;
	__u64 wait_ns;

	if (!hit || !config || hit->own.compile != key)
		return 0;
	compile = compile_find(hit, key);
	hit->own.compile = compile ? dart_side(compile)->outer : 0;
	if (!compile)
		return 0;
	hit_time(hit); /* the work below is not the compile's */
	if (result)
		zone_read(hit, config, compile);
	if (class_id(config, result) == config->code_cid) {
		compile->bailout = 0;
		compile->code_bytes = code_size(hit, config, result);
		if (hit->wants_code && compile->code_bytes != UNKNOWN &&
		    !config->off[DART_PART_CODE])
			code_end(hit, compile);
	} else {
		compile->flags |= COMPILE_FAILED;
		compile->bailout = discard_cause(hit, config, compile);
		/* The background compiler queues it again, past our hook. */
		if (compile->wait_ns != UNKNOWN)
			queue_join(hit, word_at(dart_side(compile)->handle, config->handle_object));
	}
	hit->own.emitted.compile = 0;
	compile_end(hit, compile);

	compile = current_compile(hit);
	if (compile) {
		wait_ns = compile->wait_ns;
		compile_resume(hit, compile);
		compile->wait_ns = wait_ns;
	}
	return 0;
}

/* An error has left the compiler by longjmp. Unless it was an abort, the VM will not try again. */
VERIFIED_ONCE int compile_error(struct hit *hit, const struct reader_config *config, __u64 error)
{
	struct compile *compile = hit ? current_compile(hit) : nullptr;

	if (!compile || !config || config->off[DART_PART_CAUSES] || compile->bailout)
		return 0;
	compile->bailout = DART_CAUSE_ERROR;
	if (class_id(config, error) != config->language_error_cid)
		return 0;
	compile->bailout = cause_send(hit, config, DART_MESSAGE_ERROR,
				      word_at(error, config->error_message), compile->function);
	if (compile->bailout == DART_CAUSE_ERROR)
		compile->bailout = cause_send(hit, config, DART_MESSAGE_ERROR,
					      word_at(error, config->error_formatted_message),
					      compile->function);
	if (compile->tier == DART_OPTIMIZED)
		function_bar(hit, DART_OPTIMIZED, compile->function, compile->bailout);
	return 0;
}

/* The hooks that tell why a compile is about to fail. `value` is the register that each needs. */
VERIFIED_ONCE int compile_omen(struct hit *hit, __u64 value)
{
	struct compile *compile = hit ? current_compile(hit) : nullptr;

	if (!compile)
		return 0;
	if (hit->hook == DART_COMPILE_ABORT)
		compile->bailout = value;
	else if (hit->hook == DART_HIERARCHY_CHECKED)
		compile->bailout = (__u8)value ? 0 : DART_CAUSE_HIERARCHY;
	else
		dart_side(compile)->suspect_field = value;
	return 0;
}

#endif
