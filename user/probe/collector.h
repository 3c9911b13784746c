/* Attaches to processes and reads what their probes have counted. */
#ifndef JITSNOOP_COLLECTOR_H
#define JITSNOOP_COLLECTOR_H

#include <event2/event.h>
#include <sys/types.h>

#include "bpf/shared.h"
#include "model/event.h"
#include "model/snapshot.h"

struct collector;

/* Any may be NULL. */
struct collector_listener {
	void *context;
	/* Turns the timeline on. After session_run(), collector_stop() delivers the last events. */
	void (*on_event)(void *context, const struct event *event);
	/* A target's last figures, once, before any snapshot shows it as exited. */
	void (*on_exit)(void *context, const struct target *target);
};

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
