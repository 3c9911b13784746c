/*
 * Text from a target, on a terminal. What could act on the terminal, or cannot be shown in the
 * locale, becomes an escape such as \x1b or \u202e. The program must have called setlocale().
 */
#ifndef JITSNOOP_SAFE_H
#define JITSNOOP_SAFE_H

#include <stdbool.h>
#include <stdio.h>

bool locale_is_utf8(void);

/* A copy that is safe to print. Free it. The functions below `print_safe` take such text. */
char *safe_text(const char *text);
void print_safe(FILE *out, const char *text);

/* In terminal columns. */
int text_width(const char *safe);
/* The length in bytes of the longest start of the text that fits in `width` columns. */
size_t text_fit(const char *safe, int width);
/* Likewise, but it ends at a space if one is in reach. It is 0 only for empty text. */
size_t text_wrap(const char *safe, int width);

#endif
