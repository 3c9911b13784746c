/* Probes that hold a process, by a signal to the thread that hits them. */
#ifndef JITSNOOP_HOLDS_H
#define JITSNOOP_HOLDS_H

#include <event2/event.h>

#include "bpf/hold.h"
#include "probe/program.h"

/* The owner sets the first four, and zeroes the rest. */
struct holds {
	int signal;
	void (*on_hold)(void *context, const struct hold_record *record);
	void (*on_read)(void *context); /* after the records that were waiting; may be nullptr */
	void *context;
	struct program program;
	struct ring_buffer *ring;
	struct event *event;
};

/* Does nothing if they are open. Close them also after an error. */
int holds_open(struct holds *holds, struct event_base *events, struct maps *maps);
/* Puts a probe at that offset of the file. */
int holds_attach(struct holds *holds, struct links *links, pid_t pid, int file, uint64_t offset);
/* Serves the hits so far, as the event loop also does. */
void holds_serve(struct holds *holds);
void holds_close(struct holds *holds);

#endif
