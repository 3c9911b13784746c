/* The whole terminal, through ncurses. It is given back at exit() and at a fatal signal too. */
#ifndef JITSNOOP_TERMINAL_H
#define JITSNOOP_TERMINAL_H

#include "view/page.h"

/* Standard output is a terminal that can be drawn on, and that has keys for us. */
bool terminal_is_usable(void);

/*
 * Returns the descriptor that keys come from. What goes to standard error is held back until the
 * terminal is closed. Handle SIGWINCH, SIGINT and SIGTERM first, or ncurses will.
 */
int terminal_open(void);
void terminal_close(void);

/* Takes up the terminal's size of the moment. Returns an empty page as wide as that. */
struct page terminal_page(int *height);
void terminal_show(const struct page *page);
/* The next key, or a negative number if none waits. */
int terminal_key(void);

#endif
