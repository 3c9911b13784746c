#include "model/row_index.h"

#include <string.h>

#define LOOK_AHEAD 8

struct row_slot {
	uint32_t hash;
	uint32_t position; /* counts from 1; 0 in a free slot */
};

void row_index_init(struct row_index *index, const struct row_table *table, const struct rows *rows)
{
	size_t size = 2;

	while (size < rows->count * 2)
		size *= 2;
	index->table = table;
	index->items = rows->items;
	index->slots = must_alloc(size * sizeof(*index->slots));
	index->mask = size - 1;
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

static void *row_in(const struct row_index *index, const struct row_slot *slot)
{
	return slot->position ? index->items + (slot->position - 1) * index->table->row_size : NULL;
}

/* The slot of an equal row, or the free one where this row belongs. */
static struct row_slot *slot_for(const struct row_index *index, const void *row, uint32_t *hash)
{
	struct row_identity identity = index->table->identity(row);

	*hash = identity_hash(&identity);
	for (size_t at = *hash;; at++) {
		struct row_slot *slot = &index->slots[at & index->mask];

		if (!slot->position || (slot->hash == *hash &&
					has_identity(index->table, row_in(index, slot), &identity)))
			return slot;
	}
}

void *row_index_add(struct row_index *index, const void *row)
{
	uint32_t hash;
	struct row_slot *slot = slot_for(index, row, &hash);

	if (slot->position)
		return row_in(index, slot);
	slot->hash = hash;
	slot->position = ((const char *)row - index->items) / index->table->row_size + 1;
	return NULL;
}

void row_index_look_ahead(const struct row_index *index, const struct rows *rows, size_t position)
{
	struct row_identity identity;

	if (position + LOOK_AHEAD >= rows->count)
		return;
	identity = index->table->identity(rows->items +
					  (position + LOOK_AHEAD) * index->table->row_size);
	__builtin_prefetch(&index->slots[identity_hash(&identity) & index->mask]);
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

	return row_in(index, slot_for(index, row, &hash));
}

void row_index_free(struct row_index *index)
{
	free(index->slots);
}
