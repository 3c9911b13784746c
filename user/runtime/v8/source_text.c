#include "runtime/v8/source_text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "model/utf8.h"
#include "runtime/utf16.h"

#define REPLACEMENT 0xfffd
#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029
#define CHUNK 16384  /* units */
#define LOOKAHEAD 32 /* enough for the key of a comment */
#define NAME_WINDOW 128

/* A malformed byte counts as one replacement. Where Node's count differs, so do the lengths. */
void source_text_from_utf8(struct source_text *text, const char *bytes, size_t size)
{
	uint16_t *units = must_resize(nullptr, size + 1, sizeof(*units));
	uint32_t count = 0;

	for (size_t at = 0; at < size;) {
		uint32_t code;
		size_t length = utf8_decode(bytes + at, size - at, &code);

		at += length ? length : 1;
		if (!length)
			code = REPLACEMENT;
		if (code >= 0x10000) {
			units[count++] = 0xd800 | (code - 0x10000) >> 10;
			code = 0xdc00 | (code & 0x3ff);
		}
		units[count++] = code;
	}
	*text = (struct source_text){.copy = units, .width = 2, .length = count};
}

/* The characters as they are stored. */
static int read_span(const struct source_text *text, struct text_span span, void *characters)
{
	uint64_t address = text->address + (uint64_t)span.from * text->width;
	size_t size = (size_t)span.count * text->width;

	if (span.from > text->length || span.count > text->length - span.from)
		return -ERANGE;
	if (text->copy) {
		memcpy(characters, text->copy + span.from, size);
		return 0;
	}
	return text->image ? image_read(text->image, address, characters, size)
			   : process_read(text->process, address, characters, size);
}

/*
 * One byte for each unit and a NUL, so that libc can search them. What lies beyond Latin-1 becomes
 * a newline or 0xff. `bytes` needs room for two bytes a unit.
 */
static int read_narrowed(const struct source_text *text, struct text_span span, char *bytes)
{
	int error = read_span(text, span, bytes);

	for (size_t i = 0; !error && text->width == 2 && i < span.count; i++) {
		uint16_t unit;

		memcpy(&unit, bytes + 2 * i, sizeof(unit));
		if (unit == LINE_SEPARATOR || unit == PARAGRAPH_SEPARATOR) {
			unit = '\n';
			if (i && bytes[i - 1] == '\r')
				bytes[i - 1] = '\n'; /* the two must not pass for one line end */
		}
		bytes[i] = (char)(unit > 0xff ? 0xff : unit);
	}
	bytes[span.count] = '\0';
	return error;
}

char *source_text_word(const struct source_text *text, struct text_span span)
{
	char *word = must_resize(nullptr, span.count + 1UL, UTF8_BYTES_PER_UNIT), *end = word;
	uint16_t units[CHUNK];
	size_t blanks;

	*end = '\0';
	while (span.count) {
		struct text_span part = {span.from, MIN(span.count, CHUNK)};

		if (read_span(text, part, units)) {
			free(word);
			return nullptr;
		}
		end = utf16_to_utf8(end, units, part.count, text->width);
		span = (struct text_span){span.from + part.count, span.count - part.count};
	}
	while (end > word && isblank((unsigned char)end[-1]))
		*--end = '\0';
	blanks = strspn(word, " \t");
	return memmove(word, word + blanks, end - word - blanks + 1);
}

/* If a comment that names a URL starts here, the span that is to hold it. */
static struct text_span *comment_open(struct outline *outline, const char *at, uint32_t position)
{
	static const char url[] = " sourceURL=", map_url[] = " sourceMappingURL=";
	struct text_span *value;

	if (at[1] != '/' || (at[2] != '#' && at[2] != '@'))
		return nullptr;
	if (!strncmp(at + 3, url, strlen(url)))
		value = &outline->url;
	else if (!strncmp(at + 3, map_url, strlen(map_url)))
		value = &outline->map_url;
	else
		return nullptr;
	*value = (struct text_span){position + 3 + strlen(value == &outline->url ? url : map_url),
				    0};
	return value;
}

/* `value` is that of the comment that is open. Returns the one that is open afterwards. */
static struct text_span *scan_chunk(struct outline *outline, const char *bytes,
				    struct text_span span, struct text_span *value)
{
	for (size_t i = 0; (i += strcspn(bytes + i, value ? "\r\n\"'`" : "\r\n/")) < span.count;
	     i++) {
		bool ends_line = bytes[i] == '\r' || bytes[i] == '\n';
		uint32_t position = span.from + i;

		/* A quote shows that the comment was only the text of a string. */
		if (value && ends_line)
			value->count = position - value->from;
		value = bytes[i] == '/' ? comment_open(outline, bytes + i, position) : nullptr;
		if (ends_line && (bytes[i] == '\n' || bytes[i + 1] != '\n'))
			*ARRAY_ADD(&outline->line_starts) = position + 1;
	}
	return value;
}

int source_text_outline(const struct source_text *text, size_t line_limit, struct outline *outline)
{
	char bytes[2 * (CHUNK + LOOKAHEAD)];
	struct text_span *value = nullptr;
	int error = 0;

	*outline = (struct outline){};
	*ARRAY_ADD(&outline->line_starts) = 0;
	for (uint64_t from = 0; from < text->length && !error; from += CHUNK) {
		uint32_t left = text->length - from;

		error = read_narrowed(text, (struct text_span){from, MIN(left, CHUNK + LOOKAHEAD)},
				      bytes);
		if (!error)
			value = scan_chunk(outline, bytes,
					   (struct text_span){from, MIN(left, CHUNK)}, value);
		if (outline->line_starts.count > line_limit)
			error = -E2BIG;
	}
	if (value)
		value->count = text->length - value->from;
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

static bool is_in_word(unsigned char letter)
{
	return letter >= 0x80 || isalnum(letter) || letter == '_' || letter == '$' || letter == '#';
}

int64_t source_text_find_name(const struct source_text *text, uint32_t position, const char *name)
{
	struct text_span span = {position - MIN(position, NAME_WINDOW), MIN(position, NAME_WINDOW)};
	char bytes[2 * NAME_WINDOW], *word = bytes + span.count;

	if (read_narrowed(text, span, bytes))
		return -1;
	do {
		while (word > bytes && strchr(" \t\r\n=:*{", word[-1]))
			word--;
		*word = '\0';
		while (word > bytes && is_in_word(word[-1]))
			word--;
		if (!strcmp(word, name))
			return span.from + (word - bytes);
	} while (!strcmp(word, "function") || !strcmp(word, "async") ||
		 !strcmp(word, "constructor") || !strcmp(word, "class"));
	return -1;
}
