#include "view/table.h"

#include <string.h>
#include <sys/param.h>

#include "view/safe.h"

#define GAP 2
/* One long name must not push the next column of every row far away. */
#define WIDEST_PADDED 100
#define NARROWEST_TEXT 6

static int column_count(const struct table *table)
{
	int count = 0;

	while (count < TABLE_COLUMN_LIMIT && table->columns[count].title)
		count++;
	return count;
}

void table_add(struct table *table, const char *const *cells)
{
	for (int i = 0, count = column_count(table); i < count; i++) {
		char *cell = safe_text(cells[i] ?: "");

		if (strcmp(cell, "-") != 0)
			table->columns[i].widest = MAX(table->columns[i].widest, text_width(cell));
		*ARRAY_ADD(&table->cells) = cell;
	}
}

void table_clear(struct table *table)
{
	ARRAY_FOR_EACH(cell, &table->cells)
		free(*cell);
	ARRAY_FREE(&table->cells);
}

static int title_width(const struct table *table, const struct column *column)
{
	return text_width(column->title) + (column == table->sorted);
}

/* 0 for a column that is left out. */
static int least_width(const struct table *table, const struct column *column)
{
	int width = column->widest;

	if (!width && column != table->sorted)
		return 0;
	if (column->type != COLUMN_FIGURE)
		width = MIN(width, column->least);
	return MAX(width, title_width(table, column));
}

/* Leaves columns out until the rest fit. Returns the room that is left. */
static int drop_columns(const struct table *table, int room, int *widths)
{
	const struct column *columns = table->columns;

	for (;;) {
		int needed = -GAP, worst = -1;

		for (int i = 0; i < TABLE_COLUMN_LIMIT; i++) {
			if (!widths[i])
				continue;
			needed += widths[i] + GAP;
			if (columns[i].drop && &columns[i] != table->sorted &&
			    (worst < 0 || columns[i].drop >= columns[worst].drop))
				worst = i;
		}
		if (needed <= room || worst < 0)
			return room - needed;
		widths[worst] = 0;
	}
}

/* Where the columns that must stay do not fit, the widest texts give way. */
static void squeeze(const struct table *table, int room, int *widths)
{
	for (; room < 0; room++) {
		int *widest = nullptr;

		for (int i = 0; i < TABLE_COLUMN_LIMIT; i++)
			if (table->columns[i].type != COLUMN_FIGURE &&
			    widths[i] > (widest ? *widest : NARROWEST_TEXT))
				widest = &widths[i];
		if (!widest)
			return;
		(*widest)--;
	}
}

static void lay_out(const struct table *table, int room, int *widths)
{
	int count = column_count(table), last = 0;

	for (int i = 0; i < count; i++)
		widths[i] = least_width(table, &table->columns[i]);
	room = drop_columns(table, room, widths);
	squeeze(table, room, widths);
	for (int i = 0; i < count; i++)
		last = widths[i] ? i : last;
	for (int before = 0; room > 0 && room != before;) {
		before = room;
		for (int i = 0; i < count && room; i++) {
			if (widths[i] && widths[i] < table->columns[i].widest &&
			    (i == last || widths[i] < WIDEST_PADDED)) {
				widths[i]++;
				room--;
			}
		}
	}
}

/* Cuts the start off, up to a whole package or folder if one ends in what is left. Free it. */
static char *keep_end(const char *cell, int width, char separator)
{
	char *text = text_shorten(cell, width, true), *tidy;
	const char *boundary = text_width(cell) > width ? strchr(text, separator) : nullptr;

	if (!boundary || !boundary[1])
		return text;
	tidy = must_format("%s%s", cut_mark(), boundary + 1);
	free(text);
	return tidy;
}

/* Free the result. */
static char *fit_cell(const struct column *column, const char *cell, int width)
{
	const char *place = strstr(cell, " (");
	char *name, *text;

	if (column->type == COLUMN_PATH)
		return keep_end(cell, width, '/');
	if (column->type != COLUMN_NAME || text_width(cell) <= width)
		return text_shorten(cell, width, false);
	name = must_format("%.*s", (int)(place ? (size_t)(place - cell) : strlen(cell)), cell);
	text = strchr(name, '.') || strstr(name, "::") ? keep_end(name, width, '.')
						       : text_shorten(name, width, false);
	free(name);
	return text;
}

static void draw_cell(struct page *page, const struct column *column, int width, enum style style,
		      const char *cell)
{
	char *text = fit_cell(column, cell, width);
	int padding = width - text_width(text);
	int before = column->type == COLUMN_FIGURE ? padding : 0;

	page_append(page, style, "%*s%s%*s", before, "", text, padding - before, "");
	free(text);
}

static const char *sort_mark(const struct table *table)
{
	if (locale_is_utf8())
		return table->ascending ? "▲" : "▼";
	return table->ascending ? "^" : "v";
}

/* Without cells, it draws the titles. */
static void draw_row(const struct table *table, struct page *page, const int *widths,
		     enum style style, char *const *cells)
{
	size_t row = page->lines.count;

	page_break(page);
	for (int i = 0; i < TABLE_COLUMN_LIMIT; i++) {
		const struct column *column = &table->columns[i];

		if (!widths[i])
			continue;
		if (page->lines.items[row].width)
			page_append(page, style, "%*s", GAP, "");
		if (cells) {
			draw_cell(page, column, widths[i], style, cells[i]);
		} else if (column == table->sorted) {
			char *title = must_format("%s%s", column->title, sort_mark(table));

			draw_cell(page, column, widths[i], STYLE_CHOSEN, title);
			free(title);
		} else {
			draw_cell(page, column, widths[i], style, column->title);
		}
	}
	if (table->framed)
		page_append(page, style, "%*s", page->width - page->lines.items[row].width, "");
}

void table_draw(const struct table *table, struct page *page, int chosen)
{
	int widths[TABLE_COLUMN_LIMIT] = {};
	size_t count = column_count(table);

	lay_out(table, page->width, widths);
	draw_row(table, page, widths, STYLE_TITLES, nullptr);
	for (size_t row = 0; row * count < table->cells.count; row++)
		draw_row(table, page, widths, (int)row == chosen ? STYLE_CHOSEN : STYLE_PLAIN,
			 &table->cells.items[row * count]);
}

void table_print(const struct table *table, FILE *out)
{
	struct page page = page_for(out);

	table_draw(table, &page, -1);
	page_print(&page, out);
	page_free(&page);
}
