/* The ring buffer's records, and the names that they bring. */
#include <bpf/libbpf.h>
#include <errno.h>

#include "probe/kernel.h"
#include "probe/watch.h"

/* So that a flood of events cannot keep the collector from its timers and signals. */
#define RECORDS_AT_ONCE 200000

static void resolve(struct probed *target, enum name_kind kind, uint64_t id)
{
	if (target->instance->runtime->resolve && id)
		target->instance->runtime->resolve(&target->instance->subject, kind, id);
}

const char *target_text(struct probed *target, enum name_kind kind, uint64_t id)
{
	const struct names *names = target->instance->subject.names;
	const char *text = id ? names_text(names, kind, id) : nullptr;

	if (text || !id)
		return text;
	resolve(target, kind, id);
	return names_text(names, kind, id) ?: pool_text(target->figures.pool, "(unknown)");
}

const struct place *target_function(struct probed *target, uint64_t id)
{
	struct names *names = target->instance->subject.names;
	const struct place *place = names_function(names, id);

	if (place)
		return place;
	resolve(target, NAME_FUNCTION, id);
	return names_function(names, id) ?: pool_place(target->figures.pool, &(struct place){});
}

const struct deopt_row *target_deopt(struct probed *target, uint64_t id)
{
	const struct names *names = target->instance->subject.names;

	if (!names_deopt(names, id))
		resolve(target, NAME_DEOPT, id);
	return names_deopt(names, id);
}

static void deliver(struct probed *target, const struct timeline_event *record, bool unfinished)
{
	struct watch *watch = target->watch;
	const struct collector_listener *listener = &watch->collector->setup.listener;
	const struct thread_usage *thread =
		usage_thread(&watch->usage, watch->survey.process, (pid_t)record->tid);
	struct deopt_row unnamed = {.reason = "(unknown)"};
	struct event event = {
		.pid = watch->pid,
		.tid = thread->tid,
		.comm = watch->survey.process->comm,
		.thread = *thread->name ? thread->name : nullptr,
		.runtime = target->figures.runtime,
		.start_ns = record->start_ns,
		.duration_ns = record->duration_ns,
		.compile = record->compile,
		.tier = target_text(target, NAME_TIER, record->tier),
		.at = target_function(target, record->function),
		.alloc_bytes = record->alloc_bytes,
		.held_bytes = record->held_bytes,
		.code_bytes = record->code_bytes,
		.osr = record->flags & COMPILE_OSR,
		.ends_compile = record->flags & EVENT_ENDS_COMPILE,
		.unfinished = unfinished,
	};

	if (record->type == RECORD_PHASE) {
		event.type = EVENT_PHASE;
		event.phase = target_text(target, NAME_PHASE, record->id);
	} else if (record->type == RECORD_DEOPT) {
		event.type = EVENT_DEOPT;
		event.deopt = target_deopt(target, record->id) ?: &unnamed;
	} else if (event.ends_compile && record->flags & COMPILE_FAILED) {
		event.bailout = target_text(target, NAME_BAILOUT, record->id) ?: "unknown";
	}
	listener->on_event(listener->context, &event);
}

void records_add_unfinished(struct probed *target)
{
	uint64_t now_ns = target->watch->alive_ns;

	if (!target->watch->collector->setup.listener.on_event)
		return;
	ARRAY_FOR_EACH(sighting, &target->sightings.all) {
		const struct compile *compile = sighting->compile;

		if (!compile || !compile->resumed_ns || compile->resumed_ns > now_ns)
			continue;
		deliver(target,
			&(struct timeline_event){
				.type = RECORD_WORK,
				.flags = compile->flags,
				.tid = compile->tid,
				.start_ns = compile->resumed_ns,
				.duration_ns = now_ns - compile->resumed_ns,
				.compile = compile->key,
				.tier = compile->tier,
				.function = compile->function,
				.alloc_bytes = sighting->alloc_bytes,
				.held_bytes =
					compile->allocated == UNKNOWN ? UNKNOWN : compile->held,
				.code_bytes = UNKNOWN,
			},
			true);
	}
}

static int on_record(void *context, void *data, size_t size)
{
	struct collector *collector = context;
	const struct message *message = data;
	struct probed *target = target_by_id(collector, message->target);
	size_t length = size - offsetof(struct message, data);
	struct subject *subject = target ? &target->instance->subject : nullptr;

	if (!target)
		return 0;
	if (message->type == RECORD_TEXT)
		names_put_text(subject->names, message->kind, message->id,
			       (const char *)message->data, length);
	else if (message->type != RECORD_MESSAGE)
		deliver(target, data, false);
	else if (target->instance->runtime->receive)
		target->instance->runtime->receive(subject, message->kind, message->id,
						   message->data, length);
	return ++collector->drained < RECORDS_AT_ONCE ? 0 : -EAGAIN;
}

void records_set_wake_mark(struct collector *collector)
{
	volatile __u64 *mark = &collector->maps.settings->wake_at_bytes;
	size_t bytes = collector->busy ? collector->maps.ring_size / 8 : 0;

	/* A write would take the line from the caches of the targets. */
	if (*mark != bytes)
		*mark = bytes;
}

void records_drain(struct collector *collector)
{
	collector->drained = 0;
	ring_buffer__consume(collector->ring);
	records_set_wake_mark(collector);
}

static void on_readable(evutil_socket_t, short, void *collector)
{
	records_drain(collector);
	collector_wake(collector);
}

int records_open(struct collector *collector)
{
	int fd = collector->maps.fds[MAP_RING];

	collector->ring = ring_buffer__new(fd, on_record, collector, nullptr);
	if (!collector->ring)
		return kernel_explain(-errno, "map the BPF ring buffer");
	/* Edge-triggered, or each pass of the loop would wake for what the tick is to collect. */
	collector->ring_event = event_new(collector->events, fd, EV_READ | EV_PERSIST | EV_ET,
					  on_readable, collector);
	event_add(collector->ring_event, nullptr);
	return 0;
}
