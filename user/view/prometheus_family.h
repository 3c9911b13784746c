/* One metric with a bounded set of series, and Prometheus's text format. */
#ifndef JITSNOOP_PROMETHEUS_FAMILY_H
#define JITSNOOP_PROMETHEUS_FAMILY_H

#include <stdio.h>

#include "model/histogram.h"

#define LABEL_LIMIT 4

enum metric_type {
	METRIC_COUNTER,
	METRIC_GAUGE,
	METRIC_HISTOGRAM,
};

struct metric {
	const char *name; /* with "_seconds" in it, values are given in nanoseconds */
	enum metric_type type;
	const char *help;
	const char *labels[LABEL_LIMIT];
	/*
	 * The first `fixed_labels` have few values, and none that a target chooses. Under each set
	 * of those, this many series get names; the rest are summed under "other".
	 */
	unsigned int fixed_labels;
	unsigned int limit;
};

struct family {
	const struct metric *metric;
	struct series *series;
};

/* Where a sample counts. */
struct sample {
	const char *labels[LABEL_LIMIT];
	bool lasting; /* in every scrape from now on, and not only in the next */
};

/* What was not measured makes no series. */
void family_add(struct family *family, const struct sample *sample, uint64_t value);
void family_add_histogram(struct family *family, const struct sample *sample,
			  const struct histogram *histogram);
/* Keeps the largest value. */
void family_raise(struct family *family, const struct sample *sample, uint64_t value);

/* Writes a scrape, and forgets the samples that do not last. */
void family_write(struct family *family, FILE *out);
void family_clear(struct family *family);

#endif
