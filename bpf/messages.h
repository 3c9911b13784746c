/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What goes through the ring buffer: each name once, and the timeline if it is asked for. */
#ifndef JITSNOOP_MESSAGES_H
#define JITSNOOP_MESSAGES_H

#include "bpf/reader.h"

/*
 * Waking the collector costs the target microseconds. So that waits until the ring fills, and
 * happens once: the collector sets the mark again when it has read the ring.
 */
static __always_inline __u64 wake_flag(void)
{
	struct settings *all = get_settings();

	if (!all || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < all->wake_at_bytes)
		return BPF_RB_NO_WAKEUP;
	all->wake_at_bytes = ~0ULL;
	return BPF_RB_FORCE_WAKEUP;
}

/* For a message about memory that the target may free before the next tick. */
static __always_inline void collector_wake(void)
{
	void *nothing = bpf_ringbuf_reserve(&ring, sizeof(__u64), 0);

	if (nothing)
		bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
}

/* The names that have been sent are a cache: one that is pushed out is merely sent again. */
static __always_inline __u64 *known_slot(const struct hit *hit, __u32 kind, __u64 id, __u64 *mark)
{
	__u32 slot;

	*mark = id_mix(id_mix(id, 0), (__u64)hit->target << 16 | kind);
	slot = *mark % KNOWN_NAME_SLOTS;
	return bpf_map_lookup_elem(&known_names, &slot);
}

/* Whether the collector may still lack this name. Only then is it worth reading. */
static __always_inline bool name_is_new(const struct hit *hit, __u32 kind, __u64 id)
{
	__u64 mark;
	__u64 *slot = known_slot(hit, kind, id, &mark);

	return slot && *slot != mark;
}

VERIFIED_ONCE int record_send(struct hit *hit, __u32 type, __u32 kind, __u64 id, __u64 size)
{
	__u64 mark;
	__u64 *slot;

	if (!hit || size > MESSAGE_DATA_SIZE)
		return false;
	hit->message.target = hit->target;
	hit->message.type = type;
	hit->message.kind = kind;
	hit->message.id = id;
	if (bpf_ringbuf_output(&ring, &hit->message, offsetof(struct message, data) + size,
			       wake_flag())) {
		hit_lost(hit, LOST_NAMES);
		return false;
	}
	slot = known_slot(hit, kind, id, &mark);
	if (slot)
		*slot = mark;
	return true;
}

/* Sends the first `size` bytes of hit->message.data to the module's receive(). */
static __always_inline bool message_send(struct hit *hit, __u32 kind, __u64 id, __u64 size)
{
	return record_send(hit, RECORD_MESSAGE, kind, id, size);
}

/* Names an id by the first `size` bytes of hit->message.data. The module is not involved. */
static __always_inline bool text_send(struct hit *hit, enum name_kind kind, __u64 id, __u64 size)
{
	return record_send(hit, RECORD_TEXT, kind, id, size);
}

static __always_inline struct timeline_event *event_reserve(const struct hit *hit,
							    enum record_type type)
{
	struct timeline_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

	if (!event) {
		hit_lost(hit, LOST_TRACE_EVENTS);
		return nullptr;
	}
	*event = (struct timeline_event){.target = hit->target, .type = type, .tid = hit->tid};
	return event;
}

static __always_inline void event_submit(struct timeline_event *event)
{
	bpf_ringbuf_submit(event, wake_flag());
}

#endif
