/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Deopts. A trap gives the reason; the frames are known once the VM is about to unpack them. */
#ifndef JITSNOOP_HOTSPOT_DEOPTS_H
#define JITSNOOP_HOTSPOT_DEOPTS_H

#include "bpf/hotspot/thread.h"

#define PLAUSIBLE_FRAME_COUNT 4096
#define UNPACK_UNCOMMON_TRAP 2 /* a mode of Deoptimization::unpack_frames() */

static __always_inline void on_trap(struct hit *hit, __s32 request)
{
	hit->own.trap_requests[hit->own.trap_count++ % TRAP_DEPTH] = request;
}

/* Adds a vframeArrayElement to the thread's site. Returns its id, or 0. */
VERIFIED_ONCE __u64 frame_add(struct hit *hit, __u64 element)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	__u64 method, id;
	__s32 bci;

	if (!config || !peek(&method, element + config->layout.vframe_method) ||
	    !peek(&bci, element + config->layout.vframe_bci))
		return 0;
	/* It is negative while a synchronized method takes its lock. */
	id = method_announce(hit, method, bci < 0 ? 0 : bci);
	hit->own.site.frames[hit->own.site.count++ % HOTSPOT_FRAME_LIMIT] = id;
	return id;
}

/* Returns a hash of the frames. Past the limit, those just inside the outermost are left out. */
VERIFIED_ONCE __u64 frames_add(struct hit *hit, __u64 element, __u64 size, __u32 count)
{
	__u64 outermost = element + (count - 1) * size;
	__u64 hash = 0;

#pragma nounroll
	for (int i = 1; i < HOTSPOT_FRAME_LIMIT && element != outermost; i++, element += size)
		hash = id_mix(hash, frame_add(hit, element));
	return id_mix(hash, frame_add(hit, outermost));
}

VERIFIED_ONCE int on_unpack(struct hit *hit, __u64 thread, __u32 mode)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	__u64 vframes, nmethod, method, outermost, id;
	const struct hotspot_layout *layout;
	struct deopt_site *site;
	__u32 count, level;

	if (!config)
		return 0;
	layout = &config->layout;
	site = &hit->own.site;
	site->request = 0;
	site->cause = mode == UNPACK_UNCOMMON_TRAP ? HOTSPOT_CAUSE_TRAP : hit->own.c1_exit;
	site->count = 0;
	hit->own.c1_exit = HOTSPOT_CAUSE_INVALIDATION;
	if (mode == UNPACK_UNCOMMON_TRAP) {
		if (!hit->own.trap_count)
			return 0; /* it trapped before the probes came */
		site->request = hit->own.trap_requests[--hit->own.trap_count % TRAP_DEPTH];
	}

	/* A read that fails gives zeros, which fail the check. */
	peek(&vframes, thread + layout->thread_vframes);
	peek(&count, vframes + layout->vframes_count);
	peek(&nmethod, vframes + layout->vframes_nmethod);
	peek(&method, nmethod + layout->nmethod_method);
	peek(&level, nmethod + layout->nmethod_level);
	vframes += layout->vframes_first;
	peek(&outermost, vframes + (count - 1ULL) * layout->vframe_size + layout->vframe_method);
	if (!checked(hit, config, HOTSPOT_CHECK_FRAMES,
		     count && count < PLAUSIBLE_FRAME_COUNT && method && method == outermost))
		return 0;

	id = id_mix(frames_add(hit, vframes, layout->vframe_size, count),
		    (__u64)site->request << 16 | site->cause);
	if (name_is_new(hit, HOTSPOT_MESSAGE_DEOPT, id)) {
		*(struct deopt_site *)hit->message.data = *site;
		message_send(hit, HOTSPOT_MESSAGE_DEOPT, id, sizeof(*site));
	}
	/* The level is a byte in newer versions. */
	return deopt_add(hit, id, tier_of_level(level & 0xff),
			 method_announce(hit, method, METHOD_ENTRY),
			 site->cause == HOTSPOT_CAUSE_TIER_UP);
}

#endif
