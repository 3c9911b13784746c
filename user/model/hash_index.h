/*
 * Finds the items of an array by their hashes. It is for tables of up to millions of items that
 * never lose one: there uthash's nodes and chains would take most of the time and the memory.
 */
#ifndef JITSNOOP_HASH_INDEX_H
#define JITSNOOP_HASH_INDEX_H

#include <stddef.h>
#include <stdint.h>

struct hash_slot {
	uint32_t hash;
	uint32_t position; /* counts from 1; 0 in a free slot */
};

/* All zeros is empty. */
struct hash_index {
	struct hash_slot *slots;
	size_t mask;
	size_t count;
};

/* Folds a word, such as the address of a pooled value, into a hash. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length);
/* nullptr counts as "". */
uint64_t hash_text(uint64_t hash, const char *text);

/* Makes room for `count` items in all, so that adding them moves nothing. */
void hash_index_reserve(struct hash_index *index, size_t count);
void hash_index_add(struct hash_index *index, uint32_t hash, size_t position);
void hash_index_free(struct hash_index *index);

static inline bool hash_index_next(const struct hash_index *index, uint32_t hash, size_t *step,
				   size_t *position)
{
	while (index->slots) {
		struct hash_slot slot = index->slots[(hash + (*step)++) & index->mask];

		*position = slot.position - 1;
		if (!slot.position || slot.hash == hash)
			return slot.position;
	}
	return false;
}

/* Visits the positions that were added with this hash. The caller tells which item is equal. */
#define HASH_INDEX_FOR_EACH(position, index, hash)                                                 \
	for (size_t step_ = 0, (position); hash_index_next(index, hash, &step_, &(position));)

#endif
