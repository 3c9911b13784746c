#include "model/histogram.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "model/array.h"

static unsigned int last_bucket(const struct histogram *histogram)
{
	return histogram->first + histogram->span - 1;
}

static void add_buckets(uint64_t buckets[BUCKET_COUNT], const struct histogram *histogram)
{
	for (unsigned int i = 0; i < histogram->span; i++)
		buckets[histogram->first + i] += histogram->buckets[i];
}

/* Keeps the buckets from the first that is used to the last, and counts them. */
static void store_buckets(struct histogram *histogram, const uint64_t buckets[BUCKET_COUNT])
{
	unsigned int first = 0;
	unsigned int end = BUCKET_COUNT;

	while (end && !buckets[end - 1])
		end--;
	while (first < end && !buckets[first])
		first++;
	histogram->measured = true;
	histogram->first = first;
	histogram->span = end - first;
	histogram->buckets = must_resize(histogram->buckets, histogram->span, sizeof(*buckets));
	histogram->count = 0;
	for (unsigned int i = 0; i < histogram->span; i++) {
		histogram->buckets[i] = buckets[first + i];
		histogram->count += buckets[first + i];
	}
}

/*
 * Narrows the bounds to the buckets, and forgets a min or max that lies outside them, as when the
 * kernel was read in the middle of an update.
 */
static void settle_extremes(struct histogram *histogram)
{
	if (!histogram->count) {
		histogram->min = histogram->max = histogram->min_bound = UNMEASURED;
		histogram->max_bound = 0;
		return;
	}
	if (bucket_of(histogram->min_bound) != histogram->first) {
		histogram->min = UNMEASURED;
		histogram->min_bound = bucket_lower(histogram->first);
	}
	if (bucket_of(histogram->max_bound) != last_bucket(histogram)) {
		histogram->max = UNMEASURED;
		histogram->max_bound = bucket_upper(last_bucket(histogram));
	}
	if (histogram->min_bound == bucket_upper(histogram->first))
		histogram->min = histogram->min_bound;
	if (histogram->max_bound == bucket_lower(last_bucket(histogram)))
		histogram->max = histogram->max_bound;
}

void histogram_set(struct histogram *histogram, const uint64_t buckets[BUCKET_COUNT], uint64_t sum,
		   uint64_t min, uint64_t max)
{
	store_buckets(histogram, buckets);
	histogram->sum = sum;
	histogram->min = histogram->min_bound = min;
	histogram->max = histogram->max_bound = max;
	settle_extremes(histogram);
}

void histogram_copy(struct histogram *copy, const struct histogram *histogram)
{
	const uint64_t *buckets = histogram->buckets;

	*copy = *histogram;
	if (!buckets)
		return;
	copy->buckets = must_resize(nullptr, copy->span, sizeof(*buckets));
	memcpy(copy->buckets, buckets, copy->span * sizeof(*buckets));
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	uint64_t buckets[BUCKET_COUNT] = {};

	if (!from->measured)
		return;
	if (!into->measured) {
		histogram_copy(into, from);
		return;
	}
	add_buckets(buckets, into);
	add_buckets(buckets, from);
	store_buckets(into, buckets);
	into->sum += from->sum;

	/* The wider bound wins, and of two equal ones the one that a sample is known to reach. */
	if (from->min_bound < into->min_bound ||
	    (from->min_bound == into->min_bound && into->min == UNMEASURED)) {
		into->min = from->min;
		into->min_bound = from->min_bound;
	}
	if (from->max_bound > into->max_bound ||
	    (from->max_bound == into->max_bound && into->max == UNMEASURED)) {
		into->max = from->max;
		into->max_bound = from->max_bound;
	}
}

void histogram_subtract(struct histogram *later, const struct histogram *earlier)
{
	uint64_t buckets[BUCKET_COUNT] = {};

	if (!later->measured || !earlier->measured)
		return;
	add_buckets(buckets, later);
	for (unsigned int i = 0; i < earlier->span; i++) {
		uint64_t *bucket = &buckets[earlier->first + i];

		*bucket -= MIN(*bucket, earlier->buckets[i]);
	}
	store_buckets(later, buckets);
	later->sum -= MIN(later->sum, earlier->sum);

	if (earlier->count && later->min_bound >= earlier->min_bound)
		later->min = UNMEASURED;
	if (earlier->count && later->max_bound <= earlier->max_bound)
		later->max = UNMEASURED;
	settle_extremes(later);
	if (later->count == 1 && later->sum >= later->min_bound && later->sum <= later->max_bound)
		later->min = later->max = later->min_bound = later->max_bound = later->sum;
}

uint64_t histogram_quantile(const struct histogram *histogram, double quantile)
{
	long double rank = ceill((long double)histogram->count * quantile - 1e-6L);
	uint64_t seen = 0;
	uint64_t lower;
	uint64_t upper;
	unsigned int i;

	if (!histogram->count)
		return UNMEASURED;
	if (rank >= histogram->count && histogram->max != UNMEASURED)
		return histogram->max;
	if (rank <= 1 && histogram->min != UNMEASURED)
		return histogram->min;
	for (i = 0; i + 1 < histogram->span; i++) {
		seen += histogram->buckets[i];
		if (seen >= rank)
			break;
	}
	lower = MAX(bucket_lower(histogram->first + i), histogram->min_bound);
	upper = MIN(bucket_upper(histogram->first + i), histogram->max_bound);
	return lower + (upper - lower) / 2;
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->buckets);
	*histogram = (struct histogram){};
}
