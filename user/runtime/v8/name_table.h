/* The names of an enum of V8's, whose numbering differs between builds. */
#ifndef JITSNOOP_V8_NAME_TABLE_H
#define JITSNOOP_V8_NAME_TABLE_H

#include "target/symbols.h"

/* All zeros is a table without names. */
struct name_table {
	struct image *image;
	uint64_t address;
	bool relative; /* it holds int32 offsets from its own start, not pointers */
};

/* Finds the array that a function such as GetBailoutReason() indexes. `function` may be nullptr. */
int name_table_find(struct name_table *table, struct image *image, const struct symbol *function);
/* Where an entry points. The jump table of a switch has the same forms. */
int name_table_entry(const struct name_table *table, uint64_t index, uint64_t *address);
/* Fails unless the entry is printable text. V8 does not say where a table ends. */
int name_table_get(const struct name_table *table, uint64_t index, char *name, size_t size);

#endif
