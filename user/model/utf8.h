/* Names are UTF-8 in every locale, so libc's mbrtowc() cannot read them. */
#ifndef JITSNOOP_UTF8_H
#define JITSNOOP_UTF8_H

#include <stddef.h>
#include <stdint.h>

static inline bool utf8_continues(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The length of the character at `text`, or 0 if RFC 3629 does not allow it. A NUL ends it too. */
static inline size_t utf8_decode(const char *text, size_t left, uint32_t *character)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	size_t length;

	*character = (unsigned char)*text;
	if (*character < 0x80)
		return 1;
	length = __builtin_clz(~(*character << 24));
	if (length < 2 || length > 4 || length > left)
		return 0;
	*character &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if (!utf8_continues(text[i]))
			return 0;
		*character = *character << 6 | (text[i] & 0x3f);
	}
	if (*character < smallest[length] || *character > 0x10ffff ||
	    (*character >= 0xd800 && *character <= 0xdfff))
		return 0;
	return length;
}

#endif
