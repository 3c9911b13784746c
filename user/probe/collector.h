/* Attaches to processes and reads what their probes have counted. */
#ifndef JITSNOOP_COLLECTOR_H
#define JITSNOOP_COLLECTOR_H

#include <event2/event.h>
#include <sys/types.h>

#include "bpf/shared.h"
#include "model/event.h"
#include "model/snapshot.h"

struct collector;

/* Any may be nullptr. */
struct collector_listener {
	void *context;
	/* Turns the timeline on. After session_run(), collector_stop() delivers the last events. */
	void (*on_event)(void *context, const struct event *event);
	/* A target's last figures, once, before any snapshot shows it as exited. */
	void (*on_exit)(void *context, const struct target *target);
};

struct collector_setup {
	enum detail detail;
	unsigned int max_targets;
	unsigned int max_functions;
	bool verbose;
	bool uses_intervals; /* an exited target then stays apart until collector_fold_exited() */
	struct collector_listener listener;
	/* May be nullptr. Called when the last process that is watched has exited. */
	void (*on_empty)(void *owner);
	void *owner;
};

int collector_new(struct event_base *events, const struct collector_setup *setup,
		  struct collector **result);
/* Stops counting, at once and for good. Snapshots still work. */
void collector_stop(struct collector *collector);
/* Returns once no probe is left. */
void collector_free(struct collector *collector);

/* Attaches to the runtimes of a process, now and as they appear. -ENOENT if it has none now. */
int collector_watch(struct collector *collector, pid_t pid);

/* The totals so far, without findings. */
struct snapshot *collector_snapshot(struct collector *collector);
/* Adds the targets that exited longest ago to `others`, so that memory stays bounded. */
void collector_fold_exited(struct collector *collector);

/* Of the targets that run now. */
size_t collector_count(const struct collector *collector);
/* Visits those that cannot be traced. */
void collector_each_problem(const struct collector *collector,
			    void (*visit)(pid_t pid, const char *problem));
/* If no runtime has been found: why not, where a module knows; else nullptr. */
const char *collector_why_none(const struct collector *collector);

/* What a live target's probes have cost it so far. Reading this takes no system call. */
struct target_cost {
	uint32_t id;
	uint64_t probe_ns;
	bool shed;
};

void collector_each_cost(struct collector *collector,
			 void (*visit)(void *context, const struct target_cost *cost),
			 void *context);
/* Takes a target's phase, code and baseline probes away, or puts them back. `visit` may call it. */
int collector_shed(struct collector *collector, uint32_t id, bool shed);

#endif
