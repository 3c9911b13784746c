/* What `top` shows and what its keys do. It draws on a page and knows no terminal. */
#ifndef JITSNOOP_LIVE_H
#define JITSNOOP_LIVE_H

#include "view/sheet.h"

#define SCREEN_COUNT 7
#define FILTER_SIZE 128

struct screen {
	const struct sheet *sheet;
	int order;
	bool reversed;
	char filter[FILTER_SIZE];
	size_t top;	 /* the first row in sight */
	size_t cursor;	 /* may lie past the end, until the next drawing */
	bool follows;	 /* the cursor stays with the row `chosen`, wherever that moves */
	uint64_t chosen; /* an entry's id */
	struct table table;
};

enum live_mode {
	LIVE_TABLE,
	LIVE_FILTER, /* the table, while a filter is typed */
	LIVE_DETAIL,
	LIVE_HELP,
};

struct live {
	/* The caller sets these, and leaves them as they are while `paused`. */
	const struct snapshot *totals;
	const struct snapshot *interval;
	const char *log; /* where a launched command's output goes, or nullptr */

	struct screen screens[SCREEN_COUNT];
	int current;
	enum live_mode mode;
	bool paused;
	bool shows_interval;
	bool unfolded;
	bool hides_preview;
	uint32_t only; /* a target's id, or 0 for all */
	size_t scroll; /* of the detail or the help */

	/* As of the last drawing. */
	size_t rows_in_sight;
	bool has_chosen;
	uint32_t chosen_target;
};

void live_init(struct live *live);
/* Takes a byte or a key code of ncurses. False to quit. Draw before the next key. */
bool live_key(struct live *live, int key);
/* Fills an empty page, whose width is set, with exactly `height` lines. */
void live_draw(struct live *live, struct page *page, int height);

/* The parts of the screen. */
void live_draw_head(const struct live *live, const struct scope *totals, struct page *page,
		    int height);
void live_draw_keys(const struct live *live, struct page *page);
void live_draw_help(const struct live *live, struct page *page);

#endif
