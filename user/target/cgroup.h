/* What cgroups, of either version, say about a process. */
#ifndef JITSNOOP_CGROUP_H
#define JITSNOOP_CGROUP_H

#include "target/process.h"

/* A short name for the process's container; false if it is in none that we can tell from ours. */
bool container_name(const struct process *process, char *name, size_t size);

/* The directory of the nearest cgroup that has a CPU quota, else of its own; or -1. */
int cgroup_open_cpu(const struct process *process);
/* The time for which that cgroup's quota has held it back. */
int cgroup_throttled_ns(int directory, uint64_t *nanoseconds);

/* Adds the processes of a cgroup and those below it. The path may omit /sys/fs/cgroup. */
int cgroup_members(const char *path, struct pids *pids);

#endif
