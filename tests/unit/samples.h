/* Histograms from plain samples. */
#ifndef JITSNOOP_SAMPLES_H
#define JITSNOOP_SAMPLES_H

#include <stddef.h>

#include "model/histogram.h"

struct histogram histogram_of(const uint64_t *samples, size_t count);
void histogram_add_samples(struct histogram *histogram, uint64_t value, uint64_t count);

#endif
