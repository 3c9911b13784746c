/*
 * Before Node 24 a worker's thread has the same name as V8's own. But Node blocks SIGUSR1 until it
 * has started those, and a thread inherits that.
 */
#include "runtime/v8/threads.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "runtime/v8/build.h"
#include "target/files.h"

static bool blocks_sigusr1(const struct process *process, pid_t tid)
{
	const char *mask;
	char path[48], *status;
	bool blocks;

	snprintf(path, sizeof(path), "task/%d/status", tid);
	status = process_slurp(process, path, nullptr);
	mask = status ? line_value(status, "SigBlk:") : nullptr;
	blocks = mask && strtoull(mask, nullptr, 16) & 1ULL << (SIGUSR1 - 1);
	free(status);
	return blocks;
}

void v8_pool_find(struct pids *pool, const struct process *process)
{
	struct pids threads = {};

	if (pool->all.count || blocks_sigusr1(process, process->pid))
		return;
	/* They are listed in the order in which they began. */
	pids_list(process->directory, "task", &threads);
	for (size_t i = 1; i < threads.all.count && blocks_sigusr1(process, threads.all.items[i]);
	     i++)
		*ARRAY_ADD(&pool->all) = threads.all.items[i];
	ARRAY_FREE(&threads.all);
}

enum thread_role v8_thread_role(const struct subject *subject, int tid, const char *name)
{
	struct v8_state *state = subject->state;

	if (tid == subject->process->pid || !strcmp(name, "WorkerThread") ||
	    !strcmp(name, "libuv-worker"))
		return THREAD_APPLICATION;
	if (!state)
		return THREAD_HELPER;
	v8_pool_find(&state->pool, subject->process);
	ARRAY_FOR_EACH(member, &state->pool.all)
		if (*member == tid)
			return THREAD_HELPER;
	return state->pool.all.count ? THREAD_APPLICATION : THREAD_HELPER;
}
