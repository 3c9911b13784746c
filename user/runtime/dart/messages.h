/* Turns the reader's messages into names. */
#ifndef JITSNOOP_DART_MESSAGES_H
#define JITSNOOP_DART_MESSAGES_H

#include "runtime/dart/build.h"

/* `kind` is NAME_FUNCTION, DART_MESSAGE_FIELD or DART_MESSAGE_ERROR. */
void dart_receive_names(struct subject *subject, unsigned int kind, uint64_t id, const void *data,
			size_t size);
void dart_receive_deopt(struct subject *subject, const struct dart_build *build, uint64_t id,
			const void *data, size_t size);

#endif
