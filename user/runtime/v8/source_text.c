#include "runtime/v8/source_text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define REPLACEMENT 0xfffd
#define CHUNK 16384  /* units */
#define LOOKAHEAD 32 /* enough for the key of a comment */
#define NAME_WINDOW 128

void units_widen(uint16_t *units, const void *characters, size_t count, size_t width)
{
	if (width == 2) {
		memmove(units, characters, count * 2);
		return;
	}
	/* From the end, so that it works in place. */
	while (count--)
		units[count] = ((const uint8_t *)characters)[count];
}

char *units_to_utf8(const uint16_t *units, size_t count)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	char *text = must_resize(NULL, count + 1, 3), *end = text;

	for (size_t i = 0; i < count; i++) {
		uint32_t code = units[i];
		int rest;

		if (code >> 10 == 0xd800 >> 10 && i + 1 < count &&
		    units[i + 1] >> 10 == 0xdc00 >> 10)
			code = 0x10000 + ((code & 0x3ff) << 10 | (units[++i] & 0x3ff));
		else if (!code || code >> 11 == 0xd800 >> 11)
			code = REPLACEMENT;
		rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
		*end++ = (char)(leads[rest] | code >> 6 * rest);
		while (rest--)
			*end++ = (char)(0x80 | (code >> 6 * rest & 0x3f));
	}
	*end = '\0';
	return text;
}

/* A malformed sequence counts as one replacement. Where Node's count differs, so do the lengths. */
void source_text_from_utf8(struct source_text *text, const char *bytes, size_t size)
{
	uint16_t *units = must_resize(NULL, size + 1, sizeof(*units));
	const uint8_t *at = (const uint8_t *)bytes, *end = at + size;
	uint32_t count = 0;

	while (at < end) {
		uint32_t code = *at++;
		int rest = (code >= 0xc2) + (code >= 0xe0) + (code >= 0xf0);

		if (code >= 0x80)
			code = rest ? code & 0x3f >> rest : REPLACEMENT;
		for (; rest && at < end && (*at & 0xc0) == 0x80; rest--)
			code = code << 6 | (*at++ & 0x3f);
		if (rest || code > 0x10ffff)
			code = REPLACEMENT;
		if (code >= 0x10000) {
			units[count++] = 0xd800 | (code - 0x10000) >> 10;
			code = 0xdc00 | (code & 0x3ff);
		}
		units[count++] = code;
	}
	*text = (struct source_text){.copy = units, .width = 2, .length = count};
}

int source_text_read(const struct source_text *text, struct text_span span, uint16_t *units)
{
	uint64_t address = text->address + (uint64_t)span.from * text->width;
	size_t size = (size_t)span.count * text->width;
	int error = 0;

	if (span.from > text->length || span.count > text->length - span.from)
		return -ERANGE;
	if (text->copy)
		memcpy(units, text->copy + span.from, size);
	else if (text->image)
		error = image_read(text->image, address, units, size);
	else
		error = process_read(text->process, address, units, size);
	if (!error && text->width == 1)
		units_widen(units, units, span.count, 1);
	return error;
}

char *source_text_utf8(const struct source_text *text, struct text_span span)
{
	uint16_t *units = must_resize(NULL, span.count + 1UL, sizeof(*units));
	char *utf8 = source_text_read(text, span, units) ? NULL : units_to_utf8(units, span.count);

	free(units);
	return utf8;
}

/* The length of the ASCII word if the units start with it, else 0. They end with a 0. */
static size_t starts_with(const uint16_t *units, const char *word)
{
	size_t length = 0;

	for (; word[length]; length++)
		if (units[length] != word[length])
			return 0;
	return length;
}

static bool ends_line(uint16_t unit)
{
	return unit == '\n' || unit == '\r' || (unit | 1) == 0x2029;
}

struct scan {
	struct outline *outline;
	struct text_span *value; /* of the comment that is being passed */
};

static void scan_comment(struct scan *scan, const uint16_t *units, uint32_t position)
{
	size_t length;

	if (!starts_with(units, "//# ") && !starts_with(units, "//@ "))
		return;
	length = starts_with(units + 4, "sourceURL=");
	scan->value = length ? &scan->outline->url : NULL;
	if (!length) {
		length = starts_with(units + 4, "sourceMappingURL=");
		scan->value = length ? &scan->outline->map_url : NULL;
	}
	if (length)
		*scan->value = (struct text_span){position + 4 + length, 0};
}

/* A value with a quote in it was part of a string, as in a compiler that writes such comments. */
static void scan_value(struct scan *scan, uint16_t unit, uint32_t position)
{
	struct text_span *value = scan->value;

	if (position < value->from)
		return;
	if (unit == '"' || unit == '\'' || unit == '`') {
		value->count = 0;
		scan->value = NULL;
	} else if (ends_line(unit)) {
		scan->value = NULL;
	} else if (unit > ' ') {
		value->from = value->count ? value->from : position;
		value->count = position + 1 - value->from;
	}
}

static void scan_chunk(struct scan *scan, const uint16_t *units, struct text_span span)
{
	for (uint32_t i = 0; i < span.count; i++) {
		uint16_t unit = units[i];

		if (scan->value)
			scan_value(scan, unit, span.from + i);
		else if (unit == '/')
			scan_comment(scan, units + i, span.from + i);
		if (ends_line(unit) && (unit != '\r' || units[i + 1] != '\n'))
			*ARRAY_ADD(&scan->outline->line_starts) = span.from + i + 1;
	}
}

int source_text_outline(const struct source_text *text, size_t line_limit, struct outline *outline)
{
	uint16_t *units = must_resize(NULL, CHUNK + LOOKAHEAD + 1, sizeof(*units));
	struct scan scan = {.outline = outline};
	int error = 0;

	*outline = (struct outline){0};
	*ARRAY_ADD(&outline->line_starts) = 0;
	for (uint64_t from = 0; from < text->length && !error; from += CHUNK) {
		uint32_t left = text->length - from;
		struct text_span span = {from, left < CHUNK + LOOKAHEAD ? left : CHUNK + LOOKAHEAD};

		error = source_text_read(text, span, units);
		if (error)
			break;
		units[span.count] = 0;
		span.count = left < CHUNK ? left : CHUNK;
		scan_chunk(&scan, units, span);
		if (outline->line_starts.count > line_limit)
			error = -E2BIG;
	}
	free(units);
	if (error) {
		ARRAY_FREE(&outline->line_starts);
		return error;
	}
	outline->line_starts.capacity = outline->line_starts.count;
	outline->line_starts.items = must_resize(outline->line_starts.items,
						 outline->line_starts.count, sizeof(uint32_t));
	return 0;
}

void outline_locate(const struct outline *outline, uint32_t position, uint32_t *line,
		    uint32_t *column)
{
	size_t low = 0, high = outline->line_starts.count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (outline->line_starts.items[middle] <= position)
			low = middle;
		else
			high = middle;
	}
	*line = low;
	*column = position - outline->line_starts.items[low];
}

static bool is_in_word(uint16_t unit)
{
	return unit >= 0x80 || isalnum(unit) || unit == '_' || unit == '$' || unit == '#';
}

static bool is_word(const uint16_t *units, size_t count, const char *word)
{
	return count == strlen(word) && starts_with(units, word);
}

int64_t source_text_find_name(const struct source_text *text, uint32_t position, const char *name)
{
	uint32_t count = position < NAME_WINDOW ? position : NAME_WINDOW;
	struct text_span span = {position - count, count};
	uint16_t units[NAME_WINDOW];

	if (source_text_read(text, span, units))
		return -1;
	for (uint32_t end = count, start;; end = start) {
		while (end && units[end - 1] < 0x80 && strchr(" \t\r\n=:*{", units[end - 1]))
			end--;
		for (start = end; start && is_in_word(units[start - 1]);)
			start--;
		if (is_word(units + start, end - start, name))
			return span.from + start;
		if (!is_word(units + start, end - start, "function") &&
		    !is_word(units + start, end - start, "async") &&
		    !is_word(units + start, end - start, "constructor") &&
		    !is_word(units + start, end - start, "class"))
			return -1;
	}
}
