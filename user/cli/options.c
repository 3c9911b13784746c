#include "cli/commands.h"

#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "cli/values.h"
#include "model/failure.h"

#define DEFAULT_ADDRESS "127.0.0.1:9779"
#define DEFAULT_MAX_FUNCTIONS 110000
#define DEFAULT_MAX_TARGETS 256
#define MOST_FUNCTIONS 4000000
#define SHORT_OPTIONS "p:c:d:i:o:vhV"

#define QUOTED(value) #value
#define TEXT_OF(macro) QUOTED(macro)

static const struct described {
	const char *name;
	char letter; /* also a short option, if SHORT_OPTIONS has it */
	const char *value;
	const char *help;
} described[] = {
	{"pid", 'p', "PID[,PID...]", "these processes, without their children"},
	{"cgroup", 'c', "PATH", "the processes in and below a cgroup"},
	{"all", 'a', nullptr, "every process with a JIT, now and later"},
	{"duration", 'd', "SECS", "end after this long; also 500ms, 5m, 1h30m"},
	{"detail", 'D', "LEVEL", "compiles, phases (the default) or code"},
	{"interval", 'i', "SECS", "report this often"},
	{"format", 'f', "FORMAT", "text, json or (report) pprof; else by FILE's name"},
	{"output", 'o', "FILE", "write there; - is standard output"},
	{"listen", 'l', "HOST:PORT", "where to serve (" DEFAULT_ADDRESS ")"},
	{"budget", 'b', "PERCENT", "of a core, for each target's probes (1)"},
	{"public-snapshot", 'S', nullptr, "serve /snapshot beyond loopback too"},
	{"fail-over", 'L', "PERCENT", "exit with 1 if something grew by more"},
	{"max-functions", 'F', "COUNT",
	 "function rows for each target (" TEXT_OF(DEFAULT_MAX_FUNCTIONS) ")"},
	{"max-targets", 'T', "COUNT", "targets at one time (" TEXT_OF(DEFAULT_MAX_TARGETS) ")"},
	{"verbose", 'v', nullptr, "show libbpf's and the verifier's logs"},
	{"help", 'h', nullptr, "show this"},
	{"version", 'V', nullptr, "show the version"},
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

static int parse_detail(const char *text, enum detail *detail)
{
	static const char *const details[] = {"compiles", "phases", "code", nullptr};
	int chosen = parse_word(text, details);

	if (chosen < 0)
		return fail(-EINVAL, "is unknown: give compiles, phases or code");
	*detail = chosen;
	return 0;
}

static int parse_format(const struct command *command, const char *text, enum format *format)
{
	static const char *const formats[] = {"text", "json", "pprof", nullptr};
	int chosen = parse_word(text, formats);

	if (chosen < 0 || !(command->formats >> chosen & 1))
		return fail(-EINVAL, "is no format of %s: give %s", command->name,
			    command->formats >> FORMAT_PPROF ? "text, json or pprof"
							     : "text or json");
	*format = chosen;
	return 0;
}

/* Text in a file named run.json would be a recording lost. */
static enum format format_by_name(const char *path)
{
	const char *ending = path ? strrchr(path, '.') : nullptr;

	if (ending &&
	    parse_word(ending, (const char *[]){".json", ".jsonl", ".ndjson", nullptr}) >= 0)
		return FORMAT_JSON;
	if (ending && (!strcasecmp(ending, ".pprof") || !fnmatch("*.pb.gz", path, FNM_CASEFOLD)))
		return FORMAT_PPROF;
	return FORMAT_TEXT;
}

static int parse_option(const struct command *command, char letter, const char *text,
			struct options *options)
{
	switch (letter) {
	case 'p':
		return parse_pids(text, options);
	case 'd':
		return parse_time(text, &options->duration_ns);
	case 'i':
		return parse_time(text, &options->interval_ns);
	case 'D':
		return parse_detail(text, &options->detail);
	case 'f':
		return parse_format(command, text, &options->format);
	case 'b':
		return parse_percent(text, true, &options->budget_percent);
	case 'L':
		return parse_percent(text, false, &options->fail_over_percent);
	case 'F':
		return parse_count(text, MOST_FUNCTIONS, &options->max_functions);
	case 'T':
		return parse_count(text, 1 << TARGET_SLOT_BITS, &options->max_targets);
	case 'c':
		options->cgroup = text;
		return 0;
	case 'o':
		options->output = text;
		return *text ? 0 : fail(-EINVAL, "is no name of a file");
	case 'l':
		options->listen = text;
		return 0;
	default:
		options->all |= letter == 'a';
		options->public_snapshot |= letter == 'S';
		options->verbose |= letter == 'v';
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
	if (options->format != FORMAT_TEXT && !(command->formats >> options->format & 1))
		return fail(-EINVAL, "%s cannot write %s: %s", command->name, options->output,
			    options->format == FORMAT_PPROF
				    ? "`jitsnoop report` makes a profile, from a recording"
				    : "it writes no JSON, so choose another name");
	if (options->output && options->format != FORMAT_PPROF &&
	    !fnmatch("*.gz", options->output, FNM_CASEFOLD))
		return fail(-EINVAL,
			    "%s would not be compressed: drop the .gz, or give -o - and "
			    "pipe that to gzip",
			    options->output);
	if (!strcmp(command->name, "trace") && !options->output)
		return fail(-EINVAL, "trace needs a file for the timeline: give -o FILE");
	return 0;
}

static int parse_all(int count, char **arguments, const struct command *command, bool named,
		     struct options *options)
{
	struct option longs[COUNT_OF(described) + 1] = {};
	int letter, before = optind;

	for (size_t i = 0; i < COUNT_OF(described); i++)
		longs[i] = (struct option){described[i].name, !!described[i].value, nullptr,
					   described[i].letter};
	/* The "-" brings files in their turn, and leaves what follows "--" alone. */
	for (; (letter = getopt_long(count, arguments, "-:" SHORT_OPTIONS, longs, nullptr)) > 0;
	     before = optind) {
		const struct described *option = described;
		int error;

		if (letter == 1) {
			*ARRAY_ADD(&options->files) = optarg;
			if (command->attaches)
				return 0;
			continue;
		}
		if (letter == 'h' || letter == 'V') {
			if (letter == 'h')
				print_help(named ? command : nullptr);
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
		error = parse_option(command, option->letter, optarg, options);
		if (error)
			return fail(error, "--%s '%s' %s", option->name, optarg, failure());
	}
	if (optind > before && command->attaches)
		options->command = arguments + optind;
	while (!command->attaches && optind < count)
		*ARRAY_ADD(&options->files) = arguments[optind++];
	return 0;
}

int options_parse(int count, char **arguments, const struct command **command,
		  struct options *options)
{
	bool named = count > 1 && arguments[1][0] != '-';
	int error;

	*options = (struct options){
		.detail = DETAIL_PHASES,
		.format = FORMAT_NOT_GIVEN,
		.max_functions = DEFAULT_MAX_FUNCTIONS,
		.max_targets = DEFAULT_MAX_TARGETS,
		.listen = DEFAULT_ADDRESS,
		.budget_percent = 1,
		.fail_over_percent = -1,
	};
	if (named && !strcmp(arguments[1], "help")) {
		print_help(count > 2 ? command_named(arguments[2]) : nullptr);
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
	if (options->format == FORMAT_NOT_GIVEN)
		options->format = format_by_name(options->output);
	return error ?: check(*command, options);
}
