/* A snapshot as a gzipped pprof profile. docs/recordings.md describes its stacks. */
#ifndef JITSNOOP_PPROF_H
#define JITSNOOP_PPROF_H

#include <stdio.h>

#include "model/snapshot.h"

int pprof_write(const struct snapshot *snapshot, FILE *file);

#endif
