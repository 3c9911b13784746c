/*
 * The x86-64 code that both tiers emit. An operator works on rax and rcx. A value lives in a
 * location: the first few are registers that calls preserve, and the rest are words of the frame.
 */
#ifndef EXAMPLE_ASSEMBLER_H
#define EXAMPLE_ASSEMBLER_H

#include "jit.h"

enum reg {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R12 = 12,
	R13,
	R14,
	R15
};

#define REGISTER_LOCATIONS 5
/* The frame starts with the parameters, which stay there for a deopt to find. */
#define PARAMETER_LOCATION(index) (REGISTER_LOCATIONS + (int)(index))
#define FIRST_FREE_WORD PARAMETER_LOCATION(MAX_PARAMETERS)

struct assembler {
	struct arena arena;
	const char *tag; /* what the next instructions are for */
	uint8_t *bytes;
	size_t size;
	size_t capacity;
	int saved_registers; /* how many of the register locations the code uses */
	int locations;	     /* one past the highest that it has used */
	size_t frame_size_at;
};

extern const enum reg argument_registers[MAX_PARAMETERS];

void emit_entry(struct assembler *as, const struct function *function);
void emit_return(struct assembler *as);
void emit_constant(struct assembler *as, enum reg to, uint64_t value);
void emit_move(struct assembler *as, enum reg to, enum reg from);
void emit_load(struct assembler *as, enum reg to, int location);
void emit_store(struct assembler *as, int location);
/* A division needs a divisor above 0. */
void emit_operator(struct assembler *as, enum op op);
void emit_increment(struct assembler *as, uint64_t *counter);
void emit_call(struct assembler *as, const struct function *callee);
void emit_runtime_call(struct assembler *as, uintptr_t address);

enum condition {
	ALWAYS,
	IF_ZERO,
	UNLESS_ZERO
};

/* Jumps only go forward. Each returns what land_jump() needs once the target is reached. */
size_t emit_jump(struct assembler *as, enum condition condition);
void land_jump(struct assembler *as, size_t jump);

/* Makes the code executable until program_free(), and releases the assembler. */
code_pointer install(struct assembler *as, struct program *program);
void program_free(struct program *program);

#endif
