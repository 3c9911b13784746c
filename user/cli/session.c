#include "cli/session.h"

#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model/failure.h"
#include "model/findings.h"
#include "model/words.h"
#include "probe/discovery.h"
#include "probe/follow.h"
#include "target/system.h"

/* `timeout` and sudo can each deliver one request twice. */
#define REPEATED_SIGNAL_NS (500 * NS_PER_MS)
#define COMMAND_GRACE_NS (5 * NS_PER_SECOND)

struct session {
	const struct options *options;
	struct event_base *events;
	struct event *signal_event;
	struct event *deadline;
	struct collector *collector;
	struct launch *launch;
	struct follower *follower;
	struct discovery *discovery;
	bool stopped;
	struct snapshot *totals;
	struct snapshot *interval_start; /* may be `totals` */
};

static int signal_fd;
static volatile uint64_t signalled_ns;
static volatile sig_atomic_t signalled_by_terminal;

static void on_signal(int number, siginfo_t *about, void *)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int error = errno;

	if (!signalled_ns) {
		signalled_ns = now_ns;
		signalled_by_terminal = about->si_code == SI_KERNEL;
		eventfd_write(signal_fd, 1);
	} else if (now_ns - signalled_ns > REPEATED_SIGNAL_NS) {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = error;
}

void session_stop(struct session *session)
{
	session->stopped = true;
	event_base_loopbreak(session->events);
}

static void stop(void *session)
{
	session_stop(session);
}

static void on_stop_event(evutil_socket_t, short, void *session)
{
	session_stop(session);
}

static void catch_signals(struct session *session)
{
	struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
	struct sigaction before;

	signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	session->signal_event =
		event_new(session->events, signal_fd, EV_READ, on_stop_event, session);
	event_add(session->signal_event, nullptr);
	sigaction(SIGINT, &action, nullptr);
	sigaction(SIGTERM, &action, nullptr);
	/* Under nohup it stays ignored. */
	if (!sigaction(SIGHUP, nullptr, &before) && before.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, nullptr);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
}

static enum answer on_hold(void *session, pid_t pid, enum hold hold)
{
	return follower_on_hold(((struct session *)session)->follower, pid, hold);
}

static int find_targets(struct session *session)
{
	const struct options *options = session->options;
	struct launch_listener listener = {session, on_hold, stop};
	int error = 0;

	if (options->command) {
		error = follower_new(session->collector, &session->follower);
		return error ?: launch_start(session->launch, session->events, &listener);
	}
	if (options->all || options->cgroup)
		return discovery_new(session->collector, options->cgroup, &session->discovery);
	for (size_t i = 0; i < options->pids.count && !error; i++)
		error = collector_watch(session->collector, options->pids.items[i]);
	return error;
}

static void print_problem(pid_t pid, const char *problem)
{
	fail(0, "process %d cannot be traced: %s", pid, problem);
	print_failure();
}

static void announce(const struct session *session)
{
	const struct options *options = session->options;
	size_t count = collector_count(session->collector);
	char *what, *until;

	if (options->command)
		what = must_format("the command (pid %d) and its children",
				   launch_pid(session->launch));
	else if (options->pids.count == 1)
		what = must_format("process %d", options->pids.items[0]);
	else if (options->pids.count)
		what = must_format("%zu processes", options->pids.count);
	else
		what = must_format("%zu JIT%s, and those that start", count, plural(count));
	until = options->duration_ns ? must_format(" for %s", DURATION(options->duration_ns))
				     : nullptr;
	fprintf(stderr, "Tracing %s%s. Ctrl-C ends.\n", what, until ?: "");
	free(what);
	free(until);
	collector_each_problem(session->collector, print_problem);
}

static void stop_finding(struct session *session)
{
	if (session->launch)
		launch_release(session->launch);
	follower_free(session->follower);
	discovery_free(session->discovery);
	session->follower = nullptr;
	session->discovery = nullptr;
}

static void session_free(struct session *session)
{
	stop_finding(session);
	collector_free(session->collector);
	if (session->interval_start != session->totals)
		snapshot_free(session->interval_start);
	snapshot_free(session->totals);
	event_free(session->signal_event);
	event_free(session->deadline);
	event_base_free(session->events);
	free(session);
}

int session_open(const struct options *options, const struct session_setup *setup,
		 struct session **result)
{
	struct collector_setup collecting = {
		.detail = options->detail,
		.max_targets = options->max_targets,
		.max_functions = options->max_functions,
		.verbose = options->verbose,
		.uses_intervals = setup->uses_intervals,
		.listener = setup->listener,
		.on_empty = options->pids.count ? stop : nullptr,
	};
	struct timeval duration = timeval_of(options->duration_ns);
	struct launch *launch = nullptr;
	struct session *session;
	int error;

	error = options->command ? launch_prepare(options->command, setup->command_output, &launch)
				 : 0;
	if (error)
		return error;
	collecting.owner = session = must_alloc(sizeof(*session));
	session->options = options;
	session->launch = launch;
	session->events = event_base_new();
	session->deadline = event_new(session->events, -1, 0, on_stop_event, session);
	catch_signals(session);

	error = collector_new(session->events, &collecting, &session->collector);
	if (!error)
		error = find_targets(session);
	if (error) {
		session_free(session);
		return error;
	}
	announce(session);
	if (options->duration_ns)
		event_add(session->deadline, &duration);
	*result = session;
	return 0;
}

struct event_base *session_events(struct session *session)
{
	return session->events;
}

struct collector *session_collector(struct session *session)
{
	return session->collector;
}

void session_run(struct session *session)
{
	if (!session->stopped)
		event_base_dispatch(session->events);
	collector_stop(session->collector);
	stop_finding(session);
}

const struct snapshot *session_totals(struct session *session)
{
	if (session->totals != session->interval_start)
		snapshot_free(session->totals);
	session->totals = collector_snapshot(session->collector);
	findings_update(session->totals);
	return session->totals;
}

struct snapshot *session_interval(struct session *session, const struct snapshot **totals)
{
	struct snapshot *earlier = session->interval_start, *interval;

	session_totals(session);
	if (!earlier) {
		earlier = snapshot_new();
		earlier->start_ns = session->totals->start_ns;
	}
	interval = snapshot_subtract(session->totals, earlier);
	findings_update(interval);
	snapshot_free(earlier);
	session->interval_start = session->totals;
	collector_fold_exited(session->collector);
	if (totals)
		*totals = session->totals;
	return interval;
}

/* A command outlives its report only if it refuses to end. Being ended by us is no failure. */
static int end_command(struct launch *launch)
{
	int status = launch_wait(launch, signalled_by_terminal ? COMMAND_GRACE_NS / 5 : 0);

	if (status >= 0)
		return status;
	kill(launch_pid(launch), SIGTERM);
	status = launch_wait(launch, COMMAND_GRACE_NS);
	if (status < 0)
		fprintf(stderr, "jitsnoop: the command (pid %d) runs on after SIGTERM, untraced\n",
			launch_pid(launch));
	return status < 0 || status == 128 + SIGTERM ? 0 : status;
}

int session_close(struct session *session, int status)
{
	struct launch *launch = session->launch;
	const char *why_none = collector_why_none(session->collector);
	int command_status;

	if (launch && why_none)
		fprintf(stderr, "jitsnoop: %s\n", why_none);
	session_free(session);
	command_status = launch ? end_command(launch) : 0;
	return status ?: command_status;
}
