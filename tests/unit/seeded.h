/* Random numbers that are the same in every run. */
#ifndef JITSNOOP_SEEDED_H
#define JITSNOOP_SEEDED_H

#include "model/pool.h"

static inline uint64_t random_word(uint64_t *seed)
{
	return hash_word(hash_word(0, ++*seed), 1);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return random_word(seed) % limit;
}

/* Every magnitude up to 2^bits is as likely as any other. */
static inline uint64_t random_magnitude(uint64_t *seed, unsigned int bits)
{
	uint64_t word = random_word(seed) >> (64 - bits);

	return word >> random_below(seed, bits);
}

#endif
