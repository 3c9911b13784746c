/* What the rules behind the findings share. */
#ifndef JITSNOOP_FINDINGS_RULES_H
#define JITSNOOP_FINDINGS_RULES_H

#include "model/rows.h"
#include "model/words.h"

/* Of one kind in one target, the worst are kept. */
#define FINDINGS_PER_KIND 10

/* A rule looks at one target, and reports findings of one kind. */
struct review {
	struct snapshot *snapshot;
	const struct target *target;
	const char *kind;
};

void review_report(const struct review *review, const struct place *at, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

struct suspect {
	const struct place *at;
	uint64_t weight;
	const struct function_row *row;	       /* either this ... */
	const struct in_flight_row *in_flight; /* ... or this */
};

/* The heaviest suspects, heaviest first, and each function once. All zeros is empty. */
struct suspects {
	struct suspect items[FINDINGS_PER_KIND];
	size_t count;
};

#define FOR_EACH_SUSPECT(each, suspects)                                                           \
	for (const struct suspect *(each) = (suspects)->items;                                     \
	     (each) < (suspects)->items + (suspects)->count; (each)++)

void suspects_consider(struct suspects *suspects, struct suspect suspect);

/* The work of all compiles within the watch, with those still in flight. */
uint64_t compile_time_ns(const struct target *target);
/* The process ran before the watch began, so a compile may have begun unseen. */
bool joined_late(const struct target *target);
/* Of the threads that may compile in the background, or of the others. */
uint64_t threads_cpu_ns(const struct target *target, bool of_the_jit);
/* The busiest of those, if it is busy enough to name; or nullptr. */
const struct thread_row *busy_thread(const struct target *target, bool of_the_jit);
/* A busy thread of the JIT that has worked much longer than the compiles seen, or nullptr. */
const struct thread_row *unexplained_thread(const struct target *target);

void find_deopt_loops(const struct review *review);
void find_deopt_storm(const struct review *review);
void find_slow_compiles(const struct review *review);
void find_memory_spikes(const struct review *review);
void find_bailouts(const struct review *review);
void find_queue_backlog(const struct review *review);
void find_not_warming_up(const struct review *review);
void find_throttled(const struct review *review);
void find_code_cache_full(const struct review *review);
void find_busy_thread(const struct review *review);

#endif
