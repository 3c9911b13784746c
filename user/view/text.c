#include "view/text.h"

#include <time.h>

#include "model/rows.h"
#include "model/words.h"
#include "view/chart.h"
#include "view/sheet.h"
#include "view/summary.h"

/* How many rows of each kind are shown. The JSON has them all. */
#define VERDICT_LIMIT 3
#define FINDING_LIMIT 10
#define PROCESS_LIMIT 20
#define IN_FLIGHT_LIMIT 10
#define TIER_LIMIT 32
#define PHASE_LIMIT 1000
#define HISTOGRAM_TIER_LIMIT 4
#define FUNCTION_LIMIT 15
#define DEOPT_LIMIT 10
#define CODE_LIMIT 20

#define HISTOGRAM_HEIGHT 13
#define CURVE_HEIGHT 4
#define SHORTEST_CURVE_NS (3 * NS_PER_SECOND)

/* Returns how many entries are in order at the start. */
static size_t list_first(struct listing *listing, const struct sheet *sheet,
			 const struct scope *scope, size_t limit)
{
	listing_init(listing, sheet, scope, (struct query){.order = sheet->order, .summed = true});
	return listing_sort(listing, 0, limit);
}

static void draw_heading(struct page *page, const struct listing *listing, size_t shown,
			 const char *title)
{
	page_heading(page, "%s", title);
	if (shown < listing->entries.count)
		page_append(page, STYLE_PLAIN, " (%zu of %s)", shown,
			    COUNT(listing->entries.count));
}

static void draw_entries(struct page *page, const struct listing *listing, size_t first, size_t end)
{
	struct table table = {};

	listing_set_columns(listing, &table);
	for (size_t i = first; i < end; i++)
		listing_add_cells(listing, &listing->entries.items[i], &table);
	table_draw(&table, page, -1);
	table_clear(&table);
}

static void draw_sheet(struct page *page, const struct scope *scope, const struct sheet *sheet,
		       size_t limit, const char *title)
{
	struct listing listing;
	size_t shown = list_first(&listing, sheet, scope, limit);

	if (shown) {
		draw_heading(page, &listing, shown, title);
		draw_entries(page, &listing, 0, shown);
	}
	listing_free(&listing);
}

static void draw_findings(struct page *page, const struct scope *scope)
{
	struct listing listing;
	size_t shown = list_first(&listing, &finding_sheet, scope, FINDING_LIMIT);

	for (size_t i = 0; i < shown; i++) {
		page_gap(page);
		summary_finding(page, listing.entries.items[i].row, scope->targets.count > 1);
	}
	if (shown < listing.entries.count) {
		page_gap(page);
		page_line(page, STYLE_PLAIN, "--format json has %s more.",
			  COUNT(listing.entries.count - shown));
	}
	listing_free(&listing);
}

static void draw_watch(struct page *page, const struct scope *scope)
{
	time_t start = (time_t)(scope->snapshot->start_ns / NS_PER_SECOND);
	char *name = scope_name(scope), date[64];
	struct tm parts = {};

	localtime_r(&start, &parts);
	strftime(date, sizeof(date), "%F %T %Z", &parts);
	page_heading(page, "Watched: ");
	page_wrap(page, 2, STYLE_PLAIN, "%s for %s from %s", name,
		  DURATION(scope->snapshot->duration_ns), date);
	free(name);
}

static void draw_phases(struct page *page, const struct scope *scope)
{
	struct listing listing;
	size_t shown = list_first(&listing, &phase_sheet, scope, PHASE_LIMIT);

	for (size_t first = 0, end = 1; end <= shown; end++) {
		if (end < shown && !listing.entries.items[end].is_heading)
			continue;
		if (end > first + 1) {
			page_gap(page);
			draw_entries(page, &listing, first, end);
		}
		first = end;
	}
	if (shown < listing.entries.count)
		page_line(page, STYLE_PLAIN, "  and %s more", COUNT(listing.entries.count - shown));
	if (listing.footnote)
		page_line(page, STYLE_PLAIN, "%s", listing.footnote);
	listing_free(&listing);
}

static void draw_histograms(struct page *page, const struct scope *scope)
{
	struct listing listing;
	size_t shown = list_first(&listing, &tier_sheet, scope, HISTOGRAM_TIER_LIMIT);

	for (size_t i = 0; i < shown; i++) {
		page_gap(page);
		tier_sheet.draw_charts(page, &listing.entries.items[i], HISTOGRAM_HEIGHT);
	}
	listing_free(&listing);
}

static void draw_deopts(struct page *page, const struct scope *scope)
{
	struct listing listing;
	size_t shown = list_first(&listing, &deopt_sheet, scope, DEOPT_LIMIT);

	if (shown)
		draw_heading(page, &listing, shown, "Deopts by site");
	sites_draw(page, &listing, shown);
	listing_free(&listing);
}

static bool has_rows(const struct scope *scope, int table)
{
	ARRAY_FOR_EACH(target, &scope->runtimes)
		if (rows_of(*target, &target_tables[table])->count)
			return true;
	return false;
}

void text_report(const struct snapshot *snapshot, FILE *out)
{
	struct page page = page_for(out);
	struct scope scope;

	scope_init(&scope, snapshot, 0, true);
	summary_verdicts(&page, &scope, VERDICT_LIMIT);
	draw_findings(&page, &scope);
	draw_watch(&page, &scope);
	summary_signals(&page, &scope);
	draw_sheet(&page, &scope, &in_flight_sheet, IN_FLIGHT_LIMIT, "Compiles in flight");
	if (scope.targets.count > 1)
		draw_sheet(&page, &scope, &process_sheet, PROCESS_LIMIT,
			   "Processes by compile time");
	if (snapshot->duration_ns >= SHORTEST_CURVE_NS && has_rows(&scope, ROWS_TIMELINE)) {
		page_gap(&page);
		curve_draw(&page, &scope, CURVE_HEIGHT);
	}
	draw_sheet(&page, &scope, &tier_sheet, TIER_LIMIT, "Compiles by tier");
	draw_phases(&page, &scope);
	draw_histograms(&page, &scope);
	draw_sheet(&page, &scope, &function_sheet, FUNCTION_LIMIT, "Functions by compile time");
	draw_deopts(&page, &scope);
	if (has_rows(&scope, ROWS_CODE))
		draw_sheet(&page, &scope, &code_sheet, CODE_LIMIT, "Code by tag");
	page_gap(&page);
	summary_code_caches(&page, &scope);
	summary_losses(&page, snapshot);
	summary_cost(&page, &scope);

	page_print(&page, out);
	scope_free(&scope);
	page_free(&page);
}
