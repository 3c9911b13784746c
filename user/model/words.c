#include "model/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "model/utf8.h"

/* Each of a name and a path gets this much of a phrase. */
#define PART_LIMIT 480

static const struct figure no_figure = {"-"};

/* Three digits, in the first unit in which the value has no more. */
static struct figure scaled(uint64_t amount, double step, const char *const *units)
{
	double value = (double)amount;
	struct figure figure;
	int unit = 0, decimals = 0;

	if (amount == UNMEASURED)
		return no_figure;
	for (; value >= 999.5 && units[unit + 1]; unit++)
		value /= step;
	if (unit && value < 99.95)
		decimals = value < 9.995 ? 2 : 1;
	snprintf(figure.text, sizeof(figure.text), "%.*f %s", decimals, value, units[unit]);
	return figure;
}

struct figure duration_figure(uint64_t ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s", nullptr};

	return scaled(ns, 1000, units);
}

struct figure bytes_figure(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", nullptr};

	return scaled(bytes, 1024, units);
}

struct figure count_figure(uint64_t count)
{
	struct figure figure = {};
	char digits[24], *out = figure.text;
	int length;

	if (count == UNMEASURED)
		return no_figure;
	length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return figure;
}

struct figure percent_figure(uint64_t part, uint64_t whole)
{
	struct figure figure;
	double percent;

	if (part == UNMEASURED || whole == UNMEASURED || !whole)
		return no_figure;
	percent = 100.0 * (double)part / (double)whole;
	if (part && percent < 0.05)
		return (struct figure){"<0.1%"};
	snprintf(figure.text, sizeof(figure.text), "%.*f%%", percent < 99.95, percent);
	return figure;
}

const char *function_name(const struct place *at)
{
	if (at && at->original && at->original->function && *at->original->function)
		return at->original->function;
	if (!at || !at->function)
		return "(unknown)";
	return *at->function ? at->function : "(anonymous)";
}

/* What follows the last slash but for one at the very end, and at most the end of a long path. */
static const char *path_to_show(const char *path, bool whole)
{
	size_t length = strlen(path);
	const char *slash = length ? memrchr(path, '/', length - 1) : nullptr;
	const char *start = slash && !whole ? slash + 1 : path;

	if (path + length - start > PART_LIMIT)
		start = path + length - PART_LIMIT;
	while (utf8_continues(*start))
		start++;
	return start;
}

struct phrase location_phrase(const struct place *at, bool whole_path)
{
	struct phrase phrase;
	const char *path;

	phrase.text[0] = '\0';
	at = shown_place(at);
	if (!at || !at->source || (!*at->source && !at->line))
		return phrase;
	path = path_to_show(at->source, whole_path);
	if (at->line && at->column && whole_path)
		snprintf(phrase.text, sizeof(phrase.text), "%s:%u:%u", path, at->line, at->column);
	else if (at->line)
		snprintf(phrase.text, sizeof(phrase.text), "%s:%u", path, at->line);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%s", path);
	return phrase;
}

struct phrase place_phrase(const struct place *at, bool whole_path)
{
	struct phrase location = location_phrase(at, whole_path), phrase;
	const char *name = function_name(at);
	int length = (int)strnlen(name, PART_LIMIT);

	while (length && utf8_continues(name[length]))
		length--;
	snprintf(phrase.text, sizeof(phrase.text), *location.text ? "%.*s (%.512s)" : "%.*s",
		 length, name, location.text);
	return phrase;
}

struct phrase generated_phrase(const struct place *at)
{
	struct place generated = *at;

	generated.original = nullptr;
	return place_phrase(&generated, true);
}

struct phrase optional(const char *words, const char *name)
{
	struct phrase phrase = {};

	if (name)
		snprintf(phrase.text, sizeof(phrase.text), "%s%.200s", words, name);
	return phrase;
}
