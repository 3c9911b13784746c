/* Seeded properties of histograms, against the plain samples. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "samples.h"
#include "seeded.h"
#include "model/rows.h"

#define ROUNDS 500
#define MOST_SAMPLES 300

struct batch {
	uint64_t samples[MOST_SAMPLES];
	size_t count;
};

/* Wide, narrow or all but equal, so that ties and shared buckets are common. */
static struct batch new_batch(uint64_t *seed)
{
	struct batch batch = {.count = 1 + random_magnitude(seed, 8)};
	uint64_t base = random_magnitude(seed, 40);
	unsigned int bits = 1 + random_below(seed, 54);

	for (size_t i = 0; i < batch.count; i++)
		batch.samples[i] = base + random_magnitude(seed, bits);
	return batch;
}

static void assert_same_buckets(const struct histogram *a, const struct histogram *b)
{
	assert_int_equal(a->count, b->count);
	assert_int_equal(a->sum, b->sum);
	assert_int_equal(a->span, b->span);
	if (!a->span)
		return;
	assert_int_equal(a->first, b->first);
	assert_memory_equal(a->buckets, b->buckets, a->span * sizeof(*a->buckets));
}

static void assert_same(const struct histogram *a, const struct histogram *b)
{
	assert_same_buckets(a, b);
	assert_int_equal(a->min, b->min);
	assert_int_equal(a->max, b->max);
}

/* It may not know the extremes of `truth`, but what it says holds. */
static void assert_never_wrong(const struct histogram *histogram, const struct histogram *truth)
{
	assert_same_buckets(histogram, truth);
	assert_true(histogram->min == UNMEASURED || histogram->min == truth->min);
	assert_true(histogram->max == UNMEASURED || histogram->max == truth->max);
	assert_true(histogram->min_bound <= truth->min_bound);
	assert_true(histogram->max_bound >= truth->max_bound);
}

/* As the collector makes one: the difference of two totals. */
static struct histogram interval_of(const struct batch *batch, size_t from, size_t to)
{
	struct histogram earlier = histogram_of(batch->samples, from);
	struct histogram later = histogram_of(batch->samples, to);

	histogram_subtract(&later, &earlier);
	histogram_free(&earlier);
	return later;
}

static void edges_fall_in_the_bucket_that_they_close(void **)
{
	uint64_t edge = 0;

	assert_int_equal(bucket_of(0), 0);
	for (uint64_t bucket = 1, step = 1; bucket < BUCKET_COUNT - 1; bucket++) {
		if (edge == 16 * step)
			step *= 2;
		edge += step;
		assert_int_equal(bucket_upper(bucket), edge);
		assert_int_equal(bucket_of(edge - 1), step == 1 ? bucket - 1 : bucket);
		assert_int_equal(bucket_of(edge), bucket);
		assert_int_equal(bucket_of(edge + 1), bucket + 1);
		assert_int_equal(bucket_lower(bucket), edge - step + 1);
	}
	assert_int_equal(bucket_of(UINT64_MAX), BUCKET_COUNT - 1);
	assert_int_equal(bucket_upper(bucket_of(268)), 288);
}

static int ascending(const void *a, const void *b)
{
	return compare_figures(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void quantiles_are_within_a_sixteenth(void **)
{
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct batch batch = new_batch(&seed);
		struct histogram histogram = histogram_of(batch.samples, batch.count);

		qsort(batch.samples, batch.count, sizeof(uint64_t), ascending);
		for (size_t percent = 1; percent <= 100; percent++) {
			uint64_t truth = batch.samples[(batch.count * percent + 99) / 100 - 1];

			assert_in_range(histogram_quantile(&histogram, (double)percent / 100),
					truth - truth / 16, truth + truth / 16);
		}
		histogram_free(&histogram);
	}
}

static void a_merge_is_the_histogram_of_all_samples(void **)
{
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		struct batch batch = new_batch(&seed);
		size_t cut = random_below(&seed, batch.count + 1);
		struct histogram all = histogram_of(batch.samples, batch.count);
		struct histogram left = histogram_of(batch.samples, cut);
		struct histogram right = histogram_of(batch.samples + cut, batch.count - cut);

		histogram_merge(&right, &left);
		assert_same(&right, &all);
		histogram_free(&all);
		histogram_free(&left);
		histogram_free(&right);
	}
}

static void intervals_are_never_wrong_and_add_up_exactly(void **)
{
	uint64_t seed = 3;

	for (int round = 0; round < ROUNDS; round++) {
		struct batch batch = new_batch(&seed);
		struct histogram all = histogram_of(batch.samples, batch.count);
		struct histogram sum = {}, some = {}, truth_of_some = {};

		for (size_t to = batch.count, from; to; to = from) {
			struct histogram interval, truth;

			from = to - random_magnitude(&seed, 6) % (to + 1);
			interval = interval_of(&batch, from, to);
			truth = histogram_of(batch.samples + from, to - from);
			assert_never_wrong(&interval, &truth);
			histogram_merge(&sum, &interval);
			if (random_below(&seed, 2)) {
				histogram_merge(&some, &interval);
				histogram_merge(&truth_of_some, &truth);
				assert_never_wrong(&some, &truth_of_some);
			}
			histogram_free(&interval);
			histogram_free(&truth);
		}
		assert_same(&sum, &all);
		histogram_free(&all);
		histogram_free(&sum);
		histogram_free(&some);
		histogram_free(&truth_of_some);
	}
}

static void a_max_that_is_ahead_of_its_bucket_waits_for_it(void **)
{
	uint64_t buckets[BUCKET_COUNT] = {};
	struct histogram torn = {};
	struct histogram later = histogram_of((uint64_t[]){100, 5000, 4000}, 3);

	buckets[bucket_of(100)] = 1;
	histogram_set(&torn, buckets, 100, 100, 5000);
	assert_int_equal(torn.max, UNMEASURED);
	histogram_subtract(&later, &torn);
	assert_int_equal(later.max, 5000);
	histogram_free(&torn);
	histogram_free(&later);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(edges_fall_in_the_bucket_that_they_close),
		cmocka_unit_test(quantiles_are_within_a_sixteenth),
		cmocka_unit_test(a_merge_is_the_histogram_of_all_samples),
		cmocka_unit_test(intervals_are_never_wrong_and_add_up_exactly),
		cmocka_unit_test(a_max_that_is_ahead_of_its_bucket_waits_for_it),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
