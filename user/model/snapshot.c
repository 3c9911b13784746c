#include "model/snapshot.h"

#include <string.h>
#include <sys/param.h>

#include "model/row_index.h"

const char *const signal_names[SIGNAL_COUNT] = {"compiles", "phases", "memory", "deopts", "code"};
const char *const deopt_kind_names[DEOPT_KIND_COUNT] = {"eager", "lazy", "osr"};
const char *const thread_role_names[] = {"application", "helper", "compiler"};

struct snapshot *snapshot_new(void)
{
	struct snapshot *snapshot = must_alloc(sizeof(*snapshot));

	snapshot->pool = pool_new();
	return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	ARRAY_FOR_EACH(target, &snapshot->targets)
		target_free(target);
	ARRAY_FREE(&snapshot->targets);
	ARRAY_FREE(&snapshot->findings);
	ARRAY_FREE(&snapshot->lost);
	pool_unref(snapshot->pool);
	free(snapshot);
}

static struct loss *find_loss(const struct snapshot *snapshot, const char *cause)
{
	ARRAY_FOR_EACH(loss, &snapshot->lost)
		if (!strcmp(loss->cause, cause))
			return loss;
	return nullptr;
}

void snapshot_add_loss(struct snapshot *snapshot, const char *cause, uint64_t count)
{
	struct loss *loss;

	if (!count)
		return;
	loss = find_loss(snapshot, cause);
	if (!loss) {
		loss = ARRAY_ADD(&snapshot->lost);
		loss->cause = pool_text(snapshot->pool, cause);
	}
	loss->count += count;
}

double target_stretch(const struct target *target)
{
	uint64_t ran[2] = {}, waited[2] = {};
	bool of_the_jit;

	ARRAY_FOR_EACH(thread, &target->threads) {
		figure_add(&ran[thread->role != THREAD_APPLICATION], thread->cpu_ns);
		figure_add(&waited[thread->role != THREAD_APPLICATION], thread->runqueue_ns);
	}
	/* Where the JIT has threads of its own at work, most compiles are theirs. */
	of_the_jit = ran[true] > ran[false] / 10;
	return ran[of_the_jit] ? 1 + (double)waited[of_the_jit] / (double)ran[of_the_jit] : 1;
}

uint64_t target_compile_ns(const struct target *target)
{
	uint64_t total = 0;

	ARRAY_FOR_EACH(tier, &target->tiers)
		total += tier->time_ns.sum;
	return total;
}

uint64_t target_deopts(const struct target *target)
{
	uint64_t count = 0;

	ARRAY_FOR_EACH(deopt, &target->deopts)
		count += deopt->kind == DEOPT_OSR ? 0 : deopt->count;
	return !count && target->signals[SIGNAL_DEOPTS] ? UNMEASURED : count;
}

static void *row_at(const struct row_table *table, const struct rows *rows, size_t position)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): an empty table has no position */
	return rows->items + position * table->row_size;
}

static void release_row(const struct row_table *table, void *row)
{
	if (table->release)
		table->release(row);
}

static void append_in_flight(struct target *into, const struct target *from)
{
	ARRAY_FOR_EACH(row, &from->in_flight) {
		struct in_flight_row *copy = ARRAY_ADD(&into->in_flight);

		*copy = *row;
		copy->at = pool_place(into->pool, row->at);
		copy->tier = pool_text(into->pool, row->tier);
		copy->phase = pool_text(into->pool, row->phase);
	}
}

static void append_table(const struct row_table *table, struct target *into,
			 const struct target *from)
{
	const struct rows *added = rows_of(from, table);
	struct rows *rows = rows_of(into, table);
	size_t first = rows->count;

	if (!added->count)
		return;
	rows->count += added->count;
	if (rows->count > rows->capacity) {
		rows->capacity = MAX(rows->count, 2 * rows->capacity);
		rows->items = must_resize(rows->items, rows->capacity, table->row_size);
	}
	memcpy(row_at(table, rows, first), added->items, added->count * table->row_size);
	for (size_t i = first; table->unshare && i < rows->count; i++)
		table->unshare(row_at(table, rows, i));
	for (size_t i = first; table->move_names && into->pool != from->pool && i < rows->count;
	     i++)
		table->move_names(row_at(table, rows, i), into->pool);
}

static void append_rows(struct target *into, const struct target *from)
{
	FOR_EACH_TABLE(table)
		append_table(table, into, from);
}

/* All but the tables. */
static void copy_head(struct target *copy, const struct target *target)
{
	*copy = *target;
	pool_ref(copy->pool);
	FOR_EACH_TABLE(table)
		*rows_of(copy, table) = (struct rows){};
	memset(&copy->in_flight, 0, sizeof(copy->in_flight));
	append_in_flight(copy, target);
}

void target_copy(struct target *copy, const struct target *target)
{
	copy_head(copy, target);
	append_rows(copy, target);
}

void target_free(struct target *target)
{
	FOR_EACH_TABLE(table) {
		struct rows *rows = rows_of(target, table);

		for (size_t i = 0; table->release && i < rows->count; i++)
			table->release(row_at(table, rows, i));
		ARRAY_FREE(rows);
	}
	ARRAY_FREE(&target->in_flight);
	pool_unref(target->pool);
	*target = (struct target){};
}

static void join_table(const struct row_table *table, struct rows *rows, enum join join)
{
	struct row_index index;
	size_t kept = 0;

	row_index_init(&index, table, rows);
	for (size_t i = 0; i < rows->count; i++) {
		void *row = row_at(table, rows, kept);
		void *equal;

		row_index_look_ahead(&index, rows, i);
		if (kept != i)
			memcpy(row, row_at(table, rows, i), table->row_size);
		equal = row_index_add(&index, row);
		if (!equal) {
			kept++;
			continue;
		}
		if (table->reconcile)
			table->reconcile(equal, row, join);
		table->add(equal, row);
		release_row(table, row);
	}
	rows->count = kept;
	row_index_free(&index);
}

static int earliest_first(const void *left, const void *right)
{
	const struct second_row *a = left;
	const struct second_row *b = right;

	return compare_figures(a->second, b->second);
}

void target_join_rows(struct target *target, enum join join)
{
	struct second_row *seconds = target->timeline.items;

	FOR_EACH_TABLE(table)
		join_table(table, rows_of(target, table), join);
	ARRAY_SORT(&target->timeline, earliest_first);
	if (seconds && target->timeline.count > TIMELINE_LIMIT) {
		memmove(seconds, seconds + target->timeline.count - TIMELINE_LIMIT,
			TIMELINE_LIMIT * sizeof(*seconds));
		target->timeline.count = TIMELINE_LIMIT;
	}
}

static void add_totals(struct target *into, const struct target *from)
{
	append_rows(into, from);
	append_in_flight(into, from);
	figure_add(&into->watched_ns, from->watched_ns);
	figure_add(&into->cpu_ns, from->cpu_ns);
	figure_add(&into->throttled_ns, from->throttled_ns);
	figure_add(&into->shed_ns, from->shed_ns);
	figure_add(&into->probe_hits, from->probe_hits);
	into->probe_ns = figure_sum(into->probe_ns, from->probe_ns);
	figure_raise(&into->age_ns, from->age_ns);
}

static void take_description(struct target *into, const struct target *from)
{
	into->comm = pool_text(into->pool, from->comm);
	into->runtime = pool_text(into->pool, from->runtime);
	into->version = pool_text(into->pool, from->version);
	into->container = pool_text(into->pool, from->container);
	into->exited = from->exited;
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		into->signals[signal] = pool_text(into->pool, from->signals[signal]);
}

void target_append(struct target *into, const struct target *from)
{
	if (!into->pool) {
		/* A pool of its own, since that of `from` may outlive it and must not grow. */
		into->pool = pool_new();
		into->cpu_ns = into->throttled_ns = into->age_ns = UNMEASURED;
		take_description(into, from);
	}
	add_totals(into, from);
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		if (!from->signals[signal])
			into->signals[signal] = nullptr;
	into->exited &= from->exited;
}

void target_append_interval(struct target *into, const struct target *next)
{
	into->in_flight.count = 0;
	add_totals(into, next);
	take_description(into, next);
	into->code_cache = next->code_cache;
}

/* Rows mostly keep their order from one snapshot to the next, which spares the index. */
struct matcher {
	const struct row_table *table;
	const struct rows *rows;
	size_t next;
	size_t matched;
	struct row_index index; /* built at the first need */
};

static const void *find_match(struct matcher *matcher, const void *row)
{
	const struct row_table *table = matcher->table;
	const struct rows *rows = matcher->rows;
	const char *match;

	if (matcher->matched == rows->count)
		return nullptr;
	match = row_at(table, rows, matcher->next % rows->count);
	if (!rows_are_equal(table, match, row)) {
		if (!matcher->index.table)
			row_index_build(&matcher->index, table, rows);
		match = row_index_find(&matcher->index, row);
		if (!match)
			return nullptr;
		matcher->next = (match - rows->items) / table->row_size;
	}
	matcher->next++;
	matcher->matched++;
	return match;
}

static void subtract_table(const struct row_table *table, struct rows *interval,
			   const struct rows *later, const struct rows *earlier)
{
	struct matcher matcher = {.table = table, .rows = earlier};

	for (size_t i = 0; i < later->count; i++) {
		void *row = memcpy(rows_add(interval, table->row_size), row_at(table, later, i),
				   table->row_size);
		const void *before = find_match(&matcher, row);

		if (table->unshare)
			table->unshare(row);
		if (before && !table->subtract(row, before)) {
			release_row(table, row);
			interval->count--;
		}
	}
	row_index_free(&matcher.index);
}

/* The two share a pool, as all snapshots of a target do. */
static void subtract_target(struct target *interval, const struct target *later,
			    const struct target *earlier)
{
	copy_head(interval, later);
	FOR_EACH_TABLE(table)
		subtract_table(table, rows_of(interval, table), rows_of(later, table),
			       rows_of(earlier, table));
	interval->earlier_ns = earlier->watched_ns;
	figure_subtract(&interval->watched_ns, earlier->watched_ns);
	figure_subtract(&interval->cpu_ns, earlier->cpu_ns);
	figure_subtract(&interval->throttled_ns, earlier->throttled_ns);
	figure_subtract(&interval->shed_ns, earlier->shed_ns);
	figure_subtract(&interval->probe_hits, earlier->probe_hits);
	figure_subtract(&interval->probe_ns, earlier->probe_ns);
}

static const struct target *find_target(const struct snapshot *snapshot, uint32_t id)
{
	ARRAY_FOR_EACH(target, &snapshot->targets)
		if (target->id == id)
			return target;
	return nullptr;
}

struct snapshot *snapshot_subtract(const struct snapshot *later, const struct snapshot *earlier)
{
	struct snapshot *interval = snapshot_new();

	interval->start_ns = later->start_ns + earlier->duration_ns;
	interval->duration_ns = later->duration_ns;
	interval->probe_hits = later->probe_hits;
	interval->probe_ns = later->probe_ns;
	interval->collector_ns = later->collector_ns;
	figure_subtract(&interval->duration_ns, earlier->duration_ns);
	figure_subtract(&interval->probe_hits, earlier->probe_hits);
	figure_subtract(&interval->probe_ns, earlier->probe_ns);
	figure_subtract(&interval->collector_ns, earlier->collector_ns);

	ARRAY_FOR_EACH(loss, &later->lost) {
		const struct loss *before = find_loss(earlier, loss->cause);
		uint64_t count = loss->count;

		figure_subtract(&count, before ? before->count : 0);
		snapshot_add_loss(interval, loss->cause, count);
	}
	ARRAY_FOR_EACH(target, &later->targets) {
		const struct target *before = find_target(earlier, target->id);

		if (!target->pid || (before && before->exited))
			continue;
		if (before)
			subtract_target(ARRAY_ADD(&interval->targets), target, before);
		else
			target_copy(ARRAY_ADD(&interval->targets), target);
	}
	return interval;
}
