/* What the ids of one target's reader stand for. A later put replaces an earlier one. */
#ifndef JITSNOOP_NAMES_H
#define JITSNOOP_NAMES_H

#include "bpf/shared.h"
#include "model/snapshot.h"

struct names;

/* Past `limit` names, puts of new ones are dropped. */
struct names *names_new(struct pool *pool, size_t limit);
void names_free(struct names *names);

/* These copy all that they are given. Text ends at a NUL or at `length`. */
void names_put_text(struct names *names, enum name_kind kind, uint64_t id, const char *text,
		    size_t length);
void names_put_function(struct names *names, uint64_t id, const struct place *place);
void names_put_deopt(struct names *names, uint64_t id, enum deopt_kind kind, const char *reason,
		     const struct place *frames, size_t frame_count);
/* Adds to a deopt that has been put. */
void names_put_action(struct names *names, uint64_t id, const char *action);

/* nullptr if it has not been put. */
const char *names_text(const struct names *names, enum name_kind kind, uint64_t id);
const struct place *names_function(const struct names *names, uint64_t id);
const struct deopt_row *names_deopt(const struct names *names, uint64_t id);

#endif
