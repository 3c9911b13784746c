/* jitsnoop top: the live screen, and then the full report. */
#include <poll.h>
#include <signal.h>

#include "cli/output.h"
#include "cli/session.h"
#include "target/system.h"
#include "view/live/live.h"
#include "view/live/terminal.h"
#include "view/text.h"

struct top {
	struct session *session;
	struct live live;
	struct snapshot *interval;
};

static void draw(struct top *top, bool show)
{
	int height;
	struct page page = terminal_page(&height);

	live_draw(&top->live, &page, height);
	if (show)
		terminal_show(&page);
	page_free(&page);
}

static void read_figures(struct top *top)
{
	snapshot_free(top->interval);
	top->interval = session_interval(top->session, &top->live.totals);
	top->live.interval = top->interval;
}

static void on_tick(evutil_socket_t, short, void *context)
{
	struct top *top = context;

	if (top->live.paused)
		return;
	read_figures(top);
	draw(top, true);
}

static void on_resize(evutil_socket_t, short, void *context)
{
	draw(context, true);
}

static void on_keys(evutil_socket_t fd, short, void *context)
{
	struct pollfd keyboard = {.fd = fd};
	struct top *top = context;

	/* A terminal that has hung up stays readable. */
	if (poll(&keyboard, 1, 0) > 0) {
		session_stop(top->session);
		return;
	}
	for (int key = terminal_key(); key >= 0;) {
		if (!live_key(&top->live, key)) {
			session_stop(top->session);
			return;
		}
		key = terminal_key();
		draw(top, key < 0);
	}
}

static int run_screen(struct top *top, uint64_t interval_ns)
{
	struct timeval period = timeval_of(interval_ns);
	struct event_base *events = session_events(top->session);
	struct event *resize = evsignal_new(events, SIGWINCH, on_resize, top);
	struct event *tick = event_new(events, -1, EV_PERSIST, on_tick, top);
	int keyboard;

	event_add(resize, nullptr);
	keyboard = terminal_open();
	if (keyboard >= 0) {
		struct event *keys =
			event_new(events, keyboard, EV_READ | EV_PERSIST, on_keys, top);

		event_add(keys, nullptr);
		event_add(tick, &period);
		on_tick(-1, 0, top);
		session_run(top->session);
		event_free(keys);
		terminal_close();
	}
	event_free(tick);
	event_free(resize);
	snapshot_free(top->interval);
	return keyboard < 0 ? keyboard : 0;
}

/* `log` is all zeros unless there is a command. */
static int watch(const struct options *options, const struct output *log)
{
	struct session_setup setup = {.command_output = log->file ? fileno(log->file) : 0,
				      .uses_intervals = true};
	struct top top = {};
	int error = session_open(options, &setup, &top.session);

	if (error)
		return print_failure();
	live_init(&top.live);
	top.live.log = log->temporary;
	error = run_screen(&top, options->interval_ns);
	if (!error) {
		text_report(session_totals(top.session), stdout);
		error = output_publish(&(struct output){.file = stdout});
	}
	return session_close(top.session, error ? print_failure() : EXIT_SUCCESS);
}

int command_top(const struct options *options)
{
	struct options timed = *options;
	struct output log = {};
	int status;

	timed.interval_ns = options->interval_ns ?: NS_PER_SECOND;
	if (!terminal_is_usable())
		return command_stat(&timed);
	if (options->command && output_open_log(&log))
		return print_failure();
	status = watch(&timed, &log);
	if (options->command)
		output_close_log(&log);
	return status;
}
