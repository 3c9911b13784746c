/*
 * Values of options, as people type them: in any case, and with spaces around. The words of a
 * failure go on from the value, as in "is no pid: ...".
 */
#ifndef JITSNOOP_VALUES_H
#define JITSNOOP_VALUES_H

#include "cli/options.h"

/* The index in a list that ends with nullptr, or -1. */
int parse_word(const char *text, const char *const *words);
/* Seconds, or parts with units, such as "1m30s" or "10 minutes". */
int parse_time(const char *text, uint64_t *nanoseconds);
int parse_percent(const char *text, bool above_zero, double *percent);
/* Also "200,000", "200k" or "1e6". */
int parse_count(const char *text, unsigned int most, unsigned int *count);
/* Commas or spaces part them, so that "$(pgrep node)" works. */
int parse_pids(const char *text, struct options *options);

#endif
