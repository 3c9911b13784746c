/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The maps that all readers share. user/probe/maps.c creates them and gives them their sizes. */
#ifndef JITSNOOP_MAPS_H
#define JITSNOOP_MAPS_H

#include <linux/bpf.h>
#include <linux/errno.h>
#include <bpf/bpf_helpers.h>

#include "bpf/shared.h"

/*
 * The verifier checks such a function once, not at each call, which keeps loading quick. On
 * Linux 6.1 it takes up to five scalars or pointers to structs, must test each pointer for nullptr,
 * cannot use one as a map's key or value, and returns a scalar. Under some CPU mitigations its
 * return costs as much as four atomic additions, so what a hot path calls from one place is inline.
 */
#define VERIFIED_ONCE __attribute__((noinline))

#define SHARED_MAP(name, map_type, key_type, value_type)                                           \
	struct {                                                                                   \
		__uint(type, map_type);                                                            \
		__uint(max_entries, 1);                                                            \
		__uint(key_size, sizeof(key_type));                                                \
		__uint(value_size, sizeof(value_type));                                            \
	} name SEC(".maps")

SHARED_MAP(settings, BPF_MAP_TYPE_ARRAY, __u32, struct settings);
SHARED_MAP(targets, BPF_MAP_TYPE_ARRAY, __u32, struct target_state);
SHARED_MAP(known_names, BPF_MAP_TYPE_ARRAY, __u32, __u64);
SHARED_MAP(rows, BPF_MAP_TYPE_HASH, __u64, struct row);
SHARED_MAP(functions, BPF_MAP_TYPE_HASH, __u64, struct function_totals);
SHARED_MAP(deopts, BPF_MAP_TYPE_HASH, __u64, struct deopt_totals);
SHARED_MAP(code, BPF_MAP_TYPE_HASH, __u64, struct code_totals);
SHARED_MAP(in_flight, BPF_MAP_TYPE_HASH, __u64, struct compile);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring SEC(".maps");

static __always_inline struct settings *get_settings(void)
{
	__u32 first = 0;

	return bpf_map_lookup_elem(&settings, &first);
}

static __always_inline struct target_state *get_target(__u32 id)
{
	__u32 slot = TARGET_SLOT(id);

	return bpf_map_lookup_elem(&targets, &slot);
}

#define atomic_add(pointer, value) ((void)__sync_fetch_and_add(pointer, value))

VERIFIED_ONCE int count_lost(__u32 target_id, __u64 cause, __u64 count)
{
	struct target_state *target = get_target(target_id);

	if (target && cause < LOST_CAUSE_COUNT)
		atomic_add(&target->lost[cause], count);
	return 0;
}

/* Gives an entry back to the target's quota. */
static __always_inline void quota_release(__u32 target_id, enum table_kind table)
{
	struct target_state *target = get_target(target_id);
	struct settings *all = get_settings();

	if (target && all &&
	    __sync_fetch_and_add(&target->used[table], -1) > all->limits[table].reserved)
		atomic_add(&all->limits[table].pool, 1);
}

static __always_inline bool quota_claim(__u32 target_id, enum table_kind table)
{
	struct target_state *target = get_target(target_id);
	struct settings *all = get_settings();
	struct table_limit *limit;
	__s64 used;

	if (!target || !all)
		return false;
	limit = &all->limits[table];
	used = __sync_fetch_and_add(&target->used[table], 1);
	if (used < limit->reserved)
		return true;
	if (__sync_fetch_and_add(&limit->pool, -1) > 0 && used < limit->quota)
		return true;
	quota_release(target_id, table);
	return false;
}

/* What a new entry of any table is copied from. */
static const struct row zeros;

/*
 * The kernel's allocator for BPF keeps only a block or two of the larger sizes at hand, and
 * refills from an interrupt that its own miss has raised. So a failure is worth repeating.
 */
#define INSERT_TRIES 64

/* The new entry, all zeros. nullptr if there is no room, or if another thread has just made it. */
static __always_inline void *table_insert(void *map, __u64 key, __u32 target_id,
					  enum table_kind table)
{
	long error = -ENOMEM;

	if (!quota_claim(target_id, table))
		return nullptr;
#pragma nounroll
	for (int tries = 0; tries < INSERT_TRIES && error == -ENOMEM; tries++)
		error = bpf_map_update_elem(map, &key, &zeros, BPF_NOEXIST);
	if (!error)
		return bpf_map_lookup_elem(map, &key);
	quota_release(target_id, table);
	return nullptr;
}

/* `scope` tells apart the entries of one target that have the same id. */
static __always_inline __u64 table_key(__u32 target_id, __u64 scope, __u64 id)
{
	return id_mix(id_mix(0, target_id), scope) ^ id;
}

/* The collector takes an entry for whole once it has a target. */
static __always_inline void entry_publish(__u32 *target, __u32 target_id)
{
	barrier();
	*target = target_id;
}

#endif
