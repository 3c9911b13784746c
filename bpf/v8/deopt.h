/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Counts V8's deopts by site, with one probe.
 *
 * Optimised code has a numbered exit for each deopt, eager or lazy. Its relocation records give
 * the exit's reason and source position, and its deoptimisation data says through which inlined
 * calls that position is reached. --trace-deopt-verbose prints its "deoptimize at" from the same.
 */
#ifndef JITSNOOP_V8_DEOPT_H
#define JITSNOOP_V8_DEOPT_H

#include <bpf/bpf_endian.h>

#include "bpf/totals.h"
#include "bpf/v8/invalidation.h"

/*
 * The four records of an exit. V8 writes them backwards. Their modes have other numbers in each
 * version, but always follow each other, and all four are at one address.
 */
struct v8_exit_records {
	__be32 number;
	__u8 number_step, number_mode;
	__u8 reason;
	__u8 reason_step, reason_mode;
	__be32 inlining;
	__u8 inlining_step, inlining_mode;
	__be32 position;
	__u8 position_step, position_mode;
} __attribute__((packed));

#define V8_MODE_TAG 3 /* in the two bits below a mode */
#define V8_NEXT_MODE 4
#define V8_RELOCATION_STEPS 65536
#define V8_STREAM_RELOCATIONS 0x10

/* Where a function was inlined. Both parts of a SourcePosition are stored plus 1. */
struct v8_inlining {
	__u64 is_external : 1, position : 30, inlining : 16;
	__s32 literal; /* the index of its SFI; -1 for the optimised function itself */
};

static __always_inline bool v8_is_exit(const struct v8_exit_records *exit)
{
	__u8 mode = exit->position_mode;

	return (mode & V8_MODE_TAG) == V8_MODE_TAG && exit->inlining_mode == mode + V8_NEXT_MODE &&
	       exit->reason_mode == mode + 2 * V8_NEXT_MODE &&
	       exit->number_mode == mode + 3 * V8_NEXT_MODE &&
	       !(exit->inlining_step | exit->reason_step | exit->number_step);
}

/* The last exit comes first, and each says how far it is at least to the wanted one. */
static long v8_exit_step([[maybe_unused]] __u32 step, struct v8_loop *loop)
{
	struct v8_deopt_thread *own = &loop->hit->own.deopt;
	struct v8_exit_records exit;
	__u32 number;

	if (own->cursor + sizeof(exit) > own->end || !target_read(&exit, sizeof(exit), own->cursor))
		return 1;
	if (!v8_is_exit(&exit)) {
		own->cursor++;
		return 0;
	}
	number = bpf_ntohl(exit.number);
	if (number > own->wanted) {
		own->cursor += (number - own->wanted) * sizeof(exit);
		return 0;
	}
	if (number == own->wanted) {
		own->site.reason = exit.reason;
		own->position = bpf_ntohl(exit.position);
		own->inlining = bpf_ntohl(exit.inlining);
	}
	return 1;
}

static __always_inline void v8_exit_find(struct hit *hit, const struct reader_config *config,
					 __u64 code, __u32 number)
{
	const struct v8_deopt_layout *layout = &config->deopt;
	__u64 bytes = v8_field(nullptr, code, layout->code_relocations);
	struct v8_deopt_thread *own = &hit->own.deopt;
	struct v8_loop loop = {hit};

	if (v8_type(nullptr, &config->heap, bytes) == layout->stream_type)
		bytes = v8_field(nullptr, bytes, V8_STREAM_RELOCATIONS);
	own->wanted = number;
	own->cursor = V8_FIELD(bytes, layout->array_items);
	own->end = own->cursor + (__u32)V8_SMI(v8_field(nullptr, bytes, layout->array_length));
	bpf_loop(V8_RELOCATION_STEPS, v8_exit_step, &loop, 0);
}

/* Adds the frame at `position` and `inlining`, and moves those to its caller, if it has one. */
VERIFIED_ONCE int v8_frame_add(struct hit *hit, const struct v8_deopt_layout *layout, __u64 data,
			       __u64 sfi)
{
	struct v8_inlining call = {.literal = -1};
	struct v8_deopt_thread *own;
	struct v8_frame *frame;
	bool is_inlined;
	__u64 count;

	if (!hit || !layout)
		return false;
	own = &hit->own.deopt;
	is_inlined = own->inlining >= 0;
	if (is_inlined) {
		__u64 calls = v8_item(layout, data, layout->inlinings_index);

		target_read(&call, sizeof(call),
			    V8_FIELD(calls, layout->array_items) + own->inlining * sizeof(call));
	}
	if (call.literal >= 0)
		sfi = V8_STRONG(v8_item(layout, v8_item(layout, data, layout->literals_index),
					call.literal));

	/* Of too many frames, the innermost are kept, and the outermost. */
	count = own->site.frame_count;
	barrier_var(count);
	if (count >= V8_FRAME_LIMIT)
		return false;
	frame = &own->site.frames[count];
	if (count < V8_FRAME_LIMIT - 1 || !is_inlined) {
		frame->function = v8_function_id(hit, sfi, 0);
		frame->script = frame->function ? hit->own.heap.script : 0;
		frame->position = own->position;
		own->site.frame_count++;
	}
	own->position = call.position - 1;
	own->inlining = call.inlining - 1;
	return is_inlined;
}

/* V8's own bound on inlining is 50 calls. */
#define V8_INLINING_LIMIT 64

/* The id of the site. Sends its description if that is new. */
VERIFIED_ONCE __u64 v8_site_id(struct hit *hit)
{
	struct v8_deopt_message *site, *message;
	__u64 id, count = 0;

	if (!hit)
		return 0;
	site = &hit->own.deopt.site;
	message = (struct v8_deopt_message *)hit->message.data;
	__builtin_memcpy(message, site, offsetof(struct v8_deopt_message, frames));
	id = id_mix(0, site->reason << 16 | site->cause << 8 | site->is_lazy);
#pragma nounroll
	for (; count < V8_FRAME_LIMIT && count < site->frame_count; count++) {
		id = id_mix(id_mix(id, site->frames[count].function), site->frames[count].position);
		message->frames[count] = site->frames[count];
	}
	if (name_is_new(hit, NAME_DEOPT, id))
		message_send(hit, NAME_DEOPT, id,
			     offsetof(struct v8_deopt_message, frames) +
				     count * sizeof(struct v8_frame));
	return id;
}

/* The debugger and others drop code too, and may pass none. */
static __always_inline void v8_code_dropped(struct hit *hit, __u64 code)
{
	if (hit->own.deopt.may_drop && code)
		v8_cause_note(hit, code, V8_CAUSE_EAGER_DEOPT);
	hit->own.deopt.may_drop = false;
}

VERIFIED_ONCE int v8_deopt(struct hit *hit, struct reader_config *config, __u64 deoptimizer)
{
	const struct v8_deopt_layout *layout;
	struct v8_deopt_thread *own;
	__u64 sfi, code, data, named;
	__u32 meaning;

	if (!hit || !config || v8_has_failed(config, V8_CHECK_DEOPT))
		return 0;
	layout = &config->deopt;
	own = &hit->own.deopt;
	sfi = v8_field(nullptr, v8_pointer_at(deoptimizer + layout->function),
		       config->heap.function_sfi);
	code = v8_pointer_at(deoptimizer + layout->function + 8);
	data = v8_field(nullptr, code, layout->code_data);
	named = v8_item(layout, data, layout->function_index);
	if (!sfi || !named) {
		hit_lost(hit, LOST_UNREADABLE);
		return 0;
	}
	/* The proof of the layout: the code's data and the Deoptimizer name the same function. */
	if (named != sfi && v8_field(nullptr, named, V8_WRAPPED) != sfi)
		return v8_check_fails(hit, config, V8_CHECK_DEOPT);
	v8_check_passes(config, V8_CHECK_DEOPT);

	own->site.reason = V8_NO_REASON;
	own->site.frame_count = 0;
	own->position = own->inlining = -1;
	v8_exit_find(hit, config, code, v8_peek(nullptr, deoptimizer + layout->exit_number, 4));

	meaning = own->site.reason == V8_NO_REASON ? V8_REASON_NONE
						   : layout->reason_classes[(__u8)own->site.reason];
	/* Kind 0 is eager. */
	own->site.is_lazy =
		meaning == V8_REASON_NONE && v8_peek(nullptr, deoptimizer + layout->kind, 1);
	own->site.cause =
		own->site.is_lazy ? v8_cause_note(hit, code, V8_CAUSE_UNKNOWN) : V8_CAUSE_UNKNOWN;
	own->may_drop = !own->site.is_lazy && meaning != V8_REASON_TIER_UP;
	if (!layout->sees_drops)
		v8_code_dropped(hit, code);

#pragma nounroll
	for (int depth = 0; depth < V8_INLINING_LIMIT; depth++)
		if (!v8_frame_add(hit, layout, data, sfi))
			break;
	deopt_add(hit, v8_site_id(hit), v8_code_tier(layout, code),
		  v8_function_id(hit, sfi, hit->tid), meaning == V8_REASON_TIER_UP);
	return 0;
}

/* All of these share one site, with one frame of which nothing is known. */
static __always_inline void v8_wasm_deopt(struct hit *hit)
{
	struct v8_deopt_message *site = &hit->own.deopt.site;

	site->reason = V8_NO_REASON;
	site->cause = V8_CAUSE_WASM_CALL_TARGET;
	site->is_lazy = false;
	site->frame_count = 1;
	site->frames[0] = (struct v8_frame){};
	deopt_add(hit, v8_site_id(hit), V8_WASM_TURBOFAN, 0, false);
}

static __always_inline __u32 v8_broken_groups(enum v8_mask_place place, __u64 second, __u64 third)
{
	if (place == V8_MASK_IN_CLOSURE)
		return v8_peek(nullptr, v8_pointer_at(second), sizeof(__u32));
	return place == V8_MASK_SECOND ? second : third;
}

static __always_inline void v8_deopt_hook(struct pt_regs *registers, struct hit *hit)
{
	__u64 this = PT_REGS_PARM1(registers), second = PT_REGS_PARM2(registers),
	      third = PT_REGS_PARM3(registers);

	/* A method of a heap object gets the address of the pointer to it. */
	if (hit->hook == V8_HOOK_DEPENDENCY_BROKEN)
		v8_dependency_broken(hit, v8_pointer_at(this),
				     v8_broken_groups(hit->arg, second, third));
	else if (hit->hook == V8_HOOK_CODE_MARKED)
		v8_code_marked(hit, v8_pointer_at(this), second,
			       V8_CAUSE_FIRST_REASON + (third & 0x7f));
	else if (hit->hook == V8_HOOK_CODE_DROPPED)
		v8_code_dropped(hit, second);
	else if (hit->hook == V8_HOOK_OBJECTS_CLEARED)
		v8_invalidate(hit, v8_pointer_at(this), V8_CAUSE_WEAK_OBJECT);
	else if (hit->hook == V8_HOOK_WASM_DEOPT)
		v8_wasm_deopt(hit);
	else
		v8_deopt(hit, hit_config(hit), this);
}

#endif
