/* The passes over the graph. Those with a scratch arena show as a peak above what they keep. */
#include "assembler.h"
#include "graph.h"

static void remove_node(struct graph *graph, const struct node *node)
{
	*(node->previous ? &node->previous->next : &graph->first) = node->next;
	*(node->next ? &node->next->previous : &graph->last) = node->previous;
}

static bool is_constant(const struct node *node)
{
	return node->op == OP_CONSTANT;
}

/* It depends on its inputs alone, and needs no particular place in the code. */
static bool is_pure(const struct node *node)
{
	return node->op <= OP_CALL;
}

void fold_constants(struct graph *graph)
{
	for (struct node *node = graph->first; node; node = node->next) {
		struct node **inputs = node->inputs;

		if (node->op == OP_GUARD && is_constant(inputs[0]) && !inputs[0]->value) {
			remove_node(graph, node);
		} else if (node->op >= OP_ADD && node->op <= OP_EQUAL && is_constant(inputs[0]) &&
			   is_constant(inputs[1])) {
			node->value = evaluate(inputs[0]->value, inputs[1]->value, node->op);
			node->op = OP_CONSTANT;
			inputs[0] = inputs[1] = nullptr;
		}
	}
}

static bool are_alike(const struct node *a, const struct node *b)
{
	return a->op == b->op && a->value == b->value && a->callee == b->callee &&
	       !memcmp(a->inputs, b->inputs, sizeof(a->inputs));
}

/* Quadratic, as passes that look harmless often are: jitsnoop shows it on large functions. */
void number_values(struct graph *graph)
{
	struct arena scratch = {.record = graph->arena.record};
	struct node **available = arena_alloc(&scratch, graph->size * sizeof(*available));
	size_t count = 0;

	for (struct node *node = graph->first; node; node = node->next) {
		for (int i = 0; i < MAX_PARAMETERS; i++)
			if (node->inputs[i] && node->inputs[i]->replacement)
				node->inputs[i] = node->inputs[i]->replacement;
		/* What one arm of an `if` has computed is not there afterwards. */
		if (node->partner)
			while (count && available[--count] != node->partner)
				continue;
		for (size_t i = 0; i < count && (is_pure(node) || node->op == OP_GUARD); i++)
			if (are_alike(available[i], node))
				node->replacement = available[i];
		if (node->replacement)
			remove_node(graph, node);
		else
			available[count++] = node;
	}
	arena_release(&scratch);
}

/* It also finds each value's last user. With no loops, that is where the value dies. */
void remove_dead_code(struct graph *graph)
{
	for (struct node *node = graph->last; node; node = node->previous) {
		if (is_pure(node) && !node->last_user) {
			remove_node(graph, node);
			continue;
		}
		for (int i = 0; i < MAX_PARAMETERS; i++)
			if (node->inputs[i] && !node->inputs[i]->last_user)
				node->inputs[i]->last_user = node;
	}
}

/* A linear scan. Constants need no location, and parameters have theirs. */
void allocate_registers(struct graph *graph)
{
	struct arena scratch = {.record = graph->arena.record};
	struct node **holders =
		arena_alloc(&scratch, (FIRST_FREE_WORD + graph->size) * sizeof(*holders));

	for (struct node *node = graph->first; node; node = node->next) {
		for (int i = 0; i < MAX_PARAMETERS; i++) {
			const struct node *input = node->inputs[i];

			if (input && input->last_user == node && holders[input->location] == input)
				holders[input->location] = nullptr;
		}
		if (!node->last_user || is_constant(node))
			continue;
		if (node->op == OP_PARAMETER) {
			node->location = PARAMETER_LOCATION(node->value);
		} else if (node->op == OP_MERGE) {
			node->location = node->partner->location;
		} else {
			while (holders[node->location])
				node->location++;
			if (node->location >= REGISTER_LOCATIONS)
				for (node->location = FIRST_FREE_WORD; holders[node->location];)
					node->location++;
			else if (node->location >= graph->saved_registers)
				graph->saved_registers = node->location + 1;
		}
		holders[node->location] = node;
	}
	arena_release(&scratch);
}
