#include "view/prometheus_family.h"

#include <inttypes.h>
#include <string.h>

#include "model/hash.h"
#include "model/snapshot.h"
#include "model/utf8.h"

#define VALUE_LIMIT 128 /* bytes of a label's value */
#define LABELS_SIZE (LABEL_LIMIT * (VALUE_LIMIT + 32))

/* The powers of four from 1,024: 1 us to 17 s, or 1 KiB to 16 GiB. Each is a bucket's own bound. */
#define EDGE_COUNT 13
#define EDGE(index) (UINT64_C(1024) << 2 * (index))

struct tally {
	uint64_t value;			  /* a histogram's sum */
	uint64_t buckets[EDGE_COUNT + 1]; /* not cumulative; the last has no bound */
};

struct series {
	UT_hash_handle hh;
	struct tally lasting;
	struct tally passing;
	struct tally written;
	bool takes_the_rest; /* so the series of its fixed labels are at their limit */
	char labels[];	     /* as written, so that names that read the same are one series */
};

/* The text is valid UTF-8. Control characters become '?', since people read scrapes with curl. */
/* NOLINTBEGIN(*.ArrayBound): it forgets that "" starts with its end */
static char *append_value(char *end, const char *text)
{
	const char *limit = end + VALUE_LIMIT;

	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		bool starts_character = !utf8_continues((char)*at);

		if (starts_character && end >= limit)
			break;
		if (*at == '\n') {
			end = stpcpy(end, "\\n");
		} else if (*at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0)) {
			at += *at == 0xc2;
			*end++ = '?';
		} else {
			if (*at == '"' || *at == '\\')
				*end++ = '\\';
			*end++ = *at;
		}
	}
	return end;
}
/* NOLINTEND(*.ArrayBound) */

/* Returns the length of the fixed labels. */
static size_t format_labels(char text[LABELS_SIZE], const struct metric *metric,
			    const struct sample *sample, bool as_other)
{
	size_t fixed_length = 0;
	char *end = text;

	for (unsigned int i = 0; i < LABEL_LIMIT && metric->labels[i]; i++) {
		bool fixed = i < metric->fixed_labels;

		end = stpcpy(stpcpy(stpcpy(end, i ? "," : ""), metric->labels[i]), "=\"");
		end = append_value(end, as_other && !fixed ? "other" : sample->labels[i] ?: "");
		*end++ = '"';
		if (fixed)
			fixed_length = end - text;
	}
	*end = '\0';
	return fixed_length;
}

static struct series *add_series(struct family *family, const char *labels)
{
	size_t length = strlen(labels);
	struct series *series = must_alloc(sizeof(*series) + length + 1);

	memcpy(series->labels, labels, length + 1);
	HASH_ADD_KEYPTR(hh, family->series, series->labels, length, series);
	return series;
}

static bool has_room(const struct family *family, const char *labels, size_t fixed_length)
{
	unsigned int count = 0;

	for (const struct series *series = family->series; series; series = series->hh.next)
		count += !strncmp(series->labels, labels, fixed_length);
	return count < family->metric->limit;
}

/* For labels that have no series yet. */
static struct series *find_room(struct family *family, const struct sample *sample,
				const char *labels)
{
	char rest_labels[LABELS_SIZE] = "";
	size_t fixed_length = format_labels(rest_labels, family->metric, sample, true);
	struct series *rest;

	HASH_FIND_STR(family->series, rest_labels, rest);
	if (!(rest && rest->takes_the_rest) && has_room(family, labels, fixed_length))
		return add_series(family, labels);
	rest = rest ?: add_series(family, rest_labels);
	rest->takes_the_rest = true;
	return rest;
}

static struct tally *tally_for(struct family *family, const struct sample *sample)
{
	char labels[LABELS_SIZE] = "";
	struct series *series;

	format_labels(labels, family->metric, sample, false);
	HASH_FIND_STR(family->series, labels, series);
	series = series ?: find_room(family, sample, labels);
	return sample->lasting ? &series->lasting : &series->passing;
}

void family_add(struct family *family, const struct sample *sample, uint64_t value)
{
	if (value != UNMEASURED)
		tally_for(family, sample)->value += value;
}

void family_raise(struct family *family, const struct sample *sample, uint64_t value)
{
	struct tally *tally = tally_for(family, sample);

	if (value != UNMEASURED && value > tally->value)
		tally->value = value;
}

void family_add_histogram(struct family *family, const struct sample *sample,
			  const struct histogram *histogram)
{
	struct tally *tally;
	int edge = 0;

	if (!histogram->measured)
		return;
	tally = tally_for(family, sample);
	tally->value += histogram->sum;
	for (int i = 0; i < histogram->span; i++) {
		while (edge < EDGE_COUNT && bucket_upper(histogram->first + i) > EDGE(edge))
			edge++;
		tally->buckets[edge] += histogram->buckets[i];
	}
}

static void write_number(FILE *out, uint64_t value, bool in_seconds)
{
	if (in_seconds)
		fprintf(out, "%llu.%09llu", value / NS_PER_SECOND, value % NS_PER_SECOND);
	else
		fprintf(out, "%" PRIu64, value);
}

static void write_line(FILE *out, const char *name, const char *suffix, const char *labels,
		       uint64_t value, bool in_seconds)
{
	fprintf(out, *labels ? "%s%s{%s} " : "%s%s%s ", name, suffix, labels);
	write_number(out, value, in_seconds);
	fputc('\n', out);
}

static void write_histogram(FILE *out, const char *name, const struct series *series,
			    bool in_seconds)
{
	uint64_t count = 0;

	for (int edge = 0; edge <= EDGE_COUNT; edge++) {
		count += series->written.buckets[edge];
		fprintf(out, "%s_bucket{%s,le=\"", name, series->labels);
		if (edge < EDGE_COUNT)
			write_number(out, EDGE(edge), in_seconds);
		else
			fputs("+Inf", out);
		fprintf(out, "\"} %" PRIu64 "\n", count);
	}
	write_line(out, name, "_sum", series->labels, series->written.value, in_seconds);
	write_line(out, name, "_count", series->labels, count, false);
}

/* Samples move from one series to another when a name arrives late. The first must not fall. */
static void settle(uint64_t *written, uint64_t now)
{
	if (now > *written)
		*written = now;
}

void family_write(struct family *family, FILE *out)
{
	static const char *const types[] = {"counter", "gauge", "histogram"};
	const struct metric *metric = family->metric;
	bool in_seconds = strstr(metric->name, "_seconds");

	if (!family->series)
		return;
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
		types[metric->type]);
	for (struct series *series = family->series; series; series = series->hh.next) {
		settle(&series->written.value, series->lasting.value + series->passing.value);
		for (int edge = 0; edge <= EDGE_COUNT; edge++)
			settle(&series->written.buckets[edge],
			       series->lasting.buckets[edge] + series->passing.buckets[edge]);
		series->passing = (struct tally){};
		if (metric->type == METRIC_HISTOGRAM)
			write_histogram(out, metric->name, series, in_seconds);
		else
			write_line(out, metric->name, "", series->labels, series->written.value,
				   in_seconds);
	}
	if (metric->type == METRIC_GAUGE)
		family_clear(family);
}

void family_clear(struct family *family)
{
	HASH_FREE_ALL(family->series, free);
}
