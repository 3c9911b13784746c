/* Builds the graph: inlines small callees, and turns what the profile never saw into guards. */
#include "graph.h"

#define MAX_GRAPH_SIZE 1200
#define MAX_INLINED_SIZE 40
#define MAX_INLINING_DEPTH 4

/* A function whose body is being built: the compiled one, or one inlined in it. */
struct scope {
	const struct scope *caller;
	const struct expression *call; /* in the caller */
	const struct function *function;
	struct node *arguments[MAX_PARAMETERS];
	size_t depth;
};

static struct node *add(struct graph *graph, enum op op, struct node *left, struct node *right)
{
	struct node *node = arena_alloc(&graph->arena, sizeof(*node));

	*node = (struct node){.previous = graph->last, .op = op, .inputs = {left, right}};
	*(graph->last ? &graph->last->next : &graph->first) = node;
	graph->last = node;
	graph->size++;
	return node;
}

static struct node *add_leaf(struct graph *graph, enum op op, int64_t value)
{
	struct node *node = add(graph, op, nullptr, nullptr);

	node->value = value;
	return node;
}

/* The guard keeps the inlined frames, for jitsnoop_deopt() to report when it fails. */
static void add_guard(struct graph *graph, const struct scope *scope, struct expression *bet,
		      const char *reason, struct node *failure)
{
	struct program *program = graph->function->program;
	struct guard *guard = arena_alloc(
		&program->arena, sizeof(*guard) + (scope->depth + 1) * sizeof(guard->frames[0]));

	guard->function = graph->function;
	guard->bet = bet;
	guard->reason = reason;
	for (const struct expression *at = bet; scope; at = scope->call, scope = scope->caller)
		guard->frames[guard->frame_count++] = (struct jitsnoop_frame){
			scope->function->name, program->source, at->line, at->column};
	add(graph, OP_GUARD, failure, nullptr)->guard = guard;
}

static struct node *build(struct graph *graph, const struct scope *scope,
			  struct expression *expression);

static struct node *build_if(struct graph *graph, const struct scope *scope,
			     struct expression *choice)
{
	struct node *condition = build(graph, scope, choice->operands[0]), *start, *middle, *end;
	bool then_ran = choice->profile.taken[0], else_ran = choice->profile.taken[1];

	if (then_ran != else_ran) {
		if (then_ran)
			condition =
				add(graph, OP_EQUAL, condition, add_leaf(graph, OP_CONSTANT, 0));
		add_guard(graph, scope, choice, "branch never taken before", condition);
		return build(graph, scope, choice->operands[then_ran ? 1 : 2]);
	}
	start = add(graph, OP_IF, condition, nullptr);
	middle = add(graph, OP_ELSE, build(graph, scope, choice->operands[1]), nullptr);
	middle->partner = start;
	end = add(graph, OP_MERGE, build(graph, scope, choice->operands[2]), middle);
	end->partner = middle;
	return end;
}

static struct node *build_call(struct graph *graph, const struct scope *scope,
			       const struct expression *call)
{
	struct function *callee = call->callee;
	struct scope inner = {scope, call, callee, {nullptr}, scope->depth + 1};
	struct node *node;

	for (int i = 0; i < callee->parameter_count; i++)
		inner.arguments[i] = build(graph, scope, call->operands[i]);
	if (callee->size <= MAX_INLINED_SIZE && inner.depth <= MAX_INLINING_DEPTH &&
	    callee != scope->function && graph->size <= MAX_GRAPH_SIZE) {
		jitsnoop_phase_begin(graph->arena.record, "inline");
		node = build(graph, &inner, callee->body);
		jitsnoop_phase_end(graph->arena.record);
		return node;
	}
	node = add(graph, OP_CALL, nullptr, nullptr);
	node->callee = callee;
	memcpy(node->inputs, inner.arguments, sizeof(node->inputs));
	return node;
}

static struct node *build_operator(struct graph *graph, const struct scope *scope,
				   struct expression *operation)
{
	struct node *left = build(graph, scope, operation->operands[0]);
	struct node *right = build(graph, scope, operation->operands[1]), *usual;

	if (operation->profile.changes == 1 && right->op != OP_CONSTANT) {
		usual = add_leaf(graph, OP_CONSTANT, operation->profile.divisor);
		add_guard(graph, scope, operation, "divisor changed",
			  add(graph, OP_SUBTRACT, right, usual));
		right = usual;
	}
	return add(graph, operation->op, left, right);
}

static struct node *build(struct graph *graph, const struct scope *scope,
			  struct expression *expression)
{
	switch (expression->op) {
	case OP_CONSTANT:
		return add_leaf(graph, OP_CONSTANT, expression->value);
	case OP_PARAMETER:
		return scope->arguments[expression->value];
	case OP_IF:
		return build_if(graph, scope, expression);
	case OP_CALL:
		return build_call(graph, scope, expression);
	default:
		return build_operator(graph, scope, expression);
	}
}

const char *build_graph(struct graph *graph)
{
	struct scope scope = {.function = graph->function};

	for (int i = 0; i < graph->function->parameter_count; i++)
		scope.arguments[i] = add_leaf(graph, OP_PARAMETER, i);
	add(graph, OP_RETURN, build(graph, &scope, graph->function->body), nullptr);
	return graph->size > MAX_GRAPH_SIZE ? "graph too large" : nullptr;
}
