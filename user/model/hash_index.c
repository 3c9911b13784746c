#include "model/hash_index.h"

#include <string.h>

#include "model/array.h"

uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length)
{
	uint64_t word;

	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = hash_word(hash, word);
	}
	for (word = 1; length; length--)
		word = word << 8 | (unsigned char)*bytes++;
	return hash_word(hash_word(hash, word), 0);
}

uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, text ? strlen(text) : 0);
}

static void fill_slot(struct hash_index *index, struct hash_slot slot)
{
	size_t at = slot.hash;

	while (index->slots[at & index->mask].position)
		at++;
	index->slots[at & index->mask] = slot;
}

void hash_index_reserve(struct hash_index *index, size_t count)
{
	struct hash_index old = *index;
	size_t size = old.slots ? old.mask + 1 : 4;

	while (count > size / 4 * 3)
		size *= 2;
	if (size == old.mask + 1)
		return;
	index->slots = must_alloc(size * sizeof(*index->slots));
	index->mask = size - 1;
	for (size_t i = 0; old.slots && i <= old.mask; i++)
		if (old.slots[i].position)
			fill_slot(index, old.slots[i]);
	free(old.slots);
}

void hash_index_add(struct hash_index *index, uint32_t hash, size_t position)
{
	hash_index_reserve(index, ++index->count);
	fill_slot(index, (struct hash_slot){hash, position + 1});
}

void hash_index_free(struct hash_index *index)
{
	free(index->slots);
	*index = (struct hash_index){};
}
