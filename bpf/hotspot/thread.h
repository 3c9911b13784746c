/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the reader keeps for each thread. A compile stays on its thread, whose id is its key. */
#ifndef JITSNOOP_HOTSPOT_THREAD_H
#define JITSNOOP_HOTSPOT_THREAD_H

#include "bpf/hotspot/config.h"
#include "bpf/tally_layout.h"

#define ARENA_LIMIT 16
#define TRAP_DEPTH 8

struct grown_arena {
	__u64 address;
	__u64 base; /* its size before the compile added to it */
	__u64 size;
	__u64 grown_at; /* what the compile had allocated before its last chunk */
};

struct open_timer {
	__u64 object;
	__u64 phase;
};

struct reader_thread {
	bool compiling; /* and its begin was seen */
	bool counts_memory;
	__u64 failed_function; /* the last whose compile failed */

	__u32 timer_count;
	struct open_timer timers[MAX_PHASE_DEPTH];

	__u32 arena_count;
	struct grown_arena arenas[ARENA_LIMIT];
	__u64 allocated;
	__u64 held;

	__u64 section; /* the instructions that C2 is emitting, or 0 */
	__u64 tag;     /* of those from `tagged_from` on */
	__u64 tagged_from;
	struct tallies tallies;

	/* A trap may load a class, and so run Java code that traps in turn. */
	__u32 trap_count;
	__s32 trap_requests[TRAP_DEPTH];
	__u32 c1_exit; /* the cause of the next deopt that is no trap */
	struct deopt_site site;
};

#include "bpf/aggregate.h"
#include "bpf/hotspot/method.h"

#define peek(pointer, address) vm_get(nullptr, pointer, address)

static __always_inline struct compile *current_compile(const struct hit *hit)
{
	return hit->own.compiling ? compile_find(hit, hit->tid) : nullptr;
}

/* Notes how a check of the VM's data went, for the module to see. Returns `passed`. */
static __always_inline bool checked(const struct hit *hit, struct reader_config *config,
				    enum hotspot_check check, bool passed)
{
	if (!passed) {
		config->failed[check] = true;
		hit_lost(hit, LOST_FAILED_CHECK);
	} else if (!config->passed[check]) {
		config->passed[check] = true;
	}
	return passed;
}

/* The id of a place in a method, or of the method for METHOD_ENTRY; 0 if it cannot be read. */
VERIFIED_ONCE __u64 method_announce(struct hit *hit, __u64 address, int bci)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	struct method_text *text;
	struct method method;
	__u64 id;

	static_assert(sizeof(*text) <= MESSAGE_DATA_SIZE, "a method's text must fit a message");
	if (!config || !method_read(nullptr, &config->layout, address, &method))
		return 0;
	id = method_id(&method);
	if (bci != METHOD_ENTRY)
		id = id_mix(id, bci);
	if (name_is_new(hit, HOTSPOT_MESSAGE_METHOD, id)) {
		text = (struct method_text *)hit->message.data;
		method_text_read(nullptr, &config->layout, &method, bci, text);
		message_send(hit, HOTSPOT_MESSAGE_METHOD, id,
			     offsetof(struct method_text, bytes) + method_text_used(text));
	}
	return id;
}

#endif
