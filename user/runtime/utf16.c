#include "runtime/utf16.h"

#include <stdint.h>

#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define REPLACEMENT 0xfffd

static uint32_t unit_at(const uint8_t *units, size_t index, size_t width)
{
	return width == 1 ? units[index] : units[2 * index] | units[2 * index + 1] << 8;
}

char *utf16_to_utf8(char *text, const void *units, size_t count, size_t width)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};

	for (size_t i = 0; i < count; i++) {
		uint32_t code = unit_at(units, i, width);
		int rest;

		if (code >> 10 == HIGH_SURROGATE >> 10 && i + 1 < count &&
		    unit_at(units, i + 1, width) >> 10 == LOW_SURROGATE >> 10)
			code = 0x10000 +
			       ((code & 0x3ff) << 10 | (unit_at(units, ++i, width) & 0x3ff));
		else if (!code || code >> 11 == HIGH_SURROGATE >> 11)
			code = REPLACEMENT;
		rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
		*text++ = (char)(leads[rest] | code >> 6 * rest);
		while (rest--)
			*text++ = (char)(0x80 | (code >> 6 * rest & 0x3f));
	}
	*text = '\0';
	return text;
}
