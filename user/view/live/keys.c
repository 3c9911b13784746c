/* The keys: what they do, the bar that names them, and the help page. */
#include "view/live/live.h"

#include <curses.h>
#include <sys/param.h>

#include "model/utf8.h"

#define ESCAPE 27
#define DELETE 127
#define CONTROL(letter) ((letter) & 0x1f)
#define FAR_AWAY (1L << 40)
#define HELP_INDENT 18

void live_init(struct live *live)
{
	static const struct sheet *const sheets[SCREEN_COUNT] = {
		&process_sheet, &phase_sheet,	&function_sheet,  &deopt_sheet,
		&code_sheet,	&finding_sheet, &in_flight_sheet,
	};

	*live = (struct live){.current = 1};
	for (int i = 0; i < SCREEN_COUNT; i++)
		live->screens[i] = (struct screen){
			.sheet = sheets[i],
			.order = sheets[i]->order,
			.table.framed = true,
		};
}

/* How many rows a key moves by; 0 if it is no such key. */
static long distance_of(const struct live *live, int key)
{
	long page = (long)MAX(live->rows_in_sight, 1);

	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -page;
	case KEY_NPAGE:
		return page;
	case KEY_HOME:
	case 'g':
		return -FAR_AWAY;
	case KEY_END:
	case 'G':
		return FAR_AWAY;
	default:
		return 0;
	}
}

static void move_by(struct live *live, long distance)
{
	struct screen *screen = &live->screens[live->current];

	if (live->mode == LIVE_DETAIL || live->mode == LIVE_HELP) {
		live->scroll = MAX((long)live->scroll + distance, 0);
		return;
	}
	screen->cursor = MAX((long)screen->cursor + distance, 0);
	if (labs(distance) > 1)
		screen->top = MAX((long)screen->top + distance, 0);
	screen->follows = false;
}

static void go_to_top(struct screen *screen)
{
	screen->cursor = screen->top = 0;
	screen->follows = false;
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == DELETE || key == '\b';
}

static void edit_filter(struct live *live, int key)
{
	struct screen *screen = &live->screens[live->current];
	size_t length = strlen(screen->filter);

	if (is_enter(key) || key == ESCAPE)
		live->mode = LIVE_TABLE;
	if (key == ESCAPE || key == CONTROL('u')) {
		length = 0;
	} else if (is_backspace(key)) {
		while (length && utf8_continues(screen->filter[--length]))
			continue;
	} else if (key >= ' ' && key <= UCHAR_MAX && length < FILTER_SIZE - 1) {
		screen->filter[length++] = (char)key;
	} else {
		move_by(live, distance_of(live, key));
		return;
	}
	screen->filter[length] = '\0';
	go_to_top(screen);
}

/* To the next column that has ever held something. */
static void sort_by_next(struct screen *screen, int step)
{
	int order = screen->order;

	for (int tried = 0; tried < TABLE_COLUMN_LIMIT; tried++) {
		order = (order + step + TABLE_COLUMN_LIMIT) % TABLE_COLUMN_LIMIT;
		if (screen->table.columns[order].widest) {
			screen->order = order;
			screen->reversed = false;
			go_to_top(screen);
			return;
		}
	}
}

static void show_screen(struct live *live, int index)
{
	live->current = (index + SCREEN_COUNT) % SCREEN_COUNT;
	live->mode = LIVE_TABLE;
}

static void open_page(struct live *live, enum live_mode mode)
{
	live->mode = live->mode == mode ? LIVE_TABLE : mode;
	live->scroll = 0;
}

static void table_key(struct live *live, int key)
{
	struct screen *screen = &live->screens[live->current];

	if (is_enter(key) && live->has_chosen) {
		screen->follows = true;
		open_page(live, LIVE_DETAIL);
	} else if (key == '/' || key == KEY_F(3) || key == KEY_F(4)) {
		live->mode = LIVE_FILTER;
	} else if (key == '>' || key == '.' || key == 's' || key == KEY_F(6)) {
		sort_by_next(screen, 1);
	} else if (key == '<' || key == ',') {
		sort_by_next(screen, -1);
	} else if (key == 'r' || key == 'I') {
		screen->reversed = !screen->reversed;
		go_to_top(screen);
	} else if (key == 'a') {
		live->unfolded = !live->unfolded;
	} else if (key == 'v') {
		live->hides_preview = !live->hides_preview;
	} else if (key == 'o') {
		live->only = live->only ? 0 : live->chosen_target;
	} else if (key == ESCAPE && *screen->filter) {
		*screen->filter = '\0';
	} else if (key == ESCAPE) {
		live->only = 0;
	}
}

bool live_key(struct live *live, int key)
{
	if (live->mode == LIVE_FILTER)
		edit_filter(live, key);
	else if (key == 'q' || key == 'Q' || key == KEY_F(10))
		return false;
	else if (distance_of(live, key))
		move_by(live, distance_of(live, key));
	else if (key >= '1' && key < '1' + SCREEN_COUNT)
		show_screen(live, key - '1');
	else if (key == '\t' || key == KEY_RIGHT)
		show_screen(live, live->current + 1);
	else if (key == KEY_BTAB || key == KEY_LEFT)
		show_screen(live, live->current - 1);
	else if (key == 'p' || key == ' ')
		live->paused = !live->paused;
	else if (key == 'i' || key == 't')
		live->shows_interval = !live->shows_interval;
	else if (key == '?' || key == 'h' || key == KEY_F(1))
		open_page(live, LIVE_HELP);
	else if (live->mode == LIVE_TABLE)
		table_key(live, key);
	else if (key == ESCAPE || is_enter(key) || is_backspace(key))
		live->mode = LIVE_TABLE;
	return true;
}

/* A key that does not fit whole is left out. */
static void name_key(struct page *page, const char *key, const char *action)
{
	int used = page->lines.items[page->lines.count - 1].width;

	if (used + (int)(strlen(key) + strlen(action)) + 1 > page->width)
		return;
	page_append(page, STYLE_CHOSEN, "%s", key);
	page_append(page, STYLE_PLAIN, " %.*s", page->width - used - (int)strlen(key) - 1, action);
	if (page->lines.items[page->lines.count - 1].width + 2 <= page->width)
		page_append(page, STYLE_PLAIN, "  ");
}

void live_draw_keys(const struct live *live, struct page *page)
{
	const struct screen *screen = &live->screens[live->current];

	page_break(page);
	if (live->mode == LIVE_FILTER) {
		name_key(page, "Enter", "keep");
		name_key(page, "Esc", "clear");
		page_append(page, STYLE_STRONG, "Filter: %s_", screen->filter);
		return;
	}
	name_key(page, "q", "quit");
	name_key(page, "?", "help");
	if (live->mode == LIVE_TABLE) {
		name_key(page, "Enter", "detail");
		name_key(page, "/", "filter");
		name_key(page, "<>", "sort");
	} else {
		name_key(page, "Esc", "back");
		name_key(page, "Up Down", "scroll");
	}
	name_key(page, "p", live->paused ? "resume" : "pause");
	name_key(page, "i", live->shows_interval ? "total" : "interval");
	if (live->mode != LIVE_TABLE)
		return;
	name_key(page, "r", "reverse");
	if (live->only || (live->chosen_target && live->totals->targets.count > 1))
		name_key(page, "o", live->only ? "all processes" : "only this process");
	if (screen->sheet->is_tree)
		name_key(page, "a", live->unfolded ? "fold" : "all phases");
	name_key(page, "v", "lower pane");
	name_key(page, "Tab", "next screen");
}

static void explain(struct page *page, const char *term, const char *meaning)
{
	page_line(page, STYLE_PLAIN, "  %-*s", HELP_INDENT - 2, term);
	page_wrap(page, HELP_INDENT, STYLE_PLAIN, "%s", meaning);
}

void live_draw_help(const struct live *live, struct page *page)
{
	const struct sheet *sheet = live->screens[live->current].sheet;

	page_heading(page, "Keys");
	explain(page, "1-7 Tab arrows", "choose a screen");
	explain(page, "Up Down j k", "move; also PgUp, PgDn, Home and End");
	explain(page, "Enter", "the detail of the row; Esc goes back");
	explain(page, "/", "filter by name, file, tier or reason; Esc clears it");
	explain(page, "< > r", "sort by another column, or in reverse");
	explain(page, "i", "switch between the total and the last interval");
	explain(page, "p Space", "pause the screen; counting goes on");
	explain(page, "o", "only the process of this row, or all again");
	explain(page, "a", "show or fold the phases under 1% of their tier");
	explain(page, "v", "hide or show the lower pane");
	explain(page, "q Ctrl-C", "quit, and print the full report");
	page_heading(page, "Columns of %s", sheet->name);
	for (const struct sheet_column *column = sheet->columns; column->title; column++)
		if (column->drop != DETAIL_ONLY)
			explain(page, column->title, column->meaning);
	page_gap(page);
	page_paragraph(
		page, STYLE_PLAIN,
		"\"-\" was not measured. A narrow terminal leaves columns out; the detail has "
		"all.");
}
