/* Where the probes go in a libjvm that has symbols. */
#include "runtime/hotspot/plan.h"
#include "target/flow.h"

#define ARENA_SIZE_LIMIT 256

/* Both compilers make their nmethod here. The probe goes behind the call, not on its return. */
static bool plan_nmethod(const struct plan *plan)
{
	const struct symbols *symbols = plan->vm->symbols;
	const struct symbol *caller = symbols_find(symbols, "_ZN5ciEnv15register_method");
	const struct symbol *callee = symbols_find(symbols, "_ZN7nmethod11new_nmethod");
	struct listing listing;
	bool found = false;

	if (!caller || !callee || !decode_whole(plan->vm, caller, &listing))
		return false;
	for (size_t i = 1; i < listing.count; i++)
		if (x86_branch_target(&listing.items[i - 1]) == callee->address) {
			plan_site(plan, x86_slide(&listing, i, KEEP_RESULT), HOTSPOT_NMETHOD, 0);
			found = true;
		}
	x86_free(&listing);
	return found;
}

/* The end's second register is the task, since the timer before it is passed on the stack. */
static bool plan_compiles(const struct plan *plan)
{
	plan_entry(plan, "_ZN6Method18set_not_compilableEPKcib", ARGS(3), HOTSPOT_BAR, false);
	plan_entry(plan, "_ZN6Method22set_not_osr_compilableEPKcib", ARGS(3), HOTSPOT_BAR, true);
	plan_entry(plan, "_ZN9CodeCache19report_codemem_full", 0, HOTSPOT_CACHE_FULL, 0);
	plan_nmethod(plan);
	return plan_entry(plan, "_ZN13CompileBroker25invoke_compiler_on_methodEP11CompileTask",
			  ARGS(1), HOTSPOT_COMPILE_BEGIN, 0) &&
	       plan_entry(plan,
			  "_ZN13CompileBroker18collect_statisticsEP14CompilerThread12elapsedTimer",
			  KEEP_ARG(2), HOTSPOT_COMPILE_END, 0);
}

/* C1's code has no traps, but it leaves in two ways of its own. */
static bool plan_deopts(const struct plan *plan)
{
	plan_entry(plan, "_ZN8Runtime121predicate_failed_trap", 0, HOTSPOT_C1_EXIT,
		   HOTSPOT_CAUSE_PREDICATE);
	plan_calls(plan, "_ZN8Runtime116counter_overflow",
		   "_ZN14Deoptimization16deoptimize_frameEP10JavaThreadPl", HOTSPOT_C1_EXIT,
		   HOTSPOT_CAUSE_TIER_UP);
	return plan_entry(plan, "_ZN14Deoptimization13uncommon_trapEP10JavaThreadi", KEEP_ARG(2),
			  HOTSPOT_TRAP, 0) &&
	       plan_entry(plan, "_ZN14Deoptimization13unpack_framesEP10JavaThreadi", ARGS(2),
			  HOTSPOT_UNPACK, 0);
}

/* The field that Arena::set_size_in_bytes() stores its argument in, or 0. */
static uint32_t arena_size_offset(const struct vm *vm)
{
	const struct symbol *setter = symbols_find(vm->symbols, "_ZN5Arena17set_size_in_bytes");
	struct facts facts = {};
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

static bool plan_memory(const struct plan *plan)
{
	struct reader_config *config = plan->vm->config;

	config->layout.arena_size = arena_size_offset(plan->vm);
	if (!config->layout.arena_size || !hotspot_check_arena_size(plan->vm))
		return false;
	plan_entry(plan, "_ZN5Arena13move_contents", ARGS(2), HOTSPOT_ARENA_MOVE, 0);
	config->has_memory = plan_entry(plan, "_ZN5Arena4growEm", ARGS(2), HOTSPOT_ARENA_GROW, 0);
	return config->has_memory;
}

static bool plan_code(const struct plan *plan)
{
	static const char *const barriers[] = {
		"_ZNK13XBarrierSetC210emit_stubs", /* the ZGC of 21 that has no generations */
		"_ZNK13ZBarrierSetC210emit_stubs",
		"_ZNK14G1BarrierSetC210emit_stubs",
	};

	for (size_t i = 0; i < COUNT_OF(barriers); i++)
		plan_entry(plan, barriers[i], 0, HOTSPOT_TAG_BEGIN, HOTSPOT_TAG_BARRIER_STUBS);
	return (plan_entry(plan, "_ZN14C2CodeStubList4emit", 0, HOTSPOT_TAG_BEGIN,
			   HOTSPOT_TAG_SLOW_PATHS) ||
		plan_entry(plan, "_ZN24C2SafepointPollStubTable4emit", 0, HOTSPOT_TAG_BEGIN,
			   HOTSPOT_TAG_SLOW_PATHS)) &&
	       plan_nodes(plan);
}

static const struct part {
	enum signal signal;
	enum detail detail;
	enum site_class class;
	bool (*plan)(const struct plan *plan);
	const char *why_not;
} parts[] = {
	{SIGNAL_DEOPTS, DETAIL_COMPILES, SITE_ESSENTIAL, plan_deopts,
	 "this libjvm lacks the functions of Deoptimization that show traps"},
	{SIGNAL_PHASES, DETAIL_PHASES, SITE_PHASES, plan_timers,
	 "this libjvm lacks the compilers' timers"},
	{SIGNAL_MEMORY, DETAIL_PHASES, SITE_PHASES, plan_memory,
	 "this VM's arenas are of an unknown layout"},
	{SIGNAL_CODE, DETAIL_CODE, SITE_CODE, plan_code,
	 "this libjvm emits C2's nodes in an unknown way"},
};

int hotspot_plan_sites(struct subject *subject, struct runtime_file *file)
{
	struct plan plan = {.vm = subject->state, .file = file, .class = SITE_ESSENTIAL};

	if (!plan_compiles(&plan)) {
		file->sites.count = 0;
		return hotspot_plan_usdt(subject, file);
	}
	plan.vm->config->clock_base =
		vm_word(plan.vm, vm_symbol(plan.vm, "_ZL18initial_time_count"));
	for (const struct part *part = parts; part < parts + COUNT_OF(parts); part++) {
		size_t planned = file->sites.count;

		plan.class = part->class;
		if (part->detail <= subject->detail && !part->plan(&plan)) {
			file->sites.count = planned;
			subject->signals[part->signal] = part->why_not;
		}
	}
	return 0;
}
