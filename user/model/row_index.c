#include "model/row_index.h"

#include <string.h>

#define LOOK_AHEAD 8

void row_index_init(struct row_index *index, const struct row_table *table, const struct rows *rows)
{
	*index = (struct row_index){.table = table, .items = rows->items};
	hash_index_reserve(&index->hashes, rows->count);
}

static uint32_t identity_hash(const struct row_identity *identity)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < COUNT_OF(identity->words); i++)
		hash = hash_word(hash, identity->words[i]);
	for (size_t i = 0; i < identity->frame_count; i++)
		hash = hash_word(hash, (uintptr_t)identity->frames[i]);
	return hash;
}

static bool has_identity(const struct row_table *table, const void *row,
			 const struct row_identity *wanted)
{
	struct row_identity identity = table->identity(row);

	if (memcmp(identity.words, wanted->words, sizeof(identity.words)) != 0 ||
	    identity.frame_count != wanted->frame_count)
		return false;
	for (size_t i = 0; i < identity.frame_count; i++)
		if (identity.frames[i] != wanted->frames[i])
			return false;
	return true;
}

bool rows_are_equal(const struct row_table *table, const void *a, const void *b)
{
	struct row_identity identity = table->identity(a);

	return has_identity(table, b, &identity);
}

static void *find(const struct row_index *index, const void *row, uint32_t *hash)
{
	struct row_identity identity = index->table->identity(row);

	*hash = identity_hash(&identity);
	HASH_INDEX_FOR_EACH(position, &index->hashes, *hash) {
		void *other = index->items + position * index->table->row_size;

		if (has_identity(index->table, other, &identity))
			return other;
	}
	return nullptr;
}

void *row_index_add(struct row_index *index, const void *row)
{
	uint32_t hash;
	void *equal = find(index, row, &hash);

	if (!equal)
		hash_index_add(&index->hashes, hash,
			       ((const char *)row - index->items) / index->table->row_size);
	return equal;
}

void row_index_look_ahead(const struct row_index *index, const struct rows *rows, size_t position)
{
	struct row_identity identity;

	if (position + 4 * LOOK_AHEAD >= rows->count)
		return;
	__builtin_prefetch(rows->items + (position + 4 * LOOK_AHEAD) * index->table->row_size);
	identity = index->table->identity(rows->items +
					  (position + LOOK_AHEAD) * index->table->row_size);
	__builtin_prefetch(&index->hashes.slots[identity_hash(&identity) & index->hashes.mask]);
}

void row_index_build(struct row_index *index, const struct row_table *table,
		     const struct rows *rows)
{
	row_index_init(index, table, rows);
	for (size_t i = 0; i < rows->count; i++) {
		row_index_look_ahead(index, rows, i);
		row_index_add(index, rows->items + i * table->row_size);
	}
}

void *row_index_find(const struct row_index *index, const void *row)
{
	uint32_t hash;

	return find(index, row, &hash);
}

void row_index_free(struct row_index *index)
{
	hash_index_free(&index->hashes);
}
