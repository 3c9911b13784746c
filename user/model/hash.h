/* uthash, tuned for large tables. */
#ifndef JITSNOOP_HASH_H
#define JITSNOOP_HASH_H

#include <stdlib.h>
#include <uthash.h>

/* Shorter chains: in a large table each link is a cache miss. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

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
