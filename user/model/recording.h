/* Snapshots as JSON. docs/recordings.md describes the format and its limits. */
#ifndef JITSNOOP_RECORDING_H
#define JITSNOOP_RECORDING_H

#include <stdio.h>

#include "model/snapshot.h"

/* Ends with a newline. Unless `one_line` is set, each row has a line of its own. */
int recording_write(const struct snapshot *snapshot, FILE *file, bool one_line);

/*
 * Adds up all recordings and intervals in the files; "-" is standard input. The snapshot and all
 * its targets share one pool.
 */
int recording_load(const char *const *paths, size_t count, struct snapshot **snapshot);

#endif
