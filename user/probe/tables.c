/* Turns the entries of the maps into the rows of the targets. */
#include <string.h>

#include "probe/watch.h"
#include "target/system.h"

/* After this long, what a module last saw in a process's memory says nothing about its end. */
#define SIGHTING_LIFE_NS (2 * NS_PER_SECOND)

static uint64_t if_measured(bool measured, uint64_t value)
{
	return measured ? value : UNMEASURED;
}

static void read_histogram(struct histogram *histogram, const struct kernel_histogram *from,
			   uint64_t rest_of_sum)
{
	if (from->max || from->inverted_min)
		histogram_set(histogram, (const uint64_t *)from->buckets, from->sum + rest_of_sum,
			      ~from->inverted_min, from->max);
}

static const struct place *holder_of(struct probed *target, const struct record_holder *holder,
				     const struct kernel_histogram *histogram)
{
	if (!holder->function || (holder->function ^ holder->check) != histogram->max)
		return nullptr;
	return target_function(target, holder->function);
}

static void add_phase(struct probed *target, const struct row *row)
{
	struct phase_row phase = {};

	read_histogram(&phase.time_ns, &row->first, row->self_ns);
	if (!phase.time_ns.count) {
		histogram_free(&phase.time_ns);
		return;
	}
	read_histogram(&phase.alloc_bytes, &row->second, 0);
	phase.tier = target_text(target, NAME_TIER, row->name.tier);
	phase.phase = target_text(target, NAME_PHASE, row->name.id);
	phase.parent = target_text(target, NAME_PHASE, row->parent);
	phase.self_ns = row->self_ns;
	phase.peak_bytes = if_measured(phase.alloc_bytes.measured, row->peak_bytes);
	phase.abs_peak_bytes = if_measured(phase.alloc_bytes.measured, row->abs_peak_bytes);
	phase.slowest = holder_of(target, &row->slowest, &row->first);
	phase.largest = holder_of(target, &row->largest, &row->second);
	*ARRAY_ADD(&target->figures.phases) = phase;
}

/* A tier's three entries become three rows, which are then joined. */
static void add_tier(struct probed *target, const struct row *row)
{
	struct tier_row *tier = ARRAY_ADD(&target->figures.tiers);
	struct histogram *const pairs[][2] = {
		[ROW_TIER_WORK] = {&tier->time_ns, &tier->code_bytes},
		[ROW_TIER_MEMORY] = {&tier->alloc_bytes, &tier->peak_bytes},
		[ROW_TIER_OTHER] = {&tier->wait_ns, &tier->alloc_sizes},
	};

	tier->tier = target_text(target, NAME_TIER, row->name.tier);
	read_histogram(pairs[row->name.bits][0], &row->first, 0);
	read_histogram(pairs[row->name.bits][1], &row->second, 0);
	tier->compiles = tier->time_ns.count;
	tier->osr = row->osr;
	tier->failed = row->failed;
}

static void add_row(struct probed *target, const void *entry)
{
	const struct row *row = entry;

	if (row->name.bits == ROW_PHASE)
		add_phase(target, row);
	else
		add_tier(target, row);
}

static void add_function(struct probed *target, const void *entry)
{
	const struct function_totals *totals = entry;
	bool has_memory = totals->name.bits & FUNCTION_MEASURED_MEMORY;
	bool barred = totals->name.bits & FUNCTION_BARRED;
	bool gave_up = totals->failed || barred;

	if (!totals->compiles && !totals->deopts && !barred)
		return;
	*ARRAY_ADD(&target->function_ids) = totals->name.id;
	*ARRAY_ADD(&target->figures.functions) = (struct function_row){
		.tier = target_text(target, NAME_TIER, totals->name.tier),
		.compiles = totals->compiles,
		.failed = totals->failed,
		.time_ns = totals->time_ns,
		.max_ns = totals->max_ns,
		.alloc_bytes = if_measured(has_memory, totals->alloc_bytes),
		.peak_bytes = if_measured(has_memory, totals->peak_bytes),
		.code_bytes =
			if_measured(totals->name.bits & FUNCTION_MEASURED_CODE, totals->code_bytes),
		.deopts = if_measured(!target->figures.signals[SIGNAL_DEOPTS], totals->deopts),
		.cycles = if_measured(!target->figures.signals[SIGNAL_DEOPTS], totals->cycles),
		.max_phase = target_text(target, NAME_PHASE, totals->max_phase),
		.peak_phase = target_text(target, NAME_PHASE, totals->peak_phase),
		.bailout = gave_up && !totals->bailout
				   ? pool_text(target->figures.pool, "unknown")
				   : target_text(target, NAME_BAILOUT, totals->bailout),
		.invalidation = target_text(target, NAME_BAILOUT, totals->invalidation),
		.barred = barred,
	};
}

static void add_deopt(struct probed *target, const void *entry)
{
	const struct deopt_totals *totals = entry;
	const struct deopt_row *site = target_deopt(target, totals->name.id);
	struct deopt_row *row = totals->count ? ARRAY_ADD(&target->figures.deopts) : nullptr;

	if (!row)
		return;
	row->count = totals->count;
	row->reason = site ? site->reason : pool_text(target->figures.pool, "(unknown)");
	if (!site)
		return;
	row->kind = site->kind;
	row->action = site->action;
	ARRAY_FOR_EACH(frame, &site->frames)
		*ARRAY_ADD(&row->frames) = *frame;
}

static void add_code(struct probed *target, const void *entry)
{
	const struct code_totals *totals = entry;

	*ARRAY_ADD(&target->figures.code) = (struct code_row){
		.tier = target_text(target, NAME_TIER, totals->name.tier),
		.tag = target_text(target, NAME_TAG, totals->name.id),
		.count = totals->count,
		.bytes = totals->bytes,
	};
}

static void walk(struct collector *collector, enum map map,
		 bool (*visit)(void *context, const void *entry), void *context)
{
	if (maps_walk(&collector->maps, map, visit, context))
		collector->lost_table_reads++;
}

struct reading {
	struct collector *collector;
	void (*add)(struct probed *target, const void *entry);
};

/* Every entry starts with its target. */
static bool read_entry(void *context, const void *entry)
{
	const struct reading *reading = context;
	struct probed *target = target_by_id(reading->collector, *(const uint32_t *)entry);

	if (target && target->rereading && reading->add) {
		/* An entry's names were sent before it was made, which may be just now. */
		records_drain(reading->collector);
		reading->add(target, entry);
	}
	return target && !target->watch->ended_ns;
}

/* Keeps the memory of the largest table for the next reading. */
static void clear_rows(struct target *figures)
{
	struct target old = {.tiers = figures->tiers,
			     .phases = figures->phases,
			     .deopts = figures->deopts,
			     .code = figures->code};

	target_free(&old);
	figures->tiers = (typeof(figures->tiers)){};
	figures->phases = (typeof(figures->phases)){};
	figures->deopts = (typeof(figures->deopts)){};
	figures->code = (typeof(figures->code)){};
	figures->functions.count = 0;
}

/* Functions are named in a loop of their own, where the cache misses overlap. */
static void finish_rows(struct probed *target)
{
	for (size_t i = 0; i < target->function_ids.count; i++)
		target->figures.functions.items[i].at =
			target_function(target, target->function_ids.items[i]);
	ARRAY_FREE(&target->function_ids);
	target_join_rows(&target->figures, JOIN_COPIES);
}

void tables_read(struct collector *collector)
{
	static const struct {
		enum map map;
		void (*add)(struct probed *target, const void *entry);
	} tables[] = {
		{MAP_ROWS, add_row},  {MAP_FUNCTIONS, add_function}, {MAP_DEOPTS, add_deopt},
		{MAP_CODE, add_code}, {MAP_IN_FLIGHT, nullptr},	     {MAP_OWNERS, nullptr},
	};
	bool any = false;

	FOR_EACH_TARGET(target, collector) {
		uint64_t hits = __atomic_load_n(&target->state->hits, __ATOMIC_ACQUIRE);

		target->rereading = hits != target->hits_read || (hits && target->watch->ended_ns);
		target->hits_read = hits;
		any |= target->rereading;
		if (target->rereading)
			clear_rows(&target->figures);
	}
	if (!any)
		return;
	/* A table without rows is walked only to delete from it. */
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		if (tables[i].add || collector->ended)
			walk(collector, tables[i].map, read_entry,
			     &(struct reading){collector, tables[i].add});
	FOR_EACH_TARGET(target, collector)
		if (target->rereading)
			finish_rows(target);
}

static bool copy_in_flight(void *collector, const void *entry)
{
	const struct compile *compile = entry;
	struct probed *target = target_by_id(collector, compile->target);

	if (target && !(compile->flags & COMPILE_SHEDDABLE && target->state->shed))
		*ARRAY_ADD(&target->compiles) = *compile;
	return true;
}

static struct sighting sighting_of(const struct probed *target, const struct compile *compile)
{
	uint32_t depth = compile->depth < MAX_PHASE_DEPTH ? compile->depth : MAX_PHASE_DEPTH;
	bool knows_phase = depth && compile->epoch == target->state->epoch;
	uint64_t phase = knows_phase ? compile->stack[depth - 1].phase : 0;
	uint64_t now_ns = target->watch->alive_ns;
	bool working = compile->resumed_ns && compile->resumed_ns < now_ns;

	return (struct sighting){
		.compile = compile,
		.key = compile->key,
		.tier = compile->tier,
		.function = compile->function,
		.phase = phase,
		.probed_phase = phase,
		.elapsed_ns = compile->work_ns + (working ? now_ns - compile->resumed_ns : 0),
		.alloc_bytes = compile->allocated,
		.queued = !compile->resumed_ns,
	};
}

/* The process's memory is gone: what the module last read there is the best that there is. */
static void recall(struct sightings *now, const struct sightings *last)
{
	size_t probed_count = now->all.count;

	ARRAY_FOR_EACH(earlier, &last->all) {
		if (!earlier->compile)
			*ARRAY_ADD(&now->all) = *earlier;
		for (size_t i = 0; earlier->compile && i < probed_count; i++) {
			struct sighting *sighting = &now->all.items[i];
			bool knew_more = earlier->alloc_bytes != UNKNOWN &&
					 earlier->alloc_bytes + 1 > sighting->alloc_bytes + 1;

			if (sighting->key != earlier->key ||
			    sighting->function != earlier->function)
				continue;
			if (knew_more)
				sighting->alloc_bytes = earlier->alloc_bytes;
			if (!sighting->phase || sighting->phase == earlier->probed_phase)
				sighting->phase = earlier->phase;
		}
	}
}

static void sight(struct probed *target)
{
	struct instance *instance = target->instance;
	struct sightings now = {};
	bool readable = !target->watch->ended_ns && !instance->problem &&
			!process_memory_is_gone(instance->subject.process);

	watch_note_alive(target->watch);
	ARRAY_FOR_EACH(compile, &target->compiles)
		*ARRAY_ADD(&now.all) = sighting_of(target, compile);
	if (readable && instance->runtime->inspect) {
		instance->runtime->inspect(&instance->subject, &now);
		target->sighted_ns = target->watch->alive_ns;
	} else if (target->watch->alive_ns - target->sighted_ns < SIGHTING_LIFE_NS) {
		recall(&now, &target->sightings);
	}
	ARRAY_FREE(&target->sightings.all);
	target->sightings = now;

	target->figures.in_flight.count = 0;
	ARRAY_FOR_EACH(sighting, &now.all)
		*ARRAY_ADD(&target->figures.in_flight) = (struct in_flight_row){
			.at = target_function(target, sighting->function),
			.tier = target_text(target, NAME_TIER, sighting->tier),
			.phase = target_text(target, NAME_PHASE, sighting->phase),
			.elapsed_ns = sighting->elapsed_ns,
			.alloc_bytes = sighting->alloc_bytes,
			.queued = sighting->queued,
		};
}

void tables_read_in_flight(struct collector *collector)
{
	bool any = false;

	FOR_EACH_TARGET(target, collector) {
		target->compiles.count = 0;
		any |= target->state->used[TABLE_IN_FLIGHT] > 0;
	}
	if (any)
		walk(collector, MAP_IN_FLIGHT, copy_in_flight, collector);
	records_drain(collector);
	FOR_EACH_TARGET(target, collector)
		sight(target);
}

static bool keep_unless_sheddable(void *context, const void *entry)
{
	const struct compile *compile = entry;
	struct probed *target = context;

	if (compile->target != target->figures.id || !(compile->flags & COMPILE_SHEDDABLE))
		return true;
	maps_release_entry(&target->watch->collector->maps, target->state, TABLE_IN_FLIGHT);
	return false;
}

void tables_forget_sheddable(struct probed *target)
{
	walk(target->watch->collector, MAP_IN_FLIGHT, keep_unless_sheddable, target);
}
