/* The second tier: its pipeline, and the code that it makes of the finished graph. */
#include "assembler.h"
#include "graph.h"

static void emit_input(struct assembler *as, enum reg to, const struct node *input)
{
	as->tag = "move";
	if (input->op == OP_CONSTANT)
		emit_constant(as, to, input->value);
	else
		emit_load(as, to, input->location);
}

static void emit_arithmetic(struct assembler *as, const struct node *node)
{
	const struct node *right = node->inputs[1];
	bool inline_code = (node->op != OP_DIVIDE && node->op != OP_MODULO) ||
			   (right->op == OP_CONSTANT && right->value > 0);

	emit_input(as, inline_code ? RAX : RDI, node->inputs[0]);
	emit_input(as, inline_code ? RCX : RSI, right);
	as->tag = inline_code ? "arithmetic" : "call";
	if (inline_code) {
		emit_operator(as, node->op);
	} else {
		emit_constant(as, RDX, node->op);
		emit_runtime_call(as, (uintptr_t)evaluate);
	}
}

/* Its first input is in rax. */
static void emit_control(struct assembler *as, struct node *node)
{
	if (node->op == OP_ELSE || node->op == OP_MERGE)
		emit_store(as, node->op == OP_ELSE ? node->location : node->partner->location);
	as->tag = node->op == OP_GUARD ? "guard" : node->op == OP_RETURN ? "frame exit" : "branch";
	if (node->op == OP_IF) {
		node->jump = emit_jump(as, IF_ZERO);
	} else if (node->op == OP_ELSE) {
		node->jump = emit_jump(as, ALWAYS);
		land_jump(as, node->partner->jump);
	} else if (node->op == OP_MERGE) {
		land_jump(as, node->partner->jump);
	} else if (node->op == OP_GUARD) {
		node->jump = emit_jump(as, UNLESS_ZERO);
	} else {
		emit_return(as);
	}
}

static void emit_node(struct assembler *as, struct node *node)
{
	if (node->op == OP_CONSTANT || node->op == OP_PARAMETER)
		return;
	if (node->op >= OP_IF) {
		emit_input(as, RAX, node->inputs[0]);
		emit_control(as, node);
		return;
	}
	if (node->op == OP_CALL) {
		for (int i = 0; i < node->callee->parameter_count; i++)
			emit_input(as, argument_registers[i], node->inputs[i]);
		as->tag = "call";
		emit_call(as, node->callee);
	} else {
		emit_arithmetic(as, node);
	}
	as->tag = "move";
	emit_store(as, node->location);
}

static void emit_deopt_exit(struct assembler *as, const struct node *node)
{
	as->tag = "deopt exit";
	land_jump(as, node->jump);
	for (int i = 0; i < node->guard->function->parameter_count; i++)
		emit_load(as, argument_registers[i], PARAMETER_LOCATION(i));
	emit_constant(as, RCX, (uintptr_t)node->guard);
	emit_runtime_call(as, (uintptr_t)deoptimise);
	emit_return(as);
}

static void run_pass(struct graph *graph, const char *name, void (*pass)(struct graph *graph))
{
	jitsnoop_phase_begin(graph->arena.record, name);
	pass(graph);
	jitsnoop_phase_end(graph->arena.record);
}

static void simplify(struct graph *graph)
{
	run_pass(graph, "fold constants", fold_constants);
	run_pass(graph, "number values", number_values);
	run_pass(graph, "remove dead code", remove_dead_code);
}

/* Returns nullptr, or why it bailed out. Then it may leave a phase open: the compile's end ends it.
 */
static const char *run_pipeline(struct graph *graph, struct jitsnoop_compile *record)
{
	struct assembler as = {.arena.record = record};
	const char *bailout;

	jitsnoop_phase_begin(record, "build graph");
	bailout = build_graph(graph);
	if (bailout)
		return bailout;
	jitsnoop_phase_end(record);

	run_pass(graph, "simplify", simplify);
	run_pass(graph, "allocate registers", allocate_registers);

	jitsnoop_phase_begin(record, "emit");
	as.saved_registers = graph->saved_registers;
	emit_entry(&as, graph->function);
	for (struct node *node = graph->first; node; node = node->next)
		emit_node(&as, node);
	for (struct node *node = graph->first; node; node = node->next)
		if (node->op == OP_GUARD)
			emit_deopt_exit(&as, node);
	jitsnoop_phase_end(record);
	graph->function->entry = install(&as, graph->function->program);
	return nullptr;
}

void compile_optimised(struct function *function)
{
	struct program *program = function->program;
	struct jitsnoop_compile record;
	struct graph graph = {.function = function, .arena.record = &record};
	const char *bailout;

	jitsnoop_compile_begin(&record, "optimizing", function->name, program->source,
			       function->line);
	program->arena.record = &record;
	bailout = run_pipeline(&graph, &record);
	arena_release(&graph.arena);
	program->arena.record = nullptr;
	jitsnoop_compile_end(&record, bailout);
}
