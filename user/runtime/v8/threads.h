/* Tells V8's background threads from those of the program. */
#ifndef JITSNOOP_V8_THREADS_H
#define JITSNOOP_V8_THREADS_H

#include "runtime/runtime.h"

/* Adds the threads that Node has started for V8, if they are not known and it has started all. */
void v8_pool_find(struct pids *pool, const struct process *process);

enum thread_role v8_thread_role(const struct subject *subject, int tid, const char *name);

#endif
