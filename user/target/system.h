/* Our own clocks, memory and threads. */
#ifndef JITSNOOP_SYSTEM_H
#define JITSNOOP_SYSTEM_H

#include <stdint.h>
#include <time.h>

#include "model/snapshot.h"

/* 0 if the clock is that of a process that is gone. */
uint64_t clock_ns(clockid_t clock);
struct timeval timeval_of(uint64_t nanoseconds);

/* Gives back free heap, and the pages of libraries that only attaching needs. */
void memory_trim(void);

/* A detached thread with a small stack, which takes no signal. */
int thread_start(void *(*run)(void *argument), void *argument);

#endif
