#include "cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <strings.h>

#include "model/failure.h"
#include "model/snapshot.h"

#define SPACES " \t\r\n"

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, SPACES);
}

static bool is_word(const char *text, const char *word)
{
	size_t length = strlen(word);

	text = skip_spaces(text);
	return !strncasecmp(text, word, length) && !*skip_spaces(text + length);
}

int parse_word(const char *text, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (is_word(text, words[i]))
			return i;
	return -1;
}

/* Passes over a decimal number that is not negative, and returns it; or NAN. */
static double take_number(const char **text)
{
	char *rest;
	double number = strtod(*text, &rest);

	if (rest == *text || number < 0 || strpbrk(*text, "xX") || !isfinite(number))
		return NAN;
	*text = skip_spaces(rest);
	return number;
}

/* Passes over a unit of time, and returns its seconds; or NAN. */
static double take_unit(const char **text)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{"ms", 0.001}, {"msec", 0.001}, {"millisecond", 0.001},
		{"s", 1},      {"sec", 1},	{"second", 1},
		{"m", 60},     {"min", 60},	{"minute", 60},
		{"h", 3600},   {"hr", 3600},	{"hour", 3600},
		{"d", 86400},  {"day", 86400},
	};
	const char *name = *text;
	size_t length = 0;

	while (isalpha((unsigned char)name[length]))
		length++;
	*text = skip_spaces(name + length);
	if (length > 2 && tolower((unsigned char)name[length - 1]) == 's')
		length--;
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (strlen(units[i].name) == length && !strncasecmp(name, units[i].name, length))
			return units[i].seconds;
	return NAN;
}

int parse_time(const char *text, uint64_t *nanoseconds)
{
	double seconds = take_number(&text);

	if (*text)
		seconds *= take_unit(&text);
	while (*text && !isnan(seconds)) {
		double number = take_number(&text);

		seconds += number * take_unit(&text);
	}
	if (!(seconds >= 0.001 && seconds <= 1e9))
		return fail(-EINVAL, "is no length of time: give one of 1ms or more, such as 30, "
				     "0.5, 500ms or 5m");
	*nanoseconds = (uint64_t)(seconds * NS_PER_SECOND + 0.5);
	return 0;
}

int parse_percent(const char *text, bool above_zero, double *percent)
{
	*percent = take_number(&text);
	if (isnan(*percent) || (above_zero && *percent == 0) || (*text && !is_word(text, "%")))
		return fail(-EINVAL, "is no percentage%s: give one such as 0.5 or 10",
			    above_zero ? " above 0" : "");
	return 0;
}

int parse_count(const char *text, unsigned int most, unsigned int *count)
{
	bool has_dot = strchr(text, '.'); /* "200.000" must not pass for 200 */
	double number = take_number(&text);
	int thousands;

	for (; (*text == ',' || *text == '_') && strspn(text + 1, "0123456789") == 3; text += 4)
		number = number * 1000 + (double)strtol(text + 1, nullptr, 10);
	thousands = parse_word(text, (const char *[]){"", "k", "m", nullptr});
	number = thousands < 0 || (has_dot && !thousands) ? NAN : number * pow(1000, thousands);
	if (!(number >= 1 && number <= most))
		return fail(-EINVAL, "is no whole number from 1 to %u", most);
	*count = (unsigned int)number;
	return 0;
}

int parse_pids(const char *text, struct options *options)
{
	text = skip_spaces(text);
	do {
		char *rest;
		long pid = strtol(text, &rest, 10);
		bool known = false;

		if (!isdigit((unsigned char)*text) || pid < 1 || pid > INT_MAX ||
		    (*rest && !strchr("," SPACES, *rest)))
			return fail(-EINVAL, "is no pid: give numbers, such as 4242 or 12,34");
		ARRAY_FOR_EACH(earlier, &options->pids)
			known |= *earlier == pid;
		if (!known)
			*ARRAY_ADD(&options->pids) = (pid_t)pid;
		text = rest + strspn(rest, "," SPACES);
	} while (*text);
	return 0;
}
