/* `list`: the processes with a JIT, and what each can report. It attaches to nothing. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/options.h"
#include "probe/kernel.h"
#include "probe/survey.h"
#include "target/cgroup.h"
#include "view/table.h"

#define COMMAND_WIDTH 100

static char *command_line(const struct process *process)
{
	size_t size;
	char *words = process_slurp(process, "cmdline", &size), *line;

	for (size_t i = 0; words && i + 1 < size; i++)
		if (!words[i] && words[i + 1])
			words[i] = ' ';
	line = must_format("%.*s", COMMAND_WIDTH, words && *words ? words : process->comm);
	free(words);
	return line;
}

/* False if a signal is off. */
static bool add_row(struct table *table, const struct instance *instance)
{
	const struct process *process = instance->subject.process;
	char pid[16], container[64], signals[64] = "", *command = command_line(process);
	int on = 0;

	snprintf(pid, sizeof(pid), "%d", process->pid);
	container_name(process, container, sizeof(container));
	for (int signal = 0, used = 0; signal < SIGNAL_COUNT; signal++)
		if (!instance_signal(instance, signal))
			used += snprintf(signals + used, sizeof(signals) - used, "%s%s",
					 on++ ? "," : "", signal_names[signal]);
	table_add(table, (const char *[]){pid, instance->runtime->name, instance->subject.version,
					  on ? signals : "none", container, command});
	free(command);
	return on == SIGNAL_COUNT;
}

int command_list(const struct options *options)
{
	struct table table = {.columns = {
				      {.title = "PID"},
				      {.title = "RUNTIME", .type = COLUMN_TEXT},
				      {.title = "VERSION", .type = COLUMN_TEXT, .least = 12},
				      {.title = "SIGNALS", .type = COLUMN_TEXT, .least = 34},
				      {.title = "CONTAINER", .type = COLUMN_TEXT, .least = 12},
				      {.title = "COMMAND", .type = COLUMN_TEXT},
			      }};
	struct binaries binaries = {};
	struct pids pids = {};
	size_t closed = 0;
	bool whole = true;

	if (kernel_check_proc() || (options->cgroup && cgroup_members(options->cgroup, &pids)))
		return print_failure();
	if (!options->cgroup)
		pids_list(AT_FDCWD, "/proc", &pids);
	ARRAY_FOR_EACH(pid, &pids.all) {
		struct survey survey;

		closed += survey_take(&survey, &binaries, *pid) == -EPERM;
		for (size_t row = 0; row < runtime_count; row++)
			if (survey.instances[row])
				whole &= add_row(&table, survey.instances[row]);
		survey_close(&survey);
	}
	binaries_sweep(&binaries, UINT64_MAX);
	ARRAY_FREE(&pids.all);

	if (table.cells.count)
		table_print(&table, stdout);
	else
		fputs("No process with a JIT was found.\n", stderr);
	fflush(stdout);
	if (closed)
		fprintf(stderr, "%zu of the processes could not be read%s.\n", closed,
			geteuid() ? ": run it with sudo to see them" : "");
	if (!whole)
		fputs("`jitsnoop doctor -p PID` says why a signal is missing.\n", stderr);
	if (options->is_bare)
		fputs("Watch one with `sudo jitsnoop -p PID`; `jitsnoop --help` has the rest.\n",
		      stderr);
	table_clear(&table);
	return EXIT_SUCCESS;
}
