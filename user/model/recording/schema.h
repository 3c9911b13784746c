/* The keys of a recording and the fields that they stand for: one table for writing and reading. */
#ifndef JITSNOOP_RECORDING_SCHEMA_H
#define JITSNOOP_RECORDING_SCHEMA_H

#include "model/snapshot.h"

#define SCHEMA_VERSION 1

enum field_type {
	FIELD_VERSION,	  /* SCHEMA_VERSION */
	FIELD_COUNT,	  /* uint64_t; 0 if left out */
	FIELD_FIGURE,	  /* uint64_t; null is UNMEASURED */
	FIELD_ID,	  /* 32 bits */
	FIELD_POSITION,	  /* uint32_t; null is 0 */
	FIELD_BOOL,	  /* bool */
	FIELD_TEXT,	  /* const char *; null is nullptr */
	FIELD_NAME,	  /* const char *, never nullptr once read */
	FIELD_SIGNAL,	  /* const char *; "on" is nullptr */
	FIELD_CHOICE,	  /* an enum, by its name in `choices` */
	FIELD_DATE,	  /* uint64_t nanoseconds since the epoch, as RFC 3339 */
	FIELD_HISTOGRAM,  /* struct histogram */
	FIELD_BUCKETS,	  /* of a histogram that is being read */
	FIELD_AT,	  /* const struct place *, with its keys among those of the row */
	FIELD_PLACE,	  /* const struct place *, as an object of its own */
	FIELD_GROUP,	  /* an object of further `fields` of the same struct */
	FIELD_CODE_CACHE, /* a group that is null where the runtime shows no cache */
	FIELD_ROWS,	  /* an ARRAY() of structs with `fields` */
	FIELD_LOSSES,	  /* the snapshot's `lost` */
};

/* A list of these ends with a nullptr key. */
struct field {
	const char *key;
	enum field_type type;
	size_t offset;
	const struct field *fields;
	const char *const *choices;
	size_t size; /* of a row, or the number of choices */
};

extern const struct field snapshot_fields[];
extern const struct field target_fields[];
extern const struct field place_fields[];

#endif
