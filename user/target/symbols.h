/* The few symbols of an image that a module needs, found in one pass over its tables. */
#ifndef JITSNOOP_SYMBOLS_H
#define JITSNOOP_SYMBOLS_H

#include "target/image.h"

struct symbol {
	char *name;
	uint64_t address;
	uint64_t size;
};

/* All zeros is an empty set. */
struct symbols {
	ARRAY(struct symbol) all; /* by name, then by address */
};

/* Whether .dynsym defines the name. Cheap enough to ask of every library. */
bool image_exports(struct image *image, const char *name);
bool image_has_symbol_table(struct image *image);

/*
 * Adds the defined functions and objects whose names start with one of the prefixes, from .symtab
 * or, without one, from .dynsym. Clones (.cold, .part) are left out.
 */
int symbols_select(struct symbols *symbols, struct image *image, const char *const *prefixes,
		   size_t prefix_count);
/* For finding every call that a function makes. A clone sorts behind its original. */
int symbols_select_with_clones(struct symbols *symbols, struct image *image,
			       const char *const *prefixes, size_t prefix_count);

/* For a symbol table of another format: add, then sort. */
void symbols_add(struct symbols *symbols, const char *name, uint64_t address, uint64_t size);
void symbols_sort(struct symbols *symbols);

/* The first whose name starts with the prefix, and the one after `previous`; nullptr past the last.
 */
const struct symbol *symbols_find(const struct symbols *symbols, const char *prefix);
const struct symbol *symbols_next(const struct symbols *symbols, const char *prefix,
				  const struct symbol *previous);
const struct symbol *symbols_exact(const struct symbols *symbols, const char *name);
/* One that contains the address, or nullptr. It looks at them all. */
const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address);

void symbols_free(struct symbols *symbols);

#endif
