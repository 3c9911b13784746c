#include "runtime/dart/vm.h"

#include <string.h>
#include <sys/param.h>

#define CHUNK_SIZE (128 << 10)
/* These bound what a made-up file can cost. Each is over ten times what Dart 3.12 needs. */
#define TEXT_LIMIT (64 << 20)
#define INDEX_LIMIT (2 << 20)
#define DECODED_LIMIT (1 << 19)
#define REFERENCE_LIMIT 1000

/* The byte before the 32-bit distance in call, jmp and `lea rdx, [rip + distance]`. */
static const uint8_t leads[] = {0xe8, 0xe9, 0x15};

/* Some of these lie inside other instructions; vm_references() decodes before it believes one. */
static void index_chunk(struct dart_vm *vm, const uint8_t *bytes, size_t size, uint64_t address)
{
	const uint8_t *end = bytes + size - sizeof(int32_t);

	for (size_t i = 0; i < COUNT_OF(leads); i++) {
		for (const uint8_t *at = bytes; (at = memchr(at, leads[i], end - at));) {
			uint32_t from = address + (at++ - bytes);
			int32_t distance;

			memcpy(&distance, at, sizeof(distance));
			if (llabs(distance) < TEXT_LIMIT && vm->references.count < INDEX_LIMIT)
				*ARRAY_ADD(&vm->references) = (struct vm_reference){
					from, from + 1 + sizeof(distance) + distance};
		}
	}
}

void vm_index(struct dart_vm *vm)
{
	uint8_t *bytes = must_alloc(CHUNK_SIZE + sizeof(int32_t));
	uint64_t budget = TEXT_LIMIT;

	ARRAY_FOR_EACH(segment, &vm->image->segments) {
		uint64_t size = segment->p_filesz;

		if (!(segment->p_flags & PF_X) || size > budget)
			continue;
		budget -= size;
		for (uint64_t at = 0; at + sizeof(int32_t) < size; at += CHUNK_SIZE) {
			size_t part = MIN(size - at, CHUNK_SIZE + sizeof(int32_t));

			if (!image_read(vm->image, segment->p_vaddr + at, bytes, part))
				index_chunk(vm, bytes, part, segment->p_vaddr + at);
		}
	}
	free(bytes);
}

void vm_free(struct dart_vm *vm)
{
	ARRAY_FOR_EACH(function, &vm->decoded) {
		x86_free(&(*function)->code);
		free(*function);
	}
	ARRAY_FREE(&vm->decoded);
	ARRAY_FREE(&vm->references);
	symbols_free(&vm->symbols);
}

int vm_miss(struct dart_vm *vm, const char *name)
{
	if (!vm->missing)
		vm->missing = name;
	return 0;
}

static const struct vm_function *decode(struct dart_vm *vm, const struct symbol *symbol)
{
	struct vm_function *function;

	ARRAY_FOR_EACH(known, &vm->decoded)
		if ((*known)->symbol == symbol)
			return *known;
	function = must_alloc(sizeof(*function));
	function->symbol = symbol;
	*ARRAY_ADD(&vm->decoded) = function;
	vm->decoded_bytes += symbol->size;
	if (vm->decoded_bytes > DECODED_LIMIT || x86_decode(vm->image, symbol, 0, &function->code))
		vm_miss(vm, symbol->name);
	return function;
}

const struct vm_function *vm_function(struct dart_vm *vm, const char *name)
{
	static const struct symbol no_symbol = {.name = ""};
	static const struct vm_function absent = {.symbol = &no_symbol};
	const struct symbol *symbol = symbols_exact(&vm->symbols, name);

	if (symbol)
		return decode(vm, symbol);
	vm_miss(vm, name);
	return &absent;
}

static bool has_name(const struct dart_vm *vm, uint64_t address, const char *name)
{
	for (const struct symbol *symbol = symbols_exact(&vm->symbols, name);
	     symbol && !strcmp(symbol->name, name);
	     symbol = symbols_next(&vm->symbols, name, symbol))
		if (symbol->address == address)
			return true;
	return false;
}

struct vm_spot vm_find_call(struct dart_vm *vm, const struct vm_function *caller,
			    const char *callee, size_t nth)
{
	for (size_t i = 0; i < caller->code.count; i++) {
		uint64_t target = x86_branch_target(&caller->code.items[i]);

		if (target && has_name(vm, target, callee) && !nth--)
			return (struct vm_spot){caller, i};
	}
	return (struct vm_spot){};
}

struct vm_spot vm_call(struct dart_vm *vm, const struct vm_function *caller, const char *callee,
		       size_t nth)
{
	struct vm_spot call = vm_find_call(vm, caller, callee, nth);

	if (!call.function)
		vm_miss(vm, caller->symbol->name);
	return call;
}

static bool refers_to(const cs_insn *instruction, uint64_t address)
{
	if (instruction->id == X86_INS_LEA)
		return x86_memory_address(instruction, vm_operand(instruction, 1)) == address;
	return x86_branch_target(instruction) == address;
}

static int compare_spots(const void *left, const void *right)
{
	uint64_t first = vm_instruction(*(const struct vm_spot *)left)->address;
	uint64_t second = vm_instruction(*(const struct vm_spot *)right)->address;

	return (first > second) - (first < second);
}

struct vm_spots vm_references(struct dart_vm *vm, uint64_t address)
{
	const struct symbol *symbol = nullptr;
	struct vm_spots spots = {};
	size_t tried = 0;

	ARRAY_FOR_EACH(reference, &vm->references) {
		const struct vm_function *function;

		if (!address || reference->to != address || tried++ > REFERENCE_LIMIT)
			continue;
		if (!symbol || reference->from - symbol->address >= symbol->size)
			symbol = symbols_at(&vm->symbols, reference->from);
		function = symbol ? decode(vm, symbol) : nullptr;
		for (size_t i = 0; function && i < function->code.count; i++) {
			const cs_insn *instruction = &function->code.items[i];

			if (reference->from - instruction->address < instruction->size &&
			    refers_to(instruction, address))
				*ARRAY_ADD(&spots.all) = (struct vm_spot){function, i};
		}
	}
	ARRAY_SORT(&spots.all, compare_spots);
	return spots;
}

const cs_insn *vm_address_argument(struct vm_spot call, x86_reg argument)
{
	while (call.function && call.index--) {
		const cs_insn *instruction = vm_instruction(call);

		if (instruction->id == X86_INS_CALL || x86_writes(instruction, argument))
			return instruction->id == X86_INS_LEA ? instruction : nullptr;
	}
	return nullptr;
}
