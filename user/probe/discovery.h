/* Finds the processes with a JIT, on the whole machine or in one cgroup, now and as they come. */
#ifndef JITSNOOP_DISCOVERY_H
#define JITSNOOP_DISCOVERY_H

#include "probe/collector.h"

struct discovery;

/* `cgroup` may be nullptr. */
int discovery_new(struct collector *collector, const char *cgroup, struct discovery **result);
void discovery_free(struct discovery *discovery);

#endif
