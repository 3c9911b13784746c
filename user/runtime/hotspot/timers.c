/*
 * Where phases begin and end: at the constructor and the destructor of TraceTime.
 *
 * A trap costs as much as some of C1's phases, and most of those end just where the next begins.
 * So where C1 has the phases that we know, only C2's calls of the destructor are probed.
 */
#include <string.h>

#include "runtime/hotspot/plan.h"

#define DESTRUCTOR "_ZN9TraceTimeD2Ev"
#define FUNCTION_SIZE_LIMIT (1 << 20)

static const struct c1_phase {
	const char *name;
	uint8_t depth;
} c1_phases[] = {
	{"compile", 0},
	{"setup", 1},
	{"buildIR", 1},
	{"parse_hir", 2},
	{"gvn", 2},
	{"optimize_blocks", 2},
	{"optimize_null_checks", 2},
	{"rangeCheckElimination", 2},
	{"emit_lir", 1},
	{"linearScan", 2},
	{"lirGeneration", 2},
	{"codeemit", 1},
	{"codeinstall", 1},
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
	       plan_entry_with(plan, "_ZN2IR20split_critical_edges", 0, HOTSPOT_PHASES_END, 1) &&
	       plan_entry_with(plan, "_ZN2IR18compute_use_counts", 0, HOTSPOT_PHASES_END, 1) &&
	       plan_entry_with(plan, "_ZN11CompilationD2", 0, HOTSPOT_PHASES_END, 0);
}

/* Whether any four bytes could be the operand of a branch there. This spares most decoding. */
static bool may_lead_to(const struct vm *vm, const struct symbol *function, uint64_t target)
{
	size_t size = function->size % FUNCTION_SIZE_LIMIT;
	uint8_t *bytes = must_alloc(size + 1);
	bool may = image_read(vm->image, function->address, bytes, size);
	int32_t distance;

	for (size_t end = sizeof(distance); !may && end <= size; end++) {
		memcpy(&distance, bytes + end - sizeof(distance), sizeof(distance));
		may = function->address + end + distance == target;
	}
	free(bytes);
	return may;
}

/* C2's other classes go through Compile::TracePhase, so all its calls are in Compile. */
static bool plan_c2_ends(const struct plan *plan, uint64_t destructor)
{
	static const char prefix[] = "_ZN7Compile";
	const struct symbols *symbols = plan->vm->symbols;
	struct listing listing;

	for (const struct symbol *function = symbols_find(symbols, prefix); function;
	     function = symbols_next(symbols, prefix, function)) {
		if (!may_lead_to(plan->vm, function, destructor))
			continue;
		if (!decode_whole(plan->vm, function, &listing))
			return false;
		for (size_t i = 0; i < listing.count; i++)
			if (x86_branch_target(&listing.items[i]) == destructor)
				plan_site(plan, listing.items[i].address, HOTSPOT_PHASE_END, 0);
		x86_free(&listing);
	}
	return symbols_find(symbols, "_ZN7Compile10TracePhaseD2");
}

static bool plan_ends(const struct plan *plan)
{
	const struct symbol *destructor = symbols_exact(plan->vm->symbols, DESTRUCTOR);
	size_t planned = plan->file->sites.count;

	if (destructor && plan_c1_ends(plan) && plan_c2_ends(plan, destructor->address)) {
		for (size_t i = 0; i < COUNT_OF(c1_phases); i++)
			plan->vm->config->c1_depths[i] = c1_phases[i].depth;
		return true;
	}
	plan->file->sites.count = planned;
	return plan_entry(plan, DESTRUCTOR, ARGS(1), HOTSPOT_PHASE_END);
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
	       plan_entry(plan, "_ZN9TraceTimeC2EPKcP12elapsedTimer", ARGS(3), HOTSPOT_PHASE_BEGIN);
}
