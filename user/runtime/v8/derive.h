/* Reading the offsets of V8's fields off the code that uses them, or off its v8dbg_ symbols. */
#ifndef JITSNOOP_V8_DERIVE_H
#define JITSNOOP_V8_DERIVE_H

#include "runtime/v8/build.h"
#include "target/flow.h"

/* A field is the place of the first fact in a function that fits. */
struct field_rule {
	__u16 *offset;
	const char *what;
	const char *function;
	enum fact_kind kind;
	unsigned int size;  /* 0 for any */
	enum origin object; /* 0 for `this` */
	unsigned int loads; /* 1 for a field of an object that a field of `object` points to */
	enum origin stored; /* the argument that is stored in it, or 0 for anything */
};

/* An offset or an instance type, and the start of the name of the v8dbg_ symbol that holds it. */
struct v8_offset {
	const char *symbol;
	__u16 *into;
};

int v8_offsets_read(const struct v8_build *build, const struct v8_offset *offsets, size_t count);

/* Fails, and names the field. */
int v8_cannot_tell(const char *what);
int v8_trace(const struct v8_build *build, const char *prefix, struct facts *facts);
int v8_derive(const struct v8_build *build, const struct field_rule *rules, size_t count);
/* The index of the word at an offset, which must lie within a struct v8_block. */
int v8_word_index(int64_t offset, const char *what, __u8 *index);

/*
 * The first call, in facts, that constructs a zone at an offset from `base`, with a name that
 * contains `part`. nullptr if there is none.
 */
const struct fact *v8_find_zone(const struct v8_build *build, const struct facts *facts,
				enum origin base, const char *part, struct v8_outer_zone *zone);

bool v8_is_virtual_call(const cs_insn *instruction);

#endif
