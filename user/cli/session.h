/* One run of a command that attaches: finds its targets, follows them, and knows when to end. */
#ifndef JITSNOOP_SESSION_H
#define JITSNOOP_SESSION_H

#include <event2/event.h>

#include "cli/options.h"
#include "probe/collector.h"

struct session;

struct session_setup {
	struct collector_listener listener;
	/* If not 0, a launched command's output goes here, and it gets no input. */
	int command_output;
	bool uses_intervals;
};

/* Attaches, starts the command if there is one, and prints the `Tracing` line. */
int session_open(const struct options *options, const struct session_setup *setup,
		 struct session **result);

/* For the command's own timers, keys and sockets. */
struct event_base *session_events(struct session *session);
struct collector *session_collector(struct session *session);

/* Returns at Ctrl-C, SIGTERM, SIGHUP, the end of -d, the targets' exit or session_stop(). */
void session_run(struct session *session);
void session_stop(struct session *session);

/* The totals so far, with findings. The session owns them, until the next call. */
const struct snapshot *session_totals(struct session *session);
/* Calls session_totals(), and also gives what is new since the last call of this. Free that. */
struct snapshot *session_interval(struct session *session, const struct snapshot **totals);

/* Detaches. Returns `status` if that is not 0, and else the launched command's. */
int session_close(struct session *session, int status);

#endif
