#include "target/process_events.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <unistd.h>

#include "model/array.h"

#define PAGES_PER_CPU 16

/* A program's libraries come within this time, and a busy machine wakes us for many at once. */
static const struct timeval gathering = {.tv_usec = 3000};

struct process_events {
	struct process_listener listener;
	int map; /* libbpf keeps the events of a perf buffer in one */
	struct perf_buffer *buffer;
	ARRAY(struct event *) readable; /* one for each CPU */
	struct event *due;
	bool has_news;
};

static enum bpf_perf_event_ret on_record(void *context, int, struct perf_event_header *header)
{
	struct process_events *events = context;
	const struct {
		uint32_t pid, tid;
		uint64_t address, length, offset;
		char path[];
	} *mapped = (void *)(header + 1);
	const struct {
		uint32_t pid, parent, tid;
	} *task = (void *)(header + 1);
	const struct {
		uint64_t id, count;
	} *lost = (void *)(header + 1);
	struct process_event event = {};

	events->has_news = true;
	/* A JIT's own code is "//anon", but a file may be "//toolong". */
	if (header->type == PERF_RECORD_MMAP && mapped->path[0] == '/' &&
	    strcmp(mapped->path, "//anon") != 0)
		event = (struct process_event){PROCESS_MAPPED_CODE, (pid_t)mapped->pid, 0};
	else if (header->type == PERF_RECORD_FORK)
		event = (struct process_event){task->pid == task->tid ? PROCESS_FORKED
								      : PROCESS_STARTED_THREAD,
					       (pid_t)task->pid, 0};
	else if (header->type == PERF_RECORD_EXIT && task->pid == task->tid)
		event = (struct process_event){PROCESS_LOST_MAIN_THREAD, (pid_t)task->pid, 0};
	else if (header->type == PERF_RECORD_LOST)
		event = (struct process_event){PROCESS_EVENTS_LOST, 0, lost->count};
	/* A process outside our pid namespace has the pid 0. */
	if (event.pid > 0 || event.count)
		events->listener.on_event(events->listener.context, &event);
	return LIBBPF_PERF_EVENT_CONT;
}

static void on_due(evutil_socket_t, short, void *argument)
{
	struct process_events *events = argument;

	perf_buffer__consume(events->buffer);
	events->listener.on_batch(events->listener.context);
	ARRAY_FOR_EACH(readable, &events->readable)
		event_add(*readable, nullptr);
	/* Adding a perf event to a poll set clears its mark, so look once more. */
	events->has_news = false;
	perf_buffer__consume(events->buffer);
	if (events->has_news)
		event_add(events->due, &gathering);
}

static void on_readable(evutil_socket_t, short, void *argument)
{
	struct process_events *events = argument;

	if (!event_pending(events->due, EV_TIMEOUT, nullptr))
		event_add(events->due, &gathering);
}

int process_events_open(struct event_base *base, const struct process_listener *listener,
			struct process_events **result)
{
	struct process_events *events = *result = must_alloc(sizeof(*events));
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.mmap = 1,
		.task = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
	};

	events->listener = *listener;
	events->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "processes", sizeof(int),
				     sizeof(int), libbpf_num_possible_cpus(), nullptr);
	if (events->map < 0)
		return events->map;
	events->buffer = perf_buffer__new_raw(events->map, PAGES_PER_CPU, &attributes, on_record,
					      events, nullptr);
	if (!events->buffer)
		return -errno;
	for (size_t i = 0; i < perf_buffer__buffer_cnt(events->buffer); i++)
		*ARRAY_ADD(&events->readable) =
			event_new(base, perf_buffer__buffer_fd(events->buffer, i), EV_READ,
				  on_readable, events);
	events->due = event_new(base, -1, 0, on_due, events);
	event_add(events->due, &gathering);
	return 0;
}

void process_events_close(struct process_events *events)
{
	if (!events)
		return;
	if (events->buffer) {
		ARRAY_FOR_EACH(readable, &events->readable)
			event_free(*readable);
		ARRAY_FREE(&events->readable);
		event_free(events->due);
		perf_buffer__free(events->buffer);
	}
	if (events->map >= 0)
		close(events->map);
	free(events);
}
