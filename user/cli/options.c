#include "cli/commands.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "model/failure.h"
#include "model/snapshot.h"

#define DEFAULT_MAX_FUNCTIONS 110000
#define DEFAULT_MAX_TARGETS 256
#define MOST_FUNCTIONS 4000000
#define SHORT_OPTIONS "p:c:d:i:o:vhV"

static const struct described {
	const char *name;
	char letter; /* also a short option, if SHORT_OPTIONS has it */
	const char *value;
	const char *help;
} described[] = {
	{"pid", 'p', "PID[,PID...]", "these processes, without their children"},
	{"cgroup", 'c', "PATH", "the processes in and below a cgroup"},
	{"all", 'a', NULL, "every process with a JIT, now and later"},
	{"duration", 'd', "SECS", "end after this long; also 500ms, 5m, 1h"},
	{"detail", 'D', "LEVEL", "compiles, phases (the default) or code"},
	{"interval", 'i', "SECS", "report this often"},
	{"format", 'f', "FORMAT", "text (the default), json or, for report, pprof"},
	{"output", 'o', "FILE", "write there; - is standard output"},
	{"listen", 'l', "HOST:PORT", "serve there, and not on loopback"},
	{"budget", 'b', "PERCENT", "of a core, for each target's probes (1)"},
	{"public-snapshot", 'S', NULL, "serve /snapshot beyond loopback too"},
	{"fail-over", 'L', "PERCENT", "exit with 1 if something grew by more"},
	{"max-functions", 'F', "COUNT", "function rows for each target (110000)"},
	{"max-targets", 'T', "COUNT", "targets at one time (256)"},
	{"verbose", 'v', NULL, "show libbpf's and the verifier's logs"},
	{"help", 'h', NULL, "show this"},
	{"version", 'V', NULL, "show the version"},
};

static bool is_taken(const char *letters, char letter)
{
	return !letters || strchr(letters, letter) || strchr("hV", letter);
}

void print_options(const char *letters)
{
	for (const struct described *option = described; option < described + COUNT_OF(described);
	     option++) {
		char short_form[] = {'-', option->letter, ',', '\0'}, long_form[40];

		if (!is_taken(letters, option->letter))
			continue;
		snprintf(long_form, sizeof(long_form), "--%s %s", option->name,
			 option->value ?: "");
		printf("  %-4s%-25s%s\n", strchr(SHORT_OPTIONS, option->letter) ? short_form : "",
		       long_form, option->help);
	}
}

#define SPACES " \t\r\n"

/* Whether the text is the word, in any case and with any spaces around it. */
static bool is_word(const char *text, const char *word)
{
	size_t length = strlen(word);

	text += strspn(text, SPACES);
	return !strncasecmp(text, word, length) && !text[length + strspn(text + length, SPACES)];
}

static int word_index(const char *text, const char *const *words, int count)
{
	for (int i = 0; i < count; i++)
		if (is_word(text, words[i]))
			return i;
	return -1;
}

/* A decimal number that is not negative, or NAN. `rest` is what follows it. */
static double decimal(const char *text, char **rest)
{
	double number = strtod(text, rest);

	return *rest == text || number < 0 || strpbrk(text, "xX") || !isfinite(number) ? NAN
										       : number;
}

static int parse_time(const char *name, const char *text, uint64_t *nanoseconds)
{
	static const char *const units[] = {"", "s", "sec", "ms", "m", "min", "h"};
	static const double seconds_in[] = {1, 1, 1, 0.001, 60, 60, 3600};
	char *rest;
	double number = decimal(text, &rest);
	int unit = word_index(rest, units, COUNT_OF(units));
	double seconds = unit < 0 ? NAN : number * seconds_in[unit];

	if (!(seconds >= 0.001 && seconds <= 1e9))
		return fail(-EINVAL,
			    "--%s '%s' is no length of time: give one of 1ms or more, "
			    "such as 30, 0.5, 500ms or 5m",
			    name, text);
	*nanoseconds = (uint64_t)(seconds * NS_PER_SECOND + 0.5);
	return 0;
}

static int parse_percent(const char *name, const char *text, bool above_zero, double *percent)
{
	char *rest;

	*percent = decimal(text, &rest);
	if (isnan(*percent) || (above_zero && *percent == 0) ||
	    !(is_word(rest, "") || is_word(rest, "%")))
		return fail(-EINVAL, "--%s '%s' is no percentage%s: give one such as 0.5 or 10",
			    name, text, above_zero ? " above 0" : "");
	return 0;
}

static int parse_count(const char *name, const char *text, unsigned int most, unsigned int *count)
{
	char *rest;
	long number = strtol(text, &rest, 10);

	if (number < 1 || number > most || !is_word(rest, ""))
		return fail(-EINVAL, "--%s '%s' is out of range: give a whole number from 1 to %u",
			    name, text, most);
	*count = number;
	return 0;
}

/* Commas or spaces part them, so that "$(pgrep node)" works. */
static int parse_pids(const char *text, struct options *options)
{
	const char *at = text + strspn(text, SPACES);

	do {
		char *rest;
		long pid = strtol(at, &rest, 10);
		bool known = false;

		if (!isdigit(*at) || pid < 1 || pid > INT_MAX ||
		    (*rest && !strchr("," SPACES, *rest)))
			return fail(-EINVAL,
				    "-p '%s' is no pid: give numbers, such as 4242 or 12,34", text);
		ARRAY_FOR_EACH(earlier, &options->pids)
			known |= *earlier == pid;
		if (!known)
			*ARRAY_ADD(&options->pids) = (pid_t)pid;
		at = rest + strspn(rest, "," SPACES);
	} while (*at);
	return 0;
}

static int parse_choice(const struct command *command, char letter, const char *text,
			struct options *options)
{
	static const char *const details[] = {"compiles", "phases", "code"};
	static const char *const formats[] = {"text", "json", "pprof"};
	int chosen = word_index(text, letter == 'D' ? details : formats, 3);

	if (letter == 'D') {
		options->detail = chosen;
		return chosen < 0 ? fail(-EINVAL,
					 "--detail '%s' is unknown: give compiles, phases or code",
					 text)
				  : 0;
	}
	options->format = chosen;
	if (chosen < 0 || !(command->formats >> chosen & 1))
		return fail(-EINVAL, "%s has no --format '%s': give %s", command->name, text,
			    command->formats >> FORMAT_PPROF ? "text, json or pprof"
							     : "text or json");
	return 0;
}

static int parse_option(const struct command *command, const struct described *option,
			const char *text, struct options *options)
{
	switch (option->letter) {
	case 'p':
		return parse_pids(text, options);
	case 'd':
		return parse_time(option->name, text, &options->duration_ns);
	case 'i':
		return parse_time(option->name, text, &options->interval_ns);
	case 'D':
	case 'f':
		return parse_choice(command, option->letter, text, options);
	case 'b':
		return parse_percent(option->name, text, true, &options->budget_percent);
	case 'L':
		return parse_percent(option->name, text, false, &options->fail_over_percent);
	case 'F':
		return parse_count(option->name, text, MOST_FUNCTIONS, &options->max_functions);
	case 'T':
		return parse_count(option->name, text, 1 << TARGET_SLOT_BITS,
				   &options->max_targets);
	case 'c':
		options->cgroup = text;
		return 0;
	case 'o':
		options->output = text;
		return 0;
	case 'l':
		options->listen = text;
		return 0;
	default:
		options->all |= option->letter == 'a';
		options->public_snapshot |= option->letter == 'S';
		options->verbose |= option->letter == 'v';
		return 0;
	}
}

static int check(const struct command *command, const struct options *options)
{
	int targets = !!options->pids.count + !!options->cgroup + options->all + !!options->command;
	size_t files = options->files.count;

	if (files > command->most_files && command->attaches)
		return fail(-EINVAL, "what is '%s'? Put -p before a pid, and -- before a command",
			    options->files.items[0]);
	if (files < command->least_files || files > command->most_files)
		return fail(-EINVAL, "usage: jitsnoop %s %s", command->name, command->usage);
	if (command->attaches && (targets != 1 || (options->command && !*options->command)))
		return fail(-EINVAL,
			    "%s needs one target: -p PID, --cgroup PATH, --all or -- COMMAND",
			    command->name);
	if (!strcmp(command->name, "trace") && !options->output)
		return fail(-EINVAL, "trace needs a file for the timeline: give -o FILE");
	return 0;
}

static int parse_all(int count, char **arguments, const struct command *command, bool named,
		     struct options *options)
{
	struct option longs[COUNT_OF(described) + 1] = {0};
	int letter, error = 0, before = optind;

	for (size_t i = 0; i < COUNT_OF(described); i++)
		longs[i] = (struct option){described[i].name, !!described[i].value, NULL,
					   described[i].letter};
	/* The "-" brings files in their turn, and leaves what follows "--" alone. */
	for (; !error &&
	       (letter = getopt_long(count, arguments, "-:" SHORT_OPTIONS, longs, NULL)) > 0;
	     before = optind) {
		const struct described *option = described;

		if (letter == 1) {
			*ARRAY_ADD(&options->files) = optarg;
			if (command->attaches)
				return 0;
			continue;
		}
		if (letter == 'h' || letter == 'V') {
			if (letter == 'h')
				print_help(named ? command : NULL);
			else
				puts("jitsnoop " JITSNOOP_RELEASE);
			return OPTIONS_DONE;
		}
		if (letter == ':')
			return fail(-EINVAL, "%s needs a value", arguments[before]);
		while (letter != '?' && option->letter != letter)
			option++;
		if (letter == '?' || !is_taken(command->takes, option->letter))
			return fail(-EINVAL, "%s has no option %s: `jitsnoop %s --help` lists them",
				    command->name, arguments[before], command->name);
		error = parse_option(command, option, optarg, options);
	}
	if (!error && optind > before && command->attaches)
		options->command = arguments + optind;
	while (!error && !command->attaches && optind < count)
		*ARRAY_ADD(&options->files) = arguments[optind++];
	return error;
}

int options_parse(int count, char **arguments, const struct command **command,
		  struct options *options)
{
	bool named = count > 1 && arguments[1][0] != '-';
	int error;

	*options = (struct options){
		.detail = DETAIL_PHASES,
		.max_functions = DEFAULT_MAX_FUNCTIONS,
		.max_targets = DEFAULT_MAX_TARGETS,
		.budget_percent = 1,
		.fail_over_percent = -1,
	};
	if (named && !strcmp(arguments[1], "help")) {
		print_help(count > 2 ? command_named(arguments[2]) : NULL);
		return OPTIONS_DONE;
	}
	*command = command_named(named ? arguments[1] : count > 1 ? "top" : "list");
	if (!*command)
		return fail(
			-EINVAL,
			"'%s' is no command: `jitsnoop --help` lists them; put -p before a pid, "
			"and -- before a program",
			arguments[1]);
	options->is_bare = count == 1;
	error = parse_all(count - named, arguments + named, *command, named, options);
	return error ?: check(*command, options);
}
