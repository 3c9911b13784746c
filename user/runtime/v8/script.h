/* The scripts of one target, which turn the reader's positions into places. */
#ifndef JITSNOOP_V8_SCRIPT_H
#define JITSNOOP_V8_SCRIPT_H

#include "runtime/runtime.h"

struct script;

/* All zeros but for the first three is an empty set. */
struct v8_scripts {
	struct subject *subject;
	const struct image *image; /* of V8, which also holds Node's own sources */
	uint64_t bias;
	struct script *table;
	size_t size; /* bytes that they take */
	size_t map_bytes_read;
};

void v8_scripts_free(struct v8_scripts *scripts);

/* These take the messages V8_MESSAGE_SCRIPT and NAME_FUNCTION. */
void v8_scripts_receive(struct v8_scripts *scripts, uint64_t id, const void *data, size_t size);
void v8_function_receive(struct v8_scripts *scripts, uint64_t id, const void *data, size_t size);

/*
 * Sets the source, line and column of `place` as far as they are known. Where a source map leads
 * further it does the same for `original`, and links the two. A negative position is unknown.
 */
void v8_scripts_locate(const struct v8_scripts *scripts, uint64_t script_id, int32_t position,
		       struct place *place, struct place *original);

#endif
