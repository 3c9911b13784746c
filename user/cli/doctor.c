/* `doctor`: what works on this machine and in a process, and how to mend what does not. */
#include <errno.h>
#include <sys/utsname.h>

#include "cli/options.h"
#include "model/failure.h"
#include "probe/cost.h"
#include "probe/kernel.h"
#include "probe/program.h"
#include "probe/survey.h"
#include "view/page.h"

#define DETAIL_COLUMN 20

struct checkup {
	struct page page;
	bool failed;
};

/* `detail` is what to say if there is no error; else failure() is. */
static bool note(struct checkup *checkup, const char *what, int error, const char *detail)
{
	page_line(&checkup->page, error ? STYLE_ALERT : STYLE_PLAIN, "%-6s", error ? "FAIL" : "ok");
	page_append(&checkup->page, STYLE_PLAIN, "%-*s", DETAIL_COLUMN - 6, what);
	page_wrap(&checkup->page, DETAIL_COLUMN, STYLE_PLAIN, "%s", error ? failure() : detail);
	checkup->failed |= error != 0;
	return !error;
}

static int load_readers(void)
{
	struct maps maps;
	int error = maps_create(&maps, &(struct maps_setup){.max_targets = 1, .max_functions = 1});

	for (size_t row = 0; row < runtime_count && error >= 0; row++) {
		struct program reader = {.name = runtimes[row]->name,
					 .bytes = runtimes[row]->reader};

		error = program_load(&reader, &maps, link_mode_best());
		program_close(&reader);
	}
	maps_close(&maps);
	return error < 0 ? error : 0;
}

static void check_machine(struct checkup *checkup)
{
	uint64_t costs[TRAP_KIND_COUNT] = {};
	struct utsname system;
	char *detail;
	int error;

	uname(&system);
	note(checkup, "kernel", kernel_check_version(), system.release);
	note(checkup, "BTF", kernel_check_btf(), "present");
	note(checkup, "uprobes", kernel_check_uprobes(), "present");
	note(checkup, "/proc", kernel_check_proc(), "is that of our pid namespace");
	note(checkup, "lockdown", kernel_check_lockdown(), "does not restrict tracing");
	note(checkup, "capabilities", kernel_check_capabilities(), "enough to load and attach");
	if (checkup->failed ||
	    !note(checkup, "programs", load_readers(), "all load, and are guarded"))
		return;
	error = trap_costs_measure(costs);
	detail = must_format(
		"a hit costs %lu ns, or %lu ns if single-stepped; %s", costs[TRAP_EMULATED],
		costs[TRAP_STEPPED],
		kernel_has_multi_links()
			? "one link holds all probes"
			: "each probe needs a link, so detaching is slow (see Linux 6.10)");
	note(checkup, "probes", error, detail);
	free(detail);
	links_wait();
}

static void check_instance(struct checkup *checkup, const struct instance *instance)
{
	const struct process *process = instance->subject.process;

	page_heading(&checkup->page, "Process %d (%s): %s %s", process->pid, process->comm,
		     instance->runtime->name, instance->subject.version);
	if (instance->problem) {
		note(checkup, "all signals", fail(-EINVAL, "%s", instance->problem), nullptr);
		return;
	}
	ARRAY_FOR_EACH(file, &instance->files)
		if (file_check_rights(file, process))
			note(checkup, "capabilities", -EPERM, nullptr);
	for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
		const char *why_not = instance_signal(instance, signal);

		note(checkup, signal_names[signal], why_not ? fail(-EINVAL, "%s", why_not) : 0,
		     signal == SIGNAL_CODE ? "on with --detail code" : "on");
	}
}

static void check_process(struct checkup *checkup, struct binaries *binaries, pid_t pid)
{
	struct survey survey;
	int error = survey_take(&survey, binaries, pid);

	if (!error && !survey_has_runtime(&survey))
		error = survey_explain_none(&survey);
	if (error) {
		page_heading(&checkup->page, "Process %d", pid);
		note(checkup, "JIT", error, nullptr);
	}
	for (size_t row = 0; row < runtime_count && !error; row++)
		if (survey.instances[row])
			check_instance(checkup, survey.instances[row]);
	survey_close(&survey);
}

int command_doctor(const struct options *options)
{
	struct checkup checkup = {.page = page_for(stdout)};
	struct binaries binaries = {};

	programs_be_verbose(options->verbose);
	check_machine(&checkup);
	ARRAY_FOR_EACH(pid, &options->pids)
		check_process(&checkup, &binaries, *pid);
	binaries_sweep(&binaries, UINT64_MAX);
	page_print(&checkup.page, stdout);
	page_free(&checkup.page);
	return checkup.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
