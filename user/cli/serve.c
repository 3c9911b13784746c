/* jitsnoop serve: metrics for Prometheus, within a budget. */
#include <errno.h>
#include <event2/http.h>

#include "cli/serve_budget.h"
#include "cli/serve_http.h"
#include "cli/session.h"
#include "model/failure.h"
#include "model/recording.h"
#include "target/system.h"
#include "view/prometheus.h"

#define BUDGET_PERIOD_NS (250 * NS_PER_MS)
#define HTTP_STATUS_FORBIDDEN 403

struct serve {
	struct session *session;
	struct prometheus *metrics;
	struct budget budget;
	bool shows_snapshot;
};

static int write_index(void *, FILE *body)
{
	fputs("jitsnoop " JITSNOOP_RELEASE " serves /metrics, /healthz and /snapshot\n", body);
	return HTTP_OK;
}

/* The loop that answers is the one that collects. */
static int write_health(void *, FILE *body)
{
	fputs("ok\n", body);
	return HTTP_OK;
}

static int write_metrics(void *context, FILE *body)
{
	struct serve *serve = context;

	prometheus_write(serve->metrics, session_totals(serve->session), body);
	return HTTP_OK;
}

static int write_snapshot(void *context, FILE *body)
{
	struct serve *serve = context;

	if (!serve->shows_snapshot) {
		fputs("A snapshot holds function names and paths. Beyond loopback, start jitsnoop "
		      "with --public-snapshot to serve it.\n",
		      body);
		return HTTP_STATUS_FORBIDDEN;
	}
	return recording_write(session_totals(serve->session), body, false) ? HTTP_INTERNAL
									    : HTTP_OK;
}

static const struct route routes[] = {
	{"/", "text/plain", write_index},
	{"/healthz", "text/plain", write_health},
	{"/metrics", PROMETHEUS_CONTENT_TYPE, write_metrics},
	{"/snapshot", "application/json", write_snapshot},
	{},
};

static void retire_target(void *context, const struct target *target)
{
	struct serve *serve = context;

	prometheus_retire(serve->metrics, target);
	budget_forget(&serve->budget, target->id);
}

static void charge_target(void *context, const struct target_cost *cost)
{
	struct serve *serve = context;
	bool shed = budget_charge(&serve->budget, cost, clock_ns(CLOCK_MONOTONIC));

	/* This fails for a target that is just exiting; any other is tried again next time. */
	if (shed != cost->shed)
		collector_shed(session_collector(serve->session), cost->id, shed);
}

static void enforce_budget(evutil_socket_t, short, void *context)
{
	struct serve *serve = context;

	collector_each_cost(session_collector(serve->session), charge_target, serve);
}

static int run(struct serve *serve, const struct listener *listener)
{
	struct event_base *events = session_events(serve->session);
	struct timeval period = timeval_of(BUDGET_PERIOD_NS);
	struct event *timer = event_new(events, -1, EV_PERSIST, enforce_budget, serve);
	struct server *server;
	int error;

	if (!timer)
		return fail(-ENOMEM, "cannot make a timer");
	error = server_start(events, listener, routes, serve, &server);
	if (!error) {
		fprintf(stderr, "Serving %s/metrics\n", listener->url);
		evtimer_add(timer, &period);
		session_run(serve->session);
		server_stop(server);
	}
	event_free(timer);
	return error;
}

int command_serve(const struct options *options)
{
	struct serve serve = {.budget.share = options->budget_percent / 100};
	const struct session_setup setup = {
		.listener = {.context = &serve, .on_exit = retire_target}};
	struct listener listener;
	int status = listener_open(&listener, options->listen);

	if (status) {
		print_failure();
		return status == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	}
	serve.shows_snapshot = listener.loopback || options->public_snapshot;
	serve.metrics = prometheus_new();
	if (session_open(options, &setup, &serve.session))
		status = print_failure();
	else
		status = session_close(serve.session, run(&serve, &listener) ? print_failure() : 0);
	budget_free(&serve.budget);
	prometheus_free(serve.metrics);
	return status;
}
