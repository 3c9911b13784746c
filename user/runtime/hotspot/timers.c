/*
 * Where phases begin and end: at the constructor and the destructor of TraceTime.
 *
 * A trap costs as much as some of C1's phases, and most of those end just where the next begins.
 * Two more timers of each compile are no phase. So where C1 has the phases that we know, only the
 * calls that matter are probed.
 */
#include <string.h>

#include "runtime/hotspot/plan.h"

#define CONSTRUCTOR "_ZN9TraceTimeC2EPKcP12elapsedTimerbb"
#define DESTRUCTOR "_ZN9TraceTimeD2Ev"

static const struct c1_phase {
	const char *name;
	uint8_t parents;
} c1_phases[] = {
	{"compile", 0},
	{"setup", 0},
	{"buildIR", 0},
	{"parse_hir", 1},
	{"gvn", 1},
	{"optimize_blocks", 1},
	{"optimize_null_checks", 1},
	{"rangeCheckElimination", 1},
	{"emit_lir", 0},
	{"linearScan", 1},
	{"lirGeneration", 1},
	{"codeemit", 0},
	{"codeinstall", 0},
};

static bool c1_is_familiar(const struct vm *vm)
{
	char label[LABEL_SIZE];

	for (size_t i = 0; i < COUNT_OF(c1_phases); i++)
		if (!hotspot_c1_timer_name(vm, i, label) || strcmp(label, c1_phases[i].name) != 0)
			return false;
	return !hotspot_c1_timer_name(vm, COUNT_OF(c1_phases), label);
}

/* These functions must hold the begins of all its phases but the first, which is the whole. */
static bool plan_c1_begins(const struct plan *plan)
{
	static const char *const callers[] = {
		"_ZN11Compilation14compile_method",
		"_ZN11Compilation19compile_java_method",
		"_ZN11Compilation8emit_lir",
		"_ZN11Compilation9build_hir",
	};
	size_t planned = plan->file->sites.count;

	for (size_t i = 0; i < COUNT_OF(callers); i++)
		plan_calls(plan, callers[i], CONSTRUCTOR, HOTSPOT_PHASE_BEGIN, 0);
	return plan->file->sites.count - planned == COUNT_OF(c1_phases) - 1;
}

/* Three of C1's phases are followed by other work, which starts with these functions. */
static bool plan_c1_ends(const struct plan *plan)
{
	return plan_entry(plan, "_ZN2IR20split_critical_edges", 0, HOTSPOT_PHASES_END, 1) &&
	       plan_entry(plan, "_ZN2IR18compute_use_counts", 0, HOTSPOT_PHASES_END, 1) &&
	       plan_entry(plan, "_ZN11CompilationD2", 0, HOTSPOT_PHASES_END, 0);
}

/* C2's other classes go through Compile::TracePhase, so all its calls are in Compile. */
static bool plan_c2(const struct plan *plan)
{
	return symbols_find(plan->vm->symbols, "_ZN7Compile10TracePhaseD2") &&
	       plan_calls(plan, "_ZN7Compile", CONSTRUCTOR, HOTSPOT_PHASE_BEGIN, 0) &&
	       plan_calls(plan, "_ZN7Compile", DESTRUCTOR, HOTSPOT_PHASE_END, 0);
}

static bool plan_edges(const struct plan *plan)
{
	uint8_t *parents = plan->vm->config->c1_parents;
	size_t planned = plan->file->sites.count;

	if (c1_is_familiar(plan->vm) && plan_c1_begins(plan) && plan_c1_ends(plan) &&
	    plan_c2(plan)) {
		for (size_t i = 0; i < COUNT_OF(c1_phases); i++)
			parents[i] = c1_phases[i].parents;
		return true;
	}
	plan->file->sites.count = planned;
	memset(parents, MAX_PHASE_DEPTH, HOTSPOT_C1_TIMER_LIMIT);
	return plan_entry(plan, CONSTRUCTOR, ARGS(3), HOTSPOT_PHASE_BEGIN, 0) &&
	       plan_entry(plan, DESTRUCTOR, ARGS(1), HOTSPOT_PHASE_END, 0);
}

/* A VM may be built with one compiler alone. */
bool plan_timers(const struct plan *plan)
{
	const struct symbol *c1 = symbols_exact(plan->vm->symbols, "_ZL6timers");
	const struct symbol *c1_names = symbols_exact(plan->vm->symbols, "_ZL10timer_name");
	const struct symbol *c2 = symbols_exact(plan->vm->symbols, "_ZN5Phase6timersE");
	uint64_t c1_count = c1 && c1_names ? c1_names->size / sizeof(uint64_t) : 0;
	struct reader_config *config = plan->vm->config;

	if (c1_count && c1_count <= HOTSPOT_C1_TIMER_LIMIT) {
		config->c1_timers = c1->address;
		config->c1_timers_size = c1->size;
		config->timer_size = c1->size / c1_count;
	}
	if (c2) {
		config->c2_timers = c2->address;
		config->c2_timers_size = c2->size;
	}
	return (config->c1_timers || c2) && plan_edges(plan);
}
