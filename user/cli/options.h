/* The command line, parsed and checked. */
#ifndef JITSNOOP_OPTIONS_H
#define JITSNOOP_OPTIONS_H

#include <stdint.h>
#include <sys/types.h>

#include "bpf/shared.h"
#include "model/array.h"

#define EXIT_USAGE 2

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_PPROF,
	FORMAT_NOT_GIVEN, /* only while parsing */
};

struct options {
	/* The target: at most one of these four. */
	ARRAY(pid_t) pids;
	const char *cgroup;
	bool all;
	char **command;

	uint64_t duration_ns; /* 0: no limit */
	uint64_t interval_ns; /* 0: not given */
	enum detail detail;
	enum format format;
	const char *output; /* nullptr: standard output */
	unsigned int max_functions;
	unsigned int max_targets;
	bool verbose;
	bool is_bare; /* no argument at all */

	const char *listen; /* HOST:PORT, unchecked */
	double budget_percent;
	bool public_snapshot;
	double fail_over_percent; /* negative if not given */
	ARRAY(const char *) files;
};

/* Each returns the exit status. They are in the files of their names. */
int command_top(const struct options *options);
int command_stat(const struct options *options);
int command_trace(const struct options *options);
int command_serve(const struct options *options);
int command_report(const struct options *options);
int command_diff(const struct options *options);
int command_list(const struct options *options);
int command_doctor(const struct options *options);

/* Prints failure() as one line on standard error, and returns EXIT_FAILURE. */
int print_failure(void);

#endif
