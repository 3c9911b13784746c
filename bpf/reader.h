/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The frame of every reader: its one program, and the per-thread state of a hit.
 *
 * A reader defines `struct reader_config` (what its module tells it about one target) and
 * `struct reader_thread` (what it keeps per thread, and its scratch), includes bpf/aggregate.h,
 * and defines read_hook(). Its work belongs in VERIFIED_ONCE functions.
 */
#ifndef JITSNOOP_READER_H
#define JITSNOOP_READER_H

#include "bpf/guard.h"
#include "bpf/maps.h"
#include "bpf/target.h"

/* It lives and dies with its thread: a preempted program shares its CPU, but never this. */
struct hit {
	__u32 target;
	__u32 tid;  /* in the target's own pid namespace */
	__u32 hook; /* of the site */
	__u32 arg;
	__u32 epoch;
	bool wants_phases; /* by --detail, unless the target's phases are shed */
	bool wants_code;
	bool tracing;
	__u64 now_ns;		  /* use hit_time() */
	struct reader_thread own; /* zeros at first */
	struct message message;
};

static_assert(sizeof(struct hit) <= 8000, "newer kernels refuse larger task storage");
static_assert(sizeof(struct reader_config) <= READER_CONFIG_SIZE, "config too large");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct hit);
} threads SEC(".maps");

static __always_inline void read_hook(struct pt_regs *registers, struct hit *hit);

/* CLOCK_MONOTONIC, read at most once in a hit. */
static __always_inline __u64 hit_time(struct hit *hit)
{
	if (!hit->now_ns)
		hit->now_ns = bpf_ktime_get_ns();
	return hit->now_ns;
}

/* Never nullptr, but the verifier wants the test. */
static __always_inline struct reader_config *hit_config(const struct hit *hit)
{
	struct target_state *target = get_target(hit->target);

	return target ? (struct reader_config *)target->config : nullptr;
}

static __always_inline void hit_lost(const struct hit *hit, enum lost_cause cause)
{
	count_lost(hit->target, cause, 1);
}

/* At a thread's first hit, and its first in a new epoch. False if it is another process's. */
VERIFIED_ONCE int thread_enter(struct hit *hit, __u32 target_id)
{
	struct target_state *target = get_target(target_id);
	struct settings *all = get_settings();
	struct bpf_pidns_info ids;

	if (!hit || !target || !all)
		return false;
	if (bpf_get_ns_current_pid_tgid(target->pid_namespace_device, target->pid_namespace_inode,
					&ids, sizeof(ids)) ||
	    ids.tgid != target->tgid)
		return false;
	if (hit->target != target_id)
		zero_fill(&hit->own, sizeof(hit->own));
	hit->target = target_id;
	hit->tid = ids.pid;
	hit->epoch = target->epoch;
	hit->wants_phases = all->detail >= DETAIL_PHASES && !target->shed;
	hit->wants_code = all->detail >= DETAIL_CODE && !target->shed;
	hit->tracing = all->tracing;
	return true;
}

static __always_inline struct hit *thread_storage(void)
{
	return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), nullptr,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* BTF refuses a parameter without a name. */
static long idle([[maybe_unused]] __u32 turn, [[maybe_unused]] void *nothing)
{
	return 0;
}

/* Mostly idle, since being preempted inside the helper is what holds the others up. */
static long retry_storage([[maybe_unused]] __u32 turn, void *nothing)
{
	bpf_loop(10000, idle, nothing, 0);
	return thread_storage() != nullptr;
}

/*
 * Linux 6 refuses task storage on a CPU while a thread there is preempted inside that helper. It
 * runs again once our turn is over, so we wait, for some 0.1 s at most, unless that ever failed.
 */
static __always_inline struct hit *await_thread_storage(const struct target_state *target)
{
	if (!target->lost[LOST_THREAD_STATE])
		bpf_loop(4000, retry_storage, nullptr, 0);
	return thread_storage();
}

/* One hit in 32 times itself, for the estimate of our cost. Not each 32nd, since hooks repeat. */
static __always_inline bool is_timed(__u64 serial)
{
	return serial * GOLDEN_RATIO >> 59 == 31;
}

/* A hit that takes longer has been preempted, and says nothing about our cost. */
#define LONGEST_HIT_NS 250000

static __always_inline void hit_cost_add(struct target_state *target, __u64 took_ns)
{
	if (took_ns > LONGEST_HIT_NS)
		return;
	atomic_add(&target->timed_ns, took_ns);
	atomic_add(&target->timed_hits, 1);
}

GUARDED_UPROBE(on_hit, registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers);
	__u32 target_id = cookie >> 32;
	struct target_state *target = get_target(target_id);
	struct hit *hit;
	__u64 began_ns = 0;

	if (!target || target->id != target_id || (cookie & COOKIE_SHEDDABLE && target->shed))
		return;
	if (is_timed(target->hits))
		began_ns = bpf_ktime_get_ns();
	hit = thread_storage() ?: await_thread_storage(target);
	if (!hit) {
		atomic_add(&target->lost[LOST_THREAD_STATE], 1);
		return;
	}
	if ((hit->target != target_id || hit->epoch != target->epoch) &&
	    !thread_enter(hit, target_id))
		return;

	hit->now_ns = 0;
	hit->hook = (cookie >> 24) & 0xff;
	hit->arg = cookie & ((1 << COOKIE_ARG_BITS) - 1);
	read_hook(registers, hit);

	/* Last, since the collector takes a new count to mean new figures. */
	atomic_add(&target->hits, 1);
	if (cookie & COOKIE_STEPPED)
		atomic_add(&target->stepped_hits, 1);
	if (began_ns)
		hit_cost_add(target, bpf_ktime_get_ns() - began_ns);
}

#endif
