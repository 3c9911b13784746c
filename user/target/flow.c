#include "target/flow.h"

#define SPILL_LIMIT 32
#define VECTOR_COUNT 16

struct machine {
	struct value registers[X86_REG_ENDING]; /* by the whole register */
	struct value vectors[VECTOR_COUNT][2];
	struct spill {
		int64_t offset;
		struct value value;
	} spills[SPILL_LIMIT]; /* a ring of the latest stores to the stack */
	size_t spill_count;
	struct facts *facts;
};

static const x86_reg argument_registers[] = {X86_REG_RDI, X86_REG_RSI, X86_REG_RDX,
					     X86_REG_RCX, X86_REG_R8,  X86_REG_R9};
static const struct value unknown;

static void note(struct machine *machine, enum fact_kind kind, struct value place,
		 struct value value, unsigned int size)
{
	if (place.origin != ORIGIN_UNKNOWN)
		*ARRAY_ADD(&machine->facts->all) = (struct fact){kind, place, value, size};
}

static struct value plus(struct value value, uint64_t amount)
{
	value.offset = (int64_t)((uint64_t)value.offset + amount);
	return value;
}

static bool is_vector(const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG && operand->reg >= X86_REG_XMM0 &&
	       operand->reg < X86_REG_XMM0 + VECTOR_COUNT;
}

static struct value *halves(struct machine *machine, const cs_x86_op *vector)
{
	return machine->vectors[vector->reg - X86_REG_XMM0];
}

static struct value address_of(const struct machine *machine, const cs_insn *instruction,
			       const cs_x86_op *operand)
{
	if (operand->mem.index != X86_REG_INVALID || operand->mem.segment != X86_REG_INVALID)
		return unknown;
	if (operand->mem.base == X86_REG_RIP || operand->mem.base == X86_REG_INVALID)
		return (struct value){.origin = ORIGIN_CONSTANT,
				      .offset = (int64_t)x86_memory_address(instruction, operand)};
	return plus(machine->registers[x86_whole_register(operand->mem.base)], operand->mem.disp);
}

static struct value load(struct machine *machine, struct value place, unsigned int size)
{
	if (!value_is(place, ORIGIN_STACK, 0)) {
		note(machine, FACT_LOAD, place, unknown, size);
		return (struct value){place.origin, place.loads + 1, place.offset, 0};
	}
	for (size_t age = 1; age <= machine->spill_count && age <= SPILL_LIMIT; age++) {
		const struct spill *spill =
			&machine->spills[(machine->spill_count - age) % SPILL_LIMIT];

		if (spill->offset == place.offset)
			return spill->value;
	}
	return place.offset == 8 ? (struct value){.origin = ORIGIN_ARG7} : unknown;
}

static void store(struct machine *machine, struct value place, struct value value,
		  unsigned int size)
{
	if (value_is(place, ORIGIN_STACK, 0))
		machine->spills[machine->spill_count++ % SPILL_LIMIT] =
			(struct spill){place.offset, value};
	note(machine, FACT_STORE, place, value, size);
}

/* Of a vector, the lower half. */
static struct value get(struct machine *machine, const cs_insn *instruction,
			const cs_x86_op *operand)
{
	if (operand->type == X86_OP_IMM)
		return (struct value){.origin = ORIGIN_CONSTANT, .offset = operand->imm};
	if (operand->type == X86_OP_MEM)
		return load(machine, address_of(machine, instruction, operand), operand->size);
	if (is_vector(operand))
		return halves(machine, operand)[0];
	return machine->registers[x86_whole_register(operand->reg)];
}

static void set(struct machine *machine, const cs_insn *instruction, const cs_x86_op *operand,
		struct value value)
{
	if (operand->type == X86_OP_MEM) {
		store(machine, address_of(machine, instruction, operand), value, operand->size);
	} else if (is_vector(operand)) {
		halves(machine, operand)[0] = value;
		halves(machine, operand)[1] = unknown;
	} else if (operand->type == X86_OP_REG) {
		machine->registers[x86_whole_register(operand->reg)] = value;
	}
}

static void move_vector(struct machine *machine, const cs_insn *instruction, const cs_x86_op *to,
			const cs_x86_op *from)
{
	for (uint64_t half = 0; half < 2; half++) {
		struct value value = unknown;

		if (is_vector(from))
			value = halves(machine, from)[half];
		else if (from->type == X86_OP_MEM)
			value = load(machine,
				     plus(address_of(machine, instruction, from), half * 8), 8);
		if (is_vector(to))
			halves(machine, to)[half] = value;
		else if (to->type == X86_OP_MEM)
			store(machine, plus(address_of(machine, instruction, to), half * 8), value,
			      8);
	}
}

static void add_or_subtract(struct machine *machine, const cs_insn *instruction,
			    const cs_x86_op *to, const cs_x86_op *from)
{
	struct value right = get(machine, instruction, from), left;
	bool adds = instruction->id == X86_INS_ADD;

	if (to->type == X86_OP_MEM) {
		if (adds)
			note(machine, FACT_ADD, address_of(machine, instruction, to), right,
			     to->size);
		return;
	}
	left = get(machine, instruction, to);
	if (!adds)
		note(machine, FACT_SUBTRACT, left, right, to->size);
	if (from->type == X86_OP_IMM)
		set(machine, instruction, to,
		    plus(left, adds ? (uint64_t)from->imm : -(uint64_t)from->imm));
	else
		set(machine, instruction, to, unknown);
}

static void call(struct machine *machine)
{
	note(machine, FACT_CALL, machine->registers[X86_REG_RDI], machine->registers[X86_REG_RDX],
	     0);
	for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
		machine->registers[argument_registers[i]] = unknown;
	machine->registers[X86_REG_RAX] = unknown;
	machine->registers[X86_REG_R10] = unknown;
	machine->registers[X86_REG_R11] = unknown;
	for (size_t i = 0; i < VECTOR_COUNT; i++)
		machine->vectors[i][0] = machine->vectors[i][1] = unknown;
}

/* An instruction that is not modelled still reads memory, and spoils what it writes. */
static void step_other(struct machine *machine, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;

	for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count;
	     operand++)
		if (operand->type == X86_OP_MEM && operand->access & CS_AC_READ)
			get(machine, instruction, operand);
	if (x86->op_count && x86->operands[0].type == X86_OP_REG &&
	    x86->operands[0].access & CS_AC_WRITE)
		set(machine, instruction, &x86->operands[0], unknown);
}

static void step(struct machine *machine, const struct listing *listing, const cs_insn *instruction)
{
	const cs_x86_op *to = instruction->detail->x86.operands, *from = to + 1;
	struct value *stack = &machine->registers[X86_REG_RSP];
	uint64_t target;

	switch (instruction->id) {
	case X86_INS_MOV:
	case X86_INS_MOVABS:
	case X86_INS_MOVZX:
	case X86_INS_MOVSX:
	case X86_INS_MOVSXD:
	case X86_INS_MOVD:
	case X86_INS_MOVQ:
		set(machine, instruction, to, get(machine, instruction, from));
		break;
	case X86_INS_LEA:
		set(machine, instruction, to, address_of(machine, instruction, from));
		break;
	case X86_INS_MOVUPS:
	case X86_INS_MOVAPS:
	case X86_INS_MOVDQU:
	case X86_INS_MOVDQA:
		move_vector(machine, instruction, to, from);
		break;
	case X86_INS_PUNPCKLQDQ:
	case X86_INS_MOVLHPS:
	case X86_INS_MOVHPS:
		if (is_vector(to))
			halves(machine, to)[1] = get(machine, instruction, from);
		break;
	case X86_INS_ADD:
	case X86_INS_SUB:
		add_or_subtract(machine, instruction, to, from);
		break;
	case X86_INS_PUSH:
		*stack = plus(*stack, -8ULL);
		break;
	case X86_INS_POP: /* blocks that lie after the epilogue still have the old values */
	case X86_INS_NOP:
		break;
	case X86_INS_JMP:
		target = x86_branch_target(instruction);
		if (target < listing->items[0].address ||
		    target > listing->items[listing->count - 1].address)
			call(machine);
		break;
	case X86_INS_CALL:
		call(machine);
		break;
	default:
		step_other(machine, instruction);
	}
}

void flow_trace(const struct listing *listing, struct facts *facts)
{
	struct machine machine = {.facts = facts};

	*facts = (struct facts){};
	for (size_t i = 0; i < COUNT_OF(argument_registers); i++)
		machine.registers[argument_registers[i]].origin = ORIGIN_ARG1 + i;
	machine.registers[X86_REG_RSP].origin = ORIGIN_STACK;
	for (size_t i = 0; i < listing->count; i++)
		step(&machine, listing, &listing->items[i]);
}

const struct fact *flow_next(const struct facts *facts, const struct fact *previous,
			     enum fact_kind kind, enum origin origin, unsigned int loads)
{
	for (size_t i = previous ? previous - facts->all.items + 1 : 0; i < facts->all.count; i++) {
		const struct fact *fact = &facts->all.items[i];

		if (fact->kind == kind && value_is(fact->place, origin, loads))
			return fact;
	}
	return nullptr;
}

const struct fact *flow_store_of(const struct facts *facts, enum origin argument,
				 enum origin object)
{
	const struct fact *fact = nullptr;

	do
		fact = flow_next(facts, fact, FACT_STORE, object, 0);
	while (fact && !(value_is(fact->value, argument, 0) && !fact->value.offset));
	return fact;
}
