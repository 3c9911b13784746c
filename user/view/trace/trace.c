/*
 * A compile's phases are held back until the stretch of work around them ends: only then is it
 * known where they fit. All else is written at once.
 */
#include "view/trace/trace.h"

#include <sys/param.h>

#include "model/hash.h"
#include "model/words.h"
#include "view/trace/nesting.h"

/* Past these, threads are forgotten and phases are written early. */
#define THREAD_LIMIT 2048
#define COMPILE_LIMIT 1024
#define HELD_PHASE_LIMIT 32768

/* Work that overlaps other work of its thread goes to a further lane, with a tid that none has. */
#define LANE_COUNT 16
#define LANE_STEP (1 << 22)

/* A phase that spans pauses is drawn in this many of the compile's earlier stretches. */
#define EARLIER_LIMIT 4

/* Microseconds keep their three decimals for eleven days. */
#define JSON_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/*
 * It waits for the first record, so that a run that fails to start writes nothing. It has no
 * displayTimeUnit, which Perfetto flags as ignored.
 */
#define FILE_START "{\"traceEvents\":["

struct thread_key {
	int pid;
	int tid;
};

struct thread {
	struct thread_key key;
	struct track track;
	uint64_t counter; /* the last value written */
	UT_hash_handle hh;
};

struct work {
	struct period time;
	int tid;
	struct track phases;
};

struct compile_key {
	uint64_t compile;
	uint64_t pid;
};

struct compile {
	struct compile_key key;
	int tid;
	json_t *names; /* the arguments that all its slices have */
	uint64_t flow;
	ARRAY(struct phase_slice) phases;
	struct work earlier[EARLIER_LIMIT]; /* the latest first; tid 0 where there is none */
	UT_hash_handle hh;
};

struct trace {
	FILE *out;
	uint64_t origin_ns;
	uint64_t last_ns;
	uint64_t flows;
	bool has_events;
	size_t held_phases;
	struct thread *threads;
	struct compile *compiles;
	struct trace_counts counts;
};

struct trace *trace_new(FILE *out, uint64_t origin_ns)
{
	struct trace *trace = must_alloc(sizeof(*trace));

	*trace = (struct trace){.out = out, .origin_ns = origin_ns};
	return trace;
}

static double microseconds(uint64_t ns)
{
	return (double)ns / 1000;
}

static void set(json_t *object, const char *key, json_t *value)
{
	if (value)
		json_object_set_new_nocheck(object, key, value);
}

static json_t *text_value(const char *text)
{
	return text ? json_string(text) : nullptr;
}

static json_t *figure_value(uint64_t figure)
{
	return figure == UNMEASURED ? nullptr : json_integer((json_int_t)MIN(figure, INT64_MAX));
}

/* Takes `name` and `args` over. */
static json_t *new_record(const char *type, json_t *name, struct thread_key on, uint64_t ns,
			  json_t *args)
{
	return json_pack("{ss so si si sf so}", "ph", type, "name", name ? name : json_string("?"),
			 "pid", on.pid, "tid", on.tid, "ts", microseconds(ns), "args", args);
}

static void write_record(struct trace *trace, json_t *record)
{
	char line[1024];
	size_t length = json_dumpb(record, line, sizeof(line), JSON_FLAGS);

	fputs(trace->has_events ? ",\n" : FILE_START "\n", trace->out);
	trace->has_events = true;
	/* json_dumpf() makes a call of stdio for each token. */
	if (length <= sizeof(line))
		fwrite(line, 1, length, trace->out);
	else
		json_dumpf(record, trace->out, JSON_FLAGS);
	json_decref(record);
}

static json_t *new_slice(const char *category, json_t *name, struct thread_key on,
			 struct period time, json_t *args)
{
	json_t *record = new_record("X", name, on, time.start_ns, args);

	set(record, "dur", json_real(microseconds(time.end_ns - time.start_ns)));
	set(record, "cat", json_string(category));
	return record;
}

static void write_name(struct trace *trace, const char *what, struct thread_key on,
		       const char *name)
{
	write_record(trace,
		     new_record("M", json_string(what), on, 0, json_pack("{ss?}", "name", name)));
}

static struct thread *find_thread(struct trace *trace, const struct event *event, int lane)
{
	struct thread_key key = {event->pid, event->tid + lane * LANE_STEP};
	unsigned int hash = hash_word(key.pid, (uint64_t)key.tid << 32);
	const char *name = event->thread ? event->thread : "thread";
	struct thread *thread;
	char *lane_name;

	HASH_FIND_BYHASHVALUE(hh, trace->threads, &key, sizeof(key), hash, thread);
	if (thread)
		return thread;
	if (HASH_COUNT(trace->threads) == THREAD_LIMIT)
		HASH_FREE_ALL(trace->threads, free);
	thread = must_alloc(sizeof(*thread));
	thread->key = key;
	HASH_ADD_BYHASHVALUE(hh, trace->threads, key, sizeof(key), hash, thread);
	lane_name = must_format("%s %d, overlapping work", name, event->tid);
	write_name(trace, "process_name", key, event->comm);
	write_name(trace, "thread_name", key, lane ? lane_name : name);
	free(lane_name);
	return thread;
}

/* A counter belongs to a process, so its name tells the threads apart. */
static void write_memory(struct trace *trace, struct thread *thread, uint64_t ns, uint64_t bytes)
{
	if (bytes == UNMEASURED || bytes == thread->counter)
		return;
	thread->counter = bytes;
	write_record(trace,
		     new_record("C", json_sprintf("compiler memory, thread %d", thread->key.tid),
				thread->key, ns, json_pack("{so}", "bytes", figure_value(bytes))));
}

static json_t *place_arguments(const struct place *at)
{
	json_t *args = json_object();

	set(args, "function", json_string(function_name(at)));
	if (*LOCATION(at))
		set(args, "location", json_string(LOCATION(at)));
	if (at && at->original)
		set(args, "generated", json_string(GENERATED_PLACE(at)));
	return args;
}

static struct period time_of(const struct trace *trace, const struct event *event)
{
	uint64_t start_ns = MAX(event->start_ns, trace->origin_ns) - trace->origin_ns;
	uint64_t end_ns =
		MAX(event->start_ns + event->duration_ns, trace->origin_ns) - trace->origin_ns;

	return (struct period){start_ns, MAX(start_ns, end_ns)};
}

static void write_phase(struct trace *trace, const struct compile *compile, int tid,
			const struct phase_slice *phase)
{
	json_t *args = json_object();

	set(args, "function", json_incref(json_object_get(compile->names, "function")));
	set(args, "tier", json_incref(json_object_get(compile->names, "tier")));
	set(args, "alloc_bytes", figure_value(phase->alloc_bytes));
	write_record(trace,
		     new_slice("phase", json_incref(phase->name),
			       (struct thread_key){(int)compile->key.pid, tid}, phase->time, args));
}

static void release_phases(struct trace *trace, struct compile *compile)
{
	ARRAY_FOR_EACH(phase, &compile->phases)
		json_decref(phase->name);
	trace->held_phases -= compile->phases.count;
	ARRAY_FREE(&compile->phases);
}

/* The phases must nest by now. The counter follows the innermost ones. */
static void write_phases(struct trace *trace, struct compile *compile, struct thread *thread)
{
	const struct phase_slice *end = ARRAY_END(&compile->phases);

	ARRAY_FOR_EACH(phase, &compile->phases) {
		write_phase(trace, compile, thread->key.tid, phase);
		if (phase + 1 == end || phase[1].time.start_ns >= phase->time.end_ns)
			write_memory(trace, thread, phase->time.start_ns, phase->held_bytes);
	}
	trace->counts.written += compile->phases.count;
}

static bool has_room(const struct track *track, const struct compile *compile, struct period time)
{
	if (!track_has_room(track, time))
		return false;
	ARRAY_FOR_EACH(phase, &compile->phases)
		if (!track_has_room(track, phase->time))
			return false;
	return true;
}

/* Nests the phases inside `time`, and finds a lane for them all. nullptr if none has room. */
static struct thread *take_lane(struct trace *trace, struct compile *compile,
				const struct event *event, struct period time)
{
	phases_nest(compile->phases.items, compile->phases.count, time);
	for (int lane = 0; lane < LANE_COUNT; lane++) {
		struct thread *thread = find_thread(trace, event, lane);

		if (has_room(&thread->track, compile, time)) {
			track_add(&thread->track, time);
			return thread;
		}
	}
	trace->counts.dropped += compile->phases.count;
	return nullptr;
}

/* For phases whose stretch of work has not ended, or was lost. */
static void write_phases_early(struct trace *trace, struct compile *compile)
{
	struct event owner = {.pid = (int)compile->key.pid, .tid = compile->tid};
	struct period time = {UINT64_MAX, 0};
	struct thread *thread;

	if (!compile->phases.count)
		return;
	ARRAY_FOR_EACH(phase, &compile->phases)
		time = (struct period){MIN(time.start_ns, phase->time.start_ns),
				       MAX(time.end_ns, phase->time.end_ns)};
	thread = take_lane(trace, compile, &owner, time);
	if (thread) {
		write_phases(trace, compile, thread);
		write_memory(trace, thread, time.end_ns, 0);
	}
	release_phases(trace, compile);
}

static void forget_compile(struct trace *trace, struct compile *compile)
{
	write_phases_early(trace, compile);
	HASH_DEL(trace->compiles, compile);
	json_decref(compile->names);
	free(compile);
}

static void forget_compiles(struct trace *trace)
{
	struct compile *compile, *next;

	HASH_ITER(hh, trace->compiles, compile, next)
		forget_compile(trace, compile);
}

static void take_names(struct compile *compile, const struct event *event)
{
	json_decref(compile->names);
	compile->names = place_arguments(event->at);
	set(compile->names, "tier", text_value(event->tier));
}

static struct compile *find_compile(struct trace *trace, const struct event *event)
{
	struct compile_key key = {event->compile, event->pid};
	unsigned int hash = hash_word(key.pid, key.compile);
	struct compile *compile;

	HASH_FIND_BYHASHVALUE(hh, trace->compiles, &key, sizeof(key), hash, compile);
	if (compile)
		return compile;
	if (HASH_COUNT(trace->compiles) == COMPILE_LIMIT)
		forget_compile(trace, trace->compiles);
	compile = must_alloc(sizeof(*compile));
	compile->key = key;
	HASH_ADD_BYHASHVALUE(hh, trace->compiles, key, sizeof(key), hash, compile);
	return compile;
}

static void add_phase(struct trace *trace, const struct event *event)
{
	struct compile *compile = find_compile(trace, event);

	if (!compile->phases.count) {
		take_names(compile, event);
		find_thread(trace, event, 0);
	}
	compile->tid = event->tid;
	*ARRAY_ADD(&compile->phases) = (struct phase_slice){
		.time = time_of(trace, event),
		.name = text_value(event->phase),
		.alloc_bytes = event->alloc_bytes,
		.held_bytes = event->held_bytes,
	};
	if (++trace->held_phases > HELD_PHASE_LIMIT)
		for (compile = trace->compiles; compile; compile = compile->hh.next)
			write_phases_early(trace, compile);
}

/*
 * A phase's duration leaves out the pauses of its compile. One that seems to begin before this
 * stretch of work was open at the end of the earlier ones.
 */
static void write_earlier_parts(struct trace *trace, const struct compile *compile,
				const struct phase_slice *phase, uint64_t resumed_ns)
{
	uint64_t left_ns = resumed_ns - MIN(phase->time.start_ns, resumed_ns);
	struct phase_slice part = {.name = phase->name, .alloc_bytes = UNMEASURED};

	for (const struct work *work = compile->earlier;
	     left_ns && work < compile->earlier + EARLIER_LIMIT && work->tid; work++) {
		uint64_t ns = MIN(left_ns, work->time.end_ns - work->time.start_ns);

		part.time = (struct period){work->time.end_ns - ns, work->time.end_ns};
		part.time.start_ns = track_nearest_start(&work->phases, part.time.start_ns);
		if (part.time.start_ns < part.time.end_ns)
			write_phase(trace, compile, work->tid, &part);
		left_ns -= ns;
	}
}

static json_t *work_record(const struct compile *compile, const struct event *event,
			   struct thread_key on, struct period time)
{
	json_t *args = json_copy(compile->names);
	json_t *name = json_sprintf("%s %s", event->tier ? event->tier : "compile",
				    function_name(event->at));

	set(args, "alloc_bytes", figure_value(event->alloc_bytes));
	set(args, "code_bytes", figure_value(event->code_bytes));
	set(args, "bailout", text_value(event->bailout));
	set(args, "osr", event->osr ? json_true() : nullptr);
	set(args, "unfinished", event->unfinished ? json_true() : nullptr);
	return new_slice("compile", name, on, time, args);
}

/* Arrows lead from each stretch of a compile to the next. */
static void join_stretches(struct trace *trace, struct compile *compile, json_t *record, bool last)
{
	set(record, "flow_in", compile->flow ? json_true() : nullptr);
	set(record, "flow_out", last ? nullptr : json_true());
	if (!compile->flow && !last)
		compile->flow = ++trace->flows;
	set(record, "bind_id", compile->flow ? figure_value(compile->flow) : nullptr);
}

static void remember_work(struct compile *compile, struct period time, int tid)
{
	struct work *work = compile->earlier;

	memmove(work + 1, work, (EARLIER_LIMIT - 1) * sizeof(*work));
	*work = (struct work){.time = time, .tid = tid};
	for (size_t i = 0; i < compile->phases.count; i++)
		if (track_has_room(&work->phases, compile->phases.items[i].time))
			track_add(&work->phases, compile->phases.items[i].time);
}

/* The edges of a compile inside another come from other probe hits, and may lie just outside. */
static struct period cover_inner_compiles(const struct track *track, struct compile *compile,
					  struct period time)
{
	ARRAY_FOR_EACH(phase, &compile->phases)
		phase->time = track_cover(track, phase->time);
	return track_cover(track, time);
}

static void add_work(struct trace *trace, const struct event *event)
{
	struct compile *compile = find_compile(trace, event);
	struct period time = time_of(trace, event);
	bool last = event->ends_compile || event->unfinished;
	struct thread *thread;

	take_names(compile, event);
	for (size_t i = compile->phases.count; i--;)
		write_earlier_parts(trace, compile, &compile->phases.items[i], time.start_ns);
	time = cover_inner_compiles(&find_thread(trace, event, 0)->track, compile, time);
	thread = take_lane(trace, compile, event, time);
	if (thread) {
		json_t *record = work_record(compile, event, thread->key, time);

		join_stretches(trace, compile, record, last);
		write_record(trace, record);
		if (!compile->phases.count)
			write_memory(trace, thread, time.start_ns, event->held_bytes);
		write_phases(trace, compile, thread);
		write_memory(trace, thread, time.end_ns, 0);
		if (!last)
			remember_work(compile, time, thread->key.tid);
	}
	*(thread ? &trace->counts.written : &trace->counts.dropped) += 1;
	release_phases(trace, compile);
	if (last)
		forget_compile(trace, compile);
}

static void write_instant(struct trace *trace, json_t *record, const char *category,
			  const char *scope)
{
	set(record, "cat", json_string(category));
	set(record, "s", json_string(scope));
	write_record(trace, record);
}

static void add_deopt(struct trace *trace, const struct event *event)
{
	const struct deopt_row *deopt = event->deopt;
	const struct place *at = deopt->frames.count ? deopt->frames.items[0] : event->at;
	json_t *args = place_arguments(at), *frames = json_array();

	ARRAY_FOR_EACH(frame, &deopt->frames)
		json_array_append_new(frames, json_string(PLACE(*frame)));
	set(args, "kind", json_string(deopt_kind_names[deopt->kind]));
	set(args, "reason", text_value(deopt->reason));
	set(args, "action", text_value(deopt->action));
	set(args, "tier", text_value(event->tier));
	set(args, "frames", frames);
	write_instant(trace,
		      new_record("i", json_sprintf("deopt %s", function_name(at)),
				 find_thread(trace, event, 0)->key, time_of(trace, event).start_ns,
				 args),
		      "deopt", "t");
	trace->counts.written++;
}

void trace_add(struct trace *trace, const struct event *event)
{
	trace->last_ns = MAX(trace->last_ns, time_of(trace, event).end_ns);
	if (event->type == EVENT_PHASE)
		add_phase(trace, event);
	else if (event->type == EVENT_WORK)
		add_work(trace, event);
	else
		add_deopt(trace, event);
}

struct trace_counts trace_finish(struct trace *trace, const struct snapshot *totals)
{
	json_t *lost = json_object();

	forget_compiles(trace);
	set(lost, "trace_overlap",
	    trace->counts.dropped ? figure_value(trace->counts.dropped) : nullptr);
	ARRAY_FOR_EACH(loss, &totals->lost) {
		set(lost, loss->cause, figure_value(loss->count));
		if (!strcmp(loss->cause, "trace_events"))
			trace->counts.dropped += loss->count;
	}
	if (json_object_size(lost))
		write_instant(trace,
			      new_record("i", json_string("jitsnoop lost events"),
					 (struct thread_key){}, trace->last_ns, json_incref(lost)),
			      "lost", "g");
	fprintf(trace->out, "%s\n],\"metadata\":{\"lost\":", trace->has_events ? "" : FILE_START);
	json_dumpf(lost, trace->out, JSON_FLAGS);
	fputs("}}\n", trace->out);
	json_decref(lost);
	return trace->counts;
}

void trace_free(struct trace *trace)
{
	forget_compiles(trace);
	HASH_FREE_ALL(trace->threads, free);
	free(trace);
}
