/* Puts probes into one process, and takes them out. Nothing is pinned: they die with us. */
#ifndef JITSNOOP_LINKS_H
#define JITSNOOP_LINKS_H

#include <stdint.h>
#include <sys/types.h>

#include "target/process.h"

#define UPROBE_SOURCE "/sys/bus/event_source/devices/uprobe"
/* BPF_TRACE_UPROBE_MULTI, which Debian 12's headers lack. */
#define UPROBE_MULTI ((enum bpf_attach_type)48)

/* A program is loaded for one of these. */
enum link_mode {
	LINK_MULTI, /* one link for all probes; it follows the main thread's address space */
	LINK_PERF,  /* a perf event for each; it follows that of any one thread */
	LINK_MODE_COUNT,
};

/* Offsets are in the file. */
struct probes {
	size_t count;
	uint64_t *offsets;
	uint64_t *semaphores;
	uint64_t *cookies;
};

struct links {
	ARRAY(int) fds;
};

/* The best that this kernel has, and the best that can serve this process. */
enum link_mode link_mode_best(void);
enum link_mode link_mode_for(const struct process *process);

/* The link, or -errno. */
int multi_link_create(int program, const char *path, pid_t pid, const struct probes *probes);

/* Adds to `links`, also what is in place when it fails. */
int links_attach(struct links *links, enum link_mode mode, int program, int file, pid_t thread,
		 const struct probes *probes);

/* Each close waits for the kernel's grace periods, so other threads do it, side by side. */
void links_close(struct links *links);
/* The same, and `last`, which has one link or none, stays in place until these are gone. */
void links_close_before(struct links *links, const struct links *last);
/* Until all that were closed are gone. */
void links_wait(void);

#endif
