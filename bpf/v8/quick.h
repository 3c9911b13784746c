/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Ignition, Sparkplug and Liftoff. Their compiles are many and take microseconds, so they live in
 * the thread's state and not in the table of those in flight.
 */
#ifndef JITSNOOP_V8_QUICK_H
#define JITSNOOP_V8_QUICK_H

#include "bpf/v8/heap.h"
#include "bpf/v8/zones.h"

static __always_inline void v8_quick_begin(struct hit *hit, __u64 tier, __u64 function, __u64 zone)
{
	hit->own.compile.quick = (struct v8_quick_compile){
		.tier = tier,
		.began_ns = hit_time(hit),
		.function = function,
		.zone = zone,
		.epoch = hit->epoch,
	};
}

static __always_inline bool v8_quick_is(const struct hit *hit, __u64 tier)
{
	return hit->own.compile.quick.tier == tier && hit->own.compile.quick.epoch == hit->epoch;
}

static __always_inline void v8_quick_event(struct hit *hit, const struct compile_sample *sample)
{
	struct timeline_event *event = event_reserve(hit, RECORD_WORK);

	if (!event)
		return;
	event->flags = sample->flags | EVENT_ENDS_COMPILE;
	event->start_ns = hit->own.compile.quick.began_ns;
	event->duration_ns = sample->time_ns;
	event->tier = sample->tier;
	event->function = sample->function;
	event->alloc_bytes = sample->alloc_bytes;
	event->held_bytes = sample->alloc_bytes;
	event->code_bytes = sample->code_bytes;
	event_submit(event);
}

VERIFIED_ONCE __u64 v8_liftoff_bytes(struct hit *hit, struct reader_config *config)
{
	struct v8_block zone;

	if (!hit || !config)
		return UNKNOWN;
	return v8_outer_bytes(hit, config, hit->own.compile.quick.zone,
			      config->compile.wasm[V8_WASM_ENTRY_LIFTOFF].zone.name, &zone);
}

/* Without code, it has failed. */
VERIFIED_ONCE int v8_quick_end(struct hit *hit, struct reader_config *config, __u64 code_bytes)
{
	struct v8_quick_compile *quick;
	struct compile_sample sample;

	if (!hit || !config)
		return 0;
	quick = &hit->own.compile.quick;
	sample = (struct compile_sample){
		.tier = quick->tier,
		.function = quick->function,
		.flags = code_bytes == UNKNOWN ? COMPILE_FAILED : 0,
		.time_ns = hit_time(hit) - quick->began_ns,
		.wait_ns = UNKNOWN,
		.alloc_bytes = UNKNOWN,
		.code_bytes = code_bytes,
	};
	quick->tier = 0;
	if (quick->key)
		compile_drop(hit, quick->key);

	/* Only now, so that the cost of reading a name is not in the compile's time. */
	if (sample.tier != V8_WASM_LIFTOFF) {
		sample.function = v8_function_id(hit, v8_pointer_at(quick->function), 0);
		if (sample.function)
			v8_check_passes(config, V8_CHECK_HEAP);
		else if (!v8_has_failed(config, V8_CHECK_HEAP))
			v8_check_fails(hit, config, V8_CHECK_HEAP);
	} else if (code_bytes != UNKNOWN) {
		sample.alloc_bytes = sample.peak_bytes = v8_liftoff_bytes(hit, config);
	}
	if (hit->tracing)
		v8_quick_event(hit, &sample);
	return compile_add(hit, &sample);
}

#endif
