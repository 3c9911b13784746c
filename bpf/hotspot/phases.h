/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A phase is the life of a TraceTime object, which the VM makes even if it times nothing. */
#ifndef JITSNOOP_HOTSPOT_PHASES_H
#define JITSNOOP_HOTSPOT_PHASES_H

#include "bpf/hotspot/arenas.h"

static __always_inline struct open_timer *timer_top(struct reader_thread *own)
{
	__u64 index = own->timer_count - 1;

	barrier_var(index);
	return &own->timers[index % MAX_PHASE_DEPTH];
}

/* Ends phases until `depth` are left. Then `phase`, unless it is 0, begins as that object. */
VERIFIED_ONCE int phase_boundary(struct hit *hit, struct reader_config *config, __u32 depth,
				 __u64 object, __u64 phase)
{
	struct reader_thread *own;
	struct compile *compile;

	if (!hit || !config)
		return 0;
	own = &hit->own;
	compile = current_compile(hit);
	if (own->timer_count > depth) {
		if (own->timer_count == depth + 1)
			phase_end(hit, compile);
		else
			phases_end_to(hit, compile, depth);
		own->timer_count = depth;
	}
	if (phase && own->timer_count == MAX_PHASE_DEPTH) {
		hit_lost(hit, LOST_PHASE_DEPTH);
		return 0;
	}
	if (phase) {
		own->timer_count++;
		*timer_top(own) = (struct open_timer){object, phase};
	}

	if (!compile) {
		/* Its begin was missed, so it has no figures. The module can show where it is. */
		config->late_phases[hit->tid % HOTSPOT_LATE_SLOTS] =
			(__u64)hit->tid << 32 | (own->timer_count ? timer_top(own)->phase : 0);
	} else if (phase) {
		memory_update(own, compile, config);
		phase_begin(hit, compile, phase);
	}
	return 0;
}

/* The destructor also runs for objects that are no phase. */
static __always_inline void on_phase_end(struct hit *hit, struct reader_config *config,
					 __u64 object)
{
	if (hit->own.timer_count && timer_top(&hit->own)->object == object)
		phase_boundary(hit, config, hit->own.timer_count - 1, 0, 0);
}

/* C1's first timer, and those of neither compiler, span the whole compile and are no phase. */
static __always_inline void on_phase_begin(struct hit *hit, struct reader_config *config,
					   __u64 object, __u64 title, __u64 timer)
{
	__u64 index;

	timer -= config->bias;
	if (timer - config->c2_timers < config->c2_timers_size) {
		phase_boundary(hit, config, MAX_PHASE_DEPTH, object, title - config->bias);
	} else if (timer - config->c1_timers < config->c1_timers_size) {
		index = (timer - config->c1_timers) / config->timer_size % HOTSPOT_C1_TIMER_LIMIT;
		if (index)
			phase_boundary(hit, config, config->c1_parents[index], object, index);
	}
}

#endif
