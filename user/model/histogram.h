/* A log-linear histogram over the buckets of bpf/buckets.h. All zeros means "not measured". */
#ifndef JITSNOOP_HISTOGRAM_H
#define JITSNOOP_HISTOGRAM_H

#include <stdint.h>

#include "bpf/buckets.h"

/* A figure that was not measured: null in JSON. */
#define UNMEASURED UINT64_MAX

/* A total stays UNMEASURED only while no part of it is measured. */
static inline void figure_add(uint64_t *into, uint64_t from)
{
	if (from != UNMEASURED)
		*into = *into == UNMEASURED ? from : *into + from;
}

/* For a total that is wrong without any one of its parts. */
static inline uint64_t figure_sum(uint64_t a, uint64_t b)
{
	return a == UNMEASURED || b == UNMEASURED ? UNMEASURED : a + b;
}

/* True if `from` is the new maximum. */
static inline bool figure_raise(uint64_t *into, uint64_t from)
{
	if (from == UNMEASURED || (*into != UNMEASURED && *into >= from))
		return false;
	*into = from;
	return true;
}

/* True if something is left. */
static inline bool figure_subtract(uint64_t *later, uint64_t earlier)
{
	if (*later == UNMEASURED)
		return false;
	if (earlier != UNMEASURED)
		*later = *later > earlier ? *later - earlier : 0;
	return *later;
}

static inline uint64_t figure_or_zero(uint64_t figure)
{
	return figure == UNMEASURED ? 0 : figure;
}

/* For qsort(). */
static inline int compare_figures(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

struct histogram {
	bool measured;
	uint16_t first; /* buckets[i] counts bucket first + i */
	uint16_t span;
	uint64_t *buckets;
	uint64_t count;
	uint64_t sum;
	/* Exact, or UNMEASURED: an interval knows them only if it sets a record for the run. */
	uint64_t min;
	uint64_t max;
	/* No sample lies outside these. They equal min and max where those are known. */
	uint64_t min_bound;
	uint64_t max_bound;
};

/* Fills an empty histogram from all the buckets. The count is their sum. */
void histogram_set(struct histogram *histogram, const uint64_t buckets[BUCKET_COUNT], uint64_t sum,
		   uint64_t min, uint64_t max);
void histogram_copy(struct histogram *copy, const struct histogram *histogram);
void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_subtract(struct histogram *later, const struct histogram *earlier);
/* UNMEASURED if there is no sample. */
uint64_t histogram_quantile(const struct histogram *histogram, double quantile);
void histogram_free(struct histogram *histogram);

static inline uint64_t histogram_sum(const struct histogram *histogram)
{
	return histogram->measured ? histogram->sum : UNMEASURED;
}

#endif
