#include "runtime/v8/code.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/v8/derive.h"

#define GENERATOR V8_COMPILER "13CodeGenerator"
#define PRINT_OPCODE V8_COMPILER "lsER"
#define EMIT_NODE                                                                                  \
	V8_MAGLEV_NAMESPACE "*12GenerateCodeEPNS1_15MaglevAssemblerERKNS1_15ProcessingStateE"
#define EMIT_DEFERRED V8_MAGLEV_NAMESPACE "6detail20DeferredCodeInfoImplI*8GenerateE*"
#define CASE_LENGTH 5 /* instructions */
#define CASE_SIZE 64

static const char *const tag_names[] = {
	[V8_TAG_PROLOGUE] = "prologue",
	[V8_TAG_MOVES] = "moves",
	[V8_TAG_OUT_OF_LINE] = "out-of-line code",
	[V8_TAG_DEOPT_EXITS] = "deopt exits",
	[V8_TAG_JUMP_TABLES] = "jump tables",
	[V8_TAG_METADATA] = "metadata",
};

/* A build may have inlined one. Its code then counts as part of what comes before. */
static const struct {
	const char *function;
	enum v8_hook hook;
	enum v8_tag tag;
} stretches[] = {
	{GENERATOR "22AssembleConstructFrameE", V8_HOOK_GENERATOR_EMITS, V8_TAG_PROLOGUE},
	{GENERATOR "25AssembleTailCallBeforeGapE", V8_HOOK_GENERATOR_EMITS, V8_TAG_MOVES},
	{V8_COMPILER "11GapResolver7ResolveE", V8_HOOK_CODE_FOLLOWS, V8_TAG_MOVES},
	{GENERATOR "17AssembleJumpTableE", V8_HOOK_GENERATOR_EMITS, V8_TAG_JUMP_TABLES},
	{V8_INTERNAL "14MacroAssembler21CallForDeoptimizationE", V8_HOOK_CODE_FOLLOWS,
	 V8_TAG_DEOPT_EXITS},
	{V8_INTERNAL "14TurboAssembler21CallForDeoptimizationE", V8_HOOK_CODE_FOLLOWS,
	 V8_TAG_DEOPT_EXITS},
	{V8_MAGLEV_NAMESPACE
	 "12_GLOBAL__N_133MaglevCodeGeneratingNodeProcessor20EmitBlockEndGapMovesE",
	 V8_HOOK_CODE_FOLLOWS, V8_TAG_MOVES},
};

/* A function that needs the offset of the next instruction subtracts two fields of one object. */
static int derive_assembler(const struct v8_build *build, const char *function, enum origin object,
			    __u16 *buffer)
{
	const struct fact *difference = nullptr;
	struct facts facts;
	int error = v8_trace(build, function, &facts);

	do
		difference = flow_next(&facts, difference, FACT_SUBTRACT, object, 1);
	while (difference && !value_is(difference->value, object, 1));
	if (difference && difference->place.via - difference->value.via ==
				  offsetof(struct v8_assembler, next_instruction))
		*buffer = difference->value.via;
	else if (!error)
		error = v8_cannot_tell("an assembler's position");
	ARRAY_FREE(&facts.all);
	return error;
}

/* AssembleCode() binds the label of each piece of out-of-line code, then makes a virtual call. */
static void hook_out_of_line_code(struct v8_build *build)
{
	struct site site = {.class = SITE_CODE, .hook = V8_HOOK_CODE_FOLLOWS};
	const size_t setup = 3; /* instructions from the one call to the other */
	struct listing listing;

	site.arg = V8_TAG_OUT_OF_LINE;
	v8_decode(build, GENERATOR "12AssembleCodeE", 0, &listing);
	for (size_t i = setup; i < listing.count && !site.address; i++)
		if (v8_is_virtual_call(&listing.items[i]) &&
		    listing.items[i - setup].id == X86_INS_CALL)
			site.address = listing.items[i - setup].address;
	x86_free(&listing);
	if (site.address)
		*ARRAY_ADD(&build->sites) = site;
}

static int study_turbofan(struct v8_build *build)
{
	struct v8_compile_layout *layout = &build->config.compile;
	const struct symbol *printer = symbols_find(&build->symbols, PRINT_OPCODE);

	while (printer && !strstr(printer->name, "10ArchOpcodeE"))
		printer = symbols_next(&build->symbols, PRINT_OPCODE, printer);
	if (name_table_find(&build->opcodes, build->image, printer) ||
	    derive_assembler(build, GENERATOR "19AssembleInstructionE", ORIGIN_ARG1,
			     &layout->generator_buffer))
		return -ENOTSUP;
	hook_out_of_line_code(build);
	return v8_hook(build, GENERATOR "23AssembleArchInstructionE", KEEP_ARG(1) | KEEP_ARG(2),
		       SITE_CODE, V8_HOOK_INSTRUCTION, 0);
}

static bool matches(const struct symbol *symbol, const char *pattern)
{
	return !fnmatch(pattern, symbol->name, 0);
}

/* Each class of node has a function, whose index is its tag. So has each slow path. */
static int study_maglev(struct v8_build *build)
{
	struct v8_compile_layout *layout = &build->config.compile;

	ARRAY_FOR_EACH(symbol, &build->nodes.all) {
		struct site site = {.class = SITE_CODE, .hook = V8_HOOK_NODE};

		site.address = x86_entry_site(build->image, symbol, KEEP_ARG(2));
		site.arg = V8_TAG_FIRST_NODE + (symbol - build->nodes.all.items);
		if (matches(symbol, EMIT_DEFERRED))
			site.arg = V8_TAG_OUT_OF_LINE;
		if (site.address)
			*ARRAY_ADD(&build->sites) = site;
	}
	return derive_assembler(build, V8_INTERNAL "8CodeDesc10InitializeE", ORIGIN_ARG2,
				&layout->assembler_buffer);
}

static int select_nodes(struct v8_build *build)
{
	static const char *const maglev = V8_MAGLEV_NAMESPACE;
	struct symbols all = {};
	int error = symbols_select(&all, build->image, &maglev, 1);

	ARRAY_FOR_EACH(symbol, &all.all)
		if (matches(symbol, EMIT_NODE) || matches(symbol, EMIT_DEFERRED))
			symbols_add(&build->nodes, symbol->name, symbol->address, symbol->size);
	symbols_free(&all);
	return error;
}

void v8_code_study(struct v8_build *build)
{
	size_t site_count = build->sites.count;

	build->code_studied = true;
	if (study_turbofan(build) ||
	    (build->config.compile.maglev.info && (select_nodes(build) || study_maglev(build)))) {
		build->sites.count = site_count;
		v8_give_up(build, SIGNAL_CODE, "kinds of code");
		return;
	}
	for (size_t i = 0; i < COUNT_OF(stretches); i++)
		v8_hook(build, stretches[i].function,
			stretches[i].hook == V8_HOOK_GENERATOR_EMITS ? KEEP_ARG(1) : 0, SITE_CODE,
			stretches[i].hook, stretches[i].tag);
}

/* The printer of opcodes is a switch, each of whose cases passes a name as the second argument. */
static int opcode_name(const struct v8_build *build, uint64_t opcode, char *name, size_t size)
{
	struct symbol label = {.name = "the printer of opcodes", .size = CASE_SIZE};
	struct listing listing;
	uint64_t text = 0;

	if (name_table_entry(&build->opcodes, opcode, &label.address) ||
	    x86_decode(build->image, &label, CASE_LENGTH, &listing))
		return -ENOENT;
	for (size_t i = 0; i < listing.count && !text; i++) {
		const cs_x86_op *source = &listing.items[i].detail->x86.operands[1];

		if (x86_writes(&listing.items[i], X86_REG_RSI))
			text = source->type == X86_OP_IMM
				       ? (uint64_t)source->imm
				       : x86_memory_address(&listing.items[i], source);
	}
	x86_free(&listing);
	return image_read_text(build->image, text, name, size);
}

/* A mangled name is its length and then its letters. Returns what follows. */
static const char *copy_identifier(const char *mangled, char *name, size_t size)
{
	char *letters;
	size_t length = strtoul(mangled, &letters, 10);

	length = strnlen(letters, length);
	snprintf(name, size, "%.*s", (int)length, letters);
	return letters + length;
}

/* The class, or the class that a template such as BinaryWithFeedbackNode<GenericAdd> serves. */
static void node_name(const char *symbol, char *name, size_t size)
{
	const char *rest = copy_identifier(symbol + strlen(V8_MAGLEV_NAMESPACE), name, size);

	if (strstr(name, "Node") && !strncmp(rest, "INS1_", 5))
		copy_identifier(rest + 5, name, size);
}

int v8_tag_name(const struct v8_build *build, uint64_t id, char *name, size_t size)
{
	if (id - V8_TAG_FIRST_OPCODE <= V8_OPCODE_MASK)
		return opcode_name(build, id - V8_TAG_FIRST_OPCODE, name, size);
	if (id - V8_TAG_FIRST_NODE < build->nodes.all.count)
		node_name(build->nodes.all.items[id - V8_TAG_FIRST_NODE].name, name, size);
	else if (id && id < COUNT_OF(tag_names))
		snprintf(name, size, "%s", tag_names[id]);
	else
		return -ENOENT;
	return 0;
}
