/* The text of `jitsnoop diff`. */
#ifndef JITSNOOP_DIFF_H
#define JITSNOOP_DIFF_H

#include <stdio.h>

#include "model/snapshot.h"

/* Returns how many figures grew by more than `limit_percent`; none if that is negative. */
size_t diff_print(const struct snapshot *before, const struct snapshot *after, double limit_percent,
		  FILE *out);

#endif
