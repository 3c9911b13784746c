/* Where the probes go in a libjvm that has symbols. */

#include "runtime/hotspot/hotspot.h"
#include "target/flow.h"

#define ARGS(count) (KEEP_ARG((count) + 1) - 1)
#define ARENA_SIZE_LIMIT 256

struct plan {
	struct vm *vm;
	struct runtime_file *file;
	enum site_class class;
};

static void site_add(const struct plan *plan, uint64_t address, enum hotspot_hook hook,
		     uint32_t arg)
{
	*ARRAY_ADD(&plan->file->sites) =
		(struct site){.address = address, .class = plan->class, .hook = hook, .arg = arg};
}

/* Probes the start of a function, where `keep` is as the caller left it. */
static bool hook_with(const struct plan *plan, const char *prefix, unsigned int keep,
		      enum hotspot_hook hook, uint32_t arg)
{
	const struct symbol *function = symbols_find(plan->vm->symbols, prefix);
	uint64_t address = function ? x86_entry_site(plan->vm->image, function, keep) : 0;

	if (address)
		site_add(plan, address, hook, arg);
	return address;
}

static bool hook(const struct plan *plan, const char *prefix, unsigned int keep,
		 enum hotspot_hook hook)
{
	return hook_with(plan, prefix, keep, hook, 0);
}

/* Both compilers make their nmethod here. The probe goes behind the call, not on its return. */
static bool hook_nmethod(const struct plan *plan)
{
	const struct symbols *symbols = plan->vm->symbols;
	const struct symbol *caller = symbols_find(symbols, "_ZN5ciEnv15register_method");
	const struct symbol *callee = symbols_find(symbols, "_ZN7nmethod11new_nmethod");
	struct listing listing;
	bool found = false;

	if (!caller || !callee || x86_decode(plan->vm->image, caller, 0, &listing))
		return false;
	for (size_t i = 1; i < listing.count; i++)
		if (x86_branch_target(&listing.items[i - 1]) == callee->address) {
			site_add(plan, x86_slide(&listing, i, KEEP_RESULT), HOTSPOT_NMETHOD, 0);
			found = true;
		}
	x86_free(&listing);
	return found;
}

static bool plan_compiles(struct plan *plan)
{
	plan->class = SITE_ESSENTIAL;
	hook(plan, "_ZN6Method18set_not_compilableEPKcib", ARGS(3), HOTSPOT_BAR);
	hook(plan, "_ZN6Method22set_not_osr_compilableEPKcib", ARGS(3), HOTSPOT_BAR);
	hook(plan, "_ZN9CodeCache19report_codemem_full", 0, HOTSPOT_CACHE_FULL);
	hook_nmethod(plan);
	return hook(plan, "_ZN13CompileBroker25invoke_compiler_on_methodEP11CompileTask", ARGS(1),
		    HOTSPOT_COMPILE_BEGIN) &&
	       hook(plan,
		    "_ZN13CompileBroker18collect_statisticsEP14CompilerThread12elapsedTimerP11Com",
		    KEEP_ARG(2), HOTSPOT_COMPILE_END);
}

static bool plan_deopts(struct plan *plan)
{
	plan->class = SITE_ESSENTIAL;
	return hook(plan, "_ZN14Deoptimization13uncommon_trapEP10JavaThreadi", KEEP_ARG(2),
		    HOTSPOT_TRAP) &&
	       hook(plan, "_ZN14Deoptimization13unpack_framesEP10JavaThreadi", ARGS(2),
		    HOTSPOT_UNPACK);
}

/* A VM may be built with one compiler alone. */
static bool plan_phases(struct plan *plan)
{
	const struct symbol *c1 = symbols_exact(plan->vm->symbols, "_ZL6timers");
	const struct symbol *c2 = symbols_exact(plan->vm->symbols, "_ZN5Phase6timersE");
	struct reader_config *config = plan->vm->config;

	if (c1) {
		config->c1_timers = c1->address;
		config->c1_timers_size = c1->size;
	}
	if (c2) {
		config->c2_timers = c2->address;
		config->c2_timers_size = c2->size;
	}
	plan->class = SITE_PHASES;
	return (c1 || c2) && hook(plan, "_ZN9TraceTimeD2Ev", ARGS(1), HOTSPOT_PHASE_END) &&
	       hook(plan, "_ZN9TraceTimeC2EPKcP12elapsedTimer", ARGS(3), HOTSPOT_PHASE_BEGIN);
}

/* The field that Arena::set_size_in_bytes() stores its argument in, or 0. */
static uint32_t arena_size_offset(const struct vm *vm)
{
	const struct symbol *setter = symbols_find(vm->symbols, "_ZN5Arena17set_size_in_bytes");
	struct facts facts = {0};
	const struct fact *store;
	struct listing listing;
	uint64_t offset;

	if (!setter || x86_decode(vm->image, setter, 0, &listing))
		return 0;
	flow_trace(&listing, &facts);
	store = flow_store_of(&facts, ORIGIN_ARG2, ORIGIN_ARG1);
	offset = store ? store->place.offset : 0;
	ARRAY_FREE(&facts.all);
	x86_free(&listing);
	return offset < ARENA_SIZE_LIMIT ? offset : 0;
}

static bool plan_memory(struct plan *plan)
{
	struct reader_config *config = plan->vm->config;

	config->layout.arena_size = arena_size_offset(plan->vm);
	if (!config->layout.arena_size || !hotspot_check_arena_size(plan->vm))
		return false;
	plan->class = SITE_PHASES;
	hook(plan, "_ZN5Arena13move_contents", ARGS(2), HOTSPOT_ARENA_MOVE);
	config->has_memory = hook(plan, "_ZN5Arena4growEm", ARGS(2), HOTSPOT_ARENA_GROW);
	return config->has_memory;
}

/* The first hook on stubs also tells where the last node ends. */
static bool plan_code(struct plan *plan)
{
	plan->class = SITE_CODE;
	hook_with(plan, "_ZNK13ZBarrierSetC210emit_stubs", 0, HOTSPOT_STUBS,
		  HOTSPOT_TAG_BARRIER_STUBS);
	hook_with(plan, "_ZNK14G1BarrierSetC210emit_stubs", 0, HOTSPOT_STUBS,
		  HOTSPOT_TAG_BARRIER_STUBS);
	return (hook_with(plan, "_ZN14C2CodeStubList4emit", 0, HOTSPOT_STUBS,
			  HOTSPOT_TAG_SLOW_PATHS) ||
		hook_with(plan, "_ZN24C2SafepointPollStubTable4emit", 0, HOTSPOT_STUBS,
			  HOTSPOT_TAG_SLOW_PATHS)) &&
	       hotspot_plan_nodes(plan->vm, plan->file);
}

static const struct part {
	enum signal signal;
	enum detail detail;
	bool (*plan)(struct plan *plan);
	const char *why_not;
} parts[] = {
	{SIGNAL_DEOPTS, DETAIL_COMPILES, plan_deopts,
	 "this libjvm lacks the functions of Deoptimization that show traps"},
	{SIGNAL_PHASES, DETAIL_PHASES, plan_phases, "this libjvm lacks the compilers' timers"},
	{SIGNAL_MEMORY, DETAIL_PHASES, plan_memory, "this VM's arenas are of an unknown layout"},
	{SIGNAL_CODE, DETAIL_CODE, plan_code, "this libjvm emits C2's nodes in an unknown way"},
};

int hotspot_plan_sites(struct subject *subject, struct runtime_file *file)
{
	struct plan plan = {.vm = subject->state, .file = file};

	if (!plan_compiles(&plan)) {
		file->sites.count = 0;
		return hotspot_plan_usdt(subject, file);
	}
	plan.vm->config->clock_base =
		vm_word(plan.vm, vm_symbol(plan.vm, "_ZL18initial_time_count"));
	for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++) {
		size_t planned = file->sites.count;

		if (part->detail <= subject->detail && !part->plan(&plan)) {
			file->sites.count = planned;
			subject->signals[part->signal] = part->why_not;
		}
	}
	return 0;
}
