/* The tables in which HotSpot describes its own classes to debuggers. */
#ifndef JITSNOOP_HOTSPOT_VMSTRUCTS_H
#define JITSNOOP_HOTSPOT_VMSTRUCTS_H

#include "target/process.h"
#include "target/symbols.h"

#define VMSTRUCTS_PREFIX "gHotSpotVM"

/*
 * Adds every entry as a symbol, whose address is the entry's value: "Type::field" for an offset or
 * the address of a static, "sizeof Type", and constants by their names. `exported` has the symbols
 * with the prefix above. Returns -EAGAIN until the library's initialisers have filled the tables.
 */
int vmstructs_read(struct symbols *entries, const struct process *process,
		   const struct symbols *exported, uint64_t bias);

#endif
