/* uthash, and the one thing that it lacks. */
#ifndef JITSNOOP_HASH_H
#define JITSNOOP_HASH_H

#include <stdlib.h>
#include <uthash.h>

/* Frees a table and its items, whose handle is `hh`. Faster than deleting them one by one. */
#define HASH_FREE_ALL(table)                                                                       \
	do {                                                                                       \
		__typeof__(table) item_ = (table);                                                 \
                                                                                                   \
		HASH_CLEAR(hh, table);                                                             \
		for (void *next_; item_; item_ = next_) {                                          \
			next_ = item_->hh.next;                                                    \
			free(item_);                                                               \
		}                                                                                  \
	} while (0)

#endif
