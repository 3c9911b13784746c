/* The CPU time that a process and its threads have had since we began to watch it. */
#ifndef JITSNOOP_USAGE_H
#define JITSNOOP_USAGE_H

#include "target/process.h"

struct thread_usage {
	pid_t tid;
	pid_t own_tid;
	char name[16];
	uint64_t before_ns;
	uint64_t cpu_ns;
	uint64_t runqueue_before_ns;
	uint64_t runqueue_ns;
	bool seen;
};

struct usage {
	clockid_t clock;
	int cgroup;
	uint64_t born_ns; /* on CLOCK_BOOTTIME */
	uint64_t cpu_before_ns;
	uint64_t cpu_ns;
	uint64_t threads_read_at; /* the value of cpu_ns */
	bool knows_throttling;
	uint64_t throttled_before_ns;
	uint64_t throttled_ns;
	ARRAY(struct thread_usage) threads;
};

void usage_start(struct usage *usage, const struct process *process);
/* Each keeps the last figures once the process is gone. The first takes one system call. */
void usage_read_cpu(struct usage *usage);
void usage_read_all(struct usage *usage, const struct process *process);
/* As the first, but also reads the threads once they lag by a sixteenth, so ever more rarely. */
void usage_keep_up(struct usage *usage, const struct process *process);
/* The thread that has this id in the process's own pid namespace. */
const struct thread_usage *usage_thread(struct usage *usage, const struct process *process,
					pid_t own_tid);
void usage_free(struct usage *usage);

#endif
