#include "model/pool.h"

#include <stdbool.h>
#include <string.h>

#include "model/array.h"
#include "model/hash.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define PLACE_KEY_SIZE offsetof(struct place, hash)

struct entry {
	UT_hash_handle hh;
	_Alignas(struct place) char value[];
};

struct pool {
	unsigned int references;
	struct entry *texts;
	struct entry *places;
};

struct pool *pool_new(void)
{
	return pool_ref(must_alloc(sizeof(struct pool)));
}

struct pool *pool_ref(struct pool *pool)
{
	if (pool)
		pool->references++;
	return pool;
}

void pool_unref(struct pool *pool)
{
	if (!pool || --pool->references)
		return;
	HASH_FREE_ALL(pool->texts, free);
	HASH_FREE_ALL(pool->places, free);
	free(pool);
}

/* The stored copy of `key`. A new one is followed by zeros up to `size`. */
static void *intern(struct entry **table, const void *key, size_t key_size, size_t size)
{
	struct entry *entry;
	unsigned int hash;

	HASH_VALUE(key, key_size, hash);
	HASH_FIND_BYHASHVALUE(hh, *table, key, key_size, hash, entry);
	if (!entry) {
		entry = must_alloc(sizeof(*entry) + size);
		memcpy(entry->value, key, key_size);
		HASH_ADD_KEYPTR_BYHASHVALUE(hh, *table, entry->value, key_size, hash, entry);
	}
	return entry->value;
}

/* The length of the character at `text`, or 0 if RFC 3629 does not allow it. */
static size_t character_length(const char *text, size_t left)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length;
	uint32_t code;

	if (bytes[0] < 0x80)
		return 1;
	length = __builtin_clz(~((uint32_t)bytes[0] << 24));
	if (length < 2 || length > 4 || length > left)
		return 0;
	code = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

static size_t valid_prefix(const char *text, size_t length)
{
	size_t at = 0;

	while (at < length) {
		size_t step = character_length(text + at, length - at);

		if (!step)
			break;
		at += step;
	}
	return at;
}

static const char *intern_repaired(struct pool *pool, const char *text, size_t length)
{
	char *repaired = must_alloc(length * strlen(REPLACEMENT_CHARACTER) + 1);
	char *end = repaired;
	const char *copy;

	for (size_t at = 0; at < length; at++) {
		size_t valid = valid_prefix(text + at, length - at);

		end = mempcpy(end, text + at, valid);
		at += valid;
		if (at < length)
			end = stpcpy(end, REPLACEMENT_CHARACTER);
	}
	copy = intern(&pool->texts, repaired, end - repaired, end - repaired + 1);
	free(repaired);
	return copy;
}

const char *pool_text_n(struct pool *pool, const char *text, size_t length)
{
	if (!text)
		return NULL;
	length = strnlen(text, length);
	if (valid_prefix(text, length) < length)
		return intern_repaired(pool, text, length);
	return intern(&pool->texts, text, length, length + 1);
}

const char *pool_text(struct pool *pool, const char *text)
{
	return text ? pool_text_n(pool, text, strlen(text)) : NULL;
}

/* Depends on the content alone, so it is the same in every pool. */
static uint64_t text_hash(const char *pooled)
{
	if (!pooled)
		return 0;
	return ((const struct entry *)(pooled - offsetof(struct entry, value)))->hh.hashv;
}

static const struct place *intern_place(struct pool *pool, const struct place *place,
					const struct place *original)
{
	struct place key = {
		.function = pool_text(pool, place->function),
		.source = pool_text(pool, place->source),
		.line = place->line,
		.column = place->column,
		.original = original,
	};
	struct place *copy = intern(&pool->places, &key, PLACE_KEY_SIZE, sizeof(key));

	copy->hash = hash_word(hash_word(0, text_hash(key.function) << 32 | text_hash(key.source)),
			       (uint64_t)key.line << 32 | key.column);
	return copy;
}

const struct place *pool_place(struct pool *pool, const struct place *place)
{
	if (!place)
		return NULL;
	return intern_place(pool, place,
			    place->original ? intern_place(pool, place->original, NULL) : NULL);
}
