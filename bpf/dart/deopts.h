/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A deopt is seen as the VM finds where each of its frames goes on in unoptimised code. */
#ifndef JITSNOOP_DART_DEOPTS_H
#define JITSNOOP_DART_DEOPTS_H

#include "bpf/dart/heap.h"

VERIFIED_ONCE int deopt_begin(struct hit *hit, const struct reader_config *config, __u64 context)
{
	__u32 reason, lazy;

	if (!hit || !config || config->off[DART_PART_DEOPTS] || config->off[DART_PART_NAMES])
		return 0;
	reason = int_at(context, config->deopt_reason);
	lazy = read_sized(context + config->deopt_lazy, sizeof(bool));
	if (reason >= (__u32)config->deopt_reason_count || lazy > 1)
		return part_fail(hit, DART_PART_DEOPTS);
	hit->own.deopt.reason = reason;
	hit->own.deopt.lazy = lazy;
	hit->own.deopt.frame_count = 0;
	hit->own.deopt_site = id_mix(reason + 1, lazy << 16);
	return 0;
}

static __always_inline struct dart_frame *last_frame(struct dart_deopt *deopt)
{
	return &deopt->frames[(deopt->frame_count - 1U) % DART_FRAME_LIMIT];
}

/* Past the limit a frame replaces the last, so that the optimised function still comes last. */
VERIFIED_ONCE int deopt_frame(struct hit *hit, const struct reader_config *config, __u64 thread,
			      __u64 handle)
{
	__u64 function, id;

	if (!hit || !config || !hit->own.deopt_site)
		return 0;
	function = function_in(hit, config, handle, DART_PART_DEOPTS);
	id = function ? function_id(hit, config, function) : 0;
	if (hit->own.deopt.frame_count < DART_FRAME_LIMIT)
		hit->own.deopt.frame_count++;
	*last_frame(&hit->own.deopt) = (struct dart_frame){.function = id};
	hit->own.vm_thread = thread;
	hit->own.frame_handle = id ? handle : 0;
	hit->own.deopt_site = id_mix(hit->own.deopt_site, id);
	return 0;
}

/* A source offset outside the frame's function may be another file's, and so gives no line. */
VERIFIED_ONCE int deopt_position(struct hit *hit, const struct reader_config *config, __u64 stack)
{
	struct home home = {};
	__u64 function;
	__s32 offset;

	if (!hit || !config || !hit->own.deopt_site || !hit->own.frame_handle)
		return 0;
	function = word_at(hit->own.frame_handle, config->handle_object);
	offset = int_at(stack, config->deopt_position);
	if (offset < int_at(function, config->function_start) ||
	    offset > int_at(function, config->function_end) ||
	    !home_find(hit, config, function, &home))
		return 0;
	position_find(config, home.script, offset, &last_frame(&hit->own.deopt)->position);
	hit->own.deopt_site = id_mix(hit->own.deopt_site, offset);
	return 0;
}

/* The cycles of compile and deopt that a function has gone through in one isolate group. */
DART_LRU(dart_cycles, 1024);

/*
 * Isolate groups that load the same code share a function's row, and one deopt in each is no loop.
 * So the coming deopt ends a cycle only if its group then has more of them than any other.
 */
static __always_inline void count_cycle_in_group(struct hit *hit,
						 const struct reader_config *config, __u64 function)
{
	struct function_totals *totals = functions_get(hit, DART_OPTIMIZED, function);
	__u64 group = word_at(word_at(hit->own.vm_thread, config->thread_group), config->group_id);
	__u64 key = table_key(hit->target, group, function);
	__u64 *earlier = bpf_map_lookup_elem(&dart_cycles, &key);
	__u64 cycles = earlier ? *earlier + 1 : 1;

	if (!totals || !(totals->name.bits & FUNCTION_HAS_CODE))
		return;
	bpf_map_update_elem(&dart_cycles, &key, &cycles, BPF_ANY);
	if (cycles <= totals->cycles)
		__sync_fetch_and_and(&totals->name.bits, ~FUNCTION_HAS_CODE);
}

VERIFIED_ONCE int deopt_end(struct hit *hit, const struct reader_config *config)
{
	struct dart_deopt *deopt;
	__u64 site, function;

	if (!hit || !config || !hit->own.deopt_site)
		return 0;
	deopt = &hit->own.deopt;
	site = hit->own.deopt_site;
	hit->own.deopt_site = 0;
	if (!deopt->frame_count)
		return part_fail(hit, DART_PART_DEOPTS);
	if (name_is_new(hit, NAME_DEOPT, site)) {
		*(struct dart_deopt *)hit->message.data = *deopt;
		message_send(hit, NAME_DEOPT, site, sizeof(*deopt));
	}
	function = last_frame(deopt)->function;
	if (function)
		count_cycle_in_group(hit, config, function);
	return deopt_add(hit, site, DART_OPTIMIZED, function, false);
}

#endif
