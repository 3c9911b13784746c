/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The memory of a compile, which is that of its zones. */
#ifndef JITSNOOP_V8_ZONES_H
#define JITSNOOP_V8_ZONES_H

#include "bpf/v8/checks.h"
#include "bpf/v8/compile.h"
#include "bpf/v8/strings.h"

/* The address of a compile's outer zone, or 0 if memory cannot be measured. */
static __always_inline __u64 v8_outer_zone(const struct reader_config *config,
					   const struct v8_outer_zone *zone, __u64 base)
{
	return zone->name && config->compile.zones.segment_header ? base + zone->offset : 0;
}

/*
 * UNKNOWN if the zone cannot be read, or if `name` is not its own. The blocks in this file are the
 * caller's, on the stack, where the kernel checks a copy least.
 */
static __always_inline __u64 v8_outer_bytes(struct hit *hit, struct reader_config *config,
					    __u64 address, __u64 name, struct v8_block *zone)
{
	if (!address || v8_has_failed(config, V8_CHECK_ZONES))
		return UNKNOWN;
	if (!V8_READ(zone, address)) {
		hit_lost(hit, LOST_UNREADABLE);
		return UNKNOWN;
	}
	if (V8_WORD(zone, config->compile.zones.name) != name + config->bias) {
		v8_check_fails(hit, config, V8_CHECK_ZONES);
		return UNKNOWN;
	}
	return v8_zone_size(&config->compile.zones, zone);
}

/* The bytes in the live zones of the ZoneStats in `block`, which it overwrites. */
static __always_inline __u64 v8_live_bytes(struct hit *hit, struct reader_config *config,
					   struct v8_block *block)
{
	const struct v8_zone_layout *layout = &config->compile.zones;
	__u64 list = V8_WORD(block, layout->stats_begin), *zones = hit->own.compile.zone_list;
	__u64 size = V8_WORD(block, layout->stats_end) - list, sum = 0;

	if (size % 8) {
		v8_check_fails(hit, config, V8_CHECK_ZONES);
		return UNKNOWN;
	}
	if (!target_read_within(zones, sizeof(hit->own.compile.zone_list), size, list))
		goto unreadable;
#pragma nounroll
	for (__u64 i = 0; i < V8_LIVE_ZONE_LIMIT && i * 8 < size; i++) {
		if (!V8_READ(block, zones[i]))
			goto unreadable;
		sum += v8_zone_size(layout, block);
	}
	return sum;
unreadable:
	hit_lost(hit, LOST_UNREADABLE);
	return UNKNOWN;
}

/* Brings a compile's memory up to date. Call it between phases. */
VERIFIED_ONCE int v8_measure_memory(struct hit *hit, struct reader_config *config,
				    struct compile *compile)
{
	__u64 outer, live = 0, returned = 0, peak = 0, allocated;
	struct v8_compile *own;
	struct v8_block block;

	if (!hit || !config || !compile)
		return 0;
	own = v8_part(compile);
	outer = v8_outer_bytes(hit, config, own->zone, own->zone_name, &block);
	if (outer != UNKNOWN && own->zone_stats) {
		bool is_read = V8_READ(&block, own->zone_stats);

		returned = V8_WORD(&block, config->compile.zones.stats_returned);
		peak = V8_WORD(&block, config->compile.zones.stats_peak);
		live = is_read ? v8_live_bytes(hit, config, &block) : UNKNOWN;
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
