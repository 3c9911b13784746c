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

/* Rows of one pool stand for the same thing if these words and frames are equal. */
struct row_identity {
	uintptr_t words[3];
	const struct place *const *frames;
	size_t frame_count;
};

struct table {
	size_t offset; /* in struct target */
	size_t row_size;
	struct row_identity (*identity)(const void *row);
	void (*add)(void *into, const void *from);
	/* Takes `earlier` off. False if nothing is left to tell. */
	bool (*subtract)(void *later, const void *earlier);
	/* These may be NULL. */
	void (*move_names)(void *row, struct pool *pool);
	void (*unshare)(void *row); /* after a plain copy: gives it memory of its own */
	void (*release)(void *row);
};

#define TABLE_COUNT_IN_TARGET 7

/* All but in_flight, whose rows are levels. */
extern const struct table target_tables[TABLE_COUNT_IN_TARGET];

static inline struct rows *rows_of(const struct target *target, const struct table *table)
{
	return (struct rows *)((const char *)target + table->offset);
}

/* A total stays UNMEASURED only while no part of it is measured. */
static inline void figure_add(uint64_t *into, uint64_t from)
{
	if (from != UNMEASURED)
		*into = *into == UNMEASURED ? from : *into + from;
}

/* True if `from` is the new maximum. */
static inline bool figure_raise(uint64_t *into, uint64_t from)
{
	if (from == UNMEASURED || (*into != UNMEASURED && *into >= from))
		return false;
	*into = from;
	return true;
}

/* True if something is left. */
static inline bool figure_subtract(uint64_t *later, uint64_t earlier)
{
	if (*later == UNMEASURED)
		return false;
	if (earlier != UNMEASURED)
		*later = *later > earlier ? *later - earlier : 0;
	return *later;
}

static inline uint64_t figure_or_zero(uint64_t figure)
{
	return figure == UNMEASURED ? 0 : figure;
}

#endif
