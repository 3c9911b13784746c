/*
 * A small JIT that shows how to use jitsnoop.h. It runs programs such as this one:
 *
 *	fn average(a, b) = (a + b) / 2		# 64-bit integers; x / 0 and x % 0 are 0
 *	fn main(n) = if n < 10 then average(n, 4) else n % 7
 *
 * Every function starts as baseline code, which keeps a profile. A hot one is optimised on the bet
 * that the profile stays true. Functions have no side effects, so when a guard fails, the baseline
 * code simply does the call again.
 *
 * Search for "jitsnoop_" to see all that instrumenting it took.
 */
#ifndef EXAMPLE_JIT_H
#define EXAMPLE_JIT_H

#include <stdint.h>

#include "jitsnoop.h"

#define MAX_PARAMETERS 3

/* All zeros is an empty arena. It reports to `record`, which may be nullptr. */
struct arena {
	struct jitsnoop_compile *record;
	struct chunk *chunks;
	size_t bytes;
};

void *arena_alloc(struct arena *arena, size_t size); /* zeroed */
void arena_release(struct arena *arena);

enum op {
	OP_CONSTANT,
	OP_PARAMETER,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_MODULO,
	OP_LESS,
	OP_EQUAL,
	OP_CALL,
	OP_IF,
	/* The rest occur only in the optimiser's graph. */
	OP_ELSE,
	OP_MERGE,
	OP_GUARD, /* leaves the optimised code unless its input is 0 */
	OP_RETURN,
};

/* Baseline code writes it. */
struct profile {
	uint64_t taken[2]; /* of an `if`: how often `then` ran, and `else` */
	int64_t divisor;   /* of a division: the last one, */
	uint64_t changes;  /* and how often that has changed, counting from 0 */
};

struct expression {
	enum op op;
	int line;
	int column;
	int64_t value; /* of a constant, or a parameter's index */
	struct function *callee;
	struct expression *operands[MAX_PARAMETERS];
	struct profile profile;
};

typedef int64_t (*code_pointer)(int64_t, int64_t, int64_t);

struct function {
	struct function *next;
	struct program *program;
	const char *name;
	int line;
	int parameter_count;
	int size; /* in expressions */
	struct expression *body;
	code_pointer entry; /* every call goes through it */
	code_pointer baseline;
	uint64_t calls;
};

struct program {
	const char *source;
	struct function *functions;
	struct arena arena; /* for what lives as long as the code */
	struct installed *code;
};

/* What a guard knows when it fails. */
struct guard {
	struct function *function;
	struct expression *bet;
	const char *reason;
	size_t frame_count;
	struct jitsnoop_frame frames[]; /* innermost first */
};

/* parse.c: these end the process at an error in the text. */
void program_load(struct program *program, const char *source, const char *text);
struct function *program_find(const struct program *program, const char *name, size_t length);

/* baseline.c */
void compile_baseline(struct function *function, struct jitsnoop_compile *record);

/* optimise.c */
void compile_optimised(struct function *function);

/* runtime.c: compiled code calls these. */
extern uint64_t hot_calls; /* after so many a function is optimised; 0 is never */
extern uintptr_t stack_limit;
int64_t evaluate(int64_t left, int64_t right, enum op op);
int64_t divide_and_profile(int64_t left, int64_t right, struct expression *division);
void count_call(struct function *function);
int64_t deoptimise(int64_t a, int64_t b, int64_t c, const struct guard *guard);
void overflow_stack(void);

#endif
