/* jitsnoop trace: a timeline for Perfetto. */
#include "cli/output.h"
#include "cli/session.h"
#include "model/words.h"
#include "target/system.h"
#include "view/summary.h"
#include "view/trace/trace.h"

struct tracer {
	struct session *session;
	struct output output;
	struct trace *trace;
};

static void on_event(void *context, const struct event *event)
{
	struct tracer *tracer = context;

	trace_add(tracer->trace, event);
	if (ferror(tracer->output.file) && tracer->session)
		session_stop(tracer->session);
}

static void print_summary(const struct snapshot *totals, struct trace_counts counts,
			  const char *path)
{
	struct page page = page_for(stderr);
	struct scope scope;

	scope_init(&scope, totals, 0, false);
	summary_signals(&page, &scope);
	summary_losses(&page, totals);
	page_paragraph(&page, STYLE_PLAIN,
		       "Wrote %s event%s to %s and dropped %s. Open it at https://ui.perfetto.dev",
		       COUNT(counts.written), plural(counts.written),
		       strcmp(path, "-") ? path : "standard output", COUNT(counts.dropped));
	page_print(&page, stderr);
	page_free(&page);
	scope_free(&scope);
}

int command_trace(const struct options *options)
{
	struct tracer tracer = {};
	struct session_setup setup = {.listener = {.context = &tracer, .on_event = on_event}};
	const struct snapshot *totals;
	struct trace_counts counts;
	int error;

	if (output_open(&tracer.output, options->output))
		return print_failure();
	tracer.trace = trace_new(tracer.output.file, clock_ns(CLOCK_MONOTONIC));
	if (session_open(options, &setup, &tracer.session)) {
		trace_free(tracer.trace);
		output_discard(&tracer.output);
		return print_failure();
	}
	if (output_publish(&tracer.output))
		session_stop(tracer.session);
	session_run(tracer.session);
	totals = session_totals(tracer.session);
	counts = trace_finish(tracer.trace, totals);
	trace_free(tracer.trace);
	error = output_close(&tracer.output);
	if (!error)
		print_summary(totals, counts, options->output);
	return session_close(tracer.session, error ? print_failure() : EXIT_SUCCESS);
}
