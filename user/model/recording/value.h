/* Single values of a recording, in all the spellings that jq or an editor may leave. */
#ifndef JITSNOOP_RECORDING_VALUE_H
#define JITSNOOP_RECORDING_VALUE_H

#include "model/recording/schema.h"

enum token_type {
	TOKEN_NULL,
	TOKEN_FALSE,
	TOKEN_TRUE,
	TOKEN_NUMBER,
	TOKEN_STRING,
	TOKEN_OBJECT, /* the start of one */
	TOKEN_LIST,
};

struct token {
	enum token_type type;
	const char *text; /* not terminated */
	size_t length;
};

/* A histogram as the file has it. */
struct histogram_draft {
	uint64_t count;
	uint64_t sum;
	uint64_t min;
	uint64_t max;
	uint64_t min_bound;
	uint64_t max_bound;
	uint64_t buckets[BUCKET_COUNT];
};

extern const struct field histogram_draft_fields[];

static inline bool token_is(const struct token *token, const char *text)
{
	return token->length && token->text[0] == text[0] && strlen(text) == token->length &&
	       !memcmp(token->text, text, token->length);
}

/* False unless it is a whole number that 64 bits hold. */
bool token_number(const struct token *token, uint64_t *number);

/* Stores a value that is no object and no list. False if the field cannot take it. */
bool field_store(const struct field *field, void *owner, const struct token *token,
		 struct pool *pool);
/* What the field can take, such as "a whole number". */
const char *field_expects(const struct field *field);

void draft_add_bucket(struct histogram_draft *draft, uint64_t upper, uint64_t count);
/* False if the figures contradict each other. */
bool draft_finish(const struct histogram_draft *draft, struct histogram *histogram);

#endif
