// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The reader for compilers that include jitsnoop.h. The header has hashed the names and done the
 * arithmetic of nesting, so this only walks the record, and reads a text only when it is new.
 * A compile's key is the address of its record.
 */
#include "bpf/usdt.h"

#define reader_config usdt_config

struct reader_thread {
	__u64 tick_scale;
	__u64 clock_zero_ns; /* when the record's clock would have been 0, had it never paused */
	struct jitsnoop_priv_head head;
	union {
		struct jitsnoop_priv_phase phases[JITSNOOP_PRIV_PHASES];
		struct jitsnoop_priv_open open[JITSNOOP_MAX_DEPTH];
		struct jitsnoop_priv_tag tags[JITSNOOP_PRIV_TAGS];
	};
};

#include "bpf/aggregate.h"

/* In compile->reader. */
#define HANDOVERS 0

#define RECORD_FIELD(compile, field) ((compile)->key + offsetof(struct jitsnoop_compile, field))

/* The tier and the function of the latest compile, by the function's name and source. */
SHARED_MAP(owners, BPF_MAP_TYPE_HASH, __u64, struct entry_name);

static __always_inline bool read_counted(const struct hit *hit, void *to, __u64 size, __u64 address)
{
	if (target_read(to, size, address))
		return true;
	hit_lost(hit, LOST_UNREADABLE);
	return false;
}

/* Its size with the NUL, or 0. A null pointer is an empty text. */
static __always_inline __u64 read_text(const struct hit *hit, char *to, __u32 room, __u64 address)
{
	long size = address ? target_read_text(to, room, address) : 0;

	/* Linux 6.1 also returns 0 for an empty text. */
	if (!size) {
		*to = 0;
		return 1;
	}
	barrier_var(size);
	if ((__u64)size <= room)
		return size;
	hit_lost(hit, LOST_UNREADABLE);
	return 0;
}

VERIFIED_ONCE int word_send(struct hit *hit, __u32 kind, __u64 id, __u64 address)
{
	__u64 size;

	if (!hit)
		return 0;
	size = read_text(hit, (char *)hit->message.data, JITSNOOP_MAX_NAME + 1, address);
	return size && text_send(hit, kind, id, size - 1);
}

static __always_inline void word_introduce(struct hit *hit, enum name_kind kind, __u64 id,
					   __u64 address)
{
	if (name_is_new(hit, kind, id))
		word_send(hit, kind, id, address);
}

static __always_inline void name_introduce(struct hit *hit, const struct compile *compile,
					   enum name_kind kind,
					   const struct jitsnoop_priv_name *name)
{
	if (name->offset < JITSNOOP_PRIV_TEXT)
		word_introduce(hit, kind, name->id, RECORD_FIELD(compile, text) + name->offset);
}

/* A `struct jitsnoop_frame`, whose pointers are the target's. */
struct frame {
	__u64 function;
	__u64 source;
	__s32 line;
	__s32 column;
};

VERIFIED_ONCE int place_send(struct hit *hit, __u64 id, const struct frame *frame)
{
	struct usdt_place *place;
	__u64 name_size, source_size;

	if (!hit || !frame)
		return false;
	place = (struct usdt_place *)hit->message.data;
	place->line = frame->line;
	place->column = frame->column;
	name_size = read_text(hit, place->text, JITSNOOP_MAX_NAME + 1, frame->function);
	barrier_var(name_size);
	if (!name_size || name_size > JITSNOOP_MAX_NAME + 1)
		return false;
	source_size =
		read_text(hit, place->text + name_size, JITSNOOP_MAX_SOURCE + 1, frame->source);
	return source_size &&
	       message_send(hit, NAME_FUNCTION, id,
			    offsetof(struct usdt_place, text) + name_size + source_size);
}

static __always_inline __u64 to_ns(const struct hit *hit, __u64 ticks)
{
	__u64 rest = ticks & ((1 << TICK_SCALE_BITS) - 1);

	return (ticks >> TICK_SCALE_BITS) * hit->own.tick_scale +
	       (rest * hit->own.tick_scale >> TICK_SCALE_BITS);
}

static __always_inline bool head_read(struct hit *hit, __u64 record)
{
	struct jitsnoop_priv_head *head = &hit->own.head;

	if (!read_counted(hit, head, sizeof(*head), record))
		return false;
	if (head->magic == JITSNOOP_PRIV_MAGIC && head->tier && head->function &&
	    head->phase_count <= JITSNOOP_PRIV_PHASES && head->tag_count <= JITSNOOP_PRIV_TAGS &&
	    head->size_count <= JITSNOOP_PRIV_SIZES)
		return true;
	hit_lost(hit, LOST_FAILED_CHECK);
	return false;
}

static __always_inline void on_begin(struct hit *hit, __u64 record, __u64 tier,
				     const struct frame *frame)
{
	const struct jitsnoop_priv_head *head = &hit->own.head;

	if (!head_read(hit, record))
		return;
	word_introduce(hit, NAME_TIER, head->tier, tier);
	if (name_is_new(hit, NAME_FUNCTION, head->function))
		place_send(hit, head->function, frame);
	compile_insert(hit, record, head->tier, head->function, 0);
}

static __always_inline bool list_read(const struct hit *hit, void *to, __u64 room, __u64 size,
				      __u64 address)
{
	if (!size)
		return false;
	barrier_var(size); /* or the verifier sees a test of `size - 1` */
	return size <= room && read_counted(hit, to, size, address);
}

/* Copies the first `count` items of one of the record's lists to the same list of ours. */
#define LIST_READ(hit, compile, list, count)                                                       \
	list_read(hit, (hit)->own.list, sizeof((hit)->own.list),                                   \
		  (count) * sizeof((hit)->own.list[0]), RECORD_FIELD(compile, list))

static __always_inline void phase_take(struct hit *hit, struct compile *compile,
				       const struct jitsnoop_priv_phase *phase)
{
	struct phase_sample sample;

	if (!phase->name.id || phase->self_ticks > phase->ticks) {
		hit_lost(hit, LOST_FAILED_CHECK);
		return;
	}
	name_introduce(hit, compile, NAME_PHASE, &phase->name);
	sample = (struct phase_sample){
		.phase = phase->name.id,
		.parent = phase->parent,
		.time_ns = to_ns(hit, phase->ticks),
		.self_ns = to_ns(hit, phase->self_ticks),
		.alloc_bytes = compile->allocated == UNKNOWN ? UNKNOWN : phase->allocated,
		.peak_bytes = phase->peak,
		.abs_peak_bytes = phase->abs_peak,
		.self_peak_bytes = phase->self_peak,
	};
	if (hit->tracing)
		sample.start_ns = hit->own.clock_zero_ns + to_ns(hit, phase->began);
	phase_add(hit, compile, &sample);
}

VERIFIED_ONCE int phases_take(struct hit *hit, struct compile *compile, __u64 count)
{
	if (!hit || !compile || !LIST_READ(hit, compile, phases, count))
		return 0;
#pragma nounroll
	for (__u64 at = 0; at < JITSNOOP_PRIV_PHASES && at < count; at++)
		phase_take(hit, compile, &hit->own.phases[at]);
	return 0;
}

VERIFIED_ONCE int open_phase_take(struct hit *hit, struct compile *compile,
				  const struct jitsnoop_priv_open *open)
{
	if (!hit || !compile || !open)
		return 0;
	name_introduce(hit, compile, NAME_PHASE, &open->name);
	compile->stack[0].phase = open->name.id;
	compile->depth = 1;
	return 0;
}

/* Their text is about to go. The innermost is what a report of the compile in flight shows. */
VERIFIED_ONCE int open_phases_take(struct hit *hit, struct compile *compile, __u64 count)
{
	if (count > JITSNOOP_MAX_DEPTH)
		count = JITSNOOP_MAX_DEPTH;
	if (!hit || !compile || !LIST_READ(hit, compile, open, count))
		return 0;
#pragma nounroll
	for (__u64 at = 0; at < JITSNOOP_MAX_DEPTH && at < count; at++)
		open_phase_take(hit, compile, &hit->own.open[at]);
	return 0;
}

VERIFIED_ONCE int tag_take(struct hit *hit, const struct compile *compile,
			   const struct jitsnoop_priv_tag *tag)
{
	if (!hit || !compile || !tag)
		return 0;
	name_introduce(hit, compile, NAME_TAG, &tag->name);
	code_add(hit, compile->tier, tag->name.id, tag->count, tag->bytes);
	return 0;
}

VERIFIED_ONCE int tags_take(struct hit *hit, const struct compile *compile, __u64 count)
{
	if (!hit || !compile || !LIST_READ(hit, compile, tags, count))
		return 0;
#pragma nounroll
	for (__u64 at = 0; at < JITSNOOP_PRIV_TAGS && at < count; at++)
		tag_take(hit, compile, &hit->own.tags[at]);
	return 0;
}

/* The header has sorted the single allocations into buckets. */
VERIFIED_ONCE int sizes_take(const struct hit *hit, __u64 count)
{
	const struct jitsnoop_priv_head *head;
	struct row *row;

	if (!hit || !count)
		return 0;
	head = &hit->own.head;
	row = tier_row(hit, head->tier, ROW_TIER_OTHER);
	if (!row)
		return 0; /* the compile is counted as lost when it ends */
	raise_to(&row->second.max, head->largest);
	raise_to(&row->second.inverted_min, ~head->smallest);
	atomic_add(&row->second.sum, head->allocated - head->allocated_before);
#pragma nounroll
	for (__u64 at = 0; at < JITSNOOP_PRIV_SIZES && at < count; at++) {
		__u64 bucket = head->sizes[at].bucket;

		barrier_var(bucket);
		if (bucket < BUCKET_COUNT)
			atomic_add(&row->second.buckets[bucket], head->sizes[at].count);
	}
	return 0;
}

/* Takes all that the record has gathered, and sets the hit's time by the record's clock. */
VERIFIED_ONCE int record_take(struct hit *hit, struct compile *compile)
{
	const struct jitsnoop_priv_head *head;
	const struct usdt_config *config;

	if (!hit || !compile)
		return false;
	config = hit_config(hit);
	head = &hit->own.head;
	if (!config || !head_read(hit, compile->key))
		return false;
	if (head->function != compile->function || head->tier != compile->tier) {
		hit_lost(hit, LOST_ABANDONED);
		return false;
	}
	/* A library that has only just been loaded hands over to nobody. */
	if (head->handovers != (__u32)(compile->reader[HANDOVERS] + 1))
		hit_lost(hit, LOST_UNREADABLE);
	compile->reader[HANDOVERS] = head->handovers;

	hit->own.tick_scale = config->tick_scale;
	hit->own.clock_zero_ns =
		(compile->resumed_ns ? compile->resumed_ns : compile->paused_ns) - compile->work_ns;
	if (compile->resumed_ns)
		hit->now_ns = hit->own.clock_zero_ns + to_ns(hit, head->clock);
	compile->tid = hit->tid;
	compile->depth = 0;
	if (head->flags & JITSNOOP_PRIV_OSR)
		compile->flags |= COMPILE_OSR;
	if (head->flags & JITSNOOP_PRIV_HAS_CODE)
		compile->code_bytes = head->code_bytes;
	if (head->flags & JITSNOOP_PRIV_HAS_MEMORY) {
		compile->allocated = head->allocated;
		compile->held = head->held;
		compile->peak = head->peak;
	}
	sizes_take(hit, head->size_count);
	if (hit->wants_code)
		tags_take(hit, compile, head->tag_count);
	if (!hit->wants_phases)
		return true;
	if (head->too_deep)
		count_lost(hit->target, LOST_PHASE_DEPTH, head->too_deep);
	phases_take(hit, compile, head->phase_count);
	return true;
}

/* nullptr if the compile began before we came, or if its record makes no sense. */
static __always_inline struct compile *compile_update(struct hit *hit, __u64 record)
{
	struct compile *compile = compile_find(hit, record);

	if (!compile || record_take(hit, compile))
		return compile;
	compile_drop(hit, record);
	return nullptr;
}

VERIFIED_ONCE int on_progress(struct hit *hit, __u64 record)
{
	struct compile *compile = hit ? compile_update(hit, record) : nullptr;

	if (!compile)
		return 0;
	if (hit->wants_phases)
		open_phases_take(hit, compile, hit->own.head.depth);
	if (hit->own.head.flags & JITSNOOP_PRIV_PAUSED)
		compile_pause(hit, compile);
	else
		compile_resume(hit, compile);
	return 0;
}

/* A deopt names no tier, and not the function's own line: it undoes the latest compile. */
static __always_inline void code_remember(const struct hit *hit, const struct compile *compile)
{
	struct entry_name latest = {hit->target, 0, compile->tier, compile->function};
	__u64 key = table_key(hit->target, 0, hit->own.head.owner);
	struct entry_name *known = bpf_map_lookup_elem(&owners, &key);
	struct target_state *target;

	if (known) {
		/* As a whole, since another thread may be reading it. */
		if (known->tier != latest.tier || known->id != latest.id)
			bpf_map_update_elem(&owners, &key, &latest, BPF_EXIST);
		return;
	}
	known = table_insert(&owners, key, hit->target, TABLE_OWNERS);
	target = get_target(hit->target);
	if (known)
		entry_name(known, hit->target, latest.tier, latest.id);
	else if (target && !bpf_map_lookup_elem(&owners, &key))
		target->lacks_owners = true;
}

static __always_inline struct entry_name code_recall(const struct hit *hit, __u64 owner)
{
	__u64 key = table_key(hit->target, 0, owner);
	struct entry_name *known = bpf_map_lookup_elem(&owners, &key);
	struct target_state *target = get_target(hit->target);

	if (known)
		return *known;
	if (target && target->lacks_owners)
		hit_lost(hit, LOST_OWNER_LIMIT);
	return (struct entry_name){};
}

static __always_inline void on_end(struct hit *hit, __u64 record, __u64 bailout)
{
	struct compile *compile = compile_update(hit, record);

	if (!compile)
		return;
	compile->bailout = hit->own.head.bailout;
	if (compile->bailout) {
		compile->flags |= COMPILE_FAILED;
		word_introduce(hit, NAME_BAILOUT, compile->bailout, bailout);
	} else {
		code_remember(hit, compile);
	}
	compile_end(hit, compile);
}

VERIFIED_ONCE int frame_send(struct hit *hit, __u64 site, __u64 index, __u64 frames, __u64 count)
{
	__u64 from = index == JITSNOOP_MAX_FRAMES - 1 ? count - 1 : index;
	struct frame frame;

	return hit && read_counted(hit, &frame, sizeof(frame), frames + from * sizeof(frame)) &&
	       place_send(hit, USDT_FRAME_ID(site, index), &frame);
}

VERIFIED_ONCE int deopt_send(struct hit *hit, const struct jitsnoop_priv_deopt *deopt, __u64 reason,
			     __u64 frames, __u64 count)
{
	struct usdt_deopt *message;
	__u64 size, at;

	if (!hit || !deopt)
		return 0;
#pragma nounroll
	for (at = 0; at < JITSNOOP_MAX_FRAMES && at < count; at++)
		if (!frame_send(hit, deopt->site, at, frames, count))
			return 0;
	message = (struct usdt_deopt *)hit->message.data;
	message->kind = deopt->kind;
	message->frame_count = count < JITSNOOP_MAX_FRAMES ? count : JITSNOOP_MAX_FRAMES;
	size = read_text(hit, message->reason, sizeof(message->reason), reason);
	return size && message_send(hit, NAME_DEOPT, deopt->site,
				    offsetof(struct usdt_deopt, reason) + size);
}

VERIFIED_ONCE int on_deopt(struct hit *hit, __u64 record, __u64 reason, __u64 frames, __u64 count)
{
	struct jitsnoop_priv_deopt deopt;
	struct entry_name code;

	if (!hit || !read_counted(hit, &deopt, sizeof(deopt), record))
		return 0;
	if (deopt.magic != JITSNOOP_PRIV_MAGIC || !deopt.site) {
		hit_lost(hit, LOST_FAILED_CHECK);
		return 0;
	}
	if (name_is_new(hit, NAME_DEOPT, deopt.site))
		deopt_send(hit, &deopt, reason, frames, count);
	code = code_recall(hit, deopt.owner);
	deopt_add(hit, deopt.site, code.tier, code.id, deopt.kind == JITSNOOP_PRIV_TIER_UP);
	return 0;
}

static __always_inline void read_hook(struct pt_regs *registers, struct hit *hit)
{
	__u64 record = PT_REGS_PARM1(registers), second = PT_REGS_PARM2(registers);
	__u64 third = PT_REGS_PARM3(registers), fourth = PT_REGS_PARM4(registers);
	__u64 fifth = PT_REGS_PARM5(registers);
	struct frame function = {.function = third, .source = fourth, .line = (__s32)fifth};

	if (hit->hook == USDT_BEGIN)
		on_begin(hit, record, second, &function);
	else if (hit->hook == USDT_END)
		on_end(hit, record, second);
	else if (hit->hook == USDT_PROGRESS)
		on_progress(hit, record);
	else if (hit->hook == USDT_DEOPT)
		on_deopt(hit, record, third, fourth, fifth);
}
