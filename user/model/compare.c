#include "model/compare.h"

#include <string.h>
#include <sys/param.h>

#include "model/noise.h"
#include "model/words.h"

#define KEY_PARTS 5

enum side {
	BEFORE,
	AFTER,
};

/* The figures of one thing in both recordings, summed over their processes. */
struct item {
	struct change names;
	uint64_t weight; /* of the row that gave names.at */
	uint64_t sums[MEASURE_COUNT][2];
	bool unmeasured[MEASURE_COUNT];
	struct spread (*spreads)[2]; /* for each measure; nullptr in functions and deopts */
};

struct tally {
	struct item total;
	ARRAY(struct item) items;
	struct hash_index index;
	enum side side;
};

struct key {
	const char *parts[KEY_PARTS];
};

/* Edits move lines and checkouts move folders, so a function is its name and its file's name. */
static struct key key_of(const struct change *names)
{
	const struct place *at = shown_place(names->at);

	return (struct key){{names->group, names->parent, names->name,
			     at ? function_name(names->at) : nullptr,
			     at && at->source ? basename(at->source) : nullptr}};
}

static bool has_key(const struct item *item, enum subject subject, const struct key *key)
{
	struct key own = key_of(&item->names);

	for (int i = 0; i < KEY_PARTS; i++)
		if (!same_text(own.parts[i], key->parts[i]))
			return false;
	return item->names.subject == subject;
}

/* The item stays where it is until the next call. */
static struct item *item_for(struct tally *tally, struct change names, uint64_t weight)
{
	struct key key = key_of(&names);
	uint64_t hash = names.subject;
	struct item *item = nullptr;

	for (int i = 0; i < KEY_PARTS; i++)
		hash = hash_text(hash, key.parts[i]);
	HASH_INDEX_FOR_EACH(position, &tally->index, hash)
		if (has_key(&tally->items.items[position], names.subject, &key))
			item = &tally->items.items[position];
	if (!item) {
		hash_index_add(&tally->index, hash, tally->items.count);
		item = ARRAY_ADD(&tally->items);
	}
	if (weight >= item->weight) {
		item->names = names;
		item->weight = weight;
	}
	return item;
}

static void add_figure(const struct tally *tally, struct item *item, enum measure measure,
		       uint64_t figure)
{
	if (figure == UNMEASURED)
		item->unmeasured[measure] = true;
	else
		item->sums[measure][tally->side] += figure;
}

static void add_samples(const struct tally *tally, struct item *item, enum measure measure,
			const struct histogram *histogram)
{
	if (!item->spreads)
		item->spreads = must_alloc(MEASURE_COUNT * sizeof(*item->spreads));
	spread_add(&item->spreads[measure][tally->side], histogram);
	/* A total is that of the tiers which have the figure. */
	if (histogram->measured || item != &tally->total)
		add_figure(tally, item, measure, histogram_sum(histogram));
}

static void add_tier(const struct tally *tally, struct item *item, const struct tier_row *row)
{
	add_figure(tally, item, MEASURE_COMPILES, row->compiles);
	add_samples(tally, item, MEASURE_TIME, &row->time_ns);
	add_samples(tally, item, MEASURE_MEMORY, &row->alloc_bytes);
	add_samples(tally, item, MEASURE_CODE, &row->code_bytes);
}

static void add_phase(struct tally *tally, const struct phase_row *row)
{
	struct change names = {SUBJECT_PHASE, .group = row->tier, .parent = row->parent,
			       .name = row->phase};
	struct item *item = item_for(tally, names, 0);

	add_samples(tally, item, MEASURE_TIME, &row->time_ns);
	add_samples(tally, item, MEASURE_MEMORY, &row->alloc_bytes);
}

static void add_function(struct tally *tally, const struct function_row *row)
{
	struct change names = {SUBJECT_FUNCTION, .group = row->tier, .at = row->at};
	struct item *item = item_for(tally, names, figure_or_zero(row->time_ns));

	add_figure(tally, item, MEASURE_COMPILES, row->compiles);
	add_figure(tally, item, MEASURE_TIME, row->time_ns);
	add_figure(tally, item, MEASURE_MEMORY, row->alloc_bytes);
	add_figure(tally, item, MEASURE_CODE, row->code_bytes);
}

static void add_deopt(struct tally *tally, const struct deopt_row *row)
{
	struct change names = {SUBJECT_DEOPT, .group = deopt_kind_names[row->kind],
			       .name = row->reason,
			       .at = row->frames.count ? row->frames.items[0] : nullptr};

	if (row->kind == DEOPT_OSR)
		return;
	add_figure(tally, item_for(tally, names, row->count), MEASURE_DEOPTS, row->count);
	add_figure(tally, &tally->total, MEASURE_DEOPTS, row->count);
}

static void add_snapshot(struct tally *tally, enum side side, const struct snapshot *snapshot)
{
	tally->side = side;
	ARRAY_FOR_EACH(target, &snapshot->targets) {
		ARRAY_FOR_EACH(row, &target->tiers) {
			struct change names = {SUBJECT_TIER, .group = row->tier};

			add_tier(tally, &tally->total, row);
			add_tier(tally, item_for(tally, names, 0), row);
		}
		ARRAY_FOR_EACH(row, &target->phases)
			add_phase(tally, row);
		ARRAY_FOR_EACH(row, &target->functions)
			add_function(tally, row);
		ARRAY_FOR_EACH(row, &target->deopts)
			add_deopt(tally, row);
	}
}

/* nullptr if any process has the whole signal, and else what the first one lacks. */
static const char *signal_gap(const struct snapshot *snapshot, enum signal signal)
{
	ARRAY_FOR_EACH(target, &snapshot->targets)
		if (!target->signals[signal])
			return nullptr;
	return snapshot->targets.count ? snapshot->targets.items[0].signals[signal] : nullptr;
}

static double snapshot_stretch(const struct snapshot *snapshot)
{
	double wall = 0, unstretched = 0;

	ARRAY_FOR_EACH(target, &snapshot->targets) {
		wall += (double)target_compile_ns(target);
		unstretched += (double)target_compile_ns(target) / target_stretch(target);
	}
	return unstretched > 0 ? wall / unstretched : 1;
}

static bool is_comparable(const struct comparison *comparison, const struct item *item,
			  enum measure measure)
{
	if (item->unmeasured[measure] ||
	    (!item->sums[measure][BEFORE] && !item->sums[measure][AFTER]))
		return false;
	if (item->names.subject == SUBJECT_PHASE && !comparison->compared[SIGNAL_PHASES])
		return false;
	if (measure == MEASURE_DEOPTS)
		return comparison->compared[SIGNAL_DEOPTS];
	return comparison->compared[measure == MEASURE_MEMORY ? SIGNAL_MEMORY : SIGNAL_COMPILES];
}

static void judge(struct comparison *comparison, const struct item *total, const struct item *item,
		  enum measure measure)
{
	struct sum_pair pair = {
		.before = item->sums[measure][BEFORE],
		.after = item->sums[measure][AFTER],
		.whole = MAX(total->sums[measure][BEFORE], total->sums[measure][AFTER]),
		.stretch = comparison->stretch,
		.in_bursts = item->names.subject == SUBJECT_DEOPT &&
			     item->names.group == deopt_kind_names[DEOPT_LAZY],
		.spreads = item->spreads ? item->spreads[measure] : nullptr,
	};
	struct change change = item->names;

	change.measure = measure;
	change.before = pair.before;
	change.after = pair.after;
	change.moved = beyond_noise(measure, &pair);
	if (change.moved || item == total)
		*ARRAY_ADD(&comparison->changes) = change;
}

static void settle_item(struct comparison *comparison, const struct item *total, struct item *item)
{
	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		if (is_comparable(comparison, item, measure))
			judge(comparison, total, item, measure);
	free(item->spreads);
}

static uint64_t distance(const struct change *change)
{
	return MAX(change->before, change->after) - MIN(change->before, change->after);
}

static int listing_order(const void *left, const void *right)
{
	const struct change *a = left;
	const struct change *b = right;

	return compare_figures(a->subject, b->subject) ?: compare_figures(a->measure, b->measure) ?:
		compare_figures(distance(b), distance(a));
}

void comparison_make(struct comparison *comparison, const struct snapshot *before,
		     const struct snapshot *after)
{
	struct tally tally = {.total.names.subject = SUBJECT_TOTAL};

	*comparison =
		(struct comparison){.stretch = {snapshot_stretch(before), snapshot_stretch(after)}};
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		comparison->compared[signal] =
			same_text(signal_gap(before, signal), signal_gap(after, signal));
	add_snapshot(&tally, BEFORE, before);
	add_snapshot(&tally, AFTER, after);
	settle_item(comparison, &tally.total, &tally.total);
	ARRAY_FOR_EACH(item, &tally.items)
		settle_item(comparison, &tally.total, item);
	ARRAY_FREE(&tally.items);
	hash_index_free(&tally.index);
	ARRAY_SORT(&comparison->changes, listing_order);
}

void comparison_free(struct comparison *comparison)
{
	ARRAY_FREE(&comparison->changes);
}

bool change_exceeds(const struct change *change, double percent)
{
	return change->moved &&
	       (double)change->after > (double)change->before * (1 + percent / 100);
}
