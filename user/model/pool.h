/* Names and places, stored once and shared by the snapshots of a target. */
#ifndef JITSNOOP_POOL_H
#define JITSNOOP_POOL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "model/hash_index.h"

struct place {
	const char *function; /* "" if anonymous, nullptr if unknown */
	const char *source;   /* nullptr if unknown */
	uint32_t line;	      /* both count from 1; 0 if unknown */
	uint32_t column;
	const struct place *original; /* where a source map leads, or nullptr */
	uint64_t hash;		      /* of the first four fields; pool_place() sets it */
};

struct pool;

struct pool *pool_new(void);
struct pool *pool_ref(struct pool *pool);
void pool_unref(struct pool *pool);

/*
 * Each returns the pool's copy, or nullptr for nullptr. Within one pool, equal values have equal
 * addresses. Text ends at a NUL or at `length`, and is made valid UTF-8.
 */
const char *pool_text(struct pool *pool, const char *text);
const char *pool_text_n(struct pool *pool, const char *text, size_t length);
const struct place *pool_place(struct pool *pool, const struct place *place);

/* For text of different pools. Either may be nullptr. */
static inline bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && !strcmp(a, b));
}

#endif
