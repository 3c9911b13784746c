#include "runtime/v8/tiers.h"

#include <errno.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/v8/derive.h"

#define EXECUTE_JOB V8_INTERNAL "23OptimizedCompilationJob10ExecuteJobE"
#define TURBOFAN_JOB V8_COMPILER "22PipelineCompilationJob"
#define TURBOFAN_INFO V8_INTERNAL "24OptimizedCompilationInfo"
#define MAGLEV_JOB V8_MAGLEV_NAMESPACE "20MaglevCompilationJob"
#define MAGLEV_JOB_CONST V8_INTERNAL_CONST "6maglev20MaglevCompilationJob"
#define IGNITION_JOB V8_INTERNAL "11interpreter25InterpreterCompilationJob"
#define SPARKPLUG V8_INTERNAL "8baseline16BaselineCompiler"
#define FACTORY V8_INTERNAL "11FactoryBaseINS0_"
#define DISABLE_OPTIMIZATION V8_INTERNAL "18SharedFunctionInfo19DisableOptimizationE"

#define FIRST_TO_VALIDATE_AHEAD 11 /* the major version of V8 */

static int study_ignition(struct v8_build *build)
{
	static const char *const new_bytecode[] = {
		FACTORY "7FactoryEE16NewBytecodeArrayEi",
		FACTORY "12LocalFactoryEE16NewBytecodeArrayEi",
	};

	for (size_t i = 0; i < COUNT_OF(new_bytecode); i++)
		if (v8_hook(build, new_bytecode[i], KEEP_ARG(2), SITE_BASELINE,
			    V8_HOOK_IGNITION_END, 0))
			return -ENOENT;
	if (v8_hook(build, IGNITION_JOB "15FinalizeJobImplE", KEEP_ARG(2), SITE_BASELINE,
		    V8_HOOK_IGNITION_FUNCTION, 0))
		return -ENOENT;
	return v8_hook(build, IGNITION_JOB "14ExecuteJobImplE", 0, SITE_BASELINE,
		       V8_HOOK_IGNITION_BEGIN, 0);
}

static int study_sparkplug(struct v8_build *build)
{
	const struct field_rule rule = {&build->config.compile.sparkplug_function,
					"Sparkplug's function", SPARKPLUG "C", FACT_STORE,
					.stored = ORIGIN_ARG3};

	if (v8_derive(build, &rule, 1))
		return -ENOTSUP;
	return v8_hook(build, SPARKPLUG "12GenerateCodeE", KEEP_ARG(1), SITE_BASELINE,
		       V8_HOOK_SPARKPLUG_BEGIN, 0);
}

/* ExecuteJob() makes one virtual call, which is the stage. */
static int hook_execute_end(struct v8_build *build)
{
	struct site site = {.class = SITE_ESSENTIAL, .hook = V8_HOOK_EXECUTE_END};
	struct listing listing;
	int error = v8_decode(build, EXECUTE_JOB, 0, &listing);

	for (size_t i = 0; i + 1 < listing.count && !site.address; i++)
		if (v8_is_virtual_call(&listing.items[i]))
			site.address = x86_slide(&listing, i + 1, 0);
	x86_free(&listing);
	if (!site.address)
		return error ? error
			     : fail(-ENOTSUP, "cannot find the end of a job's second stage");
	*ARRAY_ADD(&build->sites) = site;
	return 0;
}

/* What the jobs of both optimising tiers have in common. */
static int study_jobs(struct v8_build *build, const char *job_class, enum v8_tier tier)
{
	static const char *const stages[] = {"14PrepareJobImplE", "14ExecuteJobImplE",
					     "15FinalizeJobImplE"};
	struct v8_compile_layout *layout = &build->config.compile;
	__u16 state, execute_timer;
	const struct field_rule rules[] = {
		{&state, "a job's state", EXECUTE_JOB, FACT_STORE, .size = 4},
		{&execute_timer, "a job's timers", EXECUTE_JOB, FACT_ADD, .size = 8},
	};
	__u8 last_timer;
	int error = 0;

	if (v8_derive(build, rules, COUNT_OF(rules)) ||
	    v8_word_index(state, rules[0].what, &layout->job_state) ||
	    v8_word_index(execute_timer - 8, rules[1].what, &layout->job_timers) ||
	    v8_word_index(execute_timer + 8, rules[1].what, &last_timer) || hook_execute_end(build))
		return -ENOTSUP;
	for (int stage = 0; stage < V8_STAGE_COUNT && !error; stage++) {
		char *function = must_format("%s%s", job_class, stages[stage]);

		error = v8_hook(build, function, KEEP_ARG(1) | KEEP_ARG(2), SITE_ESSENTIAL,
				V8_HOOK_JOB_PREPARE + stage, tier);
		free(function);
	}
	return error;
}

static int study_maglev(struct v8_build *build)
{
	struct v8_job_layout *job = &build->config.compile.maglev;
	const struct field_rule rules[] = {
		{&job->info, "a Maglev job's info", MAGLEV_JOB_CONST "8functionE", FACT_LOAD,
		 .size = 8},
		{&job->info_function, "a Maglev job's function", MAGLEV_JOB_CONST "8functionE",
		 FACT_LOAD, .size = 8, .loads = 1},
		{&job->info_osr, "a Maglev job's OSR offset", MAGLEV_JOB_CONST "10osr_offsetE",
		 FACT_LOAD, .size = 4, .loads = 1},
		{&job->zone_stats, "a Maglev job's ZoneStats", MAGLEV_JOB "D1E", FACT_CALL,
		 .size = 0},
	};
	const struct field_rule reason = {&job->reason, "why a Maglev job failed",
					  MAGLEV_JOB "15FinalizeJobImplE", FACT_STORE, .size = 1};
	struct facts facts;

	/* Node has shipped it since version 23. */
	if (!symbols_find(&build->symbols, MAGLEV_JOB))
		return 0;
	if (v8_derive(build, rules, COUNT_OF(rules)))
		return -ENOTSUP;
	v8_derive(build, &reason, 1); /* older builds keep none */
	if (v8_trace(build, V8_MAGLEV_NAMESPACE "21MaglevCompilationInfoC", &facts) ||
	    !v8_find_zone(build, &facts, ORIGIN_ARG1, "job-zone", &job->zone))
		v8_give_up(build, SIGNAL_MEMORY, "memory figures for maglev");
	ARRAY_FREE(&facts.all);
	v8_hook(build, MAGLEV_JOB_CONST "22RecordCompilationStatsE", KEEP_ARG(1), SITE_ESSENTIAL,
		V8_HOOK_ZONE_STATS_END, job->zone_stats);
	return study_jobs(build, MAGLEV_JOB, V8_MAGLEV);
}

/* The constructor makes the job's zone, and next its ZoneStats. */
static int derive_turbofan_zones(const struct v8_build *build, struct v8_job_layout *job)
{
	const struct fact *call = nullptr;
	struct facts facts;

	if (!v8_trace(build, TURBOFAN_JOB "C", &facts))
		call = v8_find_zone(build, &facts, ORIGIN_ARG1, "job-zone", &job->zone);
	if (call)
		call = flow_next(&facts, call, FACT_CALL, ORIGIN_ARG1, 0);
	if (call)
		job->zone_stats = call->place.offset;
	ARRAY_FREE(&facts.all);
	return job->zone_stats ? 0 : fail(-ENOTSUP, "cannot find the zones of a Turbofan job");
}

static int study_turbofan(struct v8_build *build)
{
	struct v8_job_layout *job = &build->config.compile.turbofan;
	const struct field_rule rules[] = {
		{&job->info, "a Turbofan job's info",
		 V8_INTERNAL "22TurbofanCompilationJob17AbortOptimizationE", FACT_LOAD, .size = 8},
		{&job->info_function, "a Turbofan job's function",
		 V8_INTERNAL_CONST "24OptimizedCompilationInfo12GetDebugNameE", FACT_LOAD,
		 .size = 8, .object = ORIGIN_ARG2},
		{&job->info_osr, "a Turbofan job's OSR offset",
		 TURBOFAN_INFO "C1EPNS0_4ZoneEPNS0_7IsolateE", FACT_STORE, .size = 4,
		 .stored = ORIGIN_ARG7},
		{&job->reason, "why a Turbofan job failed", TURBOFAN_INFO "17RetryOptimizationE",
		 FACT_STORE, .size = 1, .stored = ORIGIN_ARG2},
	};
	bool has_isolate = symbols_find(&build->symbols, DISABLE_OPTIMIZATION "PNS0_7IsolateE");

	if (v8_derive(build, rules, COUNT_OF(rules)) || derive_turbofan_zones(build, job))
		return -ENOTSUP;
	v8_hook(build,
		has_isolate ? DISABLE_OPTIMIZATION "PNS0_7IsolateENS0_13BailoutReasonE"
			    : DISABLE_OPTIMIZATION "NS0_13BailoutReasonE",
		KEEP_ARG(1) | KEEP_ARG(2) | KEEP_ARG(3), SITE_ESSENTIAL, V8_HOOK_BARRED,
		has_isolate);
	return study_jobs(build, TURBOFAN_JOB, V8_TURBOFAN);
}

/* The signature says how the function's body is passed. */
static int hook_wasm_entry(struct v8_build *build, const char *prefix, enum v8_wasm_entry entry,
			   enum site_class class)
{
	const struct symbol *function = symbols_find(&build->symbols, prefix);
	struct v8_wasm_layout *layout = &build->config.compile.wasm[entry];
	struct facts facts;

	if (v8_trace(build, prefix, &facts))
		return -ENOENT;
	if (!v8_find_zone(build, &facts, ORIGIN_STACK,
			  entry == V8_WASM_ENTRY_LIFTOFF ? "Liftoff" : "Wasm", &layout->zone))
		v8_give_up(build, SIGNAL_MEMORY, "memory figures for WebAssembly");
	ARRAY_FREE(&facts.all);
	layout->body_is_fourth = strstr(function->name, "16WireBytesStorageE");
	layout->body_is_indirect = strstr(function->name, "19WasmCompilationDataE");
	v8_hook(build, V8_INTERNAL "4wasm10WasmEngine16FreeNativeModuleE", 0, SITE_ESSENTIAL,
		V8_HOOK_WASM_MODULE_FREED, 0);
	if (v8_hook(build, V8_INTERNAL "4wasm19WasmCompilationUnit18ExecuteCompilationE",
		    KEEP_ARG(2), SITE_ESSENTIAL, V8_HOOK_WASM_UNIT, 0))
		return -ENOENT;
	return v8_hook(build, prefix, KEEP_ARG(3) | KEEP_ARG(4) | KEEP_STACK_POINTER, class,
		       V8_HOOK_WASM_BEGIN, entry);
}

static int study_liftoff(struct v8_build *build)
{
	return hook_wasm_entry(build, V8_INTERNAL "4wasm25ExecuteLiftoffCompilationE",
			       V8_WASM_ENTRY_LIFTOFF, SITE_BASELINE);
}

/* Turboshaft has taken over from Turbofan. A build from the years between has both. */
static int study_wasm_turbofan(struct v8_build *build)
{
	const char *turboshaft = V8_COMPILER "8Pipeline16GenerateWasmCodeE";
	int error = hook_wasm_entry(build, V8_COMPILER "30ExecuteTurbofanWasmCompilationE",
				    V8_WASM_ENTRY_TURBOFAN, SITE_ESSENTIAL);

	/* Node 18 finds a body invalid as it builds the graph, before there is a ZoneStats. */
	if (build->major < FIRST_TO_VALIDATE_AHEAD)
		v8_hook(build, TURBOFAN_INFO "D", 0, SITE_ESSENTIAL, V8_HOOK_WASM_LEFT, 0);
	if (!symbols_find(&build->symbols, turboshaft))
		turboshaft = V8_COMPILER "10turboshaft32ExecuteTurboshaftWasmCompilationE";
	return hook_wasm_entry(build, turboshaft, V8_WASM_ENTRY_TURBOSHAFT, SITE_ESSENTIAL) ? error
											    : 0;
}

static const struct {
	const char *name;
	int (*study)(struct v8_build *build);
} tiers[] = {
	[V8_IGNITION] = {"ignition", study_ignition},
	[V8_SPARKPLUG] = {"sparkplug", study_sparkplug},
	[V8_MAGLEV] = {"maglev", study_maglev},
	[V8_TURBOFAN] = {"turbofan", study_turbofan},
	[V8_WASM_LIFTOFF] = {"wasm-liftoff", study_liftoff},
	[V8_WASM_TURBOFAN] = {"wasm-turbofan", study_wasm_turbofan},
};

const char *v8_tier_name(uint64_t tier)
{
	return tier < COUNT_OF(tiers) ? tiers[tier].name : nullptr;
}

int v8_tiers_study(struct v8_build *build)
{
	if (v8_hook(build, V8_COMPILER "9ZoneStatsD", KEEP_ARG(1), SITE_ESSENTIAL,
		    V8_HOOK_ZONE_STATS_END, 0) ||
	    v8_hook(build, V8_INTERNAL "8CodeDesc10InitializeEPS1_PNS0_9AssemblerEiiii",
		    KEEP_ARG(3) | KEEP_ARG(6), SITE_ESSENTIAL, V8_HOOK_CODE_DONE, 0))
		return -ENOTSUP;
	for (size_t tier = V8_IGNITION; tier < COUNT_OF(tiers); tier++) {
		size_t site_count = build->sites.count;

		if (tiers[tier].study(build)) {
			build->sites.count = site_count;
			v8_give_up(build, SIGNAL_COMPILES, tiers[tier].name);
		}
	}
	return 0;
}
