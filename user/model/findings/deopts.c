/* Findings about code that is thrown away. */
#include <stdio.h>
#include <string.h>

#include "model/findings/rules.h"

#define LOOP_CYCLES 10
#define ENDLESS_CYCLES 25
#define WARM_UP_FACTOR 10
#define STORM_DEOPTS 1000 /* within two seconds, since a burst may straddle a full second */
#define SITES_NAMED 3
#define FRAMES_NAMED 4

struct deoptimised {
	ARRAY(const struct function_row *) rows; /* those of one function are adjacent */
	uint64_t ordinary_cycles;		 /* of the functions that have too few for a loop */
};

/* The commonest sites, commonest first. */
struct sites {
	const struct deopt_row *top[SITES_NAMED];
	size_t count; /* of all */
	uint64_t deopts;
};

static void sites_add(struct sites *sites, const struct deopt_row *site)
{
	sites->count++;
	sites->deopts += site->count;
	for (size_t i = 0; i < SITES_NAMED && site; i++) {
		const struct deopt_row *displaced = sites->top[i];

		if (displaced && displaced->count >= site->count)
			continue;
		sites->top[i] = site;
		site = displaced;
	}
}

static void describe_site(FILE *text, const struct deopt_row *site)
{
	fprintf(text, "%s %s \"%.200s\"", COUNT(site->count), deopt_kind_names[site->kind],
		site->reason ?: "(unknown)");
	for (size_t i = 0; i < site->frames.count; i++) {
		bool outermost = i + 1 == site->frames.count;

		if (i < FRAMES_NAMED - 1 || outermost)
			fprintf(text, "%s %s", i ? ", inlined into" : " in",
				SHORT_PLACE(site->frames.items[i]));
		else if (i == FRAMES_NAMED - 1)
			fputs(", ...", text);
	}
}

/* A sentence with a space before it, or nothing. */
static struct phrase describe_sites(const struct sites *sites)
{
	struct phrase phrase = {};
	FILE *text = sites->count ? fmemopen(phrase.text, sizeof(phrase.text) - 1, "w") : nullptr;

	if (!text)
		return phrase;
	for (size_t i = 0; i < SITES_NAMED && sites->top[i]; i++) {
		fputs(i ? "; " : " Deopts: ", text);
		describe_site(text, sites->top[i]);
	}
	if (sites->count > SITES_NAMED)
		fprintf(text, "; and more at %s other site%s", COUNT(sites->count - SITES_NAMED),
			plural(sites->count - SITES_NAMED));
	fputc('.', text);
	fclose(text);
	return phrase;
}

static const struct place *outermost_frame(const struct deopt_row *site)
{
	return site->frames.count ? site->frames.items[site->frames.count - 1] : nullptr;
}

static bool same_name(const struct place *a, const struct place *b)
{
	return a && b && a->function == b->function && a->source == b->source;
}

static uint64_t position(const struct place *at)
{
	return (uint64_t)at->line << 32 | at->column;
}

/* Where the next function of the same name starts: anonymous ones and overloads share theirs. */
static uint64_t next_namesake(const struct deoptimised *all, const struct place *function)
{
	uint64_t next = UINT64_MAX;

	ARRAY_FOR_EACH(row, &all->rows) {
		const struct place *at = (*row)->at;

		if (same_name(at, function) && position(at) > position(function) &&
		    position(at) < next)
			next = position(at);
	}
	return next;
}

static struct sites sites_in(const struct target *target, const struct deoptimised *all,
			     const struct place *function)
{
	uint64_t end = next_namesake(all, function);
	struct sites sites = {};

	ARRAY_FOR_EACH(site, &target->deopts) {
		const struct place *frame = outermost_frame(site);

		if (site->kind == DEOPT_OSR || !same_name(frame, function))
			continue;
		if (!frame->line || (frame->line >= function->line && position(frame) < end))
			sites_add(&sites, site);
	}
	return sites;
}

static const char change_it_once[] =
	"Find what keeps changing a class, prototype or global that it "
	"relies on, and do that once, before it gets hot.";

static const char *advice_for(const struct deopt_row *site)
{
	if (site && site->kind == DEOPT_LAZY)
		return change_it_once;
	return "Give it values of the same types and shapes on every call, or move the rare case "
	       "into a function of its own.";
}

static int by_function(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t)(*(const struct function_row *const *)left)->at;
	uintptr_t b = (uintptr_t)(*(const struct function_row *const *)right)->at;

	return compare_figures(a, b);
}

/*
 * While a large program warms up, hundreds of functions go through a few cycles, and its largest
 * through dozens, each at a new site. That ends by itself.
 */
static bool is_warming_up(const struct deoptimised *all, uint64_t cycles, const struct sites *sites)
{
	const struct deopt_row *top = sites->top[0];

	if ((cycles >= ENDLESS_CYCLES && cycles > 2 * sites->count) ||
	    (top && top->kind == DEOPT_EAGER && top->count >= LOOP_CYCLES))
		return false;
	return cycles * WARM_UP_FACTOR < all->ordinary_cycles;
}

static void report_loop(const struct review *review, const struct deoptimised *all,
			const struct suspect *loop)
{
	struct sites sites = sites_in(review->target, all, loop->at);
	const char *invalidation = nullptr;
	uint64_t time_ns = 0;

	if (is_warming_up(all, loop->weight, &sites))
		return;
	ARRAY_FOR_EACH(row, &all->rows) {
		if ((*row)->at != loop->at)
			continue;
		figure_add(&time_ns, (*row)->time_ns);
		/* Code that is invalidated while it is not running has no deopt to show for it. */
		if ((*row)->invalidation && sites.deopts < loop->weight / 2)
			invalidation = (*row)->invalidation;
	}
	review_report(
		review, loop->at,
		"%s was optimised and deoptimised %s times, at a cost of %s of compiling%s.%s %s",
		PLACE(loop->at), COUNT(loop->weight), DURATION(time_ns),
		optional(", mostly between its calls: ", invalidation).text,
		describe_sites(&sites).text,
		invalidation ? change_it_once : advice_for(sites.top[0]));
}

void find_deopt_loops(const struct review *review)
{
	struct deoptimised all = {};
	struct suspects loops = {};
	uint64_t cycles = 0;

	/* A row without a name may be the sum of many functions. */
	ARRAY_FOR_EACH(row, &review->target->functions)
		if (figure_or_zero(row->cycles) && row->at && row->at->function)
			*ARRAY_ADD(&all.rows) = row;
	ARRAY_SORT(&all.rows, by_function);

	/* A loop may go through several tiers. */
	for (size_t i = 0; i < all.rows.count; i++) {
		const struct function_row *row = all.rows.items[i];

		cycles += row->cycles;
		if (i + 1 < all.rows.count && all.rows.items[i + 1]->at == row->at)
			continue;
		if (cycles >= LOOP_CYCLES)
			suspects_consider(&loops, (struct suspect){row->at, cycles, row, nullptr});
		else
			all.ordinary_cycles += cycles;
		cycles = 0;
	}
	FOR_EACH_SUSPECT(loop, &loops)
		report_loop(review, &all, loop);
	ARRAY_FREE(&all.rows);
}

static uint64_t largest_burst(const struct target *target)
{
	const struct second_row *previous = nullptr;
	uint64_t largest = 0;

	ARRAY_FOR_EACH(row, &target->timeline) {
		uint64_t burst = figure_or_zero(row->deopts);

		if (previous && previous->second + 1 == row->second)
			burst += figure_or_zero(previous->deopts);
		figure_raise(&largest, burst);
		previous = row;
	}
	return largest;
}

/* The function in the site's outermost frame, by where it starts if it has a row. */
static const struct place *function_at(const struct target *target, const struct deopt_row *site)
{
	const struct place *frame = site ? outermost_frame(site) : nullptr;
	const struct place *best = nullptr;

	ARRAY_FOR_EACH(row, &target->functions) {
		if (!figure_or_zero(row->deopts) || !same_name(row->at, frame))
			continue;
		if (row->at->line <= frame->line && (!best || position(row->at) > position(best)))
			best = row->at;
	}
	return best ?: frame;
}

void find_deopt_storm(const struct review *review)
{
	uint64_t burst = largest_burst(review->target);
	struct sites sites = {};

	if (burst < STORM_DEOPTS)
		return;
	ARRAY_FOR_EACH(site, &review->target->deopts)
		if (site->kind != DEOPT_OSR)
			sites_add(&sites, site);
	review_report(review, function_at(review->target, sites.top[0]),
		      "%s deopts came within two seconds, of %s in all.%s %s", COUNT(burst),
		      COUNT(sites.deopts > burst ? sites.deopts : burst),
		      describe_sites(&sites).text, advice_for(sites.top[0]));
}
