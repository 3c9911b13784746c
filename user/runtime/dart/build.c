#include "runtime/dart/build.h"

#include <errno.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/dart/symbol_table.h"

#define DEBUG_NAME "Instr::DebugName"
#define VTABLE_SLOTS_TRIED 32

/* Version::String() returns a pointer to text such as "3.12.1 (stable) ...". */
static void find_version(struct dart_build *build, struct dart_vm *vm)
{
	const struct listing *code = &vm_function(vm, "Version::String")->code;

	for (size_t i = 0; i < code->count && !*build->version; i++) {
		const cs_insn *instruction = &code->items[i];
		uint64_t pointer = x86_memory_address(instruction, vm_operand(instruction, 1));

		if (pointer && !image_read_pointer(vm->image, pointer, &pointer))
			image_read_text(vm->image, pointer, build->version, sizeof(build->version));
	}
	build->version[strcspn(build->version, " ")] = '\0';
}

static void keep_instruction_kinds(struct dart_build *build, struct dart_vm *vm)
{
	ARRAY_FOR_EACH(symbol, &vm->symbols.all) {
		const char *suffix = strstr(symbol->name, DEBUG_NAME);
		char *kind;

		if (!suffix)
			continue;
		kind = must_format("%.*s", (int)(suffix - symbol->name), symbol->name);
		symbols_add(&build->instructions, kind, symbol->address, symbol->size);
		free(kind);
	}
	if (!build->instructions.all.count)
		vm_miss(vm, DEBUG_NAME);
}

static void study_part(struct dart_build *build, struct dart_vm *vm, enum dart_part part)
{
	size_t earlier_sites = build->sites.count;

	vm->missing = nullptr;
	dart_find_offsets(build, vm, part);
	dart_find_sites(build, vm, part);
	if (part == DART_PART_CODE)
		keep_instruction_kinds(build, vm);
	if (!vm->missing)
		return;
	build->sites.count = earlier_sites;
	build->config.off[part] = true;
	build->why_off[part] = must_format(
		"%s is missing from this VM, or is not as in Dart 3.11 and 3.12", vm->missing);
}

int dart_build_new(struct image *image, const uint8_t *table, size_t size,
		   struct dart_build **result)
{
	struct dart_vm vm = {.image = image};
	struct dart_build *build = must_alloc(sizeof(*build));
	int error = dart_symbols_parse(&vm.symbols, image, table, size);

	build->image = image;
	if (!error) {
		vm_index(&vm);
		find_version(build, &vm);
		for (int part = 0; part < DART_PART_COUNT; part++)
			study_part(build, &vm, part);
		if (build->why_off[DART_PART_COMPILES])
			error = fail(-ENOTSUP, "%s", build->why_off[DART_PART_COMPILES]);
	}
	vm_free(&vm);
	if (error)
		dart_build_free(build);
	else
		*result = build;
	return error;
}

void dart_build_free(struct dart_build *build)
{
	for (int part = 0; part < DART_PART_COUNT; part++)
		free(build->why_off[part]);
	symbols_free(&build->instructions);
	ARRAY_FREE(&build->sites);
	free(build);
}

int dart_deopt_reason(const struct dart_build *build, uint32_t reason, char *name, size_t size)
{
	int32_t distance;
	int error = image_read(build->image, build->deopt_reasons + reason * sizeof(distance),
			       &distance, sizeof(distance));

	return error ? error
		     : image_read_text(build->image, build->deopt_reasons + distance, name, size);
}

/* DebugName() is the one virtual function that the linker cannot fold with another kind's. */
const char *dart_instruction_kind(const struct dart_build *build, uint64_t vtable)
{
	for (int slot = 0; slot < VTABLE_SLOTS_TRIED; slot++) {
		const struct symbol *kind;
		uint64_t function;

		if (image_read_pointer(build->image, vtable + slot * sizeof(function), &function))
			break;
		kind = symbols_at(&build->instructions, function);
		if (kind)
			return kind->name;
	}
	return nullptr;
}
