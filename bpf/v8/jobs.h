/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The jobs of Maglev and Turbofan. A job is known by the ZoneStats inside it, whose destructor is
 * the one function that every job reaches, whatever its outcome. Maglev leaves that to a helper
 * thread, by when the code may have been thrown away, so its installed jobs end at an earlier hook.
 *
 * A job keeps a timer for each stage, so a stage's end needs no trap: it is entered in arrears at
 * the next. Only the end of Execute has one, since that stage can be long enough to be watched.
 */
#ifndef JITSNOOP_V8_JOBS_H
#define JITSNOOP_V8_JOBS_H

#include "bpf/v8/heap.h"
#include "bpf/v8/phases.h"

/* CompilationJob::State. Before these come one for each stage that the job is ready for. */
#define V8_JOB_SUCCEEDED 3
#define V8_NOT_OSR (-1)

static __always_inline struct v8_job_layout *v8_job_layout(struct reader_config *config, __u64 tier)
{
	return tier == V8_MAGLEV ? &config->compile.maglev : &config->compile.turbofan;
}

static __always_inline __u32 v8_job_state(const struct hit *hit, const struct reader_config *config)
{
	return V8_WORD(&hit->own.compile.job, config->compile.job_state);
}

static __always_inline __u64 v8_job_timer(const struct hit *hit, const struct reader_config *config,
					  __u32 stage)
{
	return V8_WORD(&hit->own.compile.job, config->compile.job_timers + stage) * 1000;
}

/* Ends the stage that is open, `length_ns` after its start or else now. */
VERIFIED_ONCE int v8_stage_end(struct hit *hit, struct reader_config *config,
			       struct compile *compile, __u64 length_ns)
{
	struct v8_compile *own;
	__u64 now_ns;
	__u32 tid;

	if (!hit || !config || !compile || !v8_part(compile)->stage_began_ns)
		return 0;
	own = v8_part(compile);
	now_ns = hit_time(hit);
	tid = hit->tid;
	if (length_ns < now_ns - own->stage_began_ns)
		hit->now_ns = own->stage_began_ns + length_ns;
	hit->tid = compile->tid;

	v8_job_wake(compile);
	v8_measure_memory(hit, config, compile);
	phases_end_to(hit, compile, 0);
	compile_pause(hit, compile);
	own->stage_began_ns = 0;

	hit->now_ns = now_ns;
	hit->tid = tid;
	return 0;
}

VERIFIED_ONCE int v8_job_begin(struct hit *hit, struct reader_config *config, __u64 tier, __u64 job)
{
	__u32 check = tier == V8_MAGLEV ? V8_CHECK_MAGLEV_JOB : V8_CHECK_TURBOFAN_JOB;
	const struct v8_job_layout *layout;
	struct compile *compile;
	struct v8_compile *own;
	__u64 info, sfi, function;
	__s32 osr;

	if (!hit || !config || v8_has_failed(config, check))
		return 0;
	layout = v8_job_layout(config, tier);
	info = v8_pointer_at(job + layout->info);
	hit_time(hit);
	if (!V8_READ(&hit->own.compile.job, job) || !V8_READ(&osr, info + layout->info_osr) ||
	    osr < V8_NOT_OSR || v8_job_state(hit, config) != V8_STAGE_PREPARE ||
	    v8_job_timer(hit, config, V8_STAGE_PREPARE) |
		    v8_job_timer(hit, config, V8_STAGE_FINALIZE))
		return v8_check_fails(hit, config, check);

	sfi = v8_pointer_at(v8_pointer_at(info + layout->info_function));
	if (tier == V8_MAGLEV)
		sfi = v8_field(nullptr, sfi, config->heap.function_sfi);
	function = v8_function_id(hit, sfi, hit->tid);
	if (!function && !v8_has_failed(config, V8_CHECK_HEAP) &&
	    v8_type(nullptr, &config->heap, sfi) != config->heap.sfi_type)
		return v8_check_fails(hit, config, check);
	v8_check_passes(config, check);

	hit->own.compile.current = job + layout->zone_stats;
	compile = compile_begin(hit, job + layout->zone_stats, tier, function,
				osr == V8_NOT_OSR ? 0 : COMPILE_OSR);
	if (!compile)
		return 0;
	own = v8_part(compile);
	own->job = job;
	own->info = info;
	own->zone_stats = tier == V8_MAGLEV ? 0 : compile->key;
	own->zone = v8_outer_zone(config, &layout->zone, tier == V8_MAGLEV ? info : job);
	own->zone_name = layout->zone.name;
	own->stage_began_ns = hit_time(hit);
	if (tier == V8_MAGLEV)
		v8_between_phases(hit, config, compile, V8_GROUP_MAGLEV_STAGES);
	else
		v8_first_group(hit, compile, V8_GROUP_INITIALIZING);
	v8_job_rest(compile);
	return 0;
}

/* Reads the head of the job, and ends its last stage if that is still open. */
static __always_inline void v8_job_catch_up(struct hit *hit, struct reader_config *config,
					    struct compile *compile)
{
	if (!V8_READ(&hit->own.compile.job, v8_part(compile)->job))
		hit_lost(hit, LOST_UNREADABLE);
	v8_stage_end(hit, config, compile, v8_job_timer(hit, config, v8_part(compile)->stage));
}

VERIFIED_ONCE int v8_job_stage(struct hit *hit, struct reader_config *config, __u64 tier, __u64 job,
			       __u32 stage)
{
	struct compile *compile;
	struct v8_compile *own;
	__u64 wait_ns;

	if (!hit || !config)
		return 0;
	hit->own.compile.current = job + v8_job_layout(config, tier)->zone_stats;
	compile = compile_find(hit, hit->own.compile.current);
	if (!compile)
		return 0;
	own = v8_part(compile);
	v8_job_catch_up(hit, config, compile);

	/* Finalize waits for the program to run again, which says nothing about the queue. */
	wait_ns = compile->wait_ns;
	compile_resume(hit, compile);
	if (stage == V8_STAGE_FINALIZE)
		compile->wait_ns = wait_ns;
	own->stage = stage;
	own->stage_began_ns = hit_time(hit);
	if (tier == V8_MAGLEV) {
		own->group = V8_GROUP_MAGLEV_STAGES + stage;
		phase_begin(hit, compile, own->group);
		if (stage == V8_STAGE_EXECUTE)
			phase_begin(hit, compile, V8_PHASE_FIRST_MAGLEV_PASS);
	}
	v8_job_rest(compile);
	return 0;
}

VERIFIED_ONCE int v8_job_end(struct hit *hit, struct reader_config *config, struct compile *compile)
{
	struct v8_compile *own;
	__u8 reason = 0;
	__u32 state;

	if (!hit || !config || !compile)
		return 0;
	own = v8_part(compile);
	v8_job_catch_up(hit, config, compile);
	state = v8_job_state(hit, config);
	if (state == V8_STAGE_EXECUTE) /* it was taken from the queue before its turn */
		return compile_drop(hit, compile->key);
	if (state != V8_JOB_SUCCEEDED) {
		__u16 offset = v8_job_layout(config, compile->tier)->reason;
		__u64 holder = compile->tier == V8_MAGLEV ? own->job : own->info;

		if (offset)
			target_read(&reason, sizeof(reason), holder + offset);
		compile->flags |= COMPILE_FAILED;
		compile->bailout = state == V8_STAGE_FINALIZE ? V8_BAILOUT_DISCARDED : reason;
		compile->code_bytes = UNKNOWN;
	}
	return compile_end(hit, compile);
}

#endif
