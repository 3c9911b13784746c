/* Finds rows by their identity. */
#ifndef JITSNOOP_ROW_INDEX_H
#define JITSNOOP_ROW_INDEX_H

#include "model/rows.h"

struct row_index {
	const struct row_table *table;
	char *items;
	struct hash_index hashes;
};

/* Whether two rows of one pool have the same identity. */
bool rows_are_equal(const struct row_table *table, const void *a, const void *b);

/* An empty index with room for all of `rows`, which must stay where they are. */
void row_index_init(struct row_index *index, const struct row_table *table,
		    const struct rows *rows);
/* An index that holds all of `rows`. */
void row_index_build(struct row_index *index, const struct row_table *table,
		     const struct rows *rows);
/* Returns an equal row that is there already, or else enters this one and returns nullptr. */
void *row_index_add(struct row_index *index, const void *row);
/* `row` may be any row of the same pool. */
void *row_index_find(const struct row_index *index, const void *row);
/* In a loop over `rows`: starts to fetch what a row some way after `position` will need. */
void row_index_look_ahead(const struct row_index *index, const struct rows *rows, size_t position);
void row_index_free(struct row_index *index);

#endif
