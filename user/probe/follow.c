#include "probe/follow.h"

#include <errno.h>
#include <unistd.h>

#include "probe/holds.h"
#include "probe/watch.h"

/* The probe in a process's dynamic loader. It outlasts an exec. */
struct loader_probe {
	pid_t pid;
	uint64_t device;
	uint64_t inode;
	struct links links;
	unsigned int signals_due;
	UT_hash_handle hh;
};

struct follower {
	struct collector *collector;
	struct holds loaders;
	struct loader_probe *probes;
};

static struct loader_probe *find_probe(const struct follower *follower, pid_t pid)
{
	struct loader_probe *probe;

	HASH_FIND_INT(follower->probes, &pid, probe);
	return probe;
}

/* A thread that blocks the signal is not held, and then this is all that we get. */
static void on_library(void *context, const struct hold_record *record)
{
	struct follower *follower = context;
	struct loader_probe *probe = find_probe(follower, record->pid);
	struct watch *watch = watch_find(follower->collector, record->pid);

	if (probe)
		probe->signals_due++;
	if (watch)
		watch_rescan(watch);
}

int follower_new(struct collector *collector, struct follower **result)
{
	struct follower *follower = *result = must_alloc(sizeof(*follower));

	follower->collector = collector;
	follower->loaders =
		(struct holds){.signal = HOLD_SIGNAL, .on_hold = on_library, .context = follower};
	return holds_open(&follower->loaders, collector->events, &collector->maps);
}

static void forget_probe(struct follower *follower, struct loader_probe *probe)
{
	if (!probe)
		return;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misreads uthash's list */
	HASH_DEL(follower->probes, probe);
	links_close(&probe->links);
	free(probe);
}

static void probe_loader(struct follower *follower, struct watch *watch)
{
	struct survey *survey = &watch->survey;
	struct loader_probe *probe = find_probe(follower, watch->pid);
	int file;

	if (!survey->loader_hook || (probe && probe->device == survey->loader.device &&
				     probe->inode == survey->loader.inode))
		return;
	forget_probe(follower, probe);
	probe = must_alloc(sizeof(*probe));
	probe->pid = watch->pid;
	probe->device = survey->loader.device;
	probe->inode = survey->loader.inode;
	HASH_ADD_INT(follower->probes, pid, probe);

	file = process_open_mapping(survey->process, &survey->loader);
	if (file < 0 || holds_attach(&follower->loaders, &probe->links, watch->pid, file,
				     survey->loader_hook)) {
		watch->polled = true;
		follower->collector->lost_process_events++;
	}
	if (file >= 0)
		close(file);
}

static void start_watch(struct follower *follower, struct watch *former, pid_t pid)
{
	bool had_gate = former && watch_has_gate(former);
	struct watch *watch;

	if (former)
		watch_end(former);
	/* While it is held anyway, which spares it the stop at the gate. */
	if (had_gate)
		links_wait();
	if (watch_open(follower->collector, pid, &watch) == -EPERM)
		follower->collector->lost_process_events++;
	if (watch)
		probe_loader(follower, watch);
}

/*
 * LeakSanitizer uses ptrace at the exit, and fails the program if we do too. So such a process is
 * let go once its first libraries are in: the loader calls its hook before and after them.
 */
static enum answer on_signalled(struct follower *follower, struct watch *watch, pid_t pid)
{
	struct loader_probe *probe;

	holds_serve(&follower->loaders);
	probe = find_probe(follower, pid);
	if (!probe || !probe->signals_due)
		return ANSWER_GO_ON;
	probe->signals_due--;
	if (!watch || ++watch->loader_calls != 2 || !watch->survey.checks_leaks)
		return ANSWER_SWALLOW;
	forget_probe(follower, probe);
	watch->polled = true;
	return ANSWER_LET_GO;
}

enum answer follower_on_hold(struct follower *follower, pid_t pid, enum hold hold)
{
	struct watch *watch = watch_find(follower->collector, pid);

	switch (hold) {
	case HOLD_FORK:
		forget_probe(follower, find_probe(follower, pid));
		[[fallthrough]];
	case HOLD_EXEC:
		start_watch(follower, watch, pid);
		break;
	case HOLD_THREAD:
		if (watch && watch->waiting)
			watch_rescan(watch);
		break;
	case HOLD_SIGNALLED:
		return on_signalled(follower, watch, pid);
	case HOLD_MISSED:
		follower->collector->lost_process_events++;
		if (watch)
			watch->polled = true;
		break;
	case HOLD_EXIT:
		/* The loader's probe follows this thread, and may or may not outlast it. */
		if (watch && process_outlives_main_thread(watch->survey.process))
			watch->polled = true;
		else
			forget_probe(follower, find_probe(follower, pid));
		[[fallthrough]];
	case HOLD_THREAD_EXIT:
		if (watch)
			collector_settle(watch, hold == HOLD_EXIT);
		break;
	}
	return ANSWER_GO_ON;
}

void follower_free(struct follower *follower)
{
	struct loader_probe *probe, *next;

	if (!follower)
		return;
	HASH_ITER(hh, follower->probes, probe, next) {
		forget_probe(follower, probe);
	}
	holds_close(&follower->loaders);
	free(follower);
}
