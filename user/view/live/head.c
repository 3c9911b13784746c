/* The top of the live screen: what is watched, the answers, and what goes on now. */
#include "view/live/live.h"

#include <sys/param.h>

#include "model/words.h"
#include "view/chart.h"
#include "view/safe.h"
#include "view/summary.h"

/* Screens of at least these heights have room for more. */
#define ORDINARY 18
#define TALL 40

/* A compile in flight for this long gets a line of its own. */
#define LONG_COMPILE_NS (200 * NS_PER_MS)

static void draw_title(const struct live *live, const struct scope *totals, struct page *page)
{
	char *name = scope_name(totals);
	uint64_t lost = 0;

	ARRAY_FOR_EACH(loss, &live->totals->lost)
		lost += loss->count;
	page_line(page, STYLE_CHOSEN, " %s %s ", live->shows_interval ? "Last" : "Total",
		  DURATION((live->shows_interval ? live->interval : live->totals)->duration_ns));
	if (live->paused)
		page_append(page, STYLE_ALERT, " PAUSED");
	if (lost)
		page_append(page, STYLE_ALERT, " LOST %s", COUNT(lost));
	page_append(page, STYLE_STRONG, " %s%s", live->only ? "only " : "", name);
	if (live->log) {
		char *log = must_format("Output: %s", live->log);
		int column = page->width - (int)strlen(log);

		if (column > page->lines.items[0].width)
			page_put(page, 0, column, STYLE_PLAIN, log);
		else
			page_line(page, STYLE_PLAIN, "%s", log);
		free(log);
	}
	free(name);
}

/* An empty page that leaves room for the mark of a cut. */
static struct page excerpt_for(const struct page *page)
{
	return (struct page){.width = MAX(page->width - 2, 1)};
}

/* Adds the first lines of `text`, marks the cut if there is one, and frees it. */
static void add_excerpt(struct page *page, struct page *text, size_t lines)
{
	page_copy(page, text, 0, lines);
	if (text->lines.count > lines)
		page_append(page, STYLE_PLAIN, " %s", cut_mark());
	page_free(text);
}

static void draw_findings(const struct scope *totals, struct page *page, size_t lines)
{
	struct listing listing;
	size_t shown;

	listing_init(&listing, &finding_sheet, totals, (struct query){.order = NATURAL_ORDER});
	shown = listing_sort(&listing, 0, lines);
	for (size_t i = 0; i < shown; i++) {
		struct page text = excerpt_for(page);

		summary_finding(&text, listing.entries.items[i].row, totals->targets.count > 1);
		add_excerpt(page, &text, lines / shown + (i < lines % shown));
	}
	listing_free(&listing);
}

static uint64_t per_second(uint64_t count, uint64_t ns)
{
	if (count == UNMEASURED || !ns)
		return UNMEASURED;
	return (uint64_t)MIN((double)count * NS_PER_SECOND / (double)ns + 0.5, 1e18);
}

static void draw_rates(const struct live *live, struct page *page)
{
	uint64_t compiles = 0, compile_ns = 0, deopts = UNMEASURED, in_flight = 0;
	bool any = false;
	uint64_t ns = live->interval->duration_ns;

	ARRAY_FOR_EACH(target, &live->interval->targets) {
		if (live->only && target->id != live->only)
			continue;
		any = true;
		ARRAY_FOR_EACH(tier, &target->tiers)
			compiles += tier->compiles;
		compile_ns += target_compile_ns(target);
		figure_add(&deopts, target_deopts(target));
		in_flight += target->in_flight.count;
	}
	page_line(page, STYLE_STRONG, "Now ");
	if (!any) {
		page_append(page, STYLE_PLAIN, "exited");
		return;
	}
	page_append(page, STYLE_PLAIN, "%s compiles/s taking %s/s, %s deopts/s, %s in flight",
		    COUNT(per_second(compiles, ns)), DURATION(per_second(compile_ns, ns)),
		    COUNT(per_second(deopts, ns)), COUNT(in_flight));
}

static void draw_longest_compile(const struct scope *totals, struct page *page)
{
	const struct in_flight_row *longest = nullptr;

	ARRAY_FOR_EACH(target, &totals->targets)
		ARRAY_FOR_EACH(row, &(*target)->in_flight)
			if (!(*target)->exited &&
			    (!longest || row->elapsed_ns > longest->elapsed_ns))
				longest = row;
	if (!longest || longest->elapsed_ns < LONG_COMPILE_NS)
		return;
	page_line(page, STYLE_ALERT, "In flight for %s: ", DURATION(longest->elapsed_ns));
	page_append(page, STYLE_PLAIN, "%s, %s", SHORT_PLACE(longest->at), longest->tier);
	if (longest->phase)
		page_append(page, STYLE_PLAIN, ", %s", longest->phase);
	if (longest->alloc_bytes != UNMEASURED)
		page_append(page, STYLE_PLAIN, ", %s", BYTES(longest->alloc_bytes));
}

void live_draw_head(const struct live *live, const struct scope *totals, struct page *page,
		    int height)
{
	struct page verdict = excerpt_for(page);

	draw_title(live, totals, page);
	if (live->mode == LIVE_DETAIL || live->mode == LIVE_HELP)
		return;
	if (totals->targets.count)
		summary_verdicts(&verdict, totals, 1);
	else
		page_line(&verdict, STYLE_STRONG, "Waiting for a process with a JIT.");
	add_excerpt(page, &verdict, height < ORDINARY ? 1 : 3);
	if (height < ORDINARY || !totals->targets.count)
		return;
	draw_findings(totals, page, height < TALL ? 2 : 6);
	draw_longest_compile(totals, page);
	if (height >= TALL)
		page_gap(page);
	curve_draw(page, totals, height < TALL ? 1 : 4);
	draw_rates(live, page);
	if (height >= TALL)
		page_gap(page);
}
