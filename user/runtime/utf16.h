/* Runtimes keep their strings in UTF-16, or in Latin-1 where that is enough. */
#ifndef JITSNOOP_UTF16_H
#define JITSNOOP_UTF16_H

#include <stddef.h>

#define UTF8_BYTES_PER_UNIT 3

/*
 * Writes `count` units of `width` 1 or 2 as UTF-8, and a NUL, whose address it returns. A NUL or
 * half a surrogate pair among them becomes U+FFFD.
 */
char *utf16_to_utf8(char *text, const void *units, size_t count, size_t width);

#endif
