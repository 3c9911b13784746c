#include "runtime/v8/phases.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "model/failure.h"
#include "runtime/v8/derive.h"

#define PHASE_PREFIX "V8.T"
#define PHASE_NAME_LIMIT 80
#define SCAN_STEP (128 << 10)
#define GRAPH_PROCESSOR V8_MAGLEV_NAMESPACE "14GraphProcessorINS1_"

static const char *const group_names[] = {
	[V8_GROUP_INITIALIZING] = "V8.TFInitializing",
	[V8_GROUP_BROKER] = "V8.TFBrokerInitAndSerialization",
	[V8_GROUP_GRAPH_CREATION] = "V8.TFGraphCreation",
	[V8_GROUP_LOWERING] = "V8.TFLowering",
	[V8_GROUP_BLOCK_BUILDING] = "V8.TFBlockBuilding",
	[V8_GROUP_TURBOSHAFT] = "V8.TurboshaftOptimize",
	[V8_GROUP_WASM_INITIALIZING] = "V8.WasmInitializing",
	[V8_GROUP_WASM_OPTIMIZATION] = "V8.WasmOptimization",
	[V8_GROUP_WASM_SELECTION] = "V8.InstructionSelection",
	[V8_GROUP_REGISTER_ALLOCATION] = "V8.TFRegisterAllocation",
	[V8_GROUP_CODE_GENERATION] = "V8.TFCodeGeneration",
	[V8_GROUP_FINALIZE_CODE] = "V8.TFFinalizeCode",
	[V8_GROUP_MAGLEV_STAGES + V8_STAGE_PREPARE] = "V8.MaglevPrepareJob",
	[V8_GROUP_MAGLEV_STAGES + V8_STAGE_EXECUTE] = "V8.MaglevExecuteJob",
	[V8_GROUP_MAGLEV_STAGES + V8_STAGE_FINALIZE] = "V8.MaglevFinalizeJob",
};

/* The phases that a group starts with. Any other phase stays in the group of the one before. */
static const struct {
	const char *phase;
	enum v8_phase group;
} openers[] = {
	{"V8.TFHeapBrokerInitialization", V8_GROUP_BROKER},
	{"V8.TFBytecodeGraphBuilder", V8_GROUP_GRAPH_CREATION},
	{"V8.TFTurboshaftTurbolevGraphBuilding", V8_GROUP_GRAPH_CREATION},
	{"V8.TFEarlyGraphTrimming", V8_GROUP_LOWERING},
	{"V8.TFEarlyOptimization", V8_GROUP_BLOCK_BUILDING},
	{"V8.TFTurboshaftMachineLowering", V8_GROUP_TURBOSHAFT},
	{"V8.TFScheduling", V8_GROUP_WASM_SELECTION},
	{"V8.TFTurboshaftDecompressionOptimization", V8_GROUP_WASM_SELECTION},
	{"V8.TFMeetRegisterConstraints", V8_GROUP_REGISTER_ALLOCATION},
	{"V8.TFAssembleCode", V8_GROUP_CODE_GENERATION},
	{"V8.TFFinalizeCode", V8_GROUP_FINALIZE_CODE},
};

/* Where the pipeline sets up for its next phase, which is no part of the last one. */
static const struct {
	const char *function;
	enum v8_phase group;
} interludes[] = {
	{V8_COMPILER "5TyperC", 0},
	{V8_COMPILER "12PipelineData25GetTurboshaftPipelineDataE", 0},
	{V8_COMPILER "19InstructionSequence20InstructionBlocksForE", 0},
	{V8_COMPILER "22RegisterAllocationDataC", V8_GROUP_REGISTER_ALLOCATION},
	{V8_COMPILER "29TopTierRegisterAllocationDataC", V8_GROUP_REGISTER_ALLOCATION},
	{V8_COMPILER "29MidTierRegisterAllocationDataC", V8_GROUP_REGISTER_ALLOCATION},
	{V8_COMPILER "13CodeGeneratorC", V8_GROUP_CODE_GENERATION},
};

/*
 * In their order, under the names of V8's trace events. The first starts with the stage. One that
 * a build lacks or has inlined counts as part of the one before.
 */
static const struct {
	const char *name;
	const char *function;
	const char *containing; /* for the instances of a template */
} maglev_passes[] = {
	{"V8.Maglev.GraphBuilding", nullptr, nullptr},
	{"V8.Maglev.Inlining", V8_MAGLEV_NAMESPACE "13MaglevInliner3RunE", ""},
	{"V8.Maglev.Truncation", GRAPH_PROCESSOR "19TruncationProcessorE", "12ProcessGraphE"},
	{"V8.Maglev.LoopOptimizations", GRAPH_PROCESSOR "25LoopOptimizationProcessorE",
	 "12ProcessGraphE"},
	{"V8.Maglev.PhiUntagging", GRAPH_PROCESSOR "31MaglevPhiRepresentationSelectorE",
	 "12ProcessGraphE"},
	{"V8.Maglev.DeadCodeMarking", GRAPH_PROCESSOR "18NodeMultiProcessorI",
	 "22AnyUseMarkingProcessorE"},
	{"V8.Maglev.NodeProcessing", GRAPH_PROCESSOR "18NodeMultiProcessorI",
	 "32ValueLocationConstraintProcessorE"},
	{"V8.Maglev.RegisterAllocation", V8_MAGLEV_NAMESPACE "32StraightForwardRegisterAllocatorC",
	 ""},
	{"V8.Maglev.CodeAssembly", V8_MAGLEV_NAMESPACE "19MaglevCodeGenerator8AssembleE", ""},
};

static void hook_maglev_pass(struct v8_build *build, size_t pass)
{
	const char *prefix = maglev_passes[pass].function;
	bool is_template = *maglev_passes[pass].containing;

	for (const struct symbol *function = symbols_find(&build->symbols, prefix); function;
	     function = symbols_next(&build->symbols, prefix, function))
		if (strstr(function->name, maglev_passes[pass].containing) &&
		    (!is_template || strstr(function->name, "12ProcessGraphE")))
			v8_hook(build, function->name, 0, SITE_PHASES, V8_HOOK_MAGLEV_PASS,
				V8_PHASE_FIRST_MAGLEV_PASS + pass);
}

struct scan {
	struct v8_compile_layout *layout;
	size_t count;
	bool has_turboshaft_group;
};

static void note_name(struct scan *scan, const char *name, uint64_t address)
{
	uint64_t offset = address - scan->layout->phase_names;
	uint32_t flags = 0;

	scan->has_turboshaft_group |= !strcmp(name, group_names[V8_GROUP_TURBOSHAFT]);
	if (strncmp(name, "V8.TF", 5) != 0 || offset >= V8_PHASE_OFFSET_LIMIT)
		return;
	for (size_t i = 0; i < COUNT_OF(openers); i++)
		if (!strcmp(name, openers[i].phase))
			flags = openers[i].group;
	if (!strcmp(name, "V8.TFTurboshaftInstructionSelection"))
		flags |= V8_PHASE_SETS_UP;
	if (scan->count < V8_PHASE_LIMIT)
		scan->layout->phases[scan->count] = offset << V8_PHASE_FLAG_BITS | flags;
	scan->count++;
}

static int scan_range(struct scan *scan, const struct image *image, uint64_t start, uint64_t end)
{
	char *text = must_alloc(SCAN_STEP + PHASE_NAME_LIMIT + 1);
	int error = 0;

	for (uint64_t at = start; at < end && !error; at += SCAN_STEP) {
		size_t size = MIN(end - at, SCAN_STEP + PHASE_NAME_LIMIT);

		error = image_read(image, at, text, size);
		text[size] = '\0';
		for (char *name = text; !error; name++) {
			name = memmem(name, text + size - name, PHASE_PREFIX, strlen(PHASE_PREFIX));
			if (!name || name >= text + SCAN_STEP)
				break;
			note_name(scan, name, at + (name - text));
		}
	}
	free(text);
	return error;
}

/* The reader knows a phase by the address of its name, which saves a read at each hit. */
static int find_phase_names(struct v8_build *build)
{
	const struct symbol *unicode = symbols_find(&build->symbols, "icudt");
	struct scan scan = {.layout = &build->config.compile};
	uint64_t start, end;
	GElf_Shdr strings;

	if (!image_find_section(build->image, ".rodata", &strings))
		return fail(-ENOENT, "this build of V8 has no .rodata");
	start = scan.layout->phase_names = strings.sh_addr;
	end = start + strings.sh_size;
	memset(scan.layout->phases, 0xff, sizeof(scan.layout->phases));

	/* ICU's data is more than half of it. */
	if (unicode && unicode->address > start && unicode->address < end) {
		if (scan_range(&scan, build->image, start, unicode->address))
			return -EIO;
		start = unicode->address + MIN(unicode->size, end - unicode->address);
	}
	if (scan_range(&scan, build->image, start, end))
		return -EIO;
	if (!scan.count || scan.count > V8_PHASE_LIMIT)
		return fail(-ENOTSUP, "this build of V8 has %zu names of phases", scan.count);

	/* Node 22 has Turboshaft's phases, but leaves them in the group before. */
	for (size_t i = 0; i < scan.count && !scan.has_turboshaft_group; i++)
		if ((scan.layout->phases[i] & V8_PHASE_GROUP) == V8_GROUP_TURBOSHAFT)
			scan.layout->phases[i] -= V8_GROUP_TURBOSHAFT;
	return 0;
}

void v8_phases_study(struct v8_build *build)
{
	for (size_t pass = 1; pass < COUNT_OF(maglev_passes); pass++)
		hook_maglev_pass(build, pass);
	if (find_phase_names(build) ||
	    v8_hook(build, V8_COMPILER "9ZoneStats12NewEmptyZoneE", KEEP_ARG(1) | KEEP_ARG(2),
		    SITE_PHASES, V8_HOOK_ZONE_MADE, 0)) {
		build->config.compile.phase_names = 0;
		v8_give_up(build, SIGNAL_PHASES, "phases of Turbofan");
		return;
	}
	for (size_t i = 0; i < COUNT_OF(interludes); i++)
		v8_hook(build, interludes[i].function, 0, SITE_PHASES, V8_HOOK_INTERLUDE,
			interludes[i].group);
}

int v8_phase_name(const struct v8_build *build, uint64_t id, char *name, size_t size)
{
	const struct v8_compile_layout *layout = &build->config.compile;
	uint64_t zone = id - V8_PHASE_FIRST_ZONE, pass = id - V8_PHASE_FIRST_MAGLEV_PASS;

	if (zone < V8_PHASE_LIMIT)
		return image_read_text(build->image,
				       layout->phase_names +
					       (layout->phases[zone] >> V8_PHASE_FLAG_BITS),
				       name, size);
	if (pass < COUNT_OF(maglev_passes))
		snprintf(name, size, "%s", maglev_passes[pass].name);
	else if (id && id < COUNT_OF(group_names))
		snprintf(name, size, "%s", group_names[id]);
	else
		return -ENOENT;
	return 0;
}
