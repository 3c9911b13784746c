/* uthash, tuned for large tables. */
#ifndef JITSNOOP_HASH_H
#define JITSNOOP_HASH_H

#include <stdlib.h>
#include <uthash.h>

/* Shorter chains: in a large table each link is a cache miss. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

/* Empties a table, whose handle is `hh`, and calls `destroy` on each item. Faster than deletes. */
#define HASH_FREE_ALL(table, destroy)                                                              \
	do {                                                                                       \
		__typeof__(table) item_ = (table);                                                 \
                                                                                                   \
		HASH_CLEAR(hh, table);                                                             \
		for (void *next_; item_; item_ = next_) {                                          \
			next_ = item_->hh.next;                                                    \
			destroy(item_);                                                            \
		}                                                                                  \
	} while (0)

#endif
