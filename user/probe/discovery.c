#include "probe/discovery.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "probe/kernel.h"
#include "probe/watch.h"
#include "target/cgroup.h"
#include "target/process_events.h"
#include "target/system.h"

/* For so long, a process that keeps mapping files has only the new ones examined. */
#define RECENT_NS NS_PER_SECOND

struct discovery {
	struct collector *collector;
	const char *cgroup;
	struct process_events *events;
	struct event *timer;
	struct pids changed; /* since the last batch */
	struct pids members; /* of the cgroup, sorted, at the last look */
	bool looks_at_all;
};

static int compare_pids(const void *left, const void *right)
{
	return *(const pid_t *)left - *(const pid_t *)right;
}

static bool contains(const struct pids *sorted, pid_t pid)
{
	return sorted->all.count &&
	       bsearch(&pid, sorted->all.items, sorted->all.count, sizeof(pid), compare_pids);
}

/* A process without a JIT is soon let go: its next mapping brings it back. */
static void look_at(struct discovery *discovery, pid_t pid)
{
	struct watch *watch = watch_find(discovery->collector, pid);

	if (pid == getpid())
		return;
	if (watch && process_memory_is_gone(watch->survey.process)) {
		watch_end(watch);
		watch = nullptr;
	}
	if (watch)
		watch_rescan(watch);
	else
		watch_open(discovery->collector, pid, &watch);
	if (!watch)
		return;
	watch->expires_ns = clock_ns(CLOCK_MONOTONIC) + RECENT_NS;
	if (discovery->looks_at_all && !survey_has_runtime(&watch->survey))
		watch_end(watch);
}

/* Also looks at the processes that have joined: the kernel has no event for that. */
static int read_members(struct discovery *discovery)
{
	struct pids now = {};
	int error = cgroup_members(discovery->cgroup, &now);

	ARRAY_SORT(&now.all, compare_pids);
	ARRAY_FOR_EACH(pid, &now.all)
		if (!contains(&discovery->members, *pid))
			*ARRAY_ADD(&discovery->changed.all) = *pid;
	ARRAY_FREE(&discovery->members.all);
	discovery->members = now;
	return error;
}

static int look_at_changed(struct discovery *discovery)
{
	int error = discovery->cgroup ? read_members(discovery) : 0;
	pid_t previous = 0;

	if (discovery->looks_at_all && !error)
		error = pids_list(AT_FDCWD, "/proc", &discovery->changed);
	ARRAY_SORT(&discovery->changed.all, compare_pids);
	ARRAY_FOR_EACH(pid, &discovery->changed.all) {
		if (*pid != previous && (!discovery->cgroup || contains(&discovery->members, *pid)))
			look_at(discovery, *pid);
		previous = *pid;
	}
	discovery->looks_at_all = false;
	discovery->changed.all.count = 0;
	return error;
}

static void on_process_event(void *context, const struct process_event *event)
{
	struct discovery *discovery = context;
	struct watch *watch = watch_find(discovery->collector, event->pid);

	switch (event->type) {
	case PROCESS_STARTED_THREAD:
		if (!watch || !watch->waiting)
			return;
		break;
	case PROCESS_LOST_MAIN_THREAD:
		if (watch)
			watch->polled = true;
		return;
	case PROCESS_EVENTS_LOST:
		discovery->collector->lost_process_events += event->count;
		discovery->looks_at_all = true;
		return;
	case PROCESS_FORKED:
	case PROCESS_MAPPED_CODE:
		break;
	}
	*ARRAY_ADD(&discovery->changed.all) = event->pid;
}

static void on_batch(void *context)
{
	struct discovery *discovery = context;

	if (discovery->changed.all.count || discovery->looks_at_all)
		look_at_changed(discovery);
}

static void on_timer(evutil_socket_t, short, void *discovery)
{
	look_at_changed(discovery);
}

int discovery_new(struct collector *collector, const char *cgroup, struct discovery **result)
{
	struct discovery *discovery = *result = must_alloc(sizeof(*discovery));
	struct process_listener listener = {discovery, on_process_event, on_batch};
	int error;

	discovery->collector = collector;
	discovery->cgroup = cgroup;
	/* The events first, so that no process falls between them and the list. */
	error = process_events_open(collector->events, &listener, &discovery->events);
	if (error)
		return kernel_explain(error, "follow processes with perf events");
	if (cgroup) {
		discovery->timer =
			event_new(collector->events, -1, EV_PERSIST, on_timer, discovery);
		event_add(discovery->timer, &(struct timeval){.tv_sec = 1});
	}
	discovery->looks_at_all = !cgroup;
	return look_at_changed(discovery);
}

void discovery_free(struct discovery *discovery)
{
	if (!discovery)
		return;
	process_events_close(discovery->events);
	if (discovery->timer)
		event_free(discovery->timer);
	ARRAY_FREE(&discovery->changed.all);
	ARRAY_FREE(&discovery->members.all);
	free(discovery);
}
