#include "model/recording/parse.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "model/failure.h"
#include "model/recording/value.h"
#include "model/rows.h"
#include "model/words.h"

#define SCOPE_LIMIT 12
#define SKIPPED_DEPTH_LIMIT 1000
#define VALUE_LIMIT (4ULL << 20)
#define ROW_MEMORY_LIMIT (2ULL << 30)

enum scope_type {
	SCOPE_OBJECT,
	SCOPE_ROWS,
	SCOPE_BUCKETS,
	SCOPE_BUCKET,
	SCOPE_LOSSES,
};

/* An object or a list that has begun and not ended. */
struct scope {
	enum scope_type type;
	const struct field *parent; /* whose value it is, or is a part of */
	const struct field *fields;
	void *owner;
	struct place place;
	const struct place **place_goes_to; /* nullptr if it has no place among its keys */
};

struct parser {
	yajl_handle json;
	struct pool *pool;
	snapshot_consumer consume;
	void *context;

	struct snapshot *snapshot;
	struct scope scopes[SCOPE_LIMIT];
	size_t depth;
	size_t skipped_depth;	   /* within the value of a key that we do not know */
	const struct field *field; /* of the last key; nullptr if unknown */
	void *field_owner;
	const char *loss_cause;
	struct histogram_draft draft;
	uint64_t bucket[2];
	size_t bucket_length;

	/* A fault waits for the version, which explains it better and may come last. */
	uint64_t version;
	bool has_targets;
	char fault[256];
	uint64_t fault_line;

	int error;
	uint64_t snapshots;
	uint64_t row_memory;
	uint64_t bytes_without_token;
	const unsigned char *chunk;
	uint64_t lines_before_chunk;
};

static uint64_t count_lines(const unsigned char *bytes, size_t length)
{
	const unsigned char *end = bytes + length;
	uint64_t lines = 0;

	while ((bytes = memchr(bytes, '\n', end - bytes))) {
		bytes++;
		lines++;
	}
	return lines;
}

static uint64_t current_line(const struct parser *parser)
{
	return 1 + parser->lines_before_chunk +
	       (parser->chunk ? count_lines(parser->chunk, yajl_get_bytes_consumed(parser->json))
			      : 0);
}

static __attribute__((format(printf, 2, 3))) void complain(struct parser *parser,
							   const char *format, ...)
{
	va_list arguments;

	if (*parser->fault)
		return;
	va_start(arguments, format);
	vsnprintf(parser->fault, sizeof(parser->fault), format, arguments);
	va_end(arguments);
	parser->fault_line = current_line(parser);
}

static void complain_of_type(struct parser *parser, const struct field *field)
{
	complain(parser, "\"%s\" must be %s", field->key, field_expects(field));
}

/* With -o, since on standard output a launched command's own lines get mixed in. */
static int not_a_recording(const char *why)
{
	return fail(-EINVAL, "not a recording: %s; make one with `jitsnoop stat -o FILE.json`",
		    why);
}

/* What a YAJL callback returns: whether to go on. */
static int check(struct parser *parser)
{
	parser->bytes_without_token = 0;
	if (parser->error)
		return false;
	if (parser->version > SCHEMA_VERSION)
		parser->error = fail(-ENOTSUP,
				     "it has schema %s, and this jitsnoop reads up to schema %d; "
				     "use a newer one",
				     COUNT(parser->version), SCHEMA_VERSION);
	else if (parser->version && *parser->fault)
		parser->error =
			fail(-EINVAL, "line %s: %s", COUNT(parser->fault_line), parser->fault);
	else if (parser->skipped_depth > SKIPPED_DEPTH_LIMIT)
		parser->error = not_a_recording("it is nested too deeply");
	else if (parser->row_memory > ROW_MEMORY_LIMIT)
		parser->error = fail(-EFBIG, "its rows take more than the limit of %s",
				     BYTES(ROW_MEMORY_LIMIT));
	return !parser->error;
}

static struct scope *push(struct parser *parser, enum scope_type type, const struct field *parent,
			  void *owner)
{
	struct scope *scope = &parser->scopes[parser->depth++];

	*scope = (struct scope){.type = type, .parent = parent, .owner = owner};
	return scope;
}

static struct scope *push_object(struct parser *parser, const struct field *parent,
				 const struct field *fields, void *owner)
{
	struct scope *scope = push(parser, SCOPE_OBJECT, parent, owner);

	scope->fields = fields;
	for (const struct field *field = fields; field->key; field++) {
		void *value = (char *)owner + field->offset;

		if (field->type == FIELD_FIGURE)
			*(uint64_t *)value = UNMEASURED;
		else if (field->type == FIELD_AT)
			scope->place_goes_to = value;
	}
	return scope;
}

static void push_row(struct parser *parser, const struct field *field, struct rows *rows)
{
	void *row = rows_add(rows, field->size);

	parser->row_memory += field->size;
	if (field->fields == target_fields)
		((struct target *)row)->pool = pool_ref(parser->pool);
	push_object(parser, field, field->fields, row);
}

static bool begin_object(struct parser *parser, const struct field *field, void *owner)
{
	static const struct field none[] = {{}};
	void *value = (char *)owner + field->offset;

	switch (field->type) {
	case FIELD_GROUP:
	case FIELD_CODE_CACHE:
		push_object(parser, field, field->fields, owner);
		return true;
	case FIELD_PLACE:
		push_object(parser, field, none, owner)->place_goes_to = value;
		return true;
	case FIELD_HISTOGRAM:
		parser->draft = (struct histogram_draft){};
		push_object(parser, field, histogram_draft_fields, &parser->draft);
		return true;
	case FIELD_LOSSES:
		push(parser, SCOPE_LOSSES, field, owner);
		return true;
	default:
		return false;
	}
}

static bool take_member(struct parser *parser, const struct field *field, void *owner,
			const struct token *token)
{
	if (field->type == FIELD_VERSION)
		return token_number(token, &parser->version);
	if (token->type == TOKEN_OBJECT)
		return parser->depth < SCOPE_LIMIT && begin_object(parser, field, owner);
	if (token->type != TOKEN_LIST)
		return field_store(field, owner, token, parser->pool);
	if (field->type != FIELD_ROWS && field->type != FIELD_BUCKETS)
		return false;
	parser->has_targets |= field->fields == target_fields;
	push(parser, field->type == FIELD_ROWS ? SCOPE_ROWS : SCOPE_BUCKETS, field,
	     (char *)owner + field->offset);
	return true;
}

/* False if the value is not what its place calls for. */
static bool take(struct parser *parser, const struct scope *scope, const struct token *token)
{
	uint64_t count;

	switch (scope->type) {
	case SCOPE_OBJECT:
		return take_member(parser, parser->field, parser->field_owner, token);
	case SCOPE_ROWS:
		if (token->type == TOKEN_OBJECT)
			push_row(parser, scope->parent, scope->owner);
		return token->type == TOKEN_OBJECT;
	case SCOPE_BUCKETS:
		parser->bucket_length = 0;
		if (token->type == TOKEN_LIST)
			push(parser, SCOPE_BUCKET, scope->parent, nullptr);
		return token->type == TOKEN_LIST;
	case SCOPE_BUCKET:
		return parser->bucket_length < COUNT_OF(parser->bucket) &&
		       token_number(token, &parser->bucket[parser->bucket_length++]);
	case SCOPE_LOSSES:
		if (!token_number(token, &count))
			return false;
		*ARRAY_ADD(&parser->snapshot->lost) = (struct loss){parser->loss_cause, count};
		return true;
	}
	return false;
}

static void begin_snapshot(struct parser *parser, const struct token *token)
{
	if (token->type != TOKEN_OBJECT) {
		parser->error = token->type == TOKEN_LIST
					? fail(-EINVAL, "not a recording, but a list; if it holds "
							"recordings, `jq '.[]'` unpacks them")
					: not_a_recording("it does not start with a JSON object");
		return;
	}
	parser->snapshot = must_alloc(sizeof(*parser->snapshot));
	parser->snapshot->pool = pool_ref(parser->pool);
	parser->version = 0;
	parser->has_targets = false;
	push_object(parser, nullptr, snapshot_fields, parser->snapshot);
}

static int on_value(struct parser *parser, enum token_type type, const void *text, size_t length)
{
	struct token token = {type, text, length};
	const struct scope *scope;
	bool skip;

	if (!parser->depth) {
		begin_snapshot(parser, &token);
		return check(parser);
	}
	scope = &parser->scopes[parser->depth - 1];
	skip = parser->skipped_depth || (scope->type == SCOPE_OBJECT && !parser->field);
	if (!skip && !take(parser, scope, &token)) {
		complain_of_type(parser,
				 scope->type == SCOPE_OBJECT ? parser->field : scope->parent);
		skip = true;
	}
	if (skip && (type == TOKEN_OBJECT || type == TOKEN_LIST))
		parser->skipped_depth++;
	return check(parser);
}

static const struct field *find_field(const struct field *fields, const struct token *key)
{
	for (const struct field *field = fields; field->key; field++)
		if (field->type != FIELD_AT && token_is(key, field->key))
			return field;
	return nullptr;
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct token key = {TOKEN_STRING, (const char *)text, length};
	struct parser *parser = context;
	struct scope *scope = &parser->scopes[parser->depth - 1];

	if (parser->skipped_depth)
		return true;
	if (scope->type == SCOPE_LOSSES) {
		parser->loss_cause = pool_text_n(parser->pool, key.text, length);
		return true;
	}
	parser->field = find_field(scope->fields, &key);
	parser->field_owner = scope->owner;
	if (!parser->field && scope->place_goes_to) {
		parser->field = find_field(place_fields, &key);
		parser->field_owner = &scope->place;
	}
	return true;
}

static void end_snapshot(struct parser *parser)
{
	if (!parser->version)
		parser->error = not_a_recording("it has no \"schema\" number");
	else if (!parser->has_targets)
		parser->error = not_a_recording("it has no \"targets\"");
	if (!check(parser))
		return;
	parser->snapshots++;
	parser->error = parser->consume(parser->context, parser->snapshot);
	parser->snapshot = nullptr;
}

static void end_histogram(struct parser *parser, const struct field *field, void *owner)
{
	struct histogram *histogram = (struct histogram *)((char *)owner + field->offset);

	if (!draft_finish(&parser->draft, histogram))
		complain(parser, "the count, min, max and buckets of \"%s\" do not agree",
			 field->key);
	parser->row_memory += histogram->span * sizeof(*histogram->buckets);
}

static void end_object(struct parser *parser, const struct scope *scope)
{
	const struct place *place = &scope->place;

	for (const struct field *field = scope->fields; field->key; field++)
		if (field->type == FIELD_NAME &&
		    !*(const char **)((char *)scope->owner + field->offset))
			complain(parser, "an entry of \"%s\" has no \"%s\"", scope->parent->key,
				 field->key);
	if (scope->place_goes_to &&
	    (place->function || place->source || place->line || place->original))
		*scope->place_goes_to = pool_place(parser->pool, place);
	if (scope->parent->type == FIELD_HISTOGRAM)
		end_histogram(parser, scope->parent, scope[-1].owner);
}

static int on_end(void *context)
{
	struct parser *parser = context;
	const struct scope *scope;

	if (parser->skipped_depth) {
		parser->skipped_depth--;
		return true;
	}
	scope = &parser->scopes[--parser->depth];
	if (!parser->depth)
		end_snapshot(parser);
	else if (scope->type == SCOPE_OBJECT)
		end_object(parser, scope);
	else if (scope->type == SCOPE_BUCKET && parser->bucket_length < COUNT_OF(parser->bucket))
		complain_of_type(parser, scope->parent);
	else if (scope->type == SCOPE_BUCKET)
		draft_add_bucket(&parser->draft, parser->bucket[0], parser->bucket[1]);
	return check(parser);
}

static int on_null(void *parser)
{
	return on_value(parser, TOKEN_NULL, nullptr, 0);
}

static int on_boolean(void *parser, int value)
{
	return on_value(parser, value ? TOKEN_TRUE : TOKEN_FALSE, nullptr, 0);
}

static int on_number(void *parser, const char *text, size_t length)
{
	return on_value(parser, TOKEN_NUMBER, text, length);
}

static int on_string(void *parser, const unsigned char *text, size_t length)
{
	return on_value(parser, TOKEN_STRING, text, length);
}

static int on_object(void *parser)
{
	return on_value(parser, TOKEN_OBJECT, nullptr, 0);
}

static int on_list(void *parser)
{
	return on_value(parser, TOKEN_LIST, nullptr, 0);
}

struct parser *parser_new(struct pool *pool, snapshot_consumer consume, void *context)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_list,
		.yajl_end_array = on_end,
	};
	struct parser *parser = must_alloc(sizeof(*parser));

	parser->pool = pool;
	parser->consume = consume;
	parser->context = context;
	parser->json = yajl_alloc(&callbacks, nullptr, parser);
	yajl_config(parser->json, yajl_allow_multiple_values, 1);
	yajl_config(parser->json, yajl_dont_validate_strings, 1); /* the pool repairs them */
	return parser;
}

static int syntax_error(const struct parser *parser)
{
	unsigned char *words;

	if (!parser->snapshot && !parser->snapshots)
		return not_a_recording("it is not JSON");
	words = yajl_get_error(parser->json, false, nullptr, 0);
	fail(-EINVAL, "line %s is not valid JSON: %.*s", COUNT(current_line(parser)),
	     (int)strcspn((char *)words, "\n"), words);
	yajl_free_error(parser->json, words);
	return -EINVAL;
}

int parser_feed(struct parser *parser, const unsigned char *bytes, size_t length)
{
	parser->chunk = bytes;
	parser->bytes_without_token += length;
	if (yajl_parse(parser->json, bytes, length) != yajl_status_ok)
		return parser->error ?: syntax_error(parser);
	parser->chunk = nullptr;
	parser->lines_before_chunk += count_lines(bytes, length);

	/* YAJL reads an unfinished value again with each chunk. */
	if (parser->bytes_without_token > VALUE_LIMIT)
		return fail(-EFBIG, "line %s: a value is longer than the limit of %s",
			    COUNT(current_line(parser)), BYTES(VALUE_LIMIT));
	return 0;
}

int parser_finish(struct parser *parser)
{
	if (parser->snapshot)
		return fail(-EINVAL,
			    "it is cut short: it ends in line %s, in the middle of a recording%s",
			    COUNT(current_line(parser)),
			    parser->snapshots ? "; `head -n -1` keeps the whole intervals" : "");
	if (yajl_complete_parse(parser->json) == yajl_status_ok)
		return 0;
	return parser->error ?: syntax_error(parser);
}

void parser_free(struct parser *parser)
{
	snapshot_free(parser->snapshot);
	yajl_free(parser->json);
	free(parser);
}
