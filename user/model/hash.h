/* uthash, for tables whose items come and go. */
#ifndef JITSNOOP_HASH_H
#define JITSNOOP_HASH_H

#include <stdlib.h>
#include <uthash.h>

/* Empties a table, whose handle is `hh`, and calls `destroy` on each item. Faster than deletes. */
#define HASH_FREE_ALL(table, destroy)                                                              \
	do {                                                                                       \
		typeof(table) item_ = (table);                                                     \
                                                                                                   \
		HASH_CLEAR(hh, table);                                                             \
		for (void *next_; item_; item_ = next_) {                                          \
			next_ = item_->hh.next;                                                    \
			destroy(item_);                                                            \
		}                                                                                  \
	} while (0)

#endif
