/* The first tier: one pass over the syntax tree, into slow code that keeps a profile. */
#include "assembler.h"

static void emit_expression(struct assembler *as, struct expression *expression, int scratch);

static void emit_arm(struct assembler *as, struct expression *choice, int arm, int scratch)
{
	as->tag = "profiling";
	emit_increment(as, &choice->profile.taken[arm]);
	emit_expression(as, choice->operands[1 + arm], scratch);
	as->tag = "branch";
}

static void emit_if(struct assembler *as, struct expression *choice, int scratch)
{
	size_t to_else, to_end;

	emit_expression(as, choice->operands[0], scratch);
	as->tag = "branch";
	to_else = emit_jump(as, IF_ZERO);
	emit_arm(as, choice, 0, scratch);
	to_end = emit_jump(as, ALWAYS);
	land_jump(as, to_else);
	emit_arm(as, choice, 1, scratch);
	land_jump(as, to_end);
}

static void emit_operation(struct assembler *as, struct expression *operation, int scratch)
{
	bool divides = operation->op == OP_DIVIDE || operation->op == OP_MODULO;
	int count;

	for (count = 0; count < MAX_PARAMETERS && operation->operands[count]; count++) {
		emit_expression(as, operation->operands[count], scratch + count);
		as->tag = "move";
		emit_store(as, scratch + count);
	}
	if (operation->op != OP_CALL && !divides) {
		emit_load(as, RAX, scratch);
		emit_load(as, RCX, scratch + 1);
		as->tag = "arithmetic";
		emit_operator(as, operation->op);
		return;
	}
	for (int i = 0; i < count; i++)
		emit_load(as, argument_registers[i], scratch + i);
	as->tag = divides ? "profiling" : "call";
	if (divides) {
		emit_constant(as, RDX, (uintptr_t)operation);
		emit_runtime_call(as, (uintptr_t)divide_and_profile);
	} else {
		emit_call(as, operation->callee);
	}
}

/* Leaves the value in rax. It may use the locations from `scratch` on. */
static void emit_expression(struct assembler *as, struct expression *expression, int scratch)
{
	as->tag = "move";
	if (expression->op == OP_CONSTANT)
		emit_constant(as, RAX, expression->value);
	else if (expression->op == OP_PARAMETER)
		emit_load(as, RAX, PARAMETER_LOCATION(expression->value));
	else if (expression->op == OP_IF)
		emit_if(as, expression, scratch);
	else
		emit_operation(as, expression, scratch);
}

void compile_baseline(struct function *function, struct jitsnoop_compile *record)
{
	struct assembler as = {.arena.record = record};

	jitsnoop_phase_begin(record, "emit");
	emit_entry(&as, function);
	as.tag = "profiling";
	emit_constant(&as, RDI, (uintptr_t)function);
	emit_runtime_call(&as, (uintptr_t)count_call);
	emit_expression(&as, function->body, FIRST_FREE_WORD);
	as.tag = "frame exit";
	emit_return(&as);
	jitsnoop_phase_end(record);
	function->entry = function->baseline = install(&as, function->program);
}
