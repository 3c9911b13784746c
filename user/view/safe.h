/*
 * Text from a target, on a terminal. What could act on the terminal, or cannot be shown in the
 * locale, becomes an escape such as \x1b or \u202e. The program must have called setlocale().
 */
#ifndef JITSNOOP_SAFE_H
#define JITSNOOP_SAFE_H

#include <stddef.h>

bool locale_is_utf8(void);

/* A copy that is safe to print. Free it. The functions below take such text. */
char *safe_text(const char *text);

/* Stands where text is cut off. */
const char *cut_mark(void);
/* In terminal columns. */
int text_width(const char *safe);
/* A copy that fits in `width` columns, with a mark where its start or end is cut off. Free it. */
char *text_shorten(const char *safe, int width, bool cut_start);
/* The bytes for a line of `width` columns, up to a space if possible. 0 only for empty text. */
size_t text_wrap(const char *safe, int width);

#endif
