#include "view/page.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "view/safe.h"

/* Text that is wrapped gets at least this many columns in a line. */
#define LEAST_WRAP 10

#define FORMAT_SAFELY(safe, format)                                                                \
	do {                                                                                       \
		va_list arguments;                                                                 \
                                                                                                   \
		va_start(arguments, format);                                                       \
		(safe) = format_safely(format, arguments);                                         \
		va_end(arguments);                                                                 \
	} while (0)

static char *format_safely(const char *format, va_list arguments)
{
	char *text = must_vformat(format, arguments);
	char *safe = safe_text(text);

	free(text);
	return safe;
}

struct page page_for(FILE *out)
{
	struct winsize size;

	if (ioctl(fileno(out), TIOCGWINSZ, &size) || !size.ws_col)
		return (struct page){.width = PAGE_UNLIMITED};
	return (struct page){.width = size.ws_col};
}

void page_set_height(struct page *page, size_t height)
{
	while (page->lines.count < height)
		(void)ARRAY_ADD(&page->lines);
	while (page->lines.count > height) {
		struct line *line = &page->lines.items[--page->lines.count];

		ARRAY_FOR_EACH(span, &line->spans)
			free(span->text);
		ARRAY_FREE(&line->spans);
	}
}

void page_free(struct page *page)
{
	page_set_height(page, 0);
	ARRAY_FREE(&page->lines);
}

static struct line *line_at(struct page *page, size_t row)
{
	if (row >= page->lines.count)
		page_set_height(page, row + 1);
	return &page->lines.items[row];
}

static struct line *new_line(struct page *page)
{
	return line_at(page, page->lines.count);
}

static struct line *last_line(struct page *page)
{
	return line_at(page, page->lines.count ? page->lines.count - 1 : 0);
}

/* Takes `safe` over. */
static void add_span(const struct page *page, struct line *line, enum style style, char *safe)
{
	char *fitted = text_shorten(safe, page->width - line->width, false);

	free(safe);
	line->width += text_width(fitted);
	*ARRAY_ADD(&line->spans) = (struct span){fitted, style};
}

static void pad(const struct page *page, struct line *line, int column)
{
	if (column > page->width)
		column = page->width;
	if (column > line->width)
		add_span(page, line, STYLE_PLAIN, must_format("%*s", column - line->width, ""));
}

void page_line(struct page *page, enum style style, const char *format, ...)
{
	char *safe;

	FORMAT_SAFELY(safe, format);
	add_span(page, new_line(page), style, safe);
}

void page_break(struct page *page)
{
	new_line(page);
}

void page_append(struct page *page, enum style style, const char *format, ...)
{
	char *safe;

	FORMAT_SAFELY(safe, format);
	add_span(page, last_line(page), style, safe);
}

void page_wrap(struct page *page, int indent, enum style style, const char *format, ...)
{
	struct line *line = last_line(page);
	char *safe;

	FORMAT_SAFELY(safe, format);
	if (indent > page->width - LEAST_WRAP)
		indent = 0;
	for (const char *rest = safe; *rest;) {
		size_t length;

		if (rest > safe || (line->width && page->width - line->width < LEAST_WRAP)) {
			line = new_line(page);
			pad(page, line, indent);
		}
		length = text_wrap(rest, page->width - line->width);
		add_span(page, line, style, must_format("%.*s", (int)length, rest));
		rest += length + strspn(rest + length, " ");
	}
	free(safe);
}

void page_put(struct page *page, size_t row, int column, enum style style, const char *text)
{
	struct line *line = line_at(page, row);

	pad(page, line, column);
	add_span(page, line, style, safe_text(text));
}

void page_gap(struct page *page)
{
	if (page->lines.count && last_line(page)->width)
		new_line(page);
}

void page_heading(struct page *page, const char *format, ...)
{
	char *safe;

	FORMAT_SAFELY(safe, format);
	page_gap(page);
	add_span(page, new_line(page), STYLE_STRONG, safe);
}

void page_copy(struct page *page, const struct page *from, size_t first, size_t count)
{
	for (size_t row = first; row < from->lines.count && row - first < count; row++) {
		struct line *line = new_line(page);

		ARRAY_FOR_EACH(span, &from->lines.items[row].spans)
			add_span(page, line, span->style, must_format("%s", span->text));
	}
}

bool colour_is_wanted(void)
{
	const char *setting = getenv("NO_COLOR");

	return !setting || !*setting;
}

static void print_line(const struct line *line, bool styled, FILE *out)
{
	static const char *const codes[STYLE_COUNT] = {
		[STYLE_STRONG] = "1",
		[STYLE_ALERT] = "1;31",
		[STYLE_CHART] = "36",
	};
	int spaces = 0; /* held back, so that no line ends with one */

	ARRAY_FOR_EACH(span, &line->spans) {
		int length = (int)strlen(span->text), kept = length;

		while (kept && span->text[kept - 1] == ' ')
			kept--;
		if (kept && styled && codes[span->style])
			fprintf(out, "%*s\033[%sm%.*s\033[m", spaces, "", codes[span->style], kept,
				span->text);
		else if (kept)
			fprintf(out, "%*s%.*s", spaces, "", kept, span->text);
		spaces = (kept ? 0 : spaces) + length - kept;
	}
	fputc('\n', out);
}

void page_print(const struct page *page, FILE *out)
{
	const char *terminal = getenv("TERM");
	bool styled = isatty(fileno(out)) && colour_is_wanted() && terminal &&
		      strcmp(terminal, "dumb") != 0;

	ARRAY_FOR_EACH(line, &page->lines)
		print_line(line, styled, out);
}
