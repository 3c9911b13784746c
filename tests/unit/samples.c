#include "samples.h"

#include <sys/param.h>

struct histogram histogram_of(const uint64_t *samples, size_t count)
{
	uint64_t sum = 0, min = UINT64_MAX, max = 0;
	uint64_t buckets[BUCKET_COUNT] = {};
	struct histogram histogram = {};

	for (size_t i = 0; i < count; i++) {
		buckets[bucket_of(samples[i])]++;
		sum += samples[i];
		min = MIN(min, samples[i]);
		max = MAX(max, samples[i]);
	}
	histogram_set(&histogram, buckets, sum, min, max);
	return histogram;
}

void histogram_add_samples(struct histogram *histogram, uint64_t value, uint64_t count)
{
	uint64_t buckets[BUCKET_COUNT] = {};
	struct histogram added = {};

	buckets[bucket_of(value)] = count;
	histogram_set(&added, buckets, value * count, value, value);
	histogram_merge(histogram, &added);
	histogram_free(&added);
}
