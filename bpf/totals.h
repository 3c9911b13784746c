/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Adds finished phases, compiles, code and deopts to the tables. Counters only grow. */
#ifndef JITSNOOP_TOTALS_H
#define JITSNOOP_TOTALS_H

#include "bpf/messages.h"

/* Each failed swap means that another thread has raised the value, so few are ever needed. */
#define RAISE_TRIES 16

struct word {
	__u64 value;
};

VERIFIED_ONCE int raise_slowly(struct word *word, __u64 value)
{
	if (!word)
		return false;
#pragma nounroll
	for (int tries = 0; tries < RAISE_TRIES; tries++) {
		__u64 seen = *(volatile __u64 *)&word->value;

		if (seen >= value)
			return false;
		if (__sync_val_compare_and_swap(&word->value, seen, value) == seen)
			return true;
	}
	return false;
}

/* An atomic maximum. True if `value` is the new one. */
static __always_inline bool raise_to(__u64 *maximum, __u64 value)
{
	return value > *maximum && raise_slowly((struct word *)maximum, value);
}

/* All of a sample but its share of the sum. True if the value is a new maximum. */
static __always_inline bool histogram_count(struct kernel_histogram *histogram, __u64 value)
{
	__u64 bucket = bucket_of(value);
	bool largest = raise_to(&histogram->max, value);

	raise_to(&histogram->inverted_min, ~value);
	barrier_var(bucket);
	if (bucket < BUCKET_COUNT)
		atomic_add(&histogram->buckets[bucket], 1);
	return largest;
}

static __always_inline bool histogram_add(struct kernel_histogram *histogram, __u64 value)
{
	if (value)
		atomic_add(&histogram->sum, value);
	return histogram_count(histogram, value);
}

static __always_inline void entry_name(struct entry_name *name, __u32 target, __u64 tier, __u64 id)
{
	name->tier = tier;
	name->id = id;
	entry_publish(&name->target, target);
}

static __always_inline __u64 row_key(__u32 target, enum row_kind kind, __u64 tier, __u64 parent,
				     __u64 phase)
{
	return table_key(target, id_mix(id_mix(0, tier), parent) + kind, phase);
}

VERIFIED_ONCE int row_insert(__u32 target, __u32 kind, __u64 tier, __u64 parent, __u64 phase)
{
	__u64 key = row_key(target, kind, tier, parent, phase);
	struct row *row = kind == ROW_PHASE ? table_insert(&rows, key, target, TABLE_PHASES)
					    : table_insert(&rows, key, target, TABLE_TIERS);

	if (!row)
		return 0;
	row->name.bits = kind;
	row->parent = parent;
	entry_name(&row->name, target, tier, phase);
	return 0;
}

static __always_inline struct row *row_get(const struct hit *hit, enum row_kind kind, __u64 tier,
					   __u64 parent, __u64 phase)
{
	__u64 key = row_key(hit->target, kind, tier, parent, phase);
	struct row *row = bpf_map_lookup_elem(&rows, &key);

	if (row)
		return row;
	row_insert(hit->target, kind, tier, parent, phase);
	return bpf_map_lookup_elem(&rows, &key);
}

static __always_inline struct row *tier_row(const struct hit *hit, __u64 tier, enum row_kind kind)
{
	return row_get(hit, kind, tier, 0, 0);
}

/* Defines MAP_get(), which finds or makes an entry. It returns nullptr if there is no room. */
#define ITEM_TABLE(map, table, value_type)                                                         \
	VERIFIED_ONCE int map##_insert(__u32 target, __u64 tier, __u64 id)                         \
	{                                                                                          \
		struct entry_name *name =                                                          \
			table_insert(&(map), table_key(target, tier, id), target, table);          \
                                                                                                   \
		if (name)                                                                          \
			entry_name(name, target, tier, id);                                        \
		return 0;                                                                          \
	}                                                                                          \
	static __always_inline typeof(value_type) *map##_get(const struct hit *hit, __u64 tier,    \
							     __u64 id)                             \
	{                                                                                          \
		__u64 key = table_key(hit->target, tier, id);                                      \
		void *value = bpf_map_lookup_elem(&(map), &key);                                   \
                                                                                                   \
		if (value)                                                                         \
			return value;                                                              \
		map##_insert(hit->target, tier, id);                                               \
		return bpf_map_lookup_elem(&(map), &key);                                          \
	}

ITEM_TABLE(functions, TABLE_FUNCTIONS, struct function_totals)
ITEM_TABLE(deopts, TABLE_DEOPTS, struct deopt_totals)
ITEM_TABLE(code, TABLE_CODE, struct code_totals)

/* nullptr if there is no room, which is counted. */
static __always_inline struct function_totals *function_get(const struct hit *hit, __u64 tier,
							    __u64 function)
{
	struct function_totals *totals = functions_get(hit, tier, function);

	if (!totals)
		hit_lost(hit, LOST_FUNCTION_LIMIT);
	return totals;
}

static __always_inline void function_flag(struct function_totals *totals, __u32 flags)
{
	if (flags & ~totals->name.bits)
		__sync_fetch_and_or(&totals->name.bits, flags);
}

/* True if it had code, which ends a cycle. */
static __always_inline bool function_lose_code(struct function_totals *totals)
{
	if (!(__sync_fetch_and_and(&totals->name.bits, ~FUNCTION_HAS_CODE) & FUNCTION_HAS_CODE))
		return false;
	atomic_add(&totals->cycles, 1);
	return true;
}

/* A phase that has ended. The bytes are all UNKNOWN or all known. */
struct phase_sample {
	__u64 phase;
	__u64 parent;
	__u64 start_ns; /* for the timeline alone */
	__u64 time_ns;
	__u64 self_ns;
	__u64 alloc_bytes;
	__u64 peak_bytes;
	__u64 abs_peak_bytes;
	__u64 self_peak_bytes; /* peak_bytes less those of the phases inside, to assign blame */
};

static __always_inline void hold_record(struct record_holder *holder, __u64 function, __u64 max)
{
	holder->function = function;
	holder->check = function ^ max;
}

VERIFIED_ONCE int phase_event(const struct hit *hit, const struct compile *compile,
			      const struct phase_sample *sample)
{
	struct timeline_event *event;

	if (!hit || !compile || !sample)
		return 0;
	event = event_reserve(hit, RECORD_PHASE);
	if (!event)
		return 0;
	event->flags = compile->flags;
	event->start_ns = sample->start_ns;
	event->duration_ns = sample->time_ns;
	event->compile = compile->key;
	event->tier = compile->tier;
	event->function = compile->function;
	event->id = sample->phase;
	event->alloc_bytes = sample->alloc_bytes;
	event->held_bytes = sample->alloc_bytes == UNKNOWN ? UNKNOWN : sample->abs_peak_bytes;
	event->code_bytes = UNKNOWN;
	event_submit(event);
	return 0;
}

/* For a reader that is handed whole phases. The others use phase_begin() and phase_end(). */
static __always_inline void phase_add(const struct hit *hit, struct compile *compile,
				      const struct phase_sample *sample)
{
	struct row *row;

	if (hit->tracing)
		phase_event(hit, compile, sample);
	if (sample->self_ns > compile->slowest_self_ns) {
		compile->slowest_self_ns = sample->self_ns;
		compile->slowest_phase = sample->phase;
	}

	row = row_get(hit, ROW_PHASE, compile->tier, sample->parent, sample->phase);
	if (!row) {
		hit_lost(hit, LOST_PHASE_LIMIT);
		return;
	}
	/* A phase with none inside it takes one addition. */
	atomic_add(&row->self_ns, sample->self_ns);
	if (sample->time_ns != sample->self_ns)
		atomic_add(&row->first.sum, sample->time_ns - sample->self_ns);
	if (histogram_count(&row->first, sample->time_ns))
		hold_record(&row->slowest, compile->function, sample->time_ns);
	if (sample->alloc_bytes == UNKNOWN)
		return;

	if (sample->self_peak_bytes > compile->largest_self_bytes) {
		compile->largest_self_bytes = sample->self_peak_bytes;
		compile->largest_phase = sample->phase;
	}
	raise_to(&row->peak_bytes, sample->peak_bytes);
	raise_to(&row->abs_peak_bytes, sample->abs_peak_bytes);
	if (histogram_add(&row->second, sample->alloc_bytes))
		hold_record(&row->largest, compile->function, sample->alloc_bytes);
}

/* A compile that has ended. Bytes and the wait may be UNKNOWN; the two of memory together. */
struct compile_sample {
	__u64 tier;
	__u64 function;
	__u64 flags;
	__u64 bailout;
	__u64 time_ns;
	__u64 wait_ns;
	__u64 alloc_bytes;
	__u64 peak_bytes;
	__u64 code_bytes;
	__u64 slowest_phase;
	__u64 largest_phase;
};

static __always_inline void function_add(const struct hit *hit, const struct compile_sample *sample)
{
	struct function_totals *totals = function_get(hit, sample->tier, sample->function);
	__u32 flags = 0;

	if (!totals)
		return;
	if (sample->flags & COMPILE_FAILED) {
		atomic_add(&totals->failed, 1);
		if (sample->bailout)
			totals->bailout = sample->bailout;
	} else {
		flags |= FUNCTION_HAS_CODE;
	}
	if (raise_to(&totals->max_ns, sample->time_ns))
		totals->max_phase = sample->slowest_phase;
	if (sample->alloc_bytes != UNKNOWN) {
		flags |= FUNCTION_MEASURED_MEMORY;
		atomic_add(&totals->alloc_bytes, sample->alloc_bytes);
		if (raise_to(&totals->peak_bytes, sample->peak_bytes))
			totals->peak_phase = sample->largest_phase;
	}
	if (sample->code_bytes != UNKNOWN) {
		flags |= FUNCTION_MEASURED_CODE;
		atomic_add(&totals->code_bytes, sample->code_bytes);
	}
	function_flag(totals, flags);
	atomic_add(&totals->time_ns, sample->time_ns);
	atomic_add(&totals->compiles, 1);
}

/* Adds two figures to a row of the tier, and returns it. Either may be UNKNOWN. */
static __always_inline struct row *tier_add(const struct hit *hit, __u64 tier, enum row_kind kind,
					    __u64 first, __u64 second)
{
	struct row *row = tier_row(hit, tier, kind);

	if (row && first != UNKNOWN)
		histogram_add(&row->first, first);
	if (row && second != UNKNOWN)
		histogram_add(&row->second, second);
	return row;
}

/*
 * For a compile that is seen only once it has ended, and so is never in flight. The others use
 * compile_begin() and compile_end(). This one leaves the timeline to its caller.
 */
VERIFIED_ONCE int compile_add(const struct hit *hit, const struct compile_sample *sample)
{
	struct target_state *target;
	struct row *row;

	if (!hit || !sample)
		return 0;
	row = tier_add(hit, sample->tier, ROW_TIER_WORK, sample->time_ns, sample->code_bytes);
	if (row && sample->flags & COMPILE_OSR)
		atomic_add(&row->osr, 1);
	if (row && sample->flags & COMPILE_FAILED)
		atomic_add(&row->failed, 1);
	if (row && sample->alloc_bytes != UNKNOWN)
		row = tier_add(hit, sample->tier, ROW_TIER_MEMORY, sample->alloc_bytes,
			       sample->peak_bytes);
	if (row && sample->wait_ns != UNKNOWN)
		row = tier_add(hit, sample->tier, ROW_TIER_OTHER, sample->wait_ns, UNKNOWN);
	if (!row)
		hit_lost(hit, LOST_TIER_LIMIT);
	function_add(hit, sample);
	target = get_target(hit->target);
	if (target) {
		atomic_add(&target->compiles, 1);
		atomic_add(&target->compile_ns, sample->time_ns);
	}
	return 0;
}

/* `count` instructions or ranges of one tag, with `bytes` in all. */
VERIFIED_ONCE int code_add(const struct hit *hit, __u64 tier, __u64 tag, __u64 count, __u64 bytes)
{
	struct code_totals *totals;

	if (!hit)
		return 0;
	totals = code_get(hit, tier, tag);
	if (!totals) {
		count_lost(hit->target, LOST_CODE_LIMIT, count);
		return 0;
	}
	atomic_add(&totals->bytes, bytes);
	atomic_add(&totals->count, count);
	return 0;
}

/* The runtime has decided never to optimise the function at this tier again. */
VERIFIED_ONCE int function_bar(const struct hit *hit, __u64 tier, __u64 function, __u64 bailout)
{
	struct function_totals *totals = hit ? function_get(hit, tier, function) : nullptr;

	if (!totals)
		return 0;
	if (bailout)
		totals->bailout = bailout;
	function_flag(totals, FUNCTION_BARRED);
	return 0;
}

/* Its code at this tier is thrown away. That ends a cycle even if it is not running, and so never
 * deopts. */
VERIFIED_ONCE int function_invalidate(const struct hit *hit, __u64 tier, __u64 function,
				      __u64 reason)
{
	struct function_totals *totals = hit ? functions_get(hit, tier, function) : nullptr;

	if (totals && function_lose_code(totals))
		totals->invalidation = reason;
	return 0;
}

/*
 * One deopt. `site` stands for its kind, reason and frames together. `tier` and `function` are
 * those of the code that is left, or 0 if unknown. A tier-up counts at its site alone.
 */
VERIFIED_ONCE int deopt_add(struct hit *hit, __u64 site, __u64 tier, __u64 function, bool tier_up)
{
	struct function_totals *totals;
	struct timeline_event *event;
	struct target_state *target;
	struct deopt_totals *at_site;

	if (!hit)
		return 0;
	at_site = deopts_get(hit, 0, site);
	if (at_site)
		atomic_add(&at_site->count, 1);
	else
		hit_lost(hit, LOST_DEOPT_LIMIT);

	event = hit->tracing ? event_reserve(hit, RECORD_DEOPT) : nullptr;
	if (event) {
		event->start_ns = hit_time(hit);
		event->tier = tier;
		event->function = function;
		event->id = site;
		event_submit(event);
	}

	target = get_target(hit->target);
	if (!target || tier_up)
		return 0;
	atomic_add(&target->deopts, 1);
	totals = tier && function ? function_get(hit, tier, function) : nullptr;
	if (!totals)
		return 0;
	atomic_add(&totals->deopts, 1);
	function_lose_code(totals);
	return 0;
}

#endif
