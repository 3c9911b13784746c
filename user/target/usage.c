#include "target/usage.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "target/cgroup.h"
#include "target/files.h"
#include "target/system.h"

#define ENDED_THREADS_KEPT 128

/* The second figure of schedstat. A kernel that does not keep it gives 0. */
static uint64_t read_runqueue_ns(const struct process *process, pid_t tid)
{
	char path[48], *text, *space;
	uint64_t ns;

	snprintf(path, sizeof(path), "task/%d/schedstat", tid);
	text = slurp_at(process->directory, path, nullptr);
	space = text ? strchr(text, ' ') : nullptr;
	ns = space ? strtoull(space, nullptr, 10) : 0;
	free(text);
	return ns;
}

static void update_thread(struct thread_usage *thread, const struct thread_status *status,
			  const struct process *process)
{
	uint64_t known_ns = thread->before_ns + thread->cpu_ns;
	uint64_t waited_ns =
		status->cpu_ns == known_ns ? 0 : read_runqueue_ns(process, thread->tid);

	if (status->cpu_ns < known_ns) /* a new thread has its id */
		thread->before_ns = thread->runqueue_before_ns = 0;
	memcpy(thread->name, status->name, sizeof(thread->name));
	thread->cpu_ns = status->cpu_ns - thread->before_ns;
	if (waited_ns > thread->runqueue_before_ns)
		thread->runqueue_ns = waited_ns - thread->runqueue_before_ns;
	thread->seen = true;
}

/* Both lists are in order of age, so the search starts at the last match. */
static struct thread_usage *find_thread(struct usage *usage, pid_t tid, size_t *hint)
{
	for (size_t tried = 0; tried < usage->threads.count; tried++, ++*hint) {
		struct thread_usage *thread = &usage->threads.items[*hint % usage->threads.count];

		if (thread->tid == tid)
			return thread;
	}
	return nullptr;
}

static void read_threads(struct usage *usage, const struct process *process)
{
	struct pids tids = {};
	size_t hint = 0, kept = 0, known = usage->threads.count;
	bool crowded;

	pids_list(process->directory, "task", &tids);
	ARRAY_FOR_EACH(tid, &tids.all) {
		struct thread_usage *thread = known ? find_thread(usage, *tid, &hint) : nullptr;
		struct thread_status status;

		if (!process_read_thread(process, *tid, &status))
			continue;
		if (!thread) {
			thread = ARRAY_ADD(&usage->threads);
			thread->tid = *tid;
			thread->own_tid = process_own_thread_id(process, *tid);
		}
		update_thread(thread, &status, process);
	}
	/* Some that have ended may stay, so that the last report of a process has its threads. */
	crowded = tids.all.count && usage->threads.count > tids.all.count + ENDED_THREADS_KEPT;
	for (size_t i = 0; i < usage->threads.count; i++) {
		struct thread_usage thread = usage->threads.items[i];
		bool keep = thread.seen || !crowded;

		thread.seen = false;
		if (keep)
			usage->threads.items[kept++] = thread;
	}
	usage->threads.count = kept;
	ARRAY_FREE(&tids.all);
}

void usage_start(struct usage *usage, const struct process *process)
{
	struct thread_status main_thread = {};

	*usage = (struct usage){.cgroup = cgroup_open_cpu(process)};
	if (clock_getcpuclockid(process->pid, &usage->clock))
		usage->clock = -1;
	usage->cpu_before_ns = clock_ns(usage->clock);
	usage->knows_throttling = !cgroup_throttled_ns(usage->cgroup, &usage->throttled_before_ns);
	process_read_thread(process, process->pid, &main_thread);
	usage->born_ns = main_thread.born_ns;
	read_threads(usage, process);
	ARRAY_FOR_EACH(thread, &usage->threads) {
		thread->before_ns = thread->cpu_ns;
		thread->runqueue_before_ns = thread->runqueue_ns;
		thread->cpu_ns = thread->runqueue_ns = 0;
	}
}

void usage_read_cpu(struct usage *usage)
{
	uint64_t total = clock_ns(usage->clock);

	if (total > usage->cpu_before_ns + usage->cpu_ns)
		usage->cpu_ns = total - usage->cpu_before_ns;
}

void usage_read_all(struct usage *usage, const struct process *process)
{
	uint64_t throttled;

	usage_read_cpu(usage);
	/* A thread's time moves in ticks of 10 ms. */
	if (usage->cpu_ns - usage->threads_read_at < 5 * NS_PER_MS)
		return;
	usage->threads_read_at = usage->cpu_ns;
	read_threads(usage, process);
	if (!cgroup_throttled_ns(usage->cgroup, &throttled))
		usage->throttled_ns = throttled - usage->throttled_before_ns;
}

void usage_keep_up(struct usage *usage, const struct process *process)
{
	usage_read_cpu(usage);
	if (usage->cpu_ns - usage->threads_read_at > usage->cpu_ns / 16)
		usage_read_all(usage, process);
}

static const struct thread_usage *known_thread(const struct usage *usage, pid_t own_tid)
{
	ARRAY_FOR_EACH(thread, &usage->threads)
		if (thread->own_tid == own_tid)
			return thread;
	return nullptr;
}

const struct thread_usage *usage_thread(struct usage *usage, const struct process *process,
					pid_t own_tid)
{
	if (!known_thread(usage, own_tid))
		read_threads(usage, process);
	/* It has ended. A nameless entry saves looking for it at each of its events. */
	if (!known_thread(usage, own_tid))
		*ARRAY_ADD(&usage->threads) =
			(struct thread_usage){.tid = own_tid, .own_tid = own_tid};
	return known_thread(usage, own_tid);
}

void usage_free(struct usage *usage)
{
	if (usage->cgroup >= 0)
		close(usage->cgroup);
	ARRAY_FREE(&usage->threads);
}
