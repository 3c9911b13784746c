/* What moved between two recordings by more than runs of one program differ. */
#ifndef JITSNOOP_COMPARE_H
#define JITSNOOP_COMPARE_H

#include "model/snapshot.h"

enum subject {
	SUBJECT_TOTAL,
	SUBJECT_TIER,
	SUBJECT_PHASE,
	SUBJECT_FUNCTION,
	SUBJECT_DEOPT,
	SUBJECT_COUNT,
};

enum measure {
	MEASURE_TIME,
	MEASURE_MEMORY,
	MEASURE_CODE,
	MEASURE_COMPILES,
	MEASURE_DEOPTS,
	MEASURE_COUNT,
};

/* Its names belong to the two snapshots. */
struct change {
	enum subject subject;
	enum measure measure;
	const char *group;  /* the tier, or a deopt's kind; nullptr in a total */
	const char *parent; /* of a phase */
	const char *name;   /* the phase, or a deopt's reason */
	const struct place *at;
	uint64_t before;
	uint64_t after;
	bool moved; /* false only in totals, which are always listed */
};

struct comparison {
	/* By subject and measure, and within those the largest first. */
	ARRAY(struct change) changes;
	/* Both recordings have as much of the signal. What depends on another is not compared. */
	bool compared[SIGNAL_COUNT];
	double stretch[2]; /* before and after, as target_stretch() has it */
};

void comparison_make(struct comparison *comparison, const struct snapshot *before,
		     const struct snapshot *after);
void comparison_free(struct comparison *comparison);

/* Whether it fails a gate that lets figures grow by `percent`. */
bool change_exceeds(const struct change *change, double percent);

#endif
