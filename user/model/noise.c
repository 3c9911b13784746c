#include "model/noise.h"

#include <math.h>

#define SIGMAS 4
#define COUNT_SIGMAS 3
#define BURST_SIZE 10
#define TYPICAL_SAMPLES 10

struct limits {
	double least;	   /* no smaller difference counts, */
	double ratio;	   /* nor a smaller ratio, */
	double share;	   /* nor one under this share of the recording's total */
	double leap;	   /* A difference of this size, */
	double leap_ratio; /* with this ratio, */
	double leap_share; /* and this share, needs no statistics. */
};

static const struct limits limits_of[MEASURE_COUNT] = {
	[MEASURE_TIME] = {2e6, 1.25, 0.01, 500e6, 4, 0.25},
	[MEASURE_MEMORY] = {64 << 10, 1.05, 0.01, 32 << 20, 3, 0.1},
	[MEASURE_CODE] = {1 << 10, 1.05, 0.01, 256 << 10, 3, 0.1},
	[MEASURE_COMPILES] = {10, 1.05, 0, 0, 0, 0},
	[MEASURE_DEOPTS] = {10, 1.25, 0, 0, 0, 0},
};

void spread_add(struct spread *spread, const struct histogram *histogram)
{
	for (unsigned int i = 0; i < histogram->span; i++) {
		unsigned int bucket = histogram->first + i;
		double value = ((double)bucket_lower(bucket) + (double)bucket_upper(bucket)) / 2;
		double count = (double)histogram->buckets[i];
		double log = log1p(value);

		spread->count += count;
		spread->squares += count * value * value;
		spread->logs += count * log;
		spread->log_squares += count * log * log;
	}
}

static double mean_log(const struct spread *spread)
{
	return spread->logs / spread->count;
}

static double variance_of_mean_log(const struct spread *spread)
{
	return fmax(0, spread->log_squares / spread->count - pow(mean_log(spread), 2)) /
	       spread->count;
}

/* By the geometric mean, which a few preempted samples hardly move. */
static bool typical_sample_grew(const struct spread *low, const struct spread *high, double ratio)
{
	double shift;

	if (low->count < TYPICAL_SAMPLES || high->count < TYPICAL_SAMPLES)
		return false;
	shift = mean_log(high) - mean_log(low);
	return shift >= log(ratio) &&
	       shift > SIGMAS * sqrt(variance_of_mean_log(low) + variance_of_mean_log(high));
}

/* By how much longer the same work may take. The fourth root is a margin for uneven waits. */
static double load_allowance(double low_stretch, double high_stretch)
{
	return fmax(1, high_stretch / low_stretch) * pow(high_stretch, 0.25);
}

bool beyond_noise(enum measure measure, const struct sum_pair *pair)
{
	const struct limits *limits = &limits_of[measure];
	bool grew = pair->after > pair->before;
	double low = (double)(grew ? pair->before : pair->after);
	double load = measure == MEASURE_TIME
			      ? load_allowance(pair->stretch[!grew], pair->stretch[grew])
			      : 1;
	double high = (double)(grew ? pair->after : pair->before) / load;
	double difference = high - low;
	double share = difference / (double)pair->whole;

	if (difference < limits->least || high < low * limits->ratio || share < limits->share)
		return false;
	/* Which compiles and deopts happen is chance, so counts vary as Poisson's do. */
	if (measure == MEASURE_COMPILES || measure == MEASURE_DEOPTS)
		return difference >
		       COUNT_SIGMAS * sqrt((low + high) * (pair->in_bursts ? BURST_SIZE : 1));
	if (difference >= limits->leap && high >= low * limits->leap_ratio &&
	    share >= limits->leap_share)
		return true;
	if (!pair->spreads)
		return false;
	return difference > SIGMAS * sqrt(pair->spreads[0].squares + pair->spreads[1].squares) ||
	       typical_sample_grew(&pair->spreads[!grew], &pair->spreads[grew],
				   limits->ratio * load);
}
