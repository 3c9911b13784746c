/* Streams a snapshot out row by row: a tree of the whole would take 2 KB for each function. */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <string.h>
#include <time.h>

#include "model/failure.h"
#include "model/recording.h"
#include "model/rows.h"
#include "model/recording/schema.h"

struct writer {
	FILE *file;
	int depth;
	int flat_from; /* the depth from which all stays on one line */
	bool first;    /* nothing is in the innermost object or list yet */
};

static void break_line(struct writer *writer, int indent)
{
	fprintf(writer->file, "\n%*s", indent * 2, "");
}

static void next_member(struct writer *writer)
{
	if (!writer->first)
		fputc(',', writer->file);
	writer->first = false;
	if (writer->depth < writer->flat_from)
		break_line(writer, writer->depth);
}

static void open_scope(struct writer *writer, char bracket)
{
	fputc(bracket, writer->file);
	writer->depth++;
	writer->first = true;
}

static void close_scope(struct writer *writer, char bracket)
{
	if (!writer->first && writer->depth < writer->flat_from)
		break_line(writer, writer->depth - 1);
	writer->depth--;
	writer->first = false;
	fputc(bracket, writer->file);
}

static void write_key(struct writer *writer, const char *key)
{
	next_member(writer);
	fputc('"', writer->file);
	fputs(key, writer->file);
	fputs("\":", writer->file);
}

/* As ASCII, so that no control character of a name reaches a terminal. */
static void write_text(struct writer *writer, const char *text)
{
	json_t *value = text ? json_string(text) : nullptr;

	json_dumpf(value ? value : json_null(), writer->file, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(value);
}

static void write_figure(struct writer *writer, uint64_t figure)
{
	if (figure == UNMEASURED)
		fputs("null", writer->file);
	else
		fprintf(writer->file, "%" PRIu64, figure);
}

static void write_keyed_figure(struct writer *writer, const char *key, uint64_t figure)
{
	write_key(writer, key);
	write_figure(writer, figure);
}

static void write_date(struct writer *writer, uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_SECOND);
	char date[sizeof("2000-01-01T00:00:00")];
	struct tm parts;

	strftime(date, sizeof(date), "%FT%T", gmtime_r(&seconds, &parts));
	fprintf(writer->file, "\"%s.%09lluZ\"", date, ns % NS_PER_SECOND);
}

static void write_histogram(struct writer *writer, const struct histogram *histogram)
{
	open_scope(writer, '{');
	write_keyed_figure(writer, "count", histogram->count);
	write_keyed_figure(writer, "sum", histogram->sum);
	write_keyed_figure(writer, "min", histogram->min);
	write_keyed_figure(writer, "max", histogram->max);
	if (histogram->count && histogram->min == UNMEASURED)
		write_keyed_figure(writer, "min_bound", histogram->min_bound);
	if (histogram->count && histogram->max == UNMEASURED)
		write_keyed_figure(writer, "max_bound", histogram->max_bound);
	write_keyed_figure(writer, "p50", histogram_quantile(histogram, 0.5));
	write_keyed_figure(writer, "p90", histogram_quantile(histogram, 0.9));
	write_keyed_figure(writer, "p99", histogram_quantile(histogram, 0.99));
	write_key(writer, "buckets");
	open_scope(writer, '[');
	for (unsigned int i = 0; i < histogram->span; i++) {
		if (!histogram->buckets[i])
			continue;
		next_member(writer);
		fprintf(writer->file, "[%llu,%" PRIu64 "]", bucket_upper(histogram->first + i),
			histogram->buckets[i]);
	}
	close_scope(writer, ']');
	close_scope(writer, '}');
}

static void write_losses(struct writer *writer, const struct snapshot *snapshot)
{
	open_scope(writer, '{');
	ARRAY_FOR_EACH(loss, &snapshot->lost) {
		next_member(writer);
		write_text(writer, loss->cause);
		fputc(':', writer->file);
		write_figure(writer, loss->count);
	}
	close_scope(writer, '}');
}

static void write_members(struct writer *writer, const struct field *fields, const void *owner);

static void write_object(struct writer *writer, const struct field *fields, const void *owner)
{
	if (!owner) {
		fputs("null", writer->file);
		return;
	}
	open_scope(writer, '{');
	write_members(writer, fields, owner);
	close_scope(writer, '}');
}

static void write_rows(struct writer *writer, const struct field *field, const struct rows *rows)
{
	int flat_from = writer->flat_from;

	open_scope(writer, '[');
	for (size_t i = 0; i < rows->count; i++) {
		next_member(writer);
		if (field->fields != target_fields && writer->flat_from > writer->depth)
			writer->flat_from = writer->depth + 1;
		write_object(writer, field->fields, rows->items + i * field->size);
		writer->flat_from = flat_from;
	}
	close_scope(writer, ']');
}

static void write_value(struct writer *writer, const struct field *field, const void *owner)
{
	const void *value = (const char *)owner + field->offset;

	switch (field->type) {
	case FIELD_VERSION:
		write_figure(writer, SCHEMA_VERSION);
		break;
	case FIELD_COUNT:
	case FIELD_FIGURE:
		write_figure(writer, *(const uint64_t *)value);
		break;
	case FIELD_ID:
		write_figure(writer, *(const uint32_t *)value);
		break;
	case FIELD_POSITION:
		write_figure(writer, *(const uint32_t *)value ?: UNMEASURED);
		break;
	case FIELD_BOOL:
		fputs(*(const bool *)value ? "true" : "false", writer->file);
		break;
	case FIELD_TEXT:
	case FIELD_NAME:
		write_text(writer, *(const char *const *)value);
		break;
	case FIELD_SIGNAL:
		write_text(writer, *(const char *const *)value ?: "on");
		break;
	case FIELD_CHOICE:
		write_text(writer, field->choices[*(const unsigned int *)value]);
		break;
	case FIELD_DATE:
		write_date(writer, *(const uint64_t *)value);
		break;
	case FIELD_HISTOGRAM:
		if (((const struct histogram *)value)->measured)
			write_histogram(writer, value);
		else
			write_text(writer, nullptr);
		break;
	case FIELD_PLACE:
		write_object(writer, place_fields, *(const struct place *const *)value);
		break;
	case FIELD_GROUP:
		write_object(writer, field->fields, owner);
		break;
	case FIELD_CODE_CACHE:
		write_object(writer, field->fields,
			     ((const struct target *)owner)->code_cache.capacity_bytes ? owner
										       : nullptr);
		break;
	case FIELD_ROWS:
		write_rows(writer, field, value);
		break;
	case FIELD_LOSSES:
		write_losses(writer, owner);
		break;
	case FIELD_AT:
	case FIELD_BUCKETS:
		break;
	}
}

static void write_members(struct writer *writer, const struct field *fields, const void *owner)
{
	static const struct place unknown;

	for (const struct field *field = fields; field->key; field++) {
		const struct place *const *place =
			(const void *)((const char *)owner + field->offset);

		if (field->type == FIELD_AT) {
			write_members(writer, place_fields, *place ?: &unknown);
			continue;
		}
		/* Few places have an original, and places are most of a recording. */
		if (fields == place_fields && field->type == FIELD_PLACE && !*place)
			continue;
		write_key(writer, field->key);
		write_value(writer, field, owner);
	}
}

int recording_write(const struct snapshot *snapshot, FILE *file, bool one_line)
{
	struct writer writer = {.file = file, .flat_from = one_line ? 0 : INT_MAX};

	write_object(&writer, snapshot_fields, snapshot);
	fputc('\n', file);
	if (fflush(file) || ferror(file))
		return fail(errno ? -errno : -EIO, "cannot write the recording: %s",
			    strerror(errno));
	return 0;
}
