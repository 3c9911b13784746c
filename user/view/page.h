/* Styled lines that fit a width. All text is made safe on its way in. */
#ifndef JITSNOOP_PAGE_H
#define JITSNOOP_PAGE_H

#include <stdio.h>

#include "model/array.h"

/* The width of output that is not a terminal: no line is cut or wrapped. */
#define PAGE_UNLIMITED 1000000

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_ALERT,
	STYLE_CHART,
	STYLE_TITLES, /* of a table's columns */
	STYLE_CHOSEN,
	STYLE_COUNT,
};

struct span {
	char *text;
	enum style style;
};

struct line {
	ARRAY(struct span) spans;
	int width;
};

struct page {
	int width;
	ARRAY(struct line) lines;
};

#define FORMAT_AT(index) __attribute__((format(printf, index, (index) + 1)))

/* An empty page, as wide as the terminal that `out` is. */
struct page page_for(FILE *out);
void page_free(struct page *page);

/* Starts a line. */
void page_line(struct page *page, enum style style, const char *format, ...) FORMAT_AT(3);
/* Starts an empty line. */
void page_break(struct page *page);
/* Goes on in the last line. */
void page_append(struct page *page, enum style style, const char *format, ...) FORMAT_AT(3);
/* Likewise, but what does not fit goes on in further lines, after `indent` spaces. */
void page_wrap(struct page *page, int indent, enum style style, const char *format, ...)
	FORMAT_AT(4);
/* Starts a line, and wraps it. */
#define page_paragraph(page, style, ...) (page_break(page), page_wrap(page, 0, style, __VA_ARGS__))
/* Goes on in any line, at `column` or else after what it holds. Adds the lines that are missing. */
void page_put(struct page *page, size_t row, int column, enum style style, const char *text);
/* Adds empty lines, or takes lines away. */
void page_set_height(struct page *page, size_t height);
/* An empty line, unless the page is empty or ends with one. */
void page_gap(struct page *page);
/* An empty line, then a line with this text. */
void page_heading(struct page *page, const char *format, ...) FORMAT_AT(2);
/* Adds up to `count` lines of another page, from its line `first`. */
void page_copy(struct page *page, const struct page *from, size_t first, size_t count);

/* NO_COLOR is not set. */
bool colour_is_wanted(void);
/* Styles show only on a terminal. */
void page_print(const struct page *page, FILE *out);

#endif
