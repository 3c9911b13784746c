/*
 * Where phases begin and end: at the constructor and the destructor of TraceTime.
 *
 * A trap costs as much as some of C1's phases, and most of those end just where the next begins.
 * So where C1 has the phases that we know, only C2's calls of the destructor are probed.
 */
#include <string.h>

#include "runtime/hotspot/plan.h"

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

/* Three of C1's phases are followed by other work, which starts with these functions. */
static bool plan_c1_ends(const struct plan *plan)
{
	return c1_is_familiar(plan->vm) &&
	       plan_entry(plan, "_ZN2IR20split_critical_edges", 0, HOTSPOT_PHASES_END, 1) &&
	       plan_entry(plan, "_ZN2IR18compute_use_counts", 0, HOTSPOT_PHASES_END, 1) &&
	       plan_entry(plan, "_ZN11CompilationD2", 0, HOTSPOT_PHASES_END, 0);
}

/* C2's other classes go through Compile::TracePhase, so all its calls are in Compile. */
static bool plan_ends(const struct plan *plan)
{
	uint8_t *parents = plan->vm->config->c1_parents;
	size_t planned = plan->file->sites.count;

	if (plan_c1_ends(plan) && symbols_find(plan->vm->symbols, "_ZN7Compile10TracePhaseD2") &&
	    plan_calls(plan, "_ZN7Compile", DESTRUCTOR, HOTSPOT_PHASE_END, 0)) {
		for (size_t i = 0; i < COUNT_OF(c1_phases); i++)
			parents[i] = c1_phases[i].parents;
		return true;
	}
	plan->file->sites.count = planned;
	memset(parents, MAX_PHASE_DEPTH, HOTSPOT_C1_TIMER_LIMIT);
	return plan_entry(plan, DESTRUCTOR, ARGS(1), HOTSPOT_PHASE_END, 0);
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
	return (config->c1_timers || c2) && plan_ends(plan) &&
	       plan_entry(plan, "_ZN9TraceTimeC2EPKcP12elapsedTimer", ARGS(3), HOTSPOT_PHASE_BEGIN,
			  0);
}
