/* The first line of a report: is it the JIT? */
#include <stdio.h>
#include <sys/param.h>

#include "model/findings.h"
#include "model/findings/rules.h"

/* The JIT is cleared if compiles stay under the first share, and its threads under the second. */
#define COMPILE_PERCENT 5
#define THREAD_PERCENT 10

/* /proc rounds a thread's user and system time down to 10 ms each. */
#define ROUNDING_NS (20 * NS_PER_MS)

static size_t count_findings(const struct snapshot *snapshot, const struct target *target)
{
	size_t count = 0;

	ARRAY_FOR_EACH(finding, &snapshot->findings)
		count += finding->pid == target->pid;
	return count;
}

static uint64_t role_cpu_ns(const struct target *target, bool of_the_jit)
{
	uint64_t total = 0;

	ARRAY_FOR_EACH(thread, &target->threads)
		if ((thread->role != THREAD_APPLICATION) == of_the_jit)
			figure_add(&total, thread->cpu_ns);
	return MIN(total, target->cpu_ns);
}

/*
 * Compiles are timed by the clock, which also runs while they wait for a CPU. On a busy machine
 * the threads' own times say more.
 */
static char *describe_share(const struct target *target, uint64_t compile_ns)
{
	uint64_t threads_ns = role_cpu_ns(target, true);
	char threads[128] = "";

	if (target->cpu_ns == UNMEASURED)
		return must_format("Compiling took %s; the process's CPU time is unknown.",
				   DURATION(compile_ns));
	if (!compile_ns && !target->cpu_ns)
		return must_format("The process was idle: 0%% of its CPU went to compiling.");
	if (threads_ns)
		snprintf(threads, sizeof(threads), "; threads that may compile used %s",
			 PERCENT(threads_ns, target->cpu_ns));
	return must_format("Compiling took %s, %s%s of the process's %s of CPU%s.",
			   DURATION(compile_ns), compile_ns ? "at most " : "",
			   compile_ns > target->cpu_ns ? "100%"
						       : PERCENT(compile_ns, target->cpu_ns),
			   DURATION(target->cpu_ns), threads);
}

/* For a process whose compiles, as far as they were seen, are few. */
static char *check_threads(const struct target *target, uint64_t compile_ns)
{
	const struct thread_row *busy = busy_thread(target, false);
	/* All that is not known to be the application's: threads that have ended may have compiled.
	 */
	uint64_t background_ns = target->cpu_ns - role_cpu_ns(target, false);

	if (!target->threads.count && background_ns > ROUNDING_NS)
		return must_format(
			" The threads' CPU times are unknown, so that does not clear the JIT.");
	if (background_ns > target->cpu_ns / 100 * THREAD_PERCENT + ROUNDING_NS)
		return must_format(
			" That does not clear the JIT: %s of the CPU went to threads that may "
			"compile unseen, or do other work such as collecting garbage.",
			PERCENT(background_ns, target->cpu_ns));
	if (busy && !compile_ns && joined_late(target))
		return must_format(
			" The CPU went to thread %d (%s). The JIT is not the cause, unless that "
			"thread is in a compile that began before jitsnoop came, which no probe "
			"can see.",
			busy->tid, busy->name);
	return must_format(" The threads' CPU times agree: the JIT is not the cause.");
}

static char *conclude(const struct snapshot *snapshot, const struct target *target,
		      uint64_t compile_ns)
{
	size_t findings = count_findings(snapshot, target);

	if (findings)
		return must_format(" There %s %zu finding%s.", findings == 1 ? "is" : "are",
				   findings, plural(findings));
	if (target->signals[SIGNAL_COMPILES])
		return must_format(" Some compiles cannot be seen, so that may be too low.");
	if (target->shed_ns)
		return must_format(" Baseline compiles went uncounted for %s, to save CPU.",
				   DURATION(target->shed_ns));
	if (target->cpu_ns == UNMEASURED || !target->cpu_ns ||
	    compile_ns >= target->cpu_ns / 100 * COMPILE_PERCENT)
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
