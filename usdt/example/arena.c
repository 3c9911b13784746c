/* The compiler's allocator, and so the one place that reports memory. */
#include <err.h>
#include <stdlib.h>

#include "jit.h"

#define CHUNK_WORDS 512

struct chunk {
	struct chunk *next;
	size_t free_words;
	uint64_t words[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size_t words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	struct chunk *chunk = arena->chunks;

	if (!chunk || chunk->free_words < words) {
		size_t room = words > CHUNK_WORDS ? words : CHUNK_WORDS;

		chunk = calloc(1, sizeof(*chunk) + room * sizeof(uint64_t));
		if (!chunk)
			errx(1, "out of memory");
		chunk->next = arena->chunks;
		chunk->free_words = room;
		arena->chunks = chunk;
	}
	jitsnoop_alloc(arena->record, size);
	arena->bytes += size;
	chunk->free_words -= words;
	return chunk->words + chunk->free_words;
}

void arena_release(struct arena *arena)
{
	jitsnoop_free(arena->record, arena->bytes);
	arena->bytes = 0;
	while (arena->chunks) {
		struct chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
}
