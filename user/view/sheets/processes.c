/* The sheet of processes. */
#include <sys/param.h>

#include "model/findings.h"
#include "model/words.h"
#include "view/sheet.h"
#include "view/summary.h"

struct process_row {
	const char *comm;
	const char *runtime;
	const char *version;
	const char *container;
	const char *state;
	uint64_t compiles, deopts, alloc_bytes, code_bytes, cache_bytes, in_flight, watched_ns;
	uint64_t time_ns;
	struct share cpu;
};

#define PROCESS(field) offsetof(struct process_row, field)

static const struct sheet_column process_columns[] = {
	{"PID", UNIT_PID, 0, 0, 0, "the process"},
	{"COMMAND", UNIT_TEXT, PROCESS(comm), 0, 12, "its name"},
	{"RUNTIME", UNIT_TEXT, PROCESS(runtime), 0, 7, "the JIT in it"},
	{"VERSION", UNIT_TEXT, PROCESS(version), 8, 12, "of the runtime"},
	{"COMPILES", UNIT_COUNT, PROCESS(compiles), 0, 0, "of all tiers"},
	{"TOTAL", UNIT_NS, PROCESS(time_ns), 0, 0, "wall time of those compiles"},
	{"CPU", UNIT_NS, PROCESS(cpu.whole), 3, 0, "CPU time of the whole process"},
	{"SHARE", UNIT_SHARE, PROCESS(cpu), 0, 0, "of that, what went to compiling; an estimate"},
	{"DEOPTS", UNIT_COUNT, PROCESS(deopts), 1, 0, "but for tier-ups"},
	{"ALLOC", UNIT_BYTES, PROCESS(alloc_bytes), 5, 0, "bytes that the compilers allocated"},
	{"CODE", UNIT_BYTES, PROCESS(code_bytes), 6, 0, "bytes of code emitted"},
	{"CACHE", UNIT_BYTES, PROCESS(cache_bytes), 7, 0, "bytes in use in the code cache"},
	{"STATE", UNIT_TEXT, PROCESS(state), 2, 7, "running or exited"},
	{"CONTAINER", UNIT_TEXT, PROCESS(container), 4, 12, "the container's id"},
	{"IN FLIGHT", UNIT_COUNT, PROCESS(in_flight), DETAIL_ONLY, 0, "compiles under way"},
	{"WATCHED", UNIT_NS, PROCESS(watched_ns), DETAIL_ONLY, 0, "time that the figures cover"},
	{},
};

static struct process_row process_of(const struct target *target)
{
	uint64_t none = target->signals[SIGNAL_COMPILES] ? UNMEASURED : 0;
	struct process_row process = {
		.comm = target->pid ? target->comm : "(earlier ones)",
		.runtime = target->runtime,
		.version = target->version,
		.container = target->container,
		.state = target->exited ? "exited" : "running",
		.compiles = none,
		.deopts = target_deopts(target),
		.alloc_bytes = UNMEASURED,
		.code_bytes = UNMEASURED,
		.cache_bytes = target->code_cache.capacity_bytes ? target->code_cache.used_bytes
								 : UNMEASURED,
		.in_flight = target->in_flight.count,
		.watched_ns = target->watched_ns,
		.time_ns = none,
		.cpu = {none ? none : MIN(findings_compile_cpu_ns(target), target->cpu_ns),
			target->cpu_ns},
	};

	ARRAY_FOR_EACH(tier, &target->tiers) {
		figure_add(&process.compiles, tier->compiles);
		figure_add(&process.time_ns, histogram_sum(&tier->time_ns));
		figure_add(&process.alloc_bytes, histogram_sum(&tier->alloc_bytes));
		figure_add(&process.code_bytes, histogram_sum(&tier->code_bytes));
	}
	return process;
}

static void list_processes(struct listing *listing)
{
	ARRAY_FOR_EACH(target, &listing->scope->targets) {
		struct process_row process = process_of(*target);

		listing_add(listing, *target, LISTING_COPY(listing, process),
			    hash_text(0, process.runtime), figure_or_zero(process.time_ns));
	}
}

static void describe_process(struct page *page, const struct entry *entry)
{
	const struct target *target = entry->target;
	struct scope alone = {.targets = {&target, 1, 1}};

	summary_signals(page, &alone);
	summary_code_caches(page, &alone);
	summary_threads(page, target);
}

const struct sheet process_sheet = {
	.name = "Processes",
	.when_empty = "No process with a JIT has been seen.",
	.signal = SIGNAL_COMPILES,
	.columns = process_columns,
	.order = 5,
	.list = list_processes,
	.describe = describe_process,
};
