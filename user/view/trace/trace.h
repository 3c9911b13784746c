/* Writes events as they come, in the Chrome trace event format and in bounded memory. */
#ifndef JITSNOOP_TRACE_H
#define JITSNOOP_TRACE_H

#include <stdio.h>

#include "model/event.h"

struct trace;

struct trace_counts {
	uint64_t written;
	uint64_t dropped;
};

/* The timeline starts at `origin_ns` of the events' clock. Write errors show in ferror(). */
struct trace *trace_new(FILE *out, uint64_t origin_ns);
void trace_add(struct trace *trace, const struct event *event);
/* Ends the file with the losses of the run's last snapshot. */
struct trace_counts trace_finish(struct trace *trace, const struct snapshot *totals);
void trace_free(struct trace *trace);

#endif
