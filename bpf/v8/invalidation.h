/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Remembers why code was invalidated. V8 gives a lazy deopt no reason: it only happens because a
 * call returns into such code. Causes and functions are kept by the thread that runs the isolate.
 */
#ifndef JITSNOOP_V8_INVALIDATION_H
#define JITSNOOP_V8_INVALIDATION_H

#include "bpf/totals.h"
#include "bpf/v8/heap.h"

/* A DependentCode is a WeakArrayList of pairs: a Code or its wrapper, and a mask of groups. */
#define V8_LIST_LENGTH 0x10
#define V8_LIST_ITEMS 0x18
#define V8_WRAPPED 8 /* what the wrapper of a Code or an SFI holds */
#define V8_CODE_KIND_MASK 0xf
#define V8_DEPENDENT_LIMIT 65536

#define V8_CAUSE_COPIES 2 /* since any new name may push one out */

static __always_inline __u64 v8_item(const struct v8_deopt_layout *layout, __u64 array, __u32 index)
{
	return v8_field(nullptr, array, layout->array_items + 8 * index);
}

/*
 * The cause that has been noted for the code. If there is none it notes `cause`, since the first
 * counts. Causes borrow the cache of known names, in place of the low byte of a mark.
 */
VERIFIED_ONCE __u8 v8_cause_note(const struct hit *hit, __u64 code, __u32 cause)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	__u64 key, mark;

	if (!config)
		return V8_CAUSE_UNKNOWN;
	/* An isolate numbers its optimised code, and the number outlasts a move. */
	key = (__u32)V8_SMI(v8_item(&config->deopt,
				    v8_field(nullptr, code, config->deopt.code_data),
				    config->deopt.number_index));
	key |= (__u64)hit->tid << 32;
	for (int copy = 0; copy < V8_CAUSE_COPIES; copy++) {
		__u64 *slot = known_slot(hit, V8_CAUSE_KIND + copy, key, &mark);
		__u64 found = slot ? *slot : 0;

		if (found >> 8 == mark >> 8)
			return found;
		if (slot && cause != V8_CAUSE_UNKNOWN)
			*slot = mark >> 8 << 8 | (__u8)cause;
	}
	return V8_CAUSE_UNKNOWN;
}

static __always_inline __u64 v8_code_tier(const struct v8_deopt_layout *layout, __u64 code)
{
	__u32 flags = v8_peek(nullptr, V8_FIELD(code, layout->code_flags), 4);

	return (flags & V8_CODE_KIND_MASK) == layout->maglev_kind ? V8_MAGLEV : V8_TURBOFAN;
}

VERIFIED_ONCE int v8_invalidate(struct hit *hit, __u64 code, __u32 cause)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	__u64 sfi, function;

	if (!config || v8_cause_note(hit, code, cause) != V8_CAUSE_UNKNOWN)
		return 0;
	sfi = v8_item(&config->deopt, v8_field(nullptr, code, config->deopt.code_data),
		      config->deopt.function_index);
	if (v8_type(nullptr, &config->heap, sfi) != config->heap.sfi_type)
		sfi = v8_field(nullptr, sfi, V8_WRAPPED);
	function = v8_function_id(hit, sfi, hit->tid);
	if (function)
		function_invalidate(hit, v8_code_tier(&config->deopt, code), function,
				    V8_FIRST_CAUSE_ID + (__u8)cause);
	return 0;
}

/* The thread of each isolate that has optimised code. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u32);
} v8_isolates SEC(".maps");

static __always_inline void v8_isolate_runs(struct hit *hit, __u64 isolate)
{
	__u64 key;

	if (isolate == hit->own.deopt.isolate)
		return;
	hit->own.deopt.isolate = isolate;
	key = table_key(hit->target, 0, isolate);
	bpf_map_update_elem(&v8_isolates, &key, &hit->tid, BPF_ANY);
}

/* Node 26's garbage collector marks code on whichever thread is free. */
VERIFIED_ONCE int v8_code_marked(struct hit *hit, __u64 code, __u64 isolate, __u32 cause)
{
	__u32 tid, *owner = nullptr;
	__u64 key;

	if (!hit)
		return 0;
	tid = hit->tid;
	key = table_key(hit->target, 0, isolate);
	if (isolate != hit->own.deopt.isolate)
		owner = bpf_map_lookup_elem(&v8_isolates, &key);
	if (owner)
		hit->tid = *owner;
	v8_invalidate(hit, code, cause);
	hit->tid = tid;
	return 0;
}

static __always_inline __u32 v8_lowest_bit_number(__u32 mask)
{
	return __builtin_popcount((mask & -mask) - 1);
}

static long v8_dependent_step(__u32 step, struct v8_loop *loop)
{
	struct reader_config *config = hit_config(loop->hit);
	struct v8_deopt_thread *own = &loop->hit->own.deopt;
	__u64 pair[2], code;
	__u32 groups;

	if (!config || !target_read(pair, sizeof(pair), own->cursor + step * 16ULL))
		return 1;
	groups = V8_SMI(pair[1]) & own->wanted;
	code = V8_STRONG(pair[0]);
	if (!groups || (__u32)code == 1) /* the code has been collected */
		return 0;
	if (config->deopt.code_wrapper_type &&
	    v8_type(nullptr, &config->heap, code) == config->deopt.code_wrapper_type)
		code = v8_field(nullptr, code, V8_WRAPPED);
	v8_invalidate(loop->hit, code, V8_CAUSE_FIRST_GROUP + v8_lowest_bit_number(groups));
	return 0;
}

/* V8 is about to invalidate the code in the list that relies on one of these groups. */
static __always_inline void v8_dependency_broken(struct hit *hit, __u64 list, __u32 groups)
{
	__u32 count = (__u32)V8_SMI(v8_field(nullptr, list, V8_LIST_LENGTH)) / 2;
	struct v8_loop loop = {hit};

	if (!count)
		return;
	hit->own.deopt.cursor = V8_FIELD(list, V8_LIST_ITEMS);
	hit->own.deopt.wanted = groups;
	bpf_loop(count < V8_DEPENDENT_LIMIT ? count : V8_DEPENDENT_LIMIT, v8_dependent_step, &loop,
		 0);
}

#endif
