/* jitsnoop report FILE...: saved recordings, added up, as text, JSON or a profile. */
#include <errno.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/output.h"
#include "model/failure.h"
#include "model/recording.h"
#include "view/pprof.h"
#include "view/text.h"

static int write_as(enum format format, const struct snapshot *snapshot, FILE *file)
{
	if (format == FORMAT_JSON)
		return recording_write(snapshot, file, false);
	if (format == FORMAT_TEXT) {
		text_report(snapshot, file);
		return 0;
	}
	if (isatty(fileno(file)))
		return fail(-EINVAL, "a pprof profile is binary; write it to a file with -o FILE");
	return pprof_write(snapshot, file);
}

static int write_report(const struct options *options, const struct snapshot *snapshot)
{
	struct output output;
	int error = output_open(&output, options->output);

	if (error)
		return error;
	error = write_as(options->format, snapshot, output.file);
	if (!error)
		return output_close(&output);
	output_discard(&output);
	return error;
}

int command_report(const struct options *options)
{
	struct snapshot *snapshot;
	int error = recording_load(options->files.items, options->files.count, &snapshot);

	if (!error)
		error = write_report(options, snapshot);
	snapshot_free(snapshot);
	return error ? print_failure() : 0;
}
