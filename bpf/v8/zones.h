/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The memory of a compile, which is that of its zones. */
#ifndef JITSNOOP_V8_ZONES_H
#define JITSNOOP_V8_ZONES_H

#include "bpf/v8/target.h"

/* The address of a compile's outer zone, or 0 if memory cannot be measured. */
static __always_inline __u64 v8_outer_zone(const struct reader_config *config,
					   const struct v8_outer_zone *zone, __u64 base)
{
	return zone->name && config->compile.zones.segment_header ? base + zone->offset : 0;
}

/* UNKNOWN if the zone cannot be read, or if `name` is given and is not its own. */
VERIFIED_ONCE __u64 v8_zone_bytes(struct hit *hit, struct reader_config *config, __u64 address,
				  __u64 name)
{
	struct v8_block *zone;

	if (!hit || !config || !address || v8_has_failed(config, V8_CHECK_ZONES))
		return UNKNOWN;
	zone = &hit->own.compile.zone;
	if (!V8_READ(zone, address)) {
		hit_lost(hit, LOST_UNREADABLE);
		return UNKNOWN;
	}
	if (name && V8_WORD(zone, config->compile.zones.name) != name + config->bias) {
		v8_check_fails(hit, config, V8_CHECK_ZONES);
		return UNKNOWN;
	}
	return v8_zone_size(&config->compile.zones, zone);
}

/* The bytes in the live zones of a ZoneStats, which is left in the thread's `stats`. */
static __always_inline __u64 v8_live_bytes(struct hit *hit, struct reader_config *config,
					   __u64 address)
{
	struct v8_compile_thread *thread = &hit->own.compile;
	__u64 list, size, sum = 0;

	if (!V8_READ(&thread->stats, address))
		return UNKNOWN;
	list = V8_WORD(&thread->stats, config->compile.zones.stats_begin);
	size = V8_WORD(&thread->stats, config->compile.zones.stats_end) - list;
	barrier_var(size);
	if (size % 8) {
		v8_check_fails(hit, config, V8_CHECK_ZONES);
		return UNKNOWN;
	}
	if (size > sizeof(thread->zone_list) ||
	    bpf_probe_read_user(thread->zone_list, size, (void *)list)) {
		hit_lost(hit, LOST_UNREADABLE);
		return UNKNOWN;
	}
#pragma nounroll
	for (__u64 i = 0; i < V8_LIVE_ZONE_LIMIT && i * 8 < size; i++) {
		__u64 bytes = v8_zone_bytes(hit, config, thread->zone_list[i], 0);

		if (bytes == UNKNOWN)
			return UNKNOWN;
		sum += bytes;
	}
	return sum;
}

/* Brings a compile's memory up to date. Call it between phases. */
VERIFIED_ONCE int v8_measure_memory(struct hit *hit, struct reader_config *config,
				    struct compile *compile)
{
	__u64 outer, live = 0, returned = 0, peak = 0, allocated;
	struct v8_compile *own;

	if (!hit || !config || !compile)
		return 0;
	own = v8_part(compile);
	outer = v8_zone_bytes(hit, config, own->zone, own->zone_name);
	if (outer != UNKNOWN && own->zone_stats) {
		live = v8_live_bytes(hit, config, own->zone_stats);
		returned = V8_WORD(&hit->own.compile.stats, config->compile.zones.stats_returned);
		peak = V8_WORD(&hit->own.compile.stats, config->compile.zones.stats_peak);
	}
	if (outer == UNKNOWN || live == UNKNOWN) {
		own->zone = 0;
		compile->allocated = UNKNOWN;
		return 0;
	}

	/* A zone frees nothing, so a phase was at its peak just before it gave its own back. */
	allocated = outer + live + returned;
	if (compile->depth && compile_has_phases(hit, compile))
		peak = compile->held + difference_or_zero(allocated, compile->allocated);
	else
		peak += outer;
	compile_memory(compile, allocated, peak);
	compile_memory(compile, allocated, outer + live);
	return 0;
}

#endif
