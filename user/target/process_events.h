/*
 * Forks, new threads and new code of all processes in our pid namespace, from the side band of a
 * perf event that counts nothing. An exec shows as the mapping of its program.
 */
#ifndef JITSNOOP_PROCESS_EVENTS_H
#define JITSNOOP_PROCESS_EVENTS_H

#include <event2/event.h>
#include <stdint.h>
#include <sys/types.h>

struct process_event {
	enum {
		PROCESS_FORKED,
		PROCESS_STARTED_THREAD,
		PROCESS_MAPPED_CODE, /* from a file */
		PROCESS_LOST_MAIN_THREAD,
		PROCESS_EVENTS_LOST,
	} type;
	pid_t pid;
	uint64_t count; /* of those lost */
};

struct process_listener {
	void *context;
	void (*on_event)(void *context, const struct process_event *event);
	void (*on_batch)(void *context); /* after the events that were waiting */
};

struct process_events;

/* Close it also after an error. */
int process_events_open(struct event_base *base, const struct process_listener *listener,
			struct process_events **result);
void process_events_close(struct process_events *events);

#endif
