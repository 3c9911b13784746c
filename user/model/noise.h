/* Tells a real change from the noise between two runs. docs/recordings.md gives the rules. */
#ifndef JITSNOOP_NOISE_H
#define JITSNOOP_NOISE_H

#include "model/compare.h"

/* How the samples behind a sum are spread. All zeros is empty. */
struct spread {
	double count;
	double squares;
	double logs;
	double log_squares;
};

struct sum_pair {
	uint64_t before;
	uint64_t after;
	uint64_t whole;		      /* the larger total of the measure in the two recordings */
	const double *stretch;	      /* before and after, as target_stretch() has it */
	bool in_bursts;		      /* one cause brings many, as with lazy deopts */
	const struct spread *spreads; /* before and after; nullptr if the samples are not kept */
};

void spread_add(struct spread *spread, const struct histogram *histogram);
bool beyond_noise(enum measure measure, const struct sum_pair *pair);

#endif
