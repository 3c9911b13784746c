#include "model/recording/value.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define SHORT_TOKEN 64
#define SAFE_DIGITS 19 /* no number of so many digits overflows */

#define DRAFT(kind, member)                                                                        \
	.key = #member, .type = (kind), .offset = offsetof(struct histogram_draft, member)

const struct field histogram_draft_fields[] = {
	{DRAFT(FIELD_COUNT, count)},	  {DRAFT(FIELD_COUNT, sum)},
	{DRAFT(FIELD_FIGURE, min)},	  {DRAFT(FIELD_FIGURE, max)},
	{DRAFT(FIELD_FIGURE, min_bound)}, {DRAFT(FIELD_FIGURE, max_bound)},
	{DRAFT(FIELD_BUCKETS, buckets)},  {},
};

static bool terminate(const struct token *token, char text[SHORT_TOKEN])
{
	if (token->length >= SHORT_TOKEN)
		return false;
	*(char *)mempcpy(text, token->text, token->length) = '\0';
	return true;
}

bool token_number(const struct token *token, uint64_t *number)
{
	char text[SHORT_TOKEN];
	size_t digits = 0;
	long double value;

	if (token->type != TOKEN_NUMBER)
		return false;
	*number = 0;
	while (digits < token->length && digits < SAFE_DIGITS && token->text[digits] >= '0' &&
	       token->text[digits] <= '9')
		*number = *number * 10 + (token->text[digits++] - '0');
	if (digits == token->length)
		return true;

	/* Tools that use doubles write 1e+17, 5.0, and a little over 2^64 for 2^64 - 1. */
	if (!terminate(token, text))
		return false;
	value = strtold(text, nullptr);
	if (value < 0 || (double)value > 0x1p64 || value != floorl(value))
		return false;
	*number = value >= 0x1p64L ? UINT64_MAX : (uint64_t)value;
	return true;
}

static bool token_date(const struct token *token, uint64_t *ns)
{
	char text[SHORT_TOKEN];
	struct tm parts = {};
	struct tm zone = {};
	uint64_t fraction = 0;
	const char *rest;
	time_t seconds;

	if (token->type != TOKEN_STRING || !terminate(token, text))
		return false;
	rest = strptime(text, "%F", &parts);
	rest = rest && (*rest == 'T' || *rest == ' ') ? strptime(rest + 1, "%T", &parts) : nullptr;
	if (!rest)
		return false;
	if (*rest == '.') {
		uint64_t unit = NS_PER_SECOND;

		for (rest++; *rest >= '0' && *rest <= '9'; rest++) {
			unit /= 10;
			fraction += unit * (*rest - '0');
		}
	}
	rest = strptime(rest, "%z", &zone);
	seconds = timegm(&parts) - zone.tm_gmtoff;
	*ns = (uint64_t)seconds * NS_PER_SECOND + fraction;
	return rest && !*rest && seconds >= 0 && seconds <= UINT32_MAX;
}

static bool store_choice(const struct field *field, unsigned int *value, const struct token *token)
{
	for (unsigned int i = 0; token->type == TOKEN_STRING && i < field->size; i++) {
		if (token_is(token, field->choices[i])) {
			*value = i;
			return true;
		}
	}
	return false;
}

bool field_store(const struct field *field, void *owner, const struct token *token,
		 struct pool *pool)
{
	void *value = (char *)owner + field->offset;
	uint64_t number;

	/* A field starts out as not measured, unknown or empty. */
	if (token->type == TOKEN_NULL) {
		if (field->type == FIELD_NAME)
			*(const char **)value = pool_text(pool, "(unknown)");
		return true;
	}
	switch (field->type) {
	case FIELD_COUNT:
	case FIELD_FIGURE:
		return token_number(token, value);
	case FIELD_ID:
	case FIELD_POSITION:
		if (!token_number(token, &number) ||
		    number > (field->type == FIELD_ID ? INT32_MAX : UINT32_MAX))
			return false;
		*(uint32_t *)value = number;
		return true;
	case FIELD_BOOL:
		*(bool *)value = token->type == TOKEN_TRUE;
		return token->type == TOKEN_TRUE || token->type == TOKEN_FALSE;
	case FIELD_TEXT:
	case FIELD_NAME:
	case FIELD_SIGNAL:
		if (token->type == TOKEN_STRING &&
		    !(field->type == FIELD_SIGNAL && token_is(token, "on")))
			*(const char **)value = pool_text_n(pool, token->text, token->length);
		return token->type == TOKEN_STRING;
	case FIELD_CHOICE:
		return store_choice(field, value, token);
	case FIELD_DATE:
		return token_date(token, value);
	default:
		return false;
	}
}

const char *field_expects(const struct field *field)
{
	switch (field->type) {
	case FIELD_VERSION:
	case FIELD_COUNT:
	case FIELD_FIGURE:
		return "a whole number from 0 up";
	case FIELD_ID:
	case FIELD_POSITION:
		return "a whole number of 32 bits";
	case FIELD_BOOL:
		return "true or false";
	case FIELD_TEXT:
	case FIELD_NAME:
	case FIELD_SIGNAL:
		return "a string";
	case FIELD_CHOICE:
		return "one of the words that the format lists";
	case FIELD_DATE:
		return "a date as in RFC 3339";
	case FIELD_ROWS:
		return "a list of objects";
	case FIELD_BUCKETS:
		return "a list of [upper bound, count]";
	case FIELD_LOSSES:
		return "an object of counts";
	default:
		return "an object";
	}
}

void draft_add_bucket(struct histogram_draft *draft, uint64_t upper, uint64_t count)
{
	/* A double holds every bound exactly, but its shortest decimal form may lie just above. */
	draft->buckets[bucket_of(upper - (upper >> 52))] += count;
}

bool draft_finish(const struct histogram_draft *draft, struct histogram *histogram)
{
	histogram_set(histogram, draft->buckets, draft->sum,
		      draft->min == UNMEASURED ? draft->min_bound : draft->min,
		      draft->max == UNMEASURED ? draft->max_bound : draft->max);
	if (draft->min == UNMEASURED)
		histogram->min = UNMEASURED;
	if (draft->max == UNMEASURED)
		histogram->max = UNMEASURED;
	return histogram->count == draft->count &&
	       (!histogram->count || histogram->min_bound <= histogram->max_bound);
}
