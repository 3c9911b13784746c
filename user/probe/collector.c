/* The collector's clock: ticks, snapshots, and the end of targets. */
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/resource.h>

#include "probe/kernel.h"
#include "probe/watch.h"
#include "target/system.h"

#define FEW_THREADS 32
#define BUSY_TICK_NS (40 * NS_PER_MS)
#define IDLE_TICK_NS (500 * NS_PER_MS)
#define BUSY_FOR_NS (400 * NS_PER_MS)
#define BINARY_LIFE_NS (30 * NS_PER_SECOND)
/* Freeing one target walks the entries of all, so we then rest for this many times as long. */
#define RECLAIM_REST 100
#define EXITED_KEPT 64
#define EXITED_KEPT_BESIDE_LISTENER 8 /* which has taken their totals, and runs for months */

static const char *const lost_names[LOST_CAUSE_COUNT] = {
	[LOST_TIER_LIMIT] = "tier_limit",	  [LOST_PHASE_LIMIT] = "phase_limit",
	[LOST_FUNCTION_LIMIT] = "function_limit", [LOST_DEOPT_LIMIT] = "deopt_limit",
	[LOST_CODE_LIMIT] = "code_limit",	  [LOST_IN_FLIGHT_LIMIT] = "in_flight_limit",
	[LOST_OWNER_LIMIT] = "owner_limit",	  [LOST_PHASE_DEPTH] = "phase_depth",
	[LOST_ABANDONED] = "abandoned",		  [LOST_NAMES] = "names",
	[LOST_TRACE_EVENTS] = "trace_events",	  [LOST_UNREADABLE] = "unreadable",
	[LOST_FAILED_CHECK] = "failed_check",	  [LOST_THREAD_STATE] = "thread_state",
};

static uint64_t second_of(const struct collector *collector, uint64_t monotonic_ns)
{
	return (collector->start_real_ns + (monotonic_ns - collector->start_ns)) / NS_PER_SECOND;
}

static struct second_row *row_of_second(struct probed *target, uint64_t second)
{
	typeof(&target->figures.timeline) timeline = &target->figures.timeline;
	struct second_row *row;

	if (timeline->count && timeline->items[timeline->count - 1].second == second)
		return &timeline->items[timeline->count - 1];
	if (timeline->count == TIMELINE_LIMIT)
		memmove(timeline->items, timeline->items + 1, --timeline->count * sizeof(*row));
	row = ARRAY_ADD(timeline);
	row->second = second;
	row->deopts = instance_signal(target->instance, SIGNAL_DEOPTS) ? UNMEASURED : 0;
	return row;
}

/* Gives a row its part of what is not yet on the timeline. */
static void add_part(uint64_t *figure, uint64_t *ticked, uint64_t total, uint64_t parts)
{
	uint64_t part = (total - *ticked) / parts;

	if (part)
		figure_add(figure, part);
	*ticked += part;
}

/*
 * Puts what has ended since the last tick on the timeline. If we were suspended or blocked, each
 * second since then gets an equal part: all in one, it would pass for a storm.
 */
static bool tick_target(struct probed *target, uint64_t now_ns)
{
	const struct collector *collector = target->watch->collector;
	const struct target_state *state = target->state;
	struct second_row *ticked = &target->ticked;
	struct second_row totals = {second_of(collector, now_ns), state->compiles,
				    state->compile_ns, state->deopts};
	uint64_t before = ticked->second ?: second_of(collector, target->began_ns);
	bool fired = state->hits != target->hits_ticked;

	target->hits_ticked = state->hits;
	ticked->second = totals.second;
	if (totals.compiles == ticked->compiles && totals.deopts == ticked->deopts)
		return fired;
	for (uint64_t parts = totals.second > before ? totals.second - before : 1; parts; parts--) {
		struct second_row *row = row_of_second(target, totals.second + 1 - parts);

		add_part(&row->compiles, &ticked->compiles, totals.compiles, parts);
		add_part(&row->compile_ns, &ticked->compile_ns, totals.compile_ns, parts);
		add_part(&row->deopts, &ticked->deopts, totals.deopts, parts);
	}
	return true;
}

static void describe_threads(struct probed *target)
{
	const struct instance *instance = target->instance;
	struct target *figures = &target->figures;

	figures->threads.count = 0;
	ARRAY_FOR_EACH(thread, &target->watch->usage.threads) {
		enum thread_role role =
			thread->tid == figures->pid ? THREAD_APPLICATION : THREAD_HELPER;

		if (!thread->cpu_ns)
			continue;
		if (instance->runtime->thread_role)
			role = instance->runtime->thread_role(&instance->subject, thread->tid,
							      thread->name);
		*ARRAY_ADD(&figures->threads) =
			(struct thread_row){thread->tid, pool_text(figures->pool, thread->name),
					    role, thread->cpu_ns, thread->runqueue_ns};
	}
}

/* All but the rows. */
static void describe(struct probed *target, uint64_t now_ns)
{
	const struct watch *watch = target->watch;
	const struct subject *subject = &target->instance->subject;
	uint64_t end_ns = watch->ended_ns ?: now_ns;
	uint64_t suspended_ns = clock_ns(CLOCK_BOOTTIME) - clock_ns(CLOCK_MONOTONIC);
	struct target *figures = &target->figures;

	figures->comm = pool_text(figures->pool, subject->process->comm);
	figures->version = *subject->version ? pool_text(figures->pool, subject->version) : nullptr;
	figures->exited = watch->ended_ns;
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		figures->signals[signal] =
			pool_text(figures->pool, instance_signal(target->instance, signal));
	figures->watched_ns = end_ns - target->began_ns;
	figures->age_ns = end_ns + suspended_ns - watch->usage.born_ns;
	figures->cpu_ns = watch->usage.cpu_ns;
	figures->throttled_ns =
		watch->usage.knows_throttling ? watch->usage.throttled_ns : UNMEASURED;
	figures->shed_ns =
		target->shed_ns + (target->state->shed ? end_ns - target->shed_since_ns : 0);
	figures->probe_hits = target->state->hits;
	figures->probe_ns = target_probe_ns(target);
	figures->code_cache = subject->code_cache;
	describe_threads(target);
	tick_target(target, end_ns);
}

void collector_fold_exited(struct collector *collector)
{
	struct target *exited = collector->exited.items;
	size_t kept = collector->setup.listener.on_exit ? EXITED_KEPT_BESIDE_LISTENER : EXITED_KEPT;
	size_t excess = collector->exited.count > kept ? collector->exited.count - kept : 0;

	for (size_t i = 0; i < excess; i++) {
		for (size_t row = 0; row < runtime_count; row++)
			if (!strcmp(runtimes[row]->name, exited[i].runtime))
				target_fold(&collector->others[row], &exited[i]);
		target_free(&exited[i]);
	}
	collector->exited.count -= excess;
	if (excess)
		memmove(exited, exited + excess, collector->exited.count * sizeof(*exited));
}

static void retire(struct probed *target)
{
	struct collector *collector = target->watch->collector;
	const struct collector_listener *listener = &collector->setup.listener;

	/* Most forks only lead to an exec. */
	if (target->watch->survey.process->is_fork && !target->watch->polled &&
	    !target->figures.probe_hits)
		return;
	if (!collector->stopped_ns)
		records_add_unfinished(target);
	for (int cause = 0; cause < LOST_CAUSE_COUNT; cause++)
		collector->lost[cause] += target->state->lost[cause];
	collector->past_hits += target->figures.probe_hits;
	collector->past_probe_ns = figure_sum(collector->past_probe_ns, target->figures.probe_ns);
	if (listener->on_exit)
		listener->on_exit(listener->context, &target->figures);
	*ARRAY_ADD(&collector->exited) = target->figures;
	target->figures = (struct target){};
}

/* Brings every target's figures up to date, and frees the watches that have ended. */
static void update(struct collector *collector)
{
	uint64_t now_ns;

	tables_read_in_flight(collector);
	now_ns = collector->stopped_ns ?: clock_ns(CLOCK_MONOTONIC);
	FOR_EACH_TARGET(target, collector) {
		if (!target->watch->ended_ns && !collector->stopped_ns)
			usage_read_all(&target->watch->usage, target->watch->survey.process);
		describe(target, now_ns);
	}
	tables_read(collector);
	for (struct watch *watch; (watch = collector->ended);) {
		collector->ended = watch->next_ended;
		FOR_EACH_TARGET_IN(target, watch)
			retire(target);
		watch_free(watch);
		collector->has_freed = true;
	}
	if (!collector->setup.uses_intervals)
		collector_fold_exited(collector);
}

void collector_reclaim(struct collector *collector)
{
	uint64_t began_ns;

	if (!collector->ended)
		return;
	began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	update(collector);
	collector->reclaim_due_ns = clock_ns(CLOCK_MONOTONIC) +
				    RECLAIM_REST * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

/* While probes fire, the ring is read at each tick. Otherwise its first record wakes us. */
static void set_pace(struct collector *collector, bool busy)
{
	struct timeval period = timeval_of(busy ? BUSY_TICK_NS : IDLE_TICK_NS);

	collector->busy = busy;
	records_set_wake_mark(collector);
	event_add(collector->tick_event, &period);
}

void collector_wake(struct collector *collector)
{
	collector->active_ns = clock_ns(CLOCK_MONOTONIC);
	if (!collector->busy && !collector->stopped_ns)
		set_pace(collector, true);
}

/* What must be known already if a process is killed before the next snapshot. */
static void slow_tick(struct collector *collector, uint64_t now_ns)
{
	bool in_flight = false;

	collector->slow_tick_ns = now_ns;
	FOR_EACH_TARGET(target, collector) {
		in_flight |= target->state->used[TABLE_IN_FLIGHT] > 0;
		if (target->watch->polled || target->state->used[TABLE_IN_FLIGHT] > 0)
			usage_read_all(&target->watch->usage, target->watch->survey.process);
	}
	if (in_flight)
		tables_read_in_flight(collector);
	if (now_ns > BINARY_LIFE_NS)
		binaries_sweep(&collector->binaries, now_ns - BINARY_LIFE_NS);
	if (collector->has_freed)
		memory_trim();
	collector->has_freed = false;
}

bool collector_is_running_short(const struct collector *collector)
{
	const struct table_limit *limits = collector->maps.settings->limits;

	for (int table = 0; table < TABLE_COUNT; table++)
		if (limits[table].pool < limits[table].quota)
			return true;
	return collector_count(collector) > collector->setup.max_targets / 2;
}

static void on_tick(evutil_socket_t, short, void *argument)
{
	struct collector *collector = argument;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool slow = now_ns - collector->slow_tick_ns >= NS_PER_SECOND - BUSY_TICK_NS;
	struct watch *watch, *next;

	if (collector->busy && now_ns - collector->active_ns > BUSY_FOR_NS)
		set_pace(collector, false);
	records_drain(collector);
	HASH_ITER(hh, collector->watches, watch, next) {
		watch_poll(watch, slow);
	}
	FOR_EACH_TARGET(target, collector) {
		bool fired = tick_target(target, now_ns);

		if (fired)
			collector_wake(collector);
		if (target->watch->ended_ns)
			continue;
		/* Its CPU time is gone once its parent has waited for it. */
		if (slow || !collector->busy)
			usage_keep_up(&target->watch->usage, target->watch->survey.process);
		else if (fired || target->watch->polled)
			usage_read_cpu(&target->watch->usage);
	}
	if (slow)
		slow_tick(collector, now_ns);
	if (now_ns >= collector->reclaim_due_ns || collector_is_running_short(collector))
		collector_reclaim(collector);
}

void collector_settle(struct watch *watch, bool whole_process)
{
	if (!watch->has_usage || watch->collector->stopped_ns)
		return;
	records_drain(watch->collector);
	/* Node ends its compiler threads before it exits, and their times go with them. */
	if (whole_process || watch->usage.threads.count <= FEW_THREADS)
		usage_read_all(&watch->usage, watch->survey.process);
	if (whole_process)
		tables_read_in_flight(watch->collector);
}

static void raise_file_limit(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

int collector_new(struct event_base *events, const struct collector_setup *setup,
		  struct collector **result)
{
	struct maps_setup maps = {setup->max_targets, setup->max_functions, setup->detail,
				  setup->listener.on_event};
	struct collector *collector = must_alloc(sizeof(*collector));
	int error;

	raise_file_limit();
	programs_be_verbose(setup->verbose);
	collector->setup = *setup;
	collector->events = events;
	collector->slots = must_alloc(setup->max_targets * sizeof(struct probed *));
	collector->tick_event = event_new(events, -1, EV_PERSIST, on_tick, collector);
	collector->start_ns = clock_ns(CLOCK_MONOTONIC);
	collector->start_real_ns = clock_ns(CLOCK_REALTIME);
	for (size_t row = 0; row < runtime_count; row++)
		collector->readers[row] = (struct program){.name = runtimes[row]->name,
							   .bytes = runtimes[row]->reader};

	error = kernel_check();
	if (!error)
		error = maps_create(&collector->maps, &maps);
	if (!error)
		error = records_open(collector);
	if (error) {
		collector_free(collector);
		return error;
	}
	collector_wake(collector);
	*result = collector;
	return 0;
}

void collector_stop(struct collector *collector)
{
	struct watch *watch, *next;

	if (collector->stopped_ns)
		return;
	event_del(collector->tick_event);
	/* Probes go one by one, and a compile would lose its end. This stops them all at once. */
	FOR_EACH_TARGET(target, collector)
		__atomic_store_n(&target->state->id, 0, __ATOMIC_RELEASE);
	HASH_ITER(hh, collector->watches, watch, next) {
		watch_note_alive(watch);
		if (process_has_exited(watch->survey.process))
			watch_end(watch);
		else
			watch_detach(watch);
	}
	collector->stopped_ns = clock_ns(CLOCK_MONOTONIC);
	tables_read_in_flight(collector);
	FOR_EACH_TARGET(target, collector)
		records_add_unfinished(target);
}

void collector_free(struct collector *collector)
{
	struct watch *watch, *next;

	if (!collector)
		return;
	HASH_ITER(hh, collector->watches, watch, next) {
		watch_end(watch);
	}
	for (watch = collector->ended; watch; watch = next) {
		next = watch->next_ended;
		watch_free(watch);
	}
	ARRAY_FOR_EACH(target, &collector->exited)
		target_free(target);
	ARRAY_FREE(&collector->exited);
	for (size_t row = 0; row < runtime_count; row++) {
		target_free(&collector->others[row]);
		program_close(&collector->readers[row]);
	}
	binaries_sweep(&collector->binaries, UINT64_MAX);
	if (collector->ring_event)
		event_free(collector->ring_event);
	event_free(collector->tick_event);
	ring_buffer__free(collector->ring);
	maps_close(&collector->maps);
	links_wait();
	gates_free(collector->gates);
	free(collector->slots);
	free(collector);
}

static int compare_ids(const void *left, const void *right)
{
	uint32_t first = ((const struct target *)left)->id - 1;
	uint32_t second = ((const struct target *)right)->id - 1;

	return (first > second) - (first < second);
}

struct snapshot *collector_snapshot(struct collector *collector)
{
	struct snapshot *snapshot = snapshot_new();
	uint64_t lost[LOST_CAUSE_COUNT];

	update(collector);
	snapshot->start_ns = collector->start_real_ns;
	snapshot->duration_ns =
		(collector->stopped_ns ?: clock_ns(CLOCK_MONOTONIC)) - collector->start_ns;
	snapshot->probe_hits = collector->past_hits;
	snapshot->probe_ns = collector->past_probe_ns;
	snapshot->collector_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	memcpy(lost, collector->lost, sizeof(lost));

	FOR_EACH_TARGET(target, collector) {
		target_copy(ARRAY_ADD(&snapshot->targets), &target->figures);
		snapshot->probe_hits += target->figures.probe_hits;
		snapshot->probe_ns = figure_sum(snapshot->probe_ns, target->figures.probe_ns);
		for (int cause = 0; cause < LOST_CAUSE_COUNT; cause++)
			lost[cause] += target->state->lost[cause];
	}
	ARRAY_FOR_EACH(target, &collector->exited)
		target_copy(ARRAY_ADD(&snapshot->targets), target);
	for (size_t row = 0; row < runtime_count; row++)
		if (collector->others[row].pool)
			target_copy(ARRAY_ADD(&snapshot->targets), &collector->others[row]);
	/* In the order in which they were found, with `others` last. */
	ARRAY_SORT(&snapshot->targets, compare_ids);

	for (int cause = 0; cause < LOST_CAUSE_COUNT; cause++)
		if (lost[cause])
			snapshot_add_loss(snapshot, lost_names[cause], lost[cause]);
	if (collector->lost_targets)
		snapshot_add_loss(snapshot, "target_limit", collector->lost_targets);
	if (collector->lost_table_reads)
		snapshot_add_loss(snapshot, "table_reads", collector->lost_table_reads);
	if (collector->lost_process_events)
		snapshot_add_loss(snapshot, "process_events", collector->lost_process_events);
	return snapshot;
}

size_t collector_count(const struct collector *collector)
{
	size_t count = 0;

	FOR_EACH_TARGET(target, collector)
		count++;
	return count;
}

const char *collector_why_none(const struct collector *collector)
{
	return collector->serial ? nullptr : collector->why_none;
}

void collector_each_problem(const struct collector *collector,
			    void (*visit)(pid_t pid, const char *problem))
{
	FOR_EACH_TARGET(target, collector)
		if (target->instance->problem && !target->watch->waiting)
			visit(target->watch->pid, target->instance->problem);
}
