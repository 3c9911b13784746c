/*
 * What a function does with its arguments, as far as one straight pass over its code can tell.
 * This finds a field's offset from an accessor or a constructor, whichever registers the compiler
 * chose. Branches are not followed, so ask about what happens early, and check it on live data.
 */
#ifndef JITSNOOP_FLOW_H
#define JITSNOOP_FLOW_H

#include "target/x86.h"

enum origin {
	ORIGIN_UNKNOWN,
	ORIGIN_ARG1, /* `this`, unless the result is returned through memory */
	ORIGIN_ARG2,
	ORIGIN_ARG3,
	ORIGIN_ARG4,
	ORIGIN_ARG5,
	ORIGIN_ARG6,
	ORIGIN_ARG7,	 /* the first on the stack */
	ORIGIN_STACK,	 /* the stack pointer at the entry */
	ORIGIN_CONSTANT, /* zero: the offset is a number or an address in the image */
};

/* origin + offset, after `loads` loads. With one, it is *(origin + via) + offset. */
struct value {
	enum origin origin;
	unsigned int loads;
	int64_t via; /* the offset of the last load */
	int64_t offset;
};

enum fact_kind {
	FACT_LOAD,
	FACT_STORE,
	FACT_ADD,      /* of `value`, to the memory at `place` */
	FACT_SUBTRACT, /* the value `place`, less `value` */
	FACT_CALL, /* or a jump out of the function; `place` and `value` are arguments 1 and 3 */
};

struct fact {
	enum fact_kind kind;
	struct value place;
	struct value value;
	unsigned int size; /* in bytes; each half of a vector is a fact of its own */
};

struct facts {
	ARRAY(struct fact) all; /* in the order of the code */
};

/* Free them with ARRAY_FREE(&facts->all). */
void flow_trace(const struct listing *listing, struct facts *facts);

static inline bool value_is(struct value value, enum origin origin, unsigned int loads)
{
	return value.origin == origin && value.loads == loads;
}

/* The first fact after `previous`, which may be nullptr, whose place is so; nullptr if there is
 * none. */
const struct fact *flow_next(const struct facts *facts, const struct fact *previous,
			     enum fact_kind kind, enum origin origin, unsigned int loads);
/* The first store of an argument, as it is, into what `object` points to; or nullptr. */
const struct fact *flow_store_of(const struct facts *facts, enum origin argument,
				 enum origin object);

#endif
