/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Tells V8's functions apart and sends their names.
 *
 * The garbage collector moves objects and each worker numbers its scripts anew, so ids come from
 * content: a script's from its name and source, a function's from its script and its number there.
 */
#ifndef JITSNOOP_V8_HEAP_H
#define JITSNOOP_V8_HEAP_H

#include "bpf/v8/checks.h"
#include "bpf/v8/strings.h"

/* A ScopeInfo's flags say which of its optional fields it has. */
#define V8_SCOPE_FLAGS 8
#define V8_SCOPE_HAS_CLASS_VARIABLE 0x400
#define V8_SCOPE_HAS_NAME 0x3000
#define V8_SCOPE_HAS_INFERRED_NAME 0x4000
#define V8_SCOPE_INLINED_NAME_LIMIT 75

/* Under a debugger, Node 18 and 20 put a DebugInfo between a function and its script. */
#define V8_DEBUG_INFO_SCRIPT 0x18

#define V8_EVAL_DEPTH 4

/* The Script that an SFI's script field leads to, or 0. */
VERIFIED_ONCE __u64 v8_script_behind(const struct v8_heap_layout *layout, __u64 field)
{
	__u32 type;

	if (!layout)
		return 0;
	type = v8_type(nullptr, layout, field);
	if (type == layout->debug_info_type) {
		field = v8_field(nullptr, field, V8_DEBUG_INFO_SCRIPT);
		type = v8_type(nullptr, layout, field);
	}
	return type == layout->script_type ? field : 0;
}

/* Appends the name of the script or else of the one that called eval. True in the second case. */
static __always_inline bool v8_script_name_append(struct hit *hit,
						  const struct v8_heap_layout *layout, __u64 script)
{
	int depth = 0;

#pragma nounroll
	for (; depth < V8_EVAL_DEPTH; depth++) {
		__u64 caller;

		if (v8_string_append(hit, v8_field(nullptr, script, layout->script_name),
				     V8_SCRIPT_NAME_LIMIT))
			break;
		caller = v8_field(nullptr, script, layout->script_caller);
		script = v8_script_behind(layout, v8_field(nullptr, caller, layout->sfi_script));
	}
	return depth > 0;
}

/* The id of the script in `sighting`, which is sent if it is new. 0 if that fails. */
VERIFIED_ONCE __u64 v8_script_describe(struct hit *hit, const struct v8_heap_layout *layout)
{
	struct v8_script_message *message;
	struct v8_heap_thread *own;
	__u64 script, source, id;
	bool is_short;

	if (!hit || !layout)
		return 0;
	own = &hit->own.heap;
	script = own->sighting.address;
	message = (struct v8_script_message *)hit->message.data;
	*message = (struct v8_script_message){};
	message->line_offset = V8_SMI(v8_field(nullptr, script, layout->script_name + 8));
	message->column_offset = V8_SMI(v8_field(nullptr, script, layout->script_name + 16));
	own->size = sizeof(*message);
	message->is_eval = v8_script_name_append(hit, layout, script);
	message->is_cut = own->copied < own->length;
	message->name_size = own->size - sizeof(*message);

	source = v8_field(nullptr, script, layout->script_source);
	message->length = v8_string_append(hit, source, 0);
	/* Node's own sources are external, on pages that we need not bring in. */
	is_short = !own->walk.external &&
		   (__u64)message->length * own->walk.width <= V8_SHORT_SOURCE_LIMIT - 2;
	if (is_short)
		v8_string_append(hit, source, V8_SHORT_SOURCE_LIMIT);
	/* Hashing a long source would cost the target too much, so its number stands for it. */
	id = id_mix(v8_message_hash(hit), is_short ? 0 : own->sighting.id);

	message->sighting = own->sighting;
	message->external = own->walk.external ? own->walk.string : 0;
	message->width = own->walk.width;
	if (name_is_new(hit, V8_MESSAGE_SCRIPT, id) &&
	    !message_send(hit, V8_MESSAGE_SCRIPT, id, own->size))
		return 0;
	return id;
}

/* The id of the script that an SFI's script field leads to, or 0. Sets `sighting`. */
static __always_inline __u64 v8_script_id(struct hit *hit, const struct v8_heap_layout *layout,
					  __u64 field)
{
	struct v8_heap_thread *own = &hit->own.heap;
	__u64 sighting, script, id, slot;

	own->sighting.address = field;
	own->sighting.id = V8_SMI(v8_field(nullptr, field, layout->script_id));
	sighting = id_mix(id_mix(field, 0), own->sighting.id);
	slot = own->sighting.id & (V8_RECENT_SCRIPTS - 1);
	if (own->recent[slot].sighting == sighting)
		return own->recent[slot].script;

	script = v8_script_behind(layout, field);
	if (!script)
		return 0;
	own->sighting.address = script;
	own->sighting.id = V8_SMI(v8_field(nullptr, script, layout->script_id));
	id = v8_script_describe(hit, layout);
	if (id && script == field) {
		own->recent[slot].sighting = sighting;
		own->recent[slot].script = id;
	}
	return id;
}

/* Appends the name in a function's ScopeInfo. Returns where it starts, or -1 for nonsense. */
static __always_inline __s32 v8_scope_describe(struct hit *hit, const struct v8_heap_layout *layout,
					       __u64 scope)
{
	__u32 flags, locals, at, length = 0;
	__u64 word;

	/* A Smi up to Node 22, a plain int32 since. */
	word = v8_field(nullptr, scope, V8_SCOPE_FLAGS);
	flags = (__u32)word ? word : word >> 32;
	locals = V8_SMI(v8_field(nullptr, scope, layout->scope_local_count));

	at = layout->scope_locals + 8 * locals;
	at += locals < V8_SCOPE_INLINED_NAME_LIMIT ? 8 * locals : 8;
	if (flags & V8_SCOPE_HAS_CLASS_VARIABLE)
		at += 8;
	if (flags & V8_SCOPE_HAS_NAME) {
		word = v8_field(nullptr, scope, at);
		length = v8_string_append(hit, word, V8_FUNCTION_NAME_LIMIT);
		if (!length && word && v8_type(nullptr, layout, word) >= V8_FIRST_NONSTRING_TYPE)
			return -1;
		at += 16;
	}
	if (flags & V8_SCOPE_HAS_INFERRED_NAME) {
		if (!length)
			v8_string_append(hit, v8_field(nullptr, scope, at), V8_FUNCTION_NAME_LIMIT);
		at += 8;
	}
	word = v8_field(nullptr, scope, layout->scope_position ? layout->scope_position : at);
	return (__u32)word ? -1 : V8_SMI(word);
}

/* A field of the SFI that was read last. */
static __always_inline __u64 v8_sfi_word(const struct v8_heap_thread *own, __u32 offset)
{
	return own->sfi[offset / 8 % V8_SFI_WORDS];
}

VERIFIED_ONCE int v8_function_describe(struct hit *hit, struct reader_config *config, __u64 id,
				       bool top_level)
{
	struct v8_function_message *message;
	struct v8_heap_thread *own;
	__u64 scope;

	if (!hit || !config)
		return 0;
	own = &hit->own.heap;
	scope = v8_sfi_word(own, config->heap.sfi_scope);
	message = (struct v8_function_message *)hit->message.data;
	*message = (struct v8_function_message){.sighting = own->sighting, .script = own->script};
	own->size = sizeof(*message);
	own->length = 0;
	if (!top_level) {
		__u32 type = v8_type(nullptr, &config->heap, scope);

		/* A function that has never been compiled has a bare name or none, and no place. */
		if (!scope || type < V8_FIRST_NONSTRING_TYPE)
			return 0;
		message->position = type == config->heap.scope_type
					    ? v8_scope_describe(hit, &config->heap, scope)
					    : -1;
		if (message->position < 0)
			return v8_check_fails(hit, config, V8_CHECK_HEAP);
		message->is_cut = own->copied < own->length;
	}
	return message_send(hit, NAME_FUNCTION, id, own->size);
}

/*
 * The id of a function, or 0 if the object is no SFI of a script. Sends its name if that is new,
 * which overwrites the message. A known function costs two reads.
 *
 * The optimising tiers pass their isolate's thread as `copy`. Each worker then has its own cycles
 * of compile and deopt, and the collector joins the rows.
 */
VERIFIED_ONCE __u64 v8_function_id(struct hit *hit, __u64 sfi, __u64 copy)
{
	struct reader_config *config;
	struct v8_heap_layout *layout;
	struct v8_heap_thread *own;
	__u64 size, id;
	__u32 number;

	if (!hit)
		return 0;
	config = hit_config(hit);
	if (!config || v8_has_failed(config, V8_CHECK_HEAP) || !V8_IS_OBJECT(sfi))
		return 0;
	layout = &config->heap;
	own = &hit->own.heap;
	size = layout->sfi_number + sizeof(number);
	barrier_var(size);
	if (size > sizeof(own->sfi) || !target_read(own->sfi, size, V8_FIELD(sfi, 0)))
		return 0;
	if (own->sfi[0] != own->sfi_map) {
		if (v8_type(nullptr, layout, sfi) != layout->sfi_type)
			return 0;
		own->sfi_map = own->sfi[0];
	}
	own->script = v8_script_id(hit, layout, v8_sfi_word(own, layout->sfi_script));
	if (!own->script)
		return 0;
	number = v8_sfi_word(own, layout->sfi_number) >> layout->sfi_number % 8 * 8;
	id = id_mix(own->script, copy << 32 | number);
	if (name_is_new(hit, NAME_FUNCTION, id))
		v8_function_describe(hit, config, id, !number);
	return id;
}

#endif
