/* Keeps the sum of long-gone targets bounded, however many there are and whatever they name. */
#include "model/rows.h"

#define KEPT_TIERS 32
#define KEPT_PHASES 1024
#define KEPT_TAGS 1024
#define KEPT_FUNCTIONS 500
#define KEPT_DEOPT_SITES 200

/* Joining keeps the order of rows, so a name that has a row of its own never loses it. */
static void fold_names(struct target *others)
{
	const char *other = pool_text(others->pool, "other");

	for (size_t i = KEPT_TIERS; i < others->tiers.count; i++)
		others->tiers.items[i].tier = other;
	for (size_t i = KEPT_PHASES; i < others->phases.count; i++) {
		struct phase_row *row = &others->phases.items[i];

		row->tier = row->phase = other;
		row->parent = nullptr;
	}
	for (size_t i = KEPT_TAGS; i < others->code.count; i++)
		others->code.items[i].tier = others->code.items[i].tag = other;
	target_join_rows(others, JOIN_PROCESSES);
}

static int slowest_first(const void *left, const void *right)
{
	uint64_t a = figure_or_zero(((const struct function_row *)left)->time_ns);
	uint64_t b = figure_or_zero(((const struct function_row *)right)->time_ns);

	return compare_figures(b, a);
}

static int commonest_first(const void *left, const void *right)
{
	uint64_t a = ((const struct deopt_row *)left)->count;
	uint64_t b = ((const struct deopt_row *)right)->count;

	return compare_figures(b, a);
}

static void keep_largest_functions(struct target *others)
{
	if (others->functions.count <= KEPT_FUNCTIONS)
		return;
	ARRAY_SORT(&others->functions, slowest_first);
	others->functions.count = KEPT_FUNCTIONS;
}

/* The smaller sites stay in the count of their kind, under the reason "other". */
static void keep_largest_deopt_sites(struct target *others)
{
	if (others->deopts.count <= KEPT_DEOPT_SITES)
		return;
	ARRAY_SORT(&others->deopts, commonest_first);
	for (size_t i = KEPT_DEOPT_SITES; i < others->deopts.count; i++) {
		others->deopts.items[i].reason = pool_text(others->pool, "other");
		others->deopts.items[i].action = nullptr;
		ARRAY_FREE(&others->deopts.items[i].frames);
	}
}

void target_fold(struct target *others, const struct target *exited)
{
	struct target compact = {};

	target_append(others, exited);
	target_join_rows(others, JOIN_PROCESSES);
	others->comm = pool_text(others->pool, "others");
	if (!same_text(others->runtime, exited->runtime))
		others->runtime = pool_text(others->pool, "other");
	others->version = others->container = nullptr;
	others->exited = true;
	others->threads.count = others->in_flight.count = 0;
	keep_largest_functions(others);
	keep_largest_deopt_sites(others);
	fold_names(others);

	/* A pool never shrinks, so what is kept moves to a new one. */
	target_append(&compact, others);
	target_free(others);
	*others = compact;
}
