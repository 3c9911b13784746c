/* One event of the timeline, with its names. They hold only during the call that delivers it. */
#ifndef JITSNOOP_EVENT_H
#define JITSNOOP_EVENT_H

#include "model/snapshot.h"

enum event_type {
	EVENT_WORK, /* a compile's work on one thread, up to a pause or its end */
	EVENT_PHASE,
	EVENT_DEOPT,
};

/* A slice is delivered when it ends, so a phase comes before those that enclose it. */
struct event {
	enum event_type type;
	int pid;
	int tid;
	const char *comm;
	const char *thread; /* its name, or nullptr */
	const char *runtime;
	uint64_t start_ns; /* CLOCK_MONOTONIC */
	uint64_t duration_ns;
	uint64_t compile; /* the same in all slices of a compile; another may take it afterwards */
	const char *tier; /* nullptr if a deopt's is unknown */
	const struct place *at;
	const char *phase;
	uint64_t alloc_bytes; /* by the phase, or by the compile so far */
	uint64_t held_bytes;  /* by the compile, when the slice ends */
	uint64_t code_bytes;
	bool osr;
	bool ends_compile;
	bool unfinished; /* the compile was still at work when tracing ended */
	const char *bailout;
	const struct deopt_row *deopt;
};

#endif
