/* The sheets of tiers and of phases, which is a tree under each tier. */
#include <string.h>
#include <sys/param.h>

#include "model/row_index.h"
#include "view/chart.h"
#include "view/sheet.h"

/* A phase with less than one in this many of its tier's time and bytes is folded. */
#define TINY 100
#define DEEPEST 20

/* A tier, a phase, or a row that stands for the rest. */
struct node {
	const char *label;
	const char *parent;
	const struct tier_row *tier;
	const struct phase_row *phase;
	const struct place *slowest;
	const struct place *largest;
	uint64_t count, osr, failed;
	struct share time;
	uint64_t self_ns, p50_ns, p99_ns, max_ns, wait_ns;
	uint64_t alloc_bytes, peak_bytes, abs_peak_bytes, code_bytes;
	char *mark; /* the last space of the label's indent, once it has one */
	bool placed;
	bool shared; /* by several rows of its parent */
};

#define NODE(field) offsetof(struct node, field)

static const struct sheet_column tier_columns[] = {
	{"TIER", UNIT_TEXT, NODE(label), 0, 16, "the compiler"},
	{"COMPILES", UNIT_COUNT, NODE(count), 0, 0, "with those that failed"},
	{"OSR", UNIT_COUNT, NODE(osr), 8, 0, "compiles for on-stack replacement"},
	{"FAILED", UNIT_COUNT, NODE(failed), 3, 0, "compiles that were given up"},
	{"TOTAL", UNIT_NS, NODE(time.part), 0, 0, "time, without waits in a queue"},
	{"SHARE", UNIT_SHARE, NODE(time), 9, 0, "of the time of all tiers"},
	{"P50", UNIT_NS, NODE(p50_ns), 5, 0, "half of the compiles took no longer"},
	{"P99", UNIT_NS, NODE(p99_ns), 2, 0, "99% of the compiles took no longer"},
	{"MAX", UNIT_NS, NODE(max_ns), 1, 0, "the longest of the compiles"},
	{"WAIT", UNIT_NS, NODE(wait_ns), 7, 0, "time in a queue"},
	{"ALLOC", UNIT_BYTES, NODE(alloc_bytes), 1, 0, "bytes that the compiler allocated"},
	{"PEAK", UNIT_BYTES, NODE(peak_bytes), 6, 0, "the most that one compile held"},
	{"CODE", UNIT_BYTES, NODE(code_bytes), 4, 0, "bytes of code emitted"},
	{},
};

static const struct sheet_column phase_columns[] = {
	{"PHASE", UNIT_TEXT, NODE(label), 0, 24, "a tier, and under it its phases"},
	{"COUNT", UNIT_COUNT, NODE(count), 0, 0, "runs of a phase, or compiles of a tier"},
	{"TOTAL", UNIT_NS, NODE(time.part), 0, 0, "time, with the phases inside"},
	{"SHARE", UNIT_SHARE, NODE(time), 0, 0, "of the tier's time"},
	{"SELF", UNIT_NS, NODE(self_ns), 7, 0, "time, without the phases inside"},
	{"P50", UNIT_NS, NODE(p50_ns), 5, 0, "half of the runs took no longer"},
	{"P99", UNIT_NS, NODE(p99_ns), 2, 0, "99% of the runs took no longer"},
	{"MAX", UNIT_NS, NODE(max_ns), 1, 0, "the longest of the runs"},
	{"ALLOC", UNIT_BYTES, NODE(alloc_bytes), 1, 0, "bytes that the compiler allocated"},
	{"PEAK", UNIT_BYTES, NODE(peak_bytes), 4, 0,
	 "the most that one run added to what was held"},
	{"SLOWEST", UNIT_PLACE, NODE(slowest), 3, 14, "the function of the longest run"},
	{"LARGEST", UNIT_PLACE, NODE(largest), DETAIL_ONLY, 0, "the function that allocated most"},
	{"INSIDE", UNIT_TEXT, NODE(parent), DETAIL_ONLY, 0, "the enclosing phase or tier"},
	{"HELD", UNIT_BYTES, NODE(abs_peak_bytes), DETAIL_ONLY, 0,
	 "the most that a whole compile held meanwhile"},
	{"OSR", UNIT_COUNT, NODE(osr), DETAIL_ONLY, 0, "compiles for on-stack replacement"},
	{"FAILED", UNIT_COUNT, NODE(failed), DETAIL_ONLY, 0, "compiles that were given up"},
	{"WAIT", UNIT_NS, NODE(wait_ns), DETAIL_ONLY, 0, "time in a queue"},
	{"CODE", UNIT_BYTES, NODE(code_bytes), DETAIL_ONLY, 0, "bytes of code emitted"},
	{},
};

/* An interval's maximum is known only to its bucket. */
static uint64_t max_of(const struct histogram *histogram)
{
	return histogram->count && histogram->max != UNMEASURED ? histogram->max
								: histogram_quantile(histogram, 1);
}

static struct node empty_node(const char *label, uint64_t whole_ns)
{
	struct node node = {.label = label, .time = {UNMEASURED, whole_ns}};

	node.count = node.osr = node.failed = node.self_ns = node.wait_ns = UNMEASURED;
	node.p50_ns = node.p99_ns = node.max_ns = UNMEASURED;
	node.alloc_bytes = node.peak_bytes = node.abs_peak_bytes = node.code_bytes = UNMEASURED;
	return node;
}

static struct node timed_node(const char *label, const struct histogram *time_ns,
			      const struct histogram *alloc_bytes, uint64_t whole_ns)
{
	struct node node = empty_node(label, whole_ns);

	node.count = time_ns->count;
	node.time.part = histogram_sum(time_ns);
	node.p50_ns = histogram_quantile(time_ns, 0.5);
	node.p99_ns = histogram_quantile(time_ns, 0.99);
	node.max_ns = max_of(time_ns);
	node.alloc_bytes = histogram_sum(alloc_bytes);
	return node;
}

static struct node tier_node(const struct tier_row *tier, const char *label, uint64_t whole_ns)
{
	struct node node = timed_node(label, &tier->time_ns, &tier->alloc_bytes, whole_ns);

	node.tier = tier;
	node.count = tier->compiles;
	node.osr = tier->osr;
	node.failed = tier->failed;
	node.wait_ns = histogram_sum(&tier->wait_ns);
	node.peak_bytes = max_of(&tier->peak_bytes);
	node.code_bytes = histogram_sum(&tier->code_bytes);
	return node;
}

static struct node phase_node(const struct phase_row *phase)
{
	struct node node = timed_node(phase->phase, &phase->time_ns, &phase->alloc_bytes, 0);

	node.phase = phase;
	node.parent = phase->parent ? phase->parent : phase->tier;
	node.self_ns = phase->self_ns;
	node.peak_bytes = phase->peak_bytes;
	node.abs_peak_bytes = phase->abs_peak_bytes;
	node.slowest = phase->slowest;
	node.largest = phase->largest;
	return node;
}

static uint64_t all_tiers_ns(const struct scope *scope)
{
	uint64_t total = 0;

	ARRAY_FOR_EACH(target, &scope->runtimes)
		total += target_compile_ns(*target);
	return total;
}

static const char *tier_label(struct listing *listing, const struct target *target,
			      const char *tier)
{
	if (listing->scope->runtimes.count == 1)
		return tier;
	return listing_own(listing, must_format("%s %s", target->runtime, tier));
}

static void list_tiers(struct listing *listing)
{
	uint64_t whole_ns = all_tiers_ns(listing->scope);

	ARRAY_FOR_EACH(target, &listing->scope->runtimes) {
		ARRAY_FOR_EACH(tier, &(*target)->tiers) {
			struct node node =
				tier_node(tier, tier_label(listing, *target, tier->tier), whole_ns);

			listing_add(listing, *target, LISTING_COPY(listing, node),
				    hash_text(0, node.label), tier->time_ns.sum);
		}
	}
}

/* The phases of one target, by tier, then by parent, then in the listing's order. */
struct forest {
	struct listing *listing;
	const struct target *target;
	ARRAY(struct entry) phases;

	/* Of the tier at hand. */
	struct node whole;
	struct node folded;
	size_t folded_count;
};

static struct node *node_of(const struct entry *entry)
{
	return (struct node *)entry->row;
}

static int compare_family(const struct phase_row *phase, const char *tier, const char *parent)
{
	int order = strcmp(phase->tier, tier);

	if (order)
		return order;
	return phase->parent && parent ? strcmp(phase->parent, parent) : !parent - !phase->parent;
}

static int by_family(const void *left, const void *right, void *listing)
{
	const struct phase_row *other = node_of(right)->phase;
	int order = compare_family(node_of(left)->phase, other->tier, other->parent);

	return order ? order : listing_compare(left, right, listing);
}

static void forest_init(struct forest *forest, struct listing *listing, const struct target *target)
{
	*forest = (struct forest){.listing = listing, .target = target};
	ARRAY_FOR_EACH(phase, &target->phases) {
		struct node node = phase_node(phase);
		struct entry *entry = ARRAY_ADD(&forest->phases);

		node.time.whole = 1;
		entry->row = LISTING_COPY(listing, node);
		entry->id = hash_text(hash_text(hash_text(0, phase->tier), phase->parent),
				      phase->phase);
		entry->weight = phase->time_ns.sum;
		listing_set_key(listing, entry);
	}
	if (forest->phases.count)
		qsort_r(forest->phases.items, forest->phases.count, sizeof(struct entry), by_family,
			listing);
}

/* The index of the first phase that does not come before this family. */
static size_t family_start(const struct forest *forest, const char *tier, const char *parent)
{
	size_t low = 0, high = forest->phases.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_family(node_of(&forest->phases.items[middle])->phase, tier, parent) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* nullptr if the phase at this index is of another family. */
static struct node *member(const struct forest *forest, size_t index, const char *tier,
			   const char *parent)
{
	struct node *node;

	if (index >= forest->phases.count)
		return nullptr;
	node = node_of(&forest->phases.items[index]);
	return compare_family(node->phase, tier, parent) ? nullptr : node;
}

static bool is_tiny(const struct forest *forest, const struct node *node)
{
	const struct query *query = &forest->listing->query;

	if (query->unfolded || (query->filter && *query->filter))
		return false;
	return figure_or_zero(node->time.part) < forest->whole.time.whole / TINY &&
	       figure_or_zero(node->alloc_bytes) <= forest->whole.alloc_bytes / TINY;
}

static void place_children(struct forest *forest, const struct phase_row *parent, int depth,
			   bool hidden);

/* `hidden`: an enclosing phase is folded, and so has counted this one's figures. */
static void place(struct forest *forest, size_t index, int depth, bool hidden)
{
	const struct entry *entry = &forest->phases.items[index];
	struct node *node = node_of(entry);
	const struct phase_row *phase = node->phase;
	bool orphan = depth == 1 && phase->parent;
	bool tiny = hidden || is_tiny(forest, node);

	node->placed = true;
	node->time.whole = forest->whole.time.whole;
	forest->folded_count += tiny;
	if (!tiny) {
		char *label = must_format("%*s%s%s%s", 2 * depth, "", orphan ? phase->parent : "",
					  orphan ? " > " : "", phase->phase);

		node->label = listing_own(forest->listing, label);
		node->mark = label + 2 * depth - 1;
		listing_add(forest->listing, forest->target, node, entry->id, 0);
	} else if (!hidden) {
		figure_add(&forest->folded.time.part, node->time.part);
		figure_add(&forest->folded.alloc_bytes, node->alloc_bytes);
	}
	if (depth < DEEPEST)
		place_children(forest, phase, depth + 1, tiny);
}

static void mark_shared(struct forest *forest, size_t index, const struct phase_row *parent)
{
	struct node *node;

	for (; (node = member(forest, index, parent->tier, parent->phase)) && !node->shared;
	     index++) {
		node->shared = true;
		if (node->mark) {
			*node->mark = '*';
			forest->listing->footnote =
				"* counts its runs inside every phase of its parent's name";
		}
	}
}

/* A phase that has several parents has one set of children, and the first to come takes them. */
static void place_children(struct forest *forest, const struct phase_row *parent, int depth,
			   bool hidden)
{
	size_t index = family_start(forest, parent->tier, parent->phase);
	struct node *node = member(forest, index, parent->tier, parent->phase);

	if (node && node->placed)
		mark_shared(forest, index, parent);
	if (!node || node->placed || (hidden && !is_tiny(forest, node)))
		return;
	for (; (node = member(forest, index, parent->tier, parent->phase)); index++)
		if (!node->placed && (!hidden || is_tiny(forest, node)))
			place(forest, index, depth, hidden);
}

/* `kind` tells such rows of one tier apart. */
static void add_rest(struct forest *forest, struct node node, int kind, char *label)
{
	node.label = listing_own(forest->listing, label);
	node.parent = forest->whole.tier->tier;
	listing_add(forest->listing, forest->target, LISTING_COPY(forest->listing, node),
		    hash_text(kind, node.parent), 0);
}

static void list_tree(struct forest *forest, const struct entry *top)
{
	const struct tier_row *tier = node_of(top)->tier;
	size_t first = family_start(forest, tier->tier, nullptr), index;
	uint64_t phases_ns = 0, whole_ns;
	struct node *node;

	for (index = first; (node = member(forest, index, tier->tier, nullptr)); index++)
		phases_ns += node->phase->time_ns.sum;
	/* The phases of a compile in flight count before the compile does. */
	whole_ns = MAX(tier->time_ns.sum, phases_ns);
	listing_add_heading(forest->listing, forest->target, top->row, top->id);

	forest->whole = *node_of(top);
	forest->whole.time.whole = whole_ns;
	forest->folded = empty_node(nullptr, whole_ns);
	forest->folded_count = 0;
	/* Those without a parent come first. Any that are then left have a parent in flight. */
	for (index = first; index < forest->phases.count; index++) {
		node = node_of(&forest->phases.items[index]);
		if (strcmp(node->phase->tier, tier->tier) != 0)
			break;
		if (!node->placed)
			place(forest, index, 1, false);
	}
	if (forest->folded_count)
		add_rest(forest, forest->folded, 1,
			 must_format("  (%zu phase%s under 1%%)", forest->folded_count,
				     plural(forest->folded_count)));
	if (phases_ns && whole_ns - phases_ns > whole_ns / TINY) {
		struct node outside = empty_node(nullptr, whole_ns);

		outside.time.part = whole_ns - phases_ns;
		add_rest(forest, outside, 2, must_format("  (in no phase)"));
	}
}

static struct entry tier_entry(struct listing *listing, const struct target *target,
			       const struct tier_row *tier)
{
	struct node node =
		tier_node(tier, tier_label(listing, target, tier->tier), tier->time_ns.sum);
	struct entry entry = {.row = LISTING_COPY(listing, node), .weight = tier->time_ns.sum};

	entry.id = hash_text(0, node.label);
	listing_set_key(listing, &entry);
	return entry;
}

static void list_forest(struct listing *listing, const struct target *target)
{
	ARRAY(struct entry) tiers = {};
	const struct row_table *table = &target_tables[ROWS_TIERS];
	struct row_index known;
	struct forest forest;
	const char *last = nullptr;

	row_index_build(&known, table, rows_of(target, table));
	forest_init(&forest, listing, target);
	ARRAY_FOR_EACH(tier, &target->tiers)
		*ARRAY_ADD(&tiers) = tier_entry(listing, target, tier);
	/* A tier has phases before its first compile has ended. */
	ARRAY_FOR_EACH(entry, &forest.phases) {
		struct tier_row tier = {.tier = node_of(entry)->phase->tier};

		if (tier.tier != last && !row_index_find(&known, &tier))
			*ARRAY_ADD(&tiers) =
				tier_entry(listing, target, LISTING_COPY(listing, tier));
		last = tier.tier;
	}
	if (tiers.count)
		qsort_r(tiers.items, tiers.count, sizeof(struct entry), listing_compare, listing);
	ARRAY_FOR_EACH(tier, &tiers)
		list_tree(&forest, tier);
	row_index_free(&known);
	ARRAY_FREE(&tiers);
	ARRAY_FREE(&forest.phases);
}

static void list_phases(struct listing *listing)
{
	ARRAY_FOR_EACH(target, &listing->scope->runtimes)
		list_forest(listing, *target);
}

static void draw_histograms(struct page *page, const struct entry *entry, int height)
{
	const struct tier_row *tier = node_of(entry)->tier;
	const struct phase_row *phase = node_of(entry)->phase;
	const char *name = phase ? phase->phase : node_of(entry)->label;

	if (phase) {
		const struct chart charts[] = {
			{"time of a run", &phase->time_ns, duration_figure},
			{"allocated in a run", &phase->alloc_bytes, bytes_figure},
		};

		charts_draw(page, name, charts, COUNT_OF(charts), height);
	} else if (tier) {
		const struct chart charts[] = {
			{"time of a compile", &tier->time_ns, duration_figure},
			{"allocated in a compile", &tier->alloc_bytes, bytes_figure},
			{"code of a compile", &tier->code_bytes, bytes_figure},
			{"wait in a queue", &tier->wait_ns, duration_figure},
			{"size of an allocation", &tier->alloc_sizes, bytes_figure},
		};

		charts_draw(page, name, charts, COUNT_OF(charts), height);
	}
}

const struct sheet tier_sheet = {
	.name = "Tiers",
	.columns = tier_columns,
	.order = NATURAL_ORDER,
	.list = list_tiers,
	.draw_charts = draw_histograms,
};

const struct sheet phase_sheet = {
	.name = "Phases",
	.when_empty = "No compile has ended.",
	.signal = SIGNAL_PHASES,
	.columns = phase_columns,
	.order = 2,
	.is_tree = true,
	.list = list_phases,
	.draw_charts = draw_histograms,
};
