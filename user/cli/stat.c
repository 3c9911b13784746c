/* `stat`: the report at the end, or one for each interval. */
#include "cli/output.h"
#include "cli/session.h"
#include "model/recording.h"
#include "target/system.h"
#include "view/text.h"

struct stat_run {
	const struct options *options;
	struct session *session;
	struct output output;
	int error;
};

static void write_report(struct stat_run *run, const struct snapshot *snapshot)
{
	if (run->options->format == FORMAT_JSON)
		run->error = recording_write(snapshot, run->output.file, run->options->interval_ns);
	else
		text_report(snapshot, run->output.file);
	run->error = output_publish(&run->output) ?: run->error;
}

static void write_interval(struct stat_run *run)
{
	struct snapshot *interval = session_interval(run->session, nullptr);

	write_report(run, interval);
	snapshot_free(interval);
}

static void on_interval(evutil_socket_t, short, void *argument)
{
	struct stat_run *run = argument;

	write_interval(run);
	if (run->error)
		session_stop(run->session);
	else if (run->options->format == FORMAT_TEXT)
		fputc('\n', run->output.file);
}

int command_stat(const struct options *options)
{
	struct session_setup setup = {.uses_intervals = options->interval_ns};
	struct timeval period = timeval_of(options->interval_ns);
	struct stat_run run = {.options = options};
	struct event *timer;

	if (output_open(&run.output, options->output))
		return print_failure();
	if (session_open(options, &setup, &run.session)) {
		output_discard(&run.output);
		return print_failure();
	}
	timer = event_new(session_events(run.session), -1, EV_PERSIST, on_interval, &run);
	if (options->interval_ns)
		event_add(timer, &period);
	session_run(run.session);
	event_free(timer);

	/* A file of intervals adds up to the totals, so it ends with the last interval instead. */
	if (!run.error && options->interval_ns && options->format == FORMAT_JSON)
		write_interval(&run);
	else if (!run.error)
		write_report(&run, session_totals(run.session));
	output_discard(&run.output);
	return session_close(run.session, run.error ? print_failure() : 0);
}
