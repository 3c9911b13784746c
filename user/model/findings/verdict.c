/* The first line of a report: is it the JIT? */
#include "model/findings.h"
#include "model/findings/rules.h"

/* The JIT is cleared if compiles stay under the first share, and its threads under the second. */
#define COMPILE_PERCENT 5
#define THREAD_PERCENT 10

/* /proc rounds a thread's user and system time down to 10 ms each. */
#define ROUNDING_NS (20 * NS_PER_MS)

#define NOTABLE_STRETCH 1.2

static size_t count_findings(const struct snapshot *snapshot, const struct target *target)
{
	size_t count = 0;

	ARRAY_FOR_EACH(finding, &snapshot->findings)
		count += finding->target == target;
	return count;
}

/* Compiles are timed by the clock, which also runs while they wait for a CPU or are blocked. */
uint64_t findings_compile_cpu_ns(const struct target *target)
{
	uint64_t compile_ns = compile_time_ns(target);
	double stretch = target_stretch(target);

	return stretch > NOTABLE_STRETCH ? (uint64_t)((double)compile_ns / stretch) : compile_ns;
}

static char *describe_share(const struct target *target, uint64_t compile_ns)
{
	uint64_t running_ns = findings_compile_cpu_ns(target);

	if (target->cpu_ns == UNMEASURED)
		return must_format("Compiling took %s; the process's CPU time is unknown.",
				   DURATION(compile_ns));
	if (!compile_ns && !target->cpu_ns)
		return must_format("The process was idle: 0%% of its CPU went to compiling.");
	if (running_ns > target->cpu_ns)
		return must_format("Compiling took %s, waits included: up to 100%% of the "
				   "process's %s of CPU.",
				   DURATION(compile_ns), DURATION(target->cpu_ns));
	/* The threads also wait between compiles, so the discount is the most that is due. */
	if (running_ns < compile_ns)
		return must_format(
			"Compiling took %s, waits included: about %s to %s of the process's %s of "
			"CPU.",
			DURATION(compile_ns), PERCENT(running_ns, target->cpu_ns),
			PERCENT(compile_ns < target->cpu_ns ? compile_ns : target->cpu_ns,
				target->cpu_ns),
			DURATION(target->cpu_ns));
	return must_format("Compiling took %s: %s of the process's %s of CPU.",
			   DURATION(compile_ns), PERCENT(compile_ns, target->cpu_ns),
			   DURATION(target->cpu_ns));
}

/* For a process whose compiles, as far as they were seen, are few. */
static char *check_threads(const struct target *target, uint64_t compile_ns)
{
	const struct thread_row *busy = busy_thread(target, false);
	/* All that is not known to be the application's: a thread that ended may have compiled. */
	uint64_t background_ns = target->cpu_ns - threads_cpu_ns(target, false);

	if (!target->threads.count && background_ns > ROUNDING_NS)
		return must_format(
			" The threads' CPU times are unknown, so that does not clear the JIT.");
	if (background_ns > target->cpu_ns / 100 * THREAD_PERCENT + ROUNDING_NS)
		return must_format(" That does not clear the JIT: %s went to background threads, "
				   "which may compile or do other work.",
				   PERCENT(background_ns, target->cpu_ns));
	if (busy && !compile_ns && joined_late(target))
		return must_format(" The CPU went to thread %d (%s). The JIT is not the cause, "
				   "unless that thread is in a compile that began before jitsnoop "
				   "came, which cannot be seen.",
				   busy->tid, busy->name);
	return must_format(" The threads' CPU times agree: the JIT is not the cause.");
}

static char *conclude(const struct snapshot *snapshot, const struct target *target,
		      uint64_t compile_ns)
{
	size_t findings = count_findings(snapshot, target);
	const struct thread_row *thread = unexplained_thread(target);

	if (thread)
		return must_format(" That does not clear the JIT: thread %d (%s) is busy, and a "
				   "compile that began before jitsnoop came cannot be seen.",
				   thread->tid, thread->name);
	if (findings)
		return must_format(" There %s %zu finding%s.", findings == 1 ? "is" : "are",
				   findings, plural(findings));
	if (target->signals[SIGNAL_COMPILES])
		return must_format(" Some compiles cannot be seen, so that may be too low.");
	if (target->shed_ns)
		return must_format(" Baseline compiles went uncounted for %s, to save CPU.",
				   DURATION(target->shed_ns));
	if (target->cpu_ns == UNMEASURED || compile_ns > target->cpu_ns / 100 * COMPILE_PERCENT)
		return must_format(" Nothing stands out.");
	return check_threads(target, compile_ns);
}

char *findings_verdict(const struct snapshot *snapshot, const struct target *target)
{
	uint64_t compile_ns = compile_time_ns(target);
	char *share, *conclusion, *verdict;

	if (target->signals[SIGNAL_COMPILES] && !compile_ns)
		return must_format("Compiles cannot be seen, so there is no verdict: %s.",
				   target->signals[SIGNAL_COMPILES]);
	share = describe_share(target, compile_ns);
	conclusion = conclude(snapshot, target, compile_ns);
	verdict = must_format("%s%s", share, conclusion);
	free(share);
	free(conclusion);
	return verdict;
}
