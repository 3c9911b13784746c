/* Findings about a process as a whole. */
#include <stdio.h>
#include <sys/param.h>

#include "model/findings/rules.h"

#define BACKLOG_COMPILES 10
#define BACKLOG_WAIT_NS NS_PER_SECOND
#define BACKLOG_FACTOR 10

#define WARM_UP_SECONDS 30
#define WARM_LOAD_NS (20 * NS_PER_MS) /* in each second */
#define FALLEN_COUNT 0.75
#define FALLEN_TIME 0.5 /* times vary with the load on the machine */

#define THROTTLED_SHARE 0.25
#define THROTTLED_COMPILE_SHARE 0.05
#define THROTTLED_NS (200 * NS_PER_MS)

#define LATE_NS (200 * NS_PER_MS)
#define BUSY_NS (200 * NS_PER_MS)
#define BUSY_SHARE 0.5
#define ALONE_SHARE 0.6

uint64_t compile_time_ns(const struct target *target)
{
	uint64_t total = target_compile_ns(target);

	ARRAY_FOR_EACH(row, &target->in_flight)
		total += MIN(figure_or_zero(row->elapsed_ns), target->watched_ns);
	return total;
}

bool joined_late(const struct target *target)
{
	return target->age_ns == UNMEASURED ||
	       target->age_ns > target->earlier_ns + target->watched_ns + LATE_NS;
}

static bool at_least(uint64_t part, double share, uint64_t whole)
{
	return part != UNMEASURED && (double)part >= share * (double)whole;
}

uint64_t threads_cpu_ns(const struct target *target, bool of_the_jit)
{
	uint64_t total = 0;

	ARRAY_FOR_EACH(thread, &target->threads)
		if ((thread->role != THREAD_APPLICATION) == of_the_jit)
			figure_add(&total, thread->cpu_ns);
	return MIN(total, target->cpu_ns);
}

const struct thread_row *busy_thread(const struct target *target, bool of_the_jit)
{
	const struct thread_row *busiest = nullptr;
	uint64_t most = 0;

	ARRAY_FOR_EACH(thread, &target->threads)
		if ((thread->role != THREAD_APPLICATION) == of_the_jit &&
		    figure_raise(&most, thread->cpu_ns))
			busiest = thread;
	if (most < BUSY_NS)
		return nullptr;
	/* A thread that waits for a CPU is busy too. */
	most += figure_or_zero(busiest->runqueue_ns);
	return at_least(most, BUSY_SHARE, target->watched_ns) ? busiest : nullptr;
}

const struct thread_row *unexplained_thread(const struct target *target)
{
	const struct thread_row *thread = busy_thread(target, true);

	if (!thread || !joined_late(target) || compile_time_ns(target) >= thread->cpu_ns / 2)
		return nullptr;
	return thread;
}

/* The function with the most compile time, in one tier or, for nullptr, in any. */
static const struct function_row *costliest(const struct target *target, const char *tier)
{
	const struct function_row *found = nullptr;
	uint64_t most = 0;

	ARRAY_FOR_EACH(row, &target->functions)
		if ((!tier || row->tier == tier) && figure_raise(&most, row->time_ns))
			found = row;
	return found;
}

/* A sentence with a space before it, or nothing. */
static struct phrase blame(const struct function_row *row)
{
	struct phrase phrase = {};

	if (row)
		snprintf(phrase.text, sizeof(phrase.text), " %.900s cost most: %s in %s compile%s.",
			 PLACE(row->at), DURATION(row->time_ns), COUNT(row->compiles),
			 plural(row->compiles));
	return phrase;
}

void find_queue_backlog(const struct review *review)
{
	const struct tier_row *worst = nullptr;
	const struct function_row *row;
	uint64_t longest = (uint64_t)(BACKLOG_WAIT_NS * target_stretch(review->target));

	ARRAY_FOR_EACH(tier, &review->target->tiers)
		if (tier->wait_ns.count >= BACKLOG_COMPILES &&
		    tier->wait_ns.sum / BACKLOG_FACTOR >= tier->time_ns.sum &&
		    figure_raise(&longest, histogram_quantile(&tier->wait_ns, 0.5)))
			worst = tier;
	if (!worst)
		return;
	row = costliest(review->target, worst->tier);
	review_report(
		review, row ? row->at : nullptr,
		"Half of %s compiles in %s waited %s or more in the queue, while half ran for "
		"%s or less.%s Give the process more cores or compiler threads.",
		COUNT(worst->wait_ns.count), worst->tier, DURATION(longest),
		DURATION(histogram_quantile(&worst->time_ns, 0.5)), blame(row).text);
}

struct third {
	uint64_t compiles;
	uint64_t compile_ns;
	uint64_t active_seconds;
};

/* For how long nothing has been compiled. Of a process that has exited, only a bound is known. */
static uint64_t quiet_seconds(const struct review *review, uint64_t last, uint64_t span)
{
	const struct snapshot *snapshot = review->snapshot;
	uint64_t end = (snapshot->start_ns + snapshot->duration_ns) / NS_PER_SECOND;
	uint64_t watched = review->target->watched_ns / NS_PER_SECOND;

	return MIN(end - MIN(end, last), watched - MIN(watched, span));
}

static bool is_loaded(const struct third *third, uint64_t seconds)
{
	return third->active_seconds * 2 > seconds && third->compile_ns / seconds >= WARM_LOAD_NS;
}

/* A JIT that warms up turns to fewer, larger compiles, so either figure may show the fall. */
static bool has_fallen(const struct third *earlier, const struct third *later)
{
	return !at_least(later->compile_ns, FALLEN_TIME, earlier->compile_ns) ||
	       !at_least(later->compiles, FALLEN_COUNT, earlier->compiles);
}

void find_not_warming_up(const struct review *review)
{
	const struct target *target = review->target;
	const struct function_row *row;
	struct third thirds[3] = {};
	uint64_t first, last, length;

	if (!target->timeline.count)
		return;
	first = target->timeline.items[0].second;
	last = target->timeline.items[target->timeline.count - 1].second;
	length = (last - first) / 3; /* the last second is not over yet */
	if (length < WARM_UP_SECONDS / 3 || quiet_seconds(review, last, last - first) > length / 2)
		return;
	ARRAY_FOR_EACH(second, &target->timeline) {
		uint64_t index = (second->second - first) / length;

		if (index >= COUNT_OF(thirds))
			break;
		thirds[index].compiles += second->compiles;
		thirds[index].compile_ns += second->compile_ns;
		thirds[index].active_seconds += second->compiles > 0;
	}
	if (!is_loaded(&thirds[1], length) || !is_loaded(&thirds[2], length) ||
	    has_fallen(&thirds[0], &thirds[2]) || has_fallen(&thirds[1], &thirds[2]))
		return;
	row = costliest(target, nullptr);
	review_report(
		review, row ? row->at : nullptr,
		"Compile load has not fallen in %s s: it took %s of each second at first, and %s "
		"lately.%s Look for code that is generated or loaded again and again, and cache "
		"it.",
		COUNT(length * 3), DURATION(thirds[0].compile_ns / length),
		DURATION(thirds[2].compile_ns / length), blame(row).text);
}

void find_throttled(const struct review *review)
{
	const struct target *target = review->target;
	uint64_t compile_ns = compile_time_ns(target);
	const struct function_row *row;

	if (!at_least(target->throttled_ns, THROTTLED_SHARE, target->watched_ns) ||
	    !at_least(compile_ns, THROTTLED_COMPILE_SHARE, target->watched_ns) ||
	    MIN(target->throttled_ns, compile_ns) < THROTTLED_NS)
		return;
	row = costliest(target, nullptr);
	review_report(
		review, row ? row->at : nullptr,
		"The cgroup's CPU quota held its threads back for %s within %s, while compiles "
		"took %s.%s Raise the CPU limit, at least until the process is warm.",
		DURATION(target->throttled_ns), DURATION(target->watched_ns), DURATION(compile_ns),
		blame(row).text);
}

void find_code_cache_full(const struct review *review)
{
	const struct code_cache *cache = &review->target->code_cache;
	char fills[128] = "";

	if (!cache->full_count && !cache->compiler_off)
		return;
	if (cache->full_count)
		snprintf(fills, sizeof(fills), "has filled up %s time%s and ",
			 COUNT(cache->full_count), plural(cache->full_count));
	review_report(review, nullptr,
		      "The code cache %sholds %s of %s%s. Make it larger (in HotSpot, with "
		      "-XX:ReservedCodeCacheSize).",
		      fills, BYTES(cache->used_bytes), BYTES(cache->capacity_bytes),
		      cache->compiler_off
			      ? "; the compiler is switched off, so new hot code stays slow"
			      : "");
}

void find_busy_thread(const struct review *review)
{
	const struct target *target = review->target;
	const struct thread_row *thread = unexplained_thread(target);

	if (!thread)
		return;
	/* A compile keeps one thread busy, where garbage collection and pools spread their work. */
	if (thread->role == THREAD_HELPER &&
	    !at_least(thread->cpu_ns, ALONE_SHARE, threads_cpu_ns(target, true)))
		return;
	review_report(review, nullptr,
		      "Thread %d (%s) used %s of CPU in %s, but the compiles seen took %s. It may "
		      "be %sin a compile that began before jitsnoop came, whose function and phase "
		      "no probe can see. Look at its stack, or start the program under jitsnoop.",
		      thread->tid, thread->name, DURATION(thread->cpu_ns),
		      DURATION(target->watched_ns), DURATION(compile_time_ns(target)),
		      thread->role == THREAD_HELPER
			      ? "at other work, such as collecting garbage, or "
			      : "");
}
