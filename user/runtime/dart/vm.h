/* The machine code of one dartvm while it is studied: its functions, and who calls them. */
#ifndef JITSNOOP_DART_VM_H
#define JITSNOOP_DART_VM_H

#include "target/x86.h"

struct vm_function {
	const struct symbol *symbol;
	struct listing code;
};

/* An instruction of a function. `function` is nullptr where a search has found none. */
struct vm_spot {
	const struct vm_function *function;
	size_t index;
};

struct vm_spots {
	ARRAY(struct vm_spot) all;
};

struct vm_reference {
	uint32_t from;
	uint32_t to;
};

struct dart_vm {
	struct image *image;
	struct symbols symbols;
	ARRAY(struct vm_reference) references;
	ARRAY(struct vm_function *) decoded;
	size_t decoded_bytes;
	/* The function in which the first search since this was cleared came to nothing. */
	const char *missing;
};

/* Call it once `image` and `symbols` are set. */
void vm_index(struct dart_vm *vm);
void vm_free(struct dart_vm *vm);

/* Notes that a function is absent or not as expected. Returns 0. */
int vm_miss(struct dart_vm *vm, const char *name);

/* The first overload. One that is absent is a miss, and comes back without instructions. */
const struct vm_function *vm_function(struct dart_vm *vm, const char *name);

/* The call or tail call number `nth`, from 0, of any overload of `callee`. */
struct vm_spot vm_find_call(struct dart_vm *vm, const struct vm_function *caller,
			    const char *callee, size_t nth);
/* The same, but finding none is a miss. */
struct vm_spot vm_call(struct dart_vm *vm, const struct vm_function *caller, const char *callee,
		       size_t nth);

/* All calls of, jumps to and `lea rdx` of an address, in order. Free the array. */
struct vm_spots vm_references(struct dart_vm *vm, uint64_t address);

static inline const cs_insn *vm_instruction(struct vm_spot spot)
{
	return &spot.function->code.items[spot.index];
}

static inline const cs_x86_op *vm_operand(const cs_insn *instruction, int index)
{
	return &instruction->detail->x86.operands[index];
}

/* The last `lea` into the register before a call and after the one before it, or nullptr. */
const cs_insn *vm_address_argument(struct vm_spot call, x86_reg argument);

#endif
