/* The table of commands, which parsing and help share. */
#ifndef JITSNOOP_COMMANDS_H
#define JITSNOOP_COMMANDS_H

#include "cli/options.h"

struct command {
	const char *name;
	int (*run)(const struct options *options);
	const char *usage;
	const char *purpose;
	const char *takes;    /* the letters of its options, as options.c has them */
	unsigned int formats; /* a bit for each enum format */
	bool attaches;
	size_t least_files;
	size_t most_files;
};

/* nullptr if there is none of that name. */
const struct command *command_named(const char *name);
/* Of one command, or of all for nullptr. */
void print_help(const struct command *command);

/* 0 if the command is to run, OPTIONS_DONE after --help or --version, or an error. */
#define OPTIONS_DONE 1
int options_parse(int count, char **arguments, const struct command **command,
		  struct options *options);
void print_options(const char *letters);

#endif
