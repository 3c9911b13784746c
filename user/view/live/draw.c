/* The body of the live screen: the table with its lower pane, a row's detail, or the help. */
#include "view/live/live.h"

#include <sys/param.h>

#include "model/words.h"
#include "view/summary.h"

/* Bodies of at least these heights have a lower pane for histograms, and for any row. */
#define CHARTS_FROM 12
#define PREVIEW_FROM 28
#define SHORTEST_PANE 3
#define TALLEST_PANE 16
#define TABLE_FRAME 2 /* its titles and its footer */

static void draw_tabs(const struct live *live, struct page *page)
{
	bool narrow = page->width < 78;

	page_break(page);
	for (int i = 0; i < SCREEN_COUNT; i++) {
		const char *name = live->screens[i].sheet->name;

		if (i == live->current)
			page_append(page, STYLE_CHOSEN, "[%d %s]", i + 1, name);
		else
			page_append(page, STYLE_PLAIN, " %d%s%s ", i + 1, narrow ? "" : " ",
				    narrow ? "" : name);
	}
}

/* Frees `text`. */
static void draw_scrolled(struct live *live, struct page *text, struct page *page, size_t height)
{
	size_t count = text->lines.count;
	size_t shown = count > height && height > 1 ? height - 1 : height;

	live->rows_in_sight = shown;
	live->scroll = MIN(live->scroll, count > shown ? count - shown : 0);
	page_copy(page, text, live->scroll, shown);
	if (live->scroll + shown < count)
		page_line(page, STYLE_CHART, "-- %zu more below --", count - shown - live->scroll);
	page_free(text);
}

static void draw_detail(struct live *live, const struct listing *listing, struct page *page,
			size_t height)
{
	struct page text = {.width = page->width};

	ARRAY_FOR_EACH(entry, &listing->entries)
		if (entry->id == live->screens[live->current].chosen && !text.lines.count)
			listing_describe(listing, entry, &text);
	if (!text.lines.count)
		page_line(&text, STYLE_PLAIN, "%s",
			  live->shows_interval ? "Nothing for this row in the last interval."
					       : "This row is gone.");
	draw_scrolled(live, &text, page, height);
}

/* Keeps the cursor on a row, and that row in sight. */
static void place_cursor(struct screen *screen, const struct listing *listing, size_t rows)
{
	size_t count = listing->entries.count;

	if (screen->follows)
		listing_position(listing, screen->chosen, &screen->cursor);
	screen->cursor = MIN(screen->cursor, count - 1);
	screen->top = MIN(screen->top, MIN(screen->cursor, count > rows ? count - rows : 0));
	if (screen->cursor >= screen->top + rows)
		screen->top = screen->cursor - rows + 1;
}

/* The pane also takes what the rows leave empty. */
static size_t pane_height(const struct live *live, const struct listing *listing, size_t height)
{
	size_t needed = listing->entries.count + TABLE_FRAME;
	size_t pane = height > needed ? height - needed : 0;

	if (live->hides_preview)
		return 0;
	if (listing->sheet->draw_charts && height >= CHARTS_FROM)
		pane = MAX(pane, height * 2 / 5);
	else if (height >= PREVIEW_FROM)
		pane = MAX(pane, height / 4);
	return pane < SHORTEST_PANE ? 0 : MIN(pane, TALLEST_PANE);
}

/* The first reason for which a target lacks the sheet's signal, or nullptr. */
static const char *why_unavailable(const struct listing *listing)
{
	ARRAY_FOR_EACH(target, &listing->scope->targets)
		if ((*target)->signals[listing->sheet->signal])
			return (*target)->signals[listing->sheet->signal];
	return nullptr;
}

/* The line under the table. */
static void draw_footer(const struct screen *screen, const struct listing *listing,
			struct page *page)
{
	const char *reason = why_unavailable(listing);

	page_line(page, STYLE_CHART, "-- %s of %s", COUNT(screen->cursor + 1),
		  COUNT(listing->entries.count));
	if (*screen->filter)
		page_append(page, STYLE_ALERT, " with \"%s\"", screen->filter);
	page_append(page, STYLE_CHART, " -- ");
	if (reason)
		page_append(page, STYLE_PLAIN, "%s unavailable: %s",
			    signal_names[listing->sheet->signal], reason);
	else if (listing->footnote)
		page_append(page, STYLE_PLAIN, "%s", listing->footnote);
}

static void draw_table(struct live *live, struct listing *listing, struct page *page, size_t height)
{
	struct screen *screen = &live->screens[live->current];
	size_t pane = pane_height(live, listing, height), start = page->lines.count;
	size_t rows = MAX(height - pane, TABLE_FRAME + 1) - TABLE_FRAME, shown;
	const struct entry *chosen;

	place_cursor(screen, listing, rows);
	shown = listing_sort(listing, screen->top, rows);
	chosen = &listing->entries.items[screen->cursor];
	screen->chosen = chosen->id;
	screen->follows = screen->cursor > 0; /* at the top one wants to see the first, whichever */
	live->rows_in_sight = rows;
	live->has_chosen = true;
	live->chosen_target = chosen->target ? chosen->target->id : 0;

	listing_set_columns(listing, &screen->table);
	for (size_t i = 0; i < shown; i++)
		listing_add_cells(listing, &listing->entries.items[screen->top + i],
				  &screen->table);
	table_draw(&screen->table, page, (int)(screen->cursor - screen->top));
	table_clear(&screen->table);
	page_set_height(page, start + 1 + rows);
	draw_footer(screen, listing, page);
	if (pane)
		listing_preview(listing, chosen, page, (int)pane);
}

static void draw_no_rows(const struct live *live, const struct listing *listing, struct page *page)
{
	const char *filter = listing->query.filter;

	page_gap(page);
	if (*filter)
		page_line(page, STYLE_PLAIN, "No row has \"%s\". Esc clears the filter.", filter);
	else if (why_unavailable(listing))
		summary_signals(page, listing->scope);
	else if (listing->scope->snapshot == live->interval)
		page_line(page, STYLE_PLAIN, "Nothing in the last interval. i shows the total.");
	else
		page_line(page, STYLE_PLAIN, "%s", listing->sheet->when_empty);
}

static void draw_sheet(struct live *live, const struct scope *scope, struct page *page,
		       size_t height)
{
	const struct screen *screen = &live->screens[live->current];
	struct listing listing;

	listing_init(&listing, screen->sheet, scope,
		     (struct query){
			     .order = screen->order,
			     .reversed = screen->reversed,
			     .unfolded = live->unfolded,
			     .filter = screen->filter,
		     });
	live->has_chosen = false;
	live->chosen_target = 0;
	if (live->mode == LIVE_DETAIL)
		draw_detail(live, &listing, page, height);
	else if (listing.entries.count)
		draw_table(live, &listing, page, height);
	else
		draw_no_rows(live, &listing, page);
	listing_free(&listing);
}

static void draw_body(struct live *live, const struct scope *totals, struct page *page,
		      size_t height)
{
	if (live->mode == LIVE_HELP) {
		struct page text = {.width = page->width};

		live_draw_help(live, &text);
		page_gap(&text);
		summary_signals(&text, totals);
		summary_losses(&text, live->totals);
		summary_cost(&text, totals);
		draw_scrolled(live, &text, page, height);
	} else if (live->shows_interval && live->screens[live->current].sheet != &finding_sheet) {
		struct scope interval;

		scope_init(&interval, live->interval, live->only, false);
		draw_sheet(live, &interval, page, height);
		scope_free(&interval);
	} else {
		draw_sheet(live, totals, page, height);
	}
}

void live_draw(struct live *live, struct page *page, int height)
{
	size_t above_keys = MAX(height, 1) - 1;
	struct scope totals;

	scope_init(&totals, live->totals, live->only, false);
	if (live->only && !totals.targets.count) {
		live->only = 0;
		scope_init(&totals, live->totals, 0, false);
	}
	live_draw_head(live, &totals, page, height);
	draw_tabs(live, page);
	if (page->lines.count < above_keys)
		draw_body(live, &totals, page, above_keys - page->lines.count);
	page_set_height(page, above_keys);
	live_draw_keys(live, page);
	scope_free(&totals);
}
