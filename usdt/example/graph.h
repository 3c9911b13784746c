/*
 * The optimiser's form of a function: nodes in the order of the code, each after its inputs.
 * An `if` is IF(condition) ... ELSE(value) ... MERGE(value, the ELSE), and MERGE is its result.
 */
#ifndef EXAMPLE_GRAPH_H
#define EXAMPLE_GRAPH_H

#include "jit.h"

struct node {
	struct node *previous;
	struct node *next;
	enum op op;
	int64_t value;
	struct function *callee;
	const struct guard *guard;
	struct node *inputs[MAX_PARAMETERS];
	struct node *partner;	  /* the IF of an ELSE, and the ELSE of a MERGE */
	struct node *replacement; /* an earlier node with the same value */
	struct node *last_user;
	int location;
	size_t jump; /* of an IF, an ELSE or a GUARD, until it has landed */
};

struct graph {
	struct function *function;
	struct arena arena;
	struct node *first;
	struct node *last;
	size_t size; /* as it was built */
	int saved_registers;
};

/* build.c: returns nullptr, or why it gave up. */
const char *build_graph(struct graph *graph);

/* passes.c */
void fold_constants(struct graph *graph);
void number_values(struct graph *graph);
void remove_dead_code(struct graph *graph);
void allocate_registers(struct graph *graph);

#endif
