/* Columns of text that line up, and that give way when the page is narrow. */
#ifndef JITSNOOP_TABLE_H
#define JITSNOOP_TABLE_H

#include "view/page.h"

#define TABLE_COLUMN_LIMIT 20

enum column_type {
	COLUMN_FIGURE, /* on the right, and never cut */
	COLUMN_TEXT,   /* cut at its end */
	COLUMN_NAME,   /* "name (place)": loses its place, then its package or else its end */
	COLUMN_PATH,   /* cut at its start */
};

struct column {
	const char *title;
	enum column_type type;
	int drop;   /* on a narrow page the highest goes first; 0 stays */
	int least;  /* text is cut to this before a column goes; 0: the title's width */
	int widest; /* cell so far; 0 while all are "" or "-", and then the column is left out */
};

/* Set the first columns' titles and types, and leave the rest all zeros. */
struct table {
	struct column columns[TABLE_COLUMN_LIMIT];
	const struct column *sorted; /* is marked, and stays; may be nullptr */
	bool ascending;
	bool framed; /* the titles and the chosen row are bars across the page */
	ARRAY(char *) cells;
};

/* One text for each column. nullptr is an empty cell. */
void table_add(struct table *table, const char *const *cells);
/* Adds the titles and the rows to a page. `chosen` is a row's index, or -1. */
void table_draw(const struct table *table, struct page *page, int chosen);
/* Draws it on a page of its own and prints that. */
void table_print(const struct table *table, FILE *out);
/* Frees the rows. The columns keep their widths, so that a table that is filled again is steady. */
void table_clear(struct table *table);

#endif
