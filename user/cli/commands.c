#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

#include "model/failure.h"
#include "view/safe.h"

#define ATTACHING "pcadDFTv"
#define TEXT_OR_JSON (1U << FORMAT_TEXT | 1U << FORMAT_JSON)

static const struct command commands[] = {
	{"top", command_top, "TARGET", "live histograms; the default", ATTACHING "i",
	 .attaches = true},
	{"stat", command_stat, "TARGET [-i SECS] [--format text|json] [-o FILE]",
	 "a report, or a recording", ATTACHING "ifo", TEXT_OR_JSON, .attaches = true},
	{"trace", command_trace, "TARGET -o FILE", "a timeline for Perfetto", ATTACHING "o",
	 1U << FORMAT_JSON, .attaches = true},
	{"serve", command_serve, "TARGET [--listen HOST:PORT] [--budget PERCENT]",
	 "metrics for Prometheus", ATTACHING "lbS", .attaches = true},
	{"report", command_report, "FILE... [--format text|json|pprof] [-o FILE]",
	 "print, merge or convert recordings", "fo", TEXT_OR_JSON | 1U << FORMAT_PPROF,
	 .least_files = 1, .most_files = SIZE_MAX},
	{"diff", command_diff, "OLD NEW [--fail-over PERCENT]", "what moved between two recordings",
	 "Lo", .least_files = 2, .most_files = 2},
	{"list", command_list, "[--cgroup PATH]", "processes with a JIT, and what each can report",
	 .takes = "c"},
	{"doctor", command_doctor, "[-p PID]", "what works here, and how to mend what does not",
	 .takes = "pv"},
};

const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	return nullptr;
}

void print_help(const struct command *command)
{
	if (command)
		printf("jitsnoop %s: %s\n\nUsage: jitsnoop %s %s\n", command->name,
		       command->purpose, command->name, command->usage);
	else
		puts("jitsnoop: what a running JIT compiles, what that costs, and why it "
		     "deoptimises\n\nUsage:");
	for (size_t i = 0; !command && i < COUNT_OF(commands); i++)
		printf("  jitsnoop %-6s %s\n%18s%s\n", commands[i].name, commands[i].usage, "",
		       commands[i].purpose);
	if (!command || command->attaches)
		puts("\nTARGET is -p PID[,PID...], --cgroup PATH, --all or -- COMMAND [ARG...]");
	puts("\nOptions:");
	print_options(command ? command->takes : nullptr);
	if (!command)
		puts("\nExamples:\n"
		     "  sudo jitsnoop -p 4242                      # watch a running service\n"
		     "  sudo jitsnoop stat -- node build.js        # from its first compile\n"
		     "  sudo jitsnoop stat -p 4242 -d 30 --format json -o new.json\n"
		     "  jitsnoop diff old.json new.json            # what a deploy changed\n"
		     "  sudo jitsnoop serve --all                  # every JIT, for Prometheus");
}

int print_failure(void)
{
	char *line = safe_text(failure());

	fprintf(stderr, "jitsnoop: %s\n", line);
	free(line);
	return EXIT_FAILURE;
}
