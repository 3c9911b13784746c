/* jitsnoop diff OLD NEW: what moved, and a gate for CI. */
#include <errno.h>

#include "cli/options.h"
#include "cli/output.h"
#include "model/failure.h"
#include "model/recording.h"
#include "model/words.h"
#include "view/diff.h"

/* A gate that compared nothing, or only a part, must not pass. */
static int load(const char *path, struct snapshot **snapshot)
{
	int error = recording_load(&path, 1, snapshot);

	if (error)
		return error;
	if (!(*snapshot)->targets.count)
		return fail(-ENODATA, "nothing to compare: %s holds no process with a JIT", path);
	ARRAY_FOR_EACH(target, &(*snapshot)->targets)
		if (figure_or_zero(target->shed_ns))
			return fail(-ENODATA,
				    "%s lacks %s of phases and baseline compiles, which were shed: "
				    "record with `stat`, or with a larger --budget",
				    path, DURATION(target->shed_ns));
	ARRAY_FOR_EACH(target, &(*snapshot)->targets)
		if (!target->signals[SIGNAL_COMPILES] || target->tiers.count)
			return 0;
	return fail(-ENODATA, "nothing to compare: compiles could not be seen in %s: %s", path,
		    (*snapshot)->targets.items[0].signals[SIGNAL_COMPILES]);
}

static int write_diff(const struct options *options, const struct snapshot *before,
		      const struct snapshot *after)
{
	struct output output;
	int error = output_open(&output, options->output);
	size_t over;

	if (error)
		return error;
	over = diff_print(before, after, options->fail_over_percent, output.file);
	error = output_close(&output);
	if (!error && over)
		return fail(-ERANGE, "%s figure%s grew by more than %g%%", COUNT(over),
			    plural(over), options->fail_over_percent);
	return error;
}

int command_diff(const struct options *options)
{
	struct snapshot *before = nullptr;
	struct snapshot *after = nullptr;
	int error = load(options->files.items[0], &before);

	if (!error)
		error = load(options->files.items[1], &after);
	if (!error)
		error = write_diff(options, before, after);
	snapshot_free(before);
	snapshot_free(after);
	return error ? print_failure() : 0;
}
