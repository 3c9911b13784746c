/* Writes a profile piece by piece: protobuf messages that follow each other read as one. */
#ifndef JITSNOOP_PPROF_STREAM_H
#define JITSNOOP_PPROF_STREAM_H

#include <stdio.h>

#include "model/snapshot.h"

#define PPROF_STACK_LIMIT 24

enum sample_type {
	SAMPLE_DEOPTS,
	SAMPLE_COMPILE_TIME,
	SAMPLE_COMPILER_BYTES,
	SAMPLE_CODE_BYTES,
	SAMPLE_PHASE_TIME,
	SAMPLE_PHASE_BYTES,
	SAMPLE_TAG_BYTES,
	SAMPLE_TYPE_COUNT,
};

struct sample {
	uint64_t locations[PPROF_STACK_LIMIT]; /* from the leaf to the root */
	size_t depth;
	uint64_t values[SAMPLE_TYPE_COUNT];
};

struct pprof;

int pprof_open(const struct snapshot *snapshot, FILE *file, struct pprof **pprof);
/* The samples that follow carry its pid, comm and runtime. */
void pprof_set_target(struct pprof *pprof, const struct target *target);
/* Each returns a location: of a frame that is only a name, or of places inlined into the last. */
uint64_t pprof_name(struct pprof *pprof, const char *name);
uint64_t pprof_places(struct pprof *pprof, const struct place *const *places, size_t count);
/* A sample without a value is left out. */
void pprof_sample(struct pprof *pprof, struct sample *sample);
int pprof_close(struct pprof *pprof);

#endif
