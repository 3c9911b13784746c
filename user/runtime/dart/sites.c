/*
 * Chooses where each hook sits. Nearly all sit on a call, which the kernel emulates, or on the
 * first emulated instruction after one.
 */
#include <string.h>

#include "runtime/dart/build.h"

#define SCOPE_BEGIN "TimelineBeginEndScope::TimelineBeginEndScope"
#define SCOPE_END "TimelineBeginEndScope::~TimelineBeginEndScope"
#define COMPILE "CompileParsedFunctionHelper::Compile"
#define RUN_PASS "CompilerPass::Run"
#define BEGIN_RANGE "CodeSourceMapBuilder::BeginCodeSourceRange"
#define END_RANGE "CodeSourceMapBuilder::EndCodeSourceRange"

struct planner {
	struct dart_build *build;
	struct dart_vm *vm;
	enum site_class class;
};

static void add(struct planner *planner, uint64_t address, enum dart_hook hook, uint32_t arg)
{
	*ARRAY_ADD(&planner->build->sites) = (struct site){
		.address = address, .class = planner->class, .hook = hook, .arg = arg};
}

/* A spot that was not found has been noted as a miss already. */
static void at(struct planner *planner, struct vm_spot spot, enum dart_hook hook, uint32_t arg)
{
	if (spot.function)
		add(planner, vm_instruction(spot)->address, hook, arg);
}

static void after(struct planner *planner, struct vm_spot call, enum dart_hook hook, uint32_t arg)
{
	bool reads_result = hook == DART_COMPILE_END || hook == DART_COMPILE_ERROR ||
			    hook == DART_HIERARCHY_CHECKED;
	unsigned int keep = KEEP_STACK_POINTER | (reads_result ? KEEP_RESULT : 0);

	if (!call.function)
		return;
	if (vm_instruction(call)->id != X86_INS_CALL || call.index + 1 == call.function->code.count)
		vm_miss(planner->vm, call.function->symbol->name);
	else
		add(planner, x86_slide(&call.function->code, call.index + 1, keep), hook, arg);
}

static void at_entry(struct planner *planner, const char *name, unsigned int keep,
		     enum dart_hook hook)
{
	const struct listing *code = &vm_function(planner->vm, name)->code;

	if (code->count)
		add(planner, x86_slide(code, 0, keep), hook, 0);
}

static bool is_named(const struct vm_function *function, const char *name)
{
	return !strcmp(function->symbol->name, name);
}

/* The reader finds a frame by rbp, so the function must start with push rbp; mov rbp, rsp. */
static const struct vm_function *with_frame(struct dart_vm *vm, const char *name)
{
	static const uint8_t prologue[] = {0x55, 0x48, 0x89, 0xe5};
	const struct vm_function *function = vm_function(vm, name);
	uint8_t bytes[sizeof(prologue)];

	if (image_read(vm->image, function->symbol->address, bytes, sizeof(bytes)) ||
	    memcmp(bytes, prologue, sizeof(bytes)) != 0)
		vm_miss(vm, name);
	return function;
}

/* The begin sits in each caller, so that `serve` can shed the unoptimised compiles alone. */
static void for_compiles(struct planner *planner)
{
	struct dart_vm *vm = planner->vm;
	const struct vm_function *helper = with_frame(vm, "CompileFunctionHelper");
	struct vm_spots calls = vm_references(vm, helper->symbol->address);

	after(planner, vm_call(vm, helper, COMPILE, 0), DART_COMPILE_END, 0);
	for (size_t i = 0; vm_find_call(vm, helper, "Thread::StealStickyError", i).function; i++)
		after(planner, vm_call(vm, helper, "Thread::StealStickyError", i),
		      DART_COMPILE_ERROR, true);
	at_entry(planner, "BackgroundCompiler::EnqueueCompilation", KEEP_ARG(2), DART_QUEUED);
	if (!calls.all.count)
		vm_miss(vm, "CompileFunctionHelper");
	ARRAY_FOR_EACH(call, &calls.all) {
		bool baseline = is_named(call->function, "Compiler::CompileFunction") ||
				is_named(call->function, "Compiler::EnsureUnoptimizedCode");

		if (vm_instruction(*call)->id != X86_INS_CALL)
			vm_miss(vm, call->function->symbol->name);
		planner->class = baseline ? SITE_BASELINE : SITE_ESSENTIAL;
		at(planner, *call, DART_COMPILE_BEGIN, baseline ? COMPILE_SHEDDABLE : 0);
	}
	ARRAY_FREE(&calls.all);
}

/*
 * After too many deopts the VM clears a bit of the function, which is in rax. The kernel refuses
 * a locked instruction, so the probe is on the next; it is single-stepped, once for a function.
 */
static void at_barring(struct planner *planner)
{
	const struct listing *code =
		&vm_function(planner->vm, "Compiler::CanOptimizeFunction")->code;

	for (size_t i = 1; i < code->count; i++) {
		const cs_insn *instruction = &code->items[i - 1];

		if (instruction->id == X86_INS_AND &&
		    instruction->detail->x86.prefix[0] == X86_PREFIX_LOCK &&
		    vm_operand(instruction, 0)->mem.base == X86_REG_RAX &&
		    code->items[i].id == X86_INS_MOV &&
		    !x86_is_jumped_to(code, code->items[i].address))
			add(planner, code->items[i].address, DART_BARRED, 0);
	}
}

static void for_causes(struct planner *planner)
{
	struct dart_vm *vm = planner->vm;
	const struct vm_function *install =
		vm_function(vm, "CompileParsedFunctionHelper::FinalizeCompilation");

	at(planner, vm_call(vm, install, "Field::IsConsistentWith", 0), DART_FIELD_CHECK, 0);
	after(planner, vm_call(vm, install, "CHA::IsConsistentWithCurrentHierarchy", 0),
	      DART_HIERARCHY_CHECKED, 0);
	at(planner, vm_call(vm, install, "Compiler::CanOptimizeFunction", 0), DART_CHECKS_PASSED,
	   0);
	after(planner, vm_call(vm, vm_function(vm, COMPILE), "Thread::StealStickyError", 0),
	      DART_COMPILE_ERROR, false);
	at_entry(planner, "Compiler::AbortBackgroundCompilation", KEEP_ARG(2), DART_COMPILE_ABORT);
	at_barring(planner);
}

static void at_each_call(struct planner *planner, const struct vm_function *caller,
			 const char *callee, enum dart_hook hook)
{
	for (size_t i = 0;; i++) {
		struct vm_spot call = vm_find_call(planner->vm, caller, callee, i);

		if (!call.function)
			break;
		at(planner, call, hook, 0);
	}
}

/* Whether every call and jump of the function leads to that address or stays inside. */
static bool calls_only(const struct vm_function *function, uint64_t address)
{
	for (size_t i = 0; i < function->code.count; i++) {
		const cs_insn *instruction = &function->code.items[i];

		if (instruction->id == X86_INS_CALL && x86_branch_target(instruction) != address)
			return false;
	}
	return true;
}

/* Whether the function is all that some pass does, so that its scope ends with the pass's. */
static bool is_whole_pass(struct dart_vm *vm, const struct vm_function *function)
{
	struct vm_spots calls = vm_references(vm, function->symbol->address);
	bool whole = calls.all.count;

	ARRAY_FOR_EACH(call, &calls.all)
		whole &= strstr(call->function->symbol->name, "::DoBody") &&
			 calls_only(call->function, function->symbol->address);
	ARRAY_FREE(&calls.all);
	return whole;
}

/*
 * In a pipeline one pass follows another, so only its last needs a probe for its end: in the
 * pipeline's caller. Compile() needs none, since it goes on with its next phase.
 */
static void after_pipelines(struct planner *planner, const struct vm_function *run)
{
	struct vm_spots passes = vm_references(planner->vm, run->symbol->address);
	const struct vm_function *pipeline = nullptr;

	ARRAY_FOR_EACH(pass, &passes.all) {
		struct vm_spots calls;

		if (pass->function == pipeline || pass->function == run ||
		    is_named(pass->function, COMPILE))
			continue;
		if (!calls_only(pass->function, run->symbol->address)) {
			after(planner, *pass, DART_PHASE_END, 0);
			continue;
		}
		pipeline = pass->function;
		calls = vm_references(planner->vm, pipeline->symbol->address);
		ARRAY_FOR_EACH(call, &calls.all)
			if (!is_named(call->function, COMPILE))
				after(planner, *call, DART_PHASE_END, 0);
		ARRAY_FREE(&calls.all);
	}
	ARRAY_FREE(&passes.all);
}

static void at_scopes(struct planner *planner, const struct vm_function *function)
{
	at_each_call(planner, function, SCOPE_BEGIN, DART_PHASE_BEGIN);
	if (!is_named(function, COMPILE) && !is_whole_pass(planner->vm, function))
		at_each_call(planner, function, SCOPE_END, DART_PHASE_END);
}

/* The scopes of the stream that passes use, and those of class loading, which a compile causes. */
static void for_phases(struct planner *planner)
{
	struct dart_vm *vm = planner->vm;
	const struct vm_function *run = with_frame(vm, RUN_PASS), *previous = nullptr;
	struct vm_spot pass = vm_call(vm, run, SCOPE_BEGIN, 0);
	const cs_insn *stream = vm_address_argument(pass, X86_REG_RDX);
	struct vm_spots users;

	/* A pipeline inlined there would end the phase around it with its first pass. */
	if (!stream || vm_find_call(vm, vm_function(vm, COMPILE), RUN_PASS, 1).function) {
		vm_miss(vm, RUN_PASS);
		return;
	}
	at(planner, pass, DART_PASS_BEGIN, 0);
	after_pipelines(planner, run);
	users = vm_references(vm, x86_memory_address(stream, vm_operand(stream, 1)));
	ARRAY_FOR_EACH(user, &users.all) {
		if (user->function != previous && user->function != run)
			at_scopes(planner, user->function);
		previous = user->function;
	}
	ARRAY_FREE(&users.all);
	at_scopes(planner, vm_function(vm, "ClassFinalizer::FinalizeClass"));
	at_scopes(planner, vm_function(vm, "ClassFinalizer::AllocateFinalizeClass"));
}

static void for_code(struct planner *planner)
{
	static const struct {
		const char *caller;
		const char *callee;
		size_t nth;
	} ranges[] = {
		[DART_RANGE_BLOCK] = {"FlowGraphCompiler::VisitBlocks", BEGIN_RANGE, 0},
		[DART_RANGE_INSTRUCTION] = {"FlowGraphCompiler::VisitBlocks", BEGIN_RANGE, 1},
		[DART_RANGE_SLOW_PATH] = {"FlowGraphCompiler::GenerateDeferredCode", BEGIN_RANGE,
					  0},
		[DART_RANGE_DEOPT_STUB] = {"FlowGraphCompiler::GenerateDeferredCode", BEGIN_RANGE,
					   1},
		/* Only the prologue uses these two. */
		[DART_RANGE_FRAME_ENTRY] = {"FlowGraphCompiler::BeginCodeSourceRange", BEGIN_RANGE,
					    0},
		[DART_RANGE_AFTER_FRAME_ENTRY] = {"FlowGraphCompiler::EndCodeSourceRange",
						  END_RANGE, 0},
	};
	struct dart_vm *vm = planner->vm;

	at_entry(planner, "FlowGraphCompiler::CompileGraph", KEEP_ARG(1), DART_CODE_BEGIN);
	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		at(planner,
		   vm_call(vm, vm_function(vm, ranges[i].caller), ranges[i].callee, ranges[i].nth),
		   DART_CODE_RANGE, i);
}

/* The debugger materialises frames as well, but not from this runtime entry. */
static void for_deopts(struct planner *planner)
{
	struct dart_vm *vm = planner->vm;
	const struct vm_function *frame = vm_function(vm, "DeferredRetAddr::Materialize");
	const struct vm_function *entry = vm_function(vm, "DRT_DeoptimizeMaterialize");

	at(planner, vm_call(vm, entry, "DeoptContext::MaterializeDeferredObjects", 0),
	   DART_DEOPT_BEGIN, 0);
	at(planner, vm_call(vm, frame, "Compiler::EnsureUnoptimizedCode", 0), DART_DEOPT_FRAME, 0);
	after(planner, vm_call(vm, frame, "Code::GetPcForDeoptId", 0), DART_DEOPT_POSITION, 0);
	at(planner, vm_call(vm, entry, "StackZone::~StackZone", 0), DART_DEOPT_END, 0);
}

void dart_find_sites(struct dart_build *build, struct dart_vm *vm, enum dart_part part)
{
	static const struct {
		void (*find)(struct planner *planner);
		enum site_class class;
	} parts[DART_PART_COUNT] = {
		[DART_PART_COMPILES] = {for_compiles, SITE_ESSENTIAL},
		[DART_PART_CAUSES] = {for_causes, SITE_ESSENTIAL},
		[DART_PART_PHASES] = {for_phases, SITE_PHASES},
		[DART_PART_CODE] = {for_code, SITE_CODE},
		[DART_PART_DEOPTS] = {for_deopts, SITE_ESSENTIAL},
	};
	struct planner planner = {build, vm, parts[part].class};

	if (parts[part].find)
		parts[part].find(&planner);
}
