/* The targets of a snapshot that a view shows, and their sums by runtime. */
#ifndef JITSNOOP_SCOPE_H
#define JITSNOOP_SCOPE_H

#include "model/snapshot.h"

struct scope {
	const struct snapshot *snapshot;
	uint32_t only;			      /* a target's id, or 0 for all */
	ARRAY(const struct target *) targets; /* the one that used the most CPU first */
	ARRAY(const struct target *)
	runtimes; /* each one's only target or their sum, costliest first */
	ARRAY(struct target *) sums;
};

/* Adding up functions and deopts takes long, so the sums have them only `with_functions`. */
void scope_init(struct scope *scope, const struct snapshot *snapshot, uint32_t only,
		bool with_functions);
void scope_free(struct scope *scope);

/* "node 1234". Free it. */
char *target_name(const struct target *target);
/* "node 1234 (v8 12.4)" or "12 processes". Free it. */
char *scope_name(const struct scope *scope);

#endif
