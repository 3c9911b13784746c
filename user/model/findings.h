/* From figures to answers. docs/findings.md gives the thresholds. */
#ifndef JITSNOOP_FINDINGS_H
#define JITSNOOP_FINDINGS_H

#include "model/snapshot.h"

/*
 * Replaces the snapshot's findings; the gravest kinds come first. A message is whole sentences: it
 * names the function, file and line, and ends with what to try. It may hold a target's text.
 */
void findings_update(struct snapshot *snapshot);

/*
 * The first line of a target's report: the share of its CPU that went to compiling, and whether
 * that clears the JIT. Call findings_update() first. Free the result.
 */
char *findings_verdict(const struct snapshot *snapshot, const struct target *target);

/* The estimate behind that share. It may exceed the CPU time if compiles were blocked. */
uint64_t findings_compile_cpu_ns(const struct target *target);

#endif
