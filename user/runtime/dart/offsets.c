/* Reads the VM's offsets and class ids out of the machine code that uses them. */
#include <string.h>

#include "runtime/dart/build.h"
#include "target/flow.h"

#define OFFSET_LIMIT 4096
#define RED_ZONE 128

static bool has_immediate(const cs_insn *instruction, x86_insn id)
{
	return instruction->id == id && vm_operand(instruction, 1)->type == X86_OP_IMM;
}

/* The constant of the instruction number `nth` of that kind. */
static int32_t constant(struct dart_vm *vm, const char *name, x86_insn id, size_t nth)
{
	const struct listing *code = &vm_function(vm, name)->code;

	for (size_t i = 0; i < code->count; i++) {
		int64_t value = vm_operand(&code->items[i], 1)->imm;

		if (has_immediate(&code->items[i], id) && !nth-- && value >= 0 &&
		    value < OFFSET_LIMIT)
			return (int32_t)value;
	}
	return vm_miss(vm, name);
}

static int32_t class_id(struct dart_vm *vm, const char *handle_tag)
{
	return constant(vm, handle_tag, X86_INS_MOV, 0);
}

/* Heap pointers are odd, and so only their fields have odd offsets. 0 if there is none. */
static int32_t heap_offset(const cs_insn *instruction)
{
	const cs_x86_op *source = vm_operand(instruction, 1);
	int64_t offset = 0;

	if (has_immediate(instruction, X86_INS_ADD))
		offset = source->imm;
	else if (source->type == X86_OP_MEM && source->mem.base != X86_REG_RIP)
		offset = source->mem.disp;
	return offset > 0 && offset < OFFSET_LIMIT && offset % 2 ? (int32_t)offset : 0;
}

/* The field number `nth` that the function reads or takes the address of. */
static int32_t field(struct dart_vm *vm, const char *name, size_t nth)
{
	const struct listing *code = &vm_function(vm, name)->code;

	for (size_t i = 0; i < code->count; i++)
		if (heap_offset(&code->items[i]) && !nth--)
			return heap_offset(&code->items[i]);
	return vm_miss(vm, name);
}

/* The field that the function reads just before it first calls `callee`. */
static int32_t field_before(struct dart_vm *vm, const char *name, const char *callee)
{
	struct vm_spot spot = vm_call(vm, vm_function(vm, name), callee, 0);

	while (spot.function && spot.index--)
		if (heap_offset(vm_instruction(spot)))
			return heap_offset(vm_instruction(spot));
	return vm_miss(vm, name);
}

/* The pointer number `nth` that the function follows from one C++ object to another. */
static int32_t link_offset(struct dart_vm *vm, const char *name, size_t nth)
{
	const struct listing *code = &vm_function(vm, name)->code;

	for (size_t i = 0; i < code->count; i++) {
		const cs_x86_op *source = vm_operand(&code->items[i], 1);

		if (code->items[i].id == X86_INS_MOV && source->type == X86_OP_MEM &&
		    source->mem.base != X86_REG_RIP && source->mem.disp > 0 &&
		    source->mem.disp < OFFSET_LIMIT && !nth--)
			return (int32_t)source->mem.disp;
	}
	return vm_miss(vm, name);
}

/* Something that a function does to a member of its object, or to its own stack frame. */
struct access {
	enum fact_kind kind;
	enum origin object;
	unsigned int size; /* or 0 for any */
	enum origin value; /* or ORIGIN_UNKNOWN for any */
	int64_t constant;
	size_t nth;
};

static int32_t place_of(struct dart_vm *vm, const char *name, struct access wanted)
{
	const struct fact *fact = nullptr;
	struct facts facts = {};
	int64_t offset = 0;

	flow_trace(&vm_function(vm, name)->code, &facts);
	while (!offset && (fact = flow_next(&facts, fact, wanted.kind, wanted.object, 0))) {
		if (wanted.size && fact->size != wanted.size)
			continue;
		if (wanted.value && !(value_is(fact->value, wanted.value, 0) &&
				      fact->value.offset == wanted.constant))
			continue;
		if (!wanted.nth--)
			offset = fact->place.offset;
	}
	ARRAY_FREE(&facts.all);
	return offset && llabs(offset) < OFFSET_LIMIT ? (int32_t)offset : vm_miss(vm, name);
}

static void for_compiles(struct reader_config *config, struct dart_vm *vm)
{
	const struct access load = {FACT_LOAD, ORIGIN_ARG1, .size = sizeof(void *)};

	config->handle_object = place_of(vm, "Function::DictionaryName", load);
	config->class_id_shift = constant(vm, "String::CharAt", X86_INS_SHR, 0);
	config->function_cid = class_id(vm, "Function::HandleTag");
	config->code_cid = class_id(vm, "Code::HandleTag");
	if (config->class_id_shift >= 32)
		vm_miss(vm, "String::CharAt");
}

static void for_strings(struct reader_config *config, struct dart_vm *vm)
{
	int32_t first = constant(vm, "String::CharAt", X86_INS_CMP, 0);
	int32_t second = constant(vm, "String::CharAt", X86_INS_CMP, 1);

	config->one_byte_string_cid = first < second ? first : second;
	config->two_byte_string_cid = first < second ? second : first;
	if (field(vm, "String::CharAt", 0) != DART_HEADER + (int)sizeof(struct dart_string))
		vm_miss(vm, "String::CharAt");
}

static void for_names(struct reader_config *config, struct dart_vm *vm)
{
	for_strings(config, vm);
	config->class_cid = class_id(vm, "Class::HandleTag");
	config->patch_class_cid = class_id(vm, "PatchClass::HandleTag");
	config->script_cid = class_id(vm, "Script::HandleTag");
	config->function_name = field(vm, "Function::DictionaryName", 0);
	config->function_owner = field(vm, "Function::Owner", 0);
	config->function_start = field(vm, "Function::SourceSize", 0);
	config->function_end = field(vm, "Function::SourceSize", 1);
	config->patch_class_class = field(vm, "Function::Owner", 1);
	config->patch_class_script = field(vm, "PatchClass::New", 2);
	config->class_name = field(vm, "Class::Name", 0);
	config->class_script = field(vm, "Class::set_script", 0);
	config->script_url = field(vm, "Script::ToCString", 0);
	config->script_line_starts = field(vm, "Script::GetTokenLocation", 0);
	config->typed_data_length = field(vm, "LineStartsReader::LocationForPosition", 0);
	config->typed_data_data = field(vm, "LineStartsReader::LocationForPosition", 1);
}

static void for_causes(struct reader_config *config, struct dart_vm *vm)
{
	for_strings(config, vm);
	config->field_cid = class_id(vm, "Field::HandleTag");
	config->language_error_cid = class_id(vm, "LanguageError::HandleTag");
	config->field_name = field(vm, "Field::DictionaryName", 0);
	config->error_formatted_message = field(vm, "LanguageError::FormatMessage", 0);
	config->error_message = field_before(vm, "LanguageError::FormatMessage", "String::Handle");
}

/* Where the VM logs a code size, it loads a 32-bit field and shifts its flags out. */
static void for_code_size(struct reader_config *config, struct dart_vm *vm)
{
	const struct listing *code = &vm_function(vm, "CompileFunctionHelper")->code;
	const cs_insn *load = nullptr;

	config->instructions_cid = class_id(vm, "Instructions::HandleTag");
	config->code_instructions = field(vm, "Code::EntryPoint", 0);
	for (const cs_insn *at = code->items; at && at < code->items + code->count; at++) {
		if (at->id == X86_INS_MOV && heap_offset(at) && vm_operand(at, 1)->size == 4)
			load = at;
		if (load && has_immediate(at, X86_INS_SHR) && vm_operand(at, 1)->imm < 8 &&
		    vm_operand(at, 0)->reg == vm_operand(load, 0)->reg) {
			config->instructions_size = heap_offset(load);
			config->instructions_size_shift = (int32_t)vm_operand(at, 1)->imm;
			return;
		}
	}
	vm_miss(vm, "CompileFunctionHelper");
}

/* A StackZone holds its Zone, and CompileFunctionHelper has one in its frame. */
static void for_memory(struct reader_config *config, struct dart_vm *vm)
{
	const struct vm_function *helper = vm_function(vm, "CompileFunctionHelper");
	const cs_insn *stack_zone =
		vm_address_argument(vm_call(vm, helper, "StackZone::~StackZone", 0), X86_REG_RDI);
	const struct access add = {FACT_ADD, ORIGIN_ARG1, .size = sizeof(uint64_t)};

	if (!stack_zone || vm_operand(stack_zone, 1)->mem.base != X86_REG_RBP) {
		vm_miss(vm, "CompileFunctionHelper");
		return;
	}
	config->zone_used = (int32_t)(vm_operand(stack_zone, 1)->mem.disp +
				      constant(vm, "StackZone::~StackZone", X86_INS_ADD, 0) +
				      place_of(vm, "Zone::AllocateExpand", add));
}

/* After a slow path, the code generator clears its current instruction and then its block. */
static void for_code(struct reader_config *config, struct dart_vm *vm)
{
	struct access clear = {FACT_STORE, ORIGIN_ARG1, sizeof(void *), .value = ORIGIN_CONSTANT};

	config->compiler_instruction =
		place_of(vm, "FlowGraphCompiler::GenerateDeferredCode", clear);
	clear.nth = 1;
	config->compiler_block = place_of(vm, "FlowGraphCompiler::GenerateDeferredCode", clear);
}

/* Returns the number of the reason "Unknown", with which a DeoptContext starts. */
static int32_t find_deopt_reasons(struct dart_build *build, struct dart_vm *vm)
{
	const struct listing *code = &vm_function(vm, "DeoptReasonToCString")->code;
	char name[32];

	build->config.deopt_reason_count = constant(vm, "DeoptReasonToCString", X86_INS_CMP, 0);
	for (size_t i = 0; i < code->count && !build->deopt_reasons; i++)
		if (code->items[i].id == X86_INS_LEA)
			build->deopt_reasons =
				x86_memory_address(&code->items[i], vm_operand(&code->items[i], 1));
	for (int32_t reason = 0; reason < build->config.deopt_reason_count; reason++)
		if (!dart_deopt_reason(build, reason, name, sizeof(name)) &&
		    !strcmp(name, "Unknown"))
			return reason;
	return vm_miss(vm, "DeoptReasonToCString");
}

static void for_deopts(struct dart_build *build, struct dart_vm *vm)
{
	const struct access reason = {FACT_STORE, ORIGIN_ARG1, .value = ORIGIN_CONSTANT,
				      .constant = find_deopt_reasons(build, vm)};
	const struct access lazy = {FACT_STORE, ORIGIN_ARG1, sizeof(bool), .value = ORIGIN_ARG7};
	const struct access position = {FACT_STORE, ORIGIN_STACK, sizeof(int32_t),
					.value = ORIGIN_CONSTANT};
	struct reader_config *config = &build->config;

	config->thread_group = link_offset(vm, "Dart_CurrentIsolateGroupId", 0);
	config->group_id = link_offset(vm, "Dart_CurrentIsolateGroupId", 1);
	config->deopt_reason = place_of(vm, "DeoptContext::DeoptContext", reason);
	config->deopt_lazy = place_of(vm, "DeoptContext::DeoptContext", lazy);
	/*
	 * Its iterator stops at the source position of the deopt. Once it has returned, that lies
	 * in its caller's red zone, which nothing overwrites before the next call.
	 */
	config->deopt_position =
		place_of(vm, "Code::GetPcForDeoptId", position) - (int32_t)sizeof(void *);
	if (config->deopt_position < -RED_ZONE)
		vm_miss(vm, "Code::GetPcForDeoptId");
}

void dart_find_offsets(struct dart_build *build, struct dart_vm *vm, enum dart_part part)
{
	static void (*const finders[DART_PART_COUNT])(struct reader_config *, struct dart_vm *) = {
		[DART_PART_COMPILES] = for_compiles, [DART_PART_NAMES] = for_names,
		[DART_PART_CAUSES] = for_causes,     [DART_PART_CODE_SIZE] = for_code_size,
		[DART_PART_MEMORY] = for_memory,     [DART_PART_CODE] = for_code,
	};

	if (part == DART_PART_DEOPTS)
		for_deopts(build, vm);
	else if (finders[part])
		finders[part](&build->config, vm);
}
