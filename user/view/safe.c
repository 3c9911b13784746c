#include "view/safe.h"

#include <langinfo.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "model/array.h"
#include "model/utf8.h"

/* The most bytes of escape that one byte of text can turn into. */
#define ESCAPE_GROWTH 4

bool locale_is_utf8(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

/* These have no width, but change the order in which the rest of the line is shown. */
static bool sets_direction(uint32_t character)
{
	return character == 0x61c || character == 0x200e || character == 0x200f ||
	       (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

static bool can_show(uint32_t character)
{
	if (character < 0xa0)
		return character >= ' ' && character <= '~';
	return locale_is_utf8() && wcwidth((wchar_t)character) >= 0 && !sets_direction(character);
}

char *safe_text(const char *text)
{
	size_t size = strlen(text) * ESCAPE_GROWTH + 1, used = 0;
	char *safe = must_alloc(size);

	while (*text) {
		uint32_t character;
		size_t length = utf8_decode(text, SIZE_MAX, &character);

		if (length && can_show(character)) {
			memcpy(safe + used, text, length);
			used += length;
		} else if (length <= 1) {
			used += snprintf(safe + used, size - used, "\\x%02x", (uint8_t)*text);
		} else {
			used += snprintf(safe + used, size - used,
					 character > 0xffff ? "\\U%08x" : "\\u%04x", character);
		}
		text += length ? length : 1;
	}
	return safe;
}

/* Goes along the text for up to `limit` columns. Returns the bytes passed. */
static size_t measure(const char *safe, int limit, int *width)
{
	size_t bytes = 0;

	for (*width = 0; safe[bytes];) {
		uint32_t character;
		size_t length = utf8_decode(safe + bytes, SIZE_MAX, &character);
		int columns = length > 1 ? wcwidth((wchar_t)character) : 1;

		if (columns > limit - *width)
			break;
		*width += columns;
		bytes += length ? length : 1;
	}
	return bytes;
}

int text_width(const char *safe)
{
	int width;

	measure(safe, INT_MAX, &width);
	return width;
}

static size_t text_fit(const char *safe, int width)
{
	return measure(safe, width, &width);
}

const char *cut_mark(void)
{
	return locale_is_utf8() ? "…" : "~";
}

char *text_shorten(const char *safe, int width, bool cut_start)
{
	const char *mark = cut_mark();
	int excess = text_width(safe) - width;
	const char *rest;

	if (excess <= 0 || width <= 0)
		return must_format("%s", width > 0 ? safe : "");
	if (!cut_start)
		return must_format("%.*s%s", (int)text_fit(safe, width - 1), safe, mark);
	rest = safe + text_fit(safe, excess + 1);
	if (text_width(rest) >= width) /* the cut fell inside a wide character */
		rest = safe + text_fit(safe, excess + 2);
	return must_format("%s%s", mark, rest);
}

size_t text_wrap(const char *safe, int width)
{
	size_t length = text_fit(safe, width < 2 ? 2 : width);
	const char *space;

	if (!safe[length])
		return length;
	space = memrchr(safe, ' ', length + 1);
	return space && space > safe ? (size_t)(space - safe) : length;
}
