/* What the kernel charges for a probe. */
#ifndef JITSNOOP_COST_H
#define JITSNOOP_COST_H

#include "target/x86.h"

/* Nanoseconds for a hit on an empty program, for each kind of site, timed on ourselves. */
int trap_costs_measure(uint64_t costs[TRAP_KIND_COUNT]);

#endif
