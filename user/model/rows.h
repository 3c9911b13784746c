/* What merging and subtracting need to know about each table of a target. */
#ifndef JITSNOOP_ROWS_H
#define JITSNOOP_ROWS_H

#include "model/snapshot.h"

/* Any ARRAY() of rows, seen without its type. */
struct rows {
	char *items;
	size_t count;
	size_t capacity;
} __attribute__((may_alias));

/* As ARRAY_ADD(). */
static inline void *rows_add(struct rows *rows, size_t row_size)
{
	rows->items = array_grow(rows->items, rows->count, &rows->capacity, row_size);
	return rows->items + rows->count++ * row_size;
}

/* Rows of one pool stand for the same thing if these words and frames are equal. */
struct row_identity {
	uintptr_t words[3];
	const struct place *const *frames;
	size_t frame_count;
};

struct row_table {
	size_t offset; /* in struct target */
	size_t row_size;
	struct row_identity (*identity)(const void *row);
	void (*add)(void *into, const void *from);
	/* Takes `earlier` off. False if nothing is left to tell. */
	bool (*subtract)(void *later, const void *earlier);
	/* These may be nullptr. */
	void (*reconcile)(void *into, void *from, enum join join); /* before they are added */
	void (*move_names)(void *row, struct pool *pool);
	void (*unshare)(void *row); /* after a plain copy: gives it memory of its own */
	void (*release)(void *row);
};

/* All of a target's arrays but in_flight, whose rows are levels. */
enum {
	ROWS_TIERS,
	ROWS_PHASES,
	ROWS_FUNCTIONS,
	ROWS_DEOPTS,
	ROWS_CODE,
	ROWS_TIMELINE,
	ROWS_THREADS,
	TABLE_COUNT_IN_TARGET,
};

extern const struct row_table target_tables[TABLE_COUNT_IN_TARGET];

#define FOR_EACH_TABLE(table)                                                                      \
	for (const struct row_table *(table) = target_tables;                                      \
	     (table) < target_tables + TABLE_COUNT_IN_TARGET; (table)++)

static inline struct rows *rows_of(const struct target *target, const struct row_table *table)
{
	return (struct rows *)((const char *)target + table->offset);
}

#endif
