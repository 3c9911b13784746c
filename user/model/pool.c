#include "model/pool.h"

#include <obstack.h>

#include "model/array.h"
#include "model/utf8.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

struct text {
	uint32_t hash; /* of the content alone, so it is the same in every pool */
	uint32_t length;
	char bytes[];
};

struct pool {
	unsigned int references;
	struct obstack memory;
	ARRAY(struct text *) texts;
	ARRAY(struct place *) places;
	struct hash_index text_index;
	struct hash_index place_index;
};

static void *new_chunk(long size)
{
	return must_resize(nullptr, size, 1);
}

/* glibc's macro aligns an address by adding it to a null pointer. */
static __attribute__((no_sanitize("pointer-overflow"))) void *take_memory(struct pool *pool,
									  size_t size)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): the same */
	return obstack_alloc(&pool->memory, size);
}

struct pool *pool_new(void)
{
	struct pool *pool = must_alloc(sizeof(*pool));

	obstack_specify_allocation(&pool->memory, 0, alignof(struct place), new_chunk, free);
	return pool_ref(pool);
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
	obstack_free(&pool->memory, nullptr);
	ARRAY_FREE(&pool->texts);
	ARRAY_FREE(&pool->places);
	hash_index_free(&pool->text_index);
	hash_index_free(&pool->place_index);
	free(pool);
}

static size_t valid_prefix(const char *text, size_t length)
{
	size_t at = 0;

	while (at < length) {
		uint32_t character;
		size_t step = utf8_decode(text + at, length - at, &character);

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
	copy = pool_text_n(pool, repaired, end - repaired);
	free(repaired);
	return copy;
}

const char *pool_text_n(struct pool *pool, const char *text, size_t length)
{
	struct text *copy;
	uint32_t hash;

	if (!text)
		return nullptr;
	length = strnlen(text, length);
	hash = hash_bytes(0, text, length);
	HASH_INDEX_FOR_EACH(position, &pool->text_index, hash) {
		copy = pool->texts.items[position];
		if (copy->length == length && !memcmp(copy->bytes, text, length))
			return copy->bytes;
	}
	if (valid_prefix(text, length) < length)
		return intern_repaired(pool, text, length);
	copy = take_memory(pool, sizeof(*copy) + length + 1);
	*copy = (struct text){hash, length};
	*(char *)mempcpy(copy->bytes, text, length) = '\0';
	hash_index_add(&pool->text_index, hash, pool->texts.count);
	*ARRAY_ADD(&pool->texts) = copy;
	return copy->bytes;
}

const char *pool_text(struct pool *pool, const char *text)
{
	return pool_text_n(pool, text, PTRDIFF_MAX);
}

static uint64_t stored_hash(const char *pooled)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the bytes are a member of a text */
	return pooled ? ((const struct text *)(pooled - offsetof(struct text, bytes)))->hash : 0;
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
	uint32_t hash;

	key.hash =
		hash_word(hash_word(0, stored_hash(key.function) << 32 | stored_hash(key.source)),
			  (uint64_t)key.line << 32 | key.column);
	hash = hash_word(key.hash, (uintptr_t)original);
	HASH_INDEX_FOR_EACH(position, &pool->place_index, hash)
		if (!memcmp(pool->places.items[position], &key, sizeof(key)))
			return pool->places.items[position];
	hash_index_add(&pool->place_index, hash, pool->places.count);
	return *ARRAY_ADD(&pool->places) =
		       memcpy(take_memory(pool, sizeof(key)), &key, sizeof(key));
}

const struct place *pool_place(struct pool *pool, const struct place *place)
{
	if (!place)
		return nullptr;
	return intern_place(pool, place,
			    place->original ? intern_place(pool, place->original, nullptr)
					    : nullptr);
}
