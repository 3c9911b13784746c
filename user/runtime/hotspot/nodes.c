/* Finds where C2 emits a node: the virtual calls of Node::emit() in PhaseOutput::fill_buffer(). */
#include <string.h>
#include <sys/user.h>

#include "runtime/hotspot/plan.h"

#define EMITTER "_ZN11PhaseOutput11fill_buffer"
#define VTABLE_HEADER_SIZE 16
#define VTABLE_SIZE_LIMIT 2048
/* How far behind a call its caller asks for the size of the code. */
#define LOOK_AHEAD 8

/* Where a node's vtable holds emit(), or -1. */
static int64_t emit_slot(const struct vm *vm, const struct symbol *emit)
{
	uint64_t vtable = vm_symbol(vm, "_ZTV14MachPrologNode") + VTABLE_HEADER_SIZE;

	for (int64_t slot = 0; slot < VTABLE_SIZE_LIMIT; slot += sizeof(uint64_t))
		if (vm_word(vm, vtable + slot) == vm->bias + emit->address)
			return slot;
	return -1;
}

/* The offset of its last operand, if that is a field of an object in a register; else -1. */
static int64_t field_operand(const cs_insn *instruction)
{
	const cs_x86 *detail = &instruction->detail->x86;
	const cs_x86_op *last =
		detail->op_count ? &detail->operands[detail->op_count - 1] : nullptr;

	if (!last || last->type != X86_OP_MEM || last->mem.index != X86_REG_INVALID ||
	    last->mem.base == X86_REG_RBP || last->mem.base == X86_REG_RSP ||
	    last->mem.base == X86_REG_RIP)
		return -1;
	return last->mem.disp;
}

/*
 * Behind most calls the code's size is worked out as end - start of a section. That lies within a
 * CodeBuffer, or else an assembler points to it, which is then the first field to be loaded.
 */
static int64_t section_offset(const struct listing *listing, size_t call, bool is_pointer)
{
	int64_t first_load = -1;

	for (size_t i = call + 1; i < listing->count && i <= call + LOOK_AHEAD; i++) {
		const cs_insn *instruction = &listing->items[i];
		int64_t field = field_operand(instruction);

		if (instruction->id == X86_INS_MOV && first_load < 0)
			first_load = field;
		if (instruction->id == X86_INS_SUB && field >= 0)
			return is_pointer ? first_load : field;
	}
	return -1;
}

/* The register whose value a call gets as `this`, if it stays so up to `site`. */
static x86_reg lasting_this(const struct listing *listing, size_t call, uint64_t site)
{
	const cs_insn *move = &listing->items[call], *end = listing->items + listing->count;
	const cs_x86_op *source;

	do {
		if (move-- == listing->items || move->id == X86_INS_CALL)
			return X86_REG_INVALID;
	} while (!x86_writes(move, X86_REG_RDI));
	source = &move->detail->x86.operands[1];
	if (move->id != X86_INS_MOV || source->type != X86_OP_REG)
		return X86_REG_INVALID;
	for (const cs_insn *at = move + 1; at < end && at->address <= site; at++)
		if (x86_is_jumped_to(listing, at->address) ||
		    (at->address < site && x86_writes(at, source->reg)))
			return X86_REG_INVALID;
	return source->reg;
}

/*
 * The kernel would have to single-step a virtual call. So where a register that calls preserve
 * holds the node, one probe behind the call does. That is so for all but some of the padding.
 */
static void plan_emit(const struct plan *plan, const struct listing *listing, size_t call)
{
	static const struct {
		x86_reg name;
		uint32_t offset;
	} preserved[] = {
		{X86_REG_RBX, offsetof(struct user_regs_struct, rbx)},
		{X86_REG_R12, offsetof(struct user_regs_struct, r12)},
		{X86_REG_R13, offsetof(struct user_regs_struct, r13)},
		{X86_REG_R14, offsetof(struct user_regs_struct, r14)},
		{X86_REG_R15, offsetof(struct user_regs_struct, r15)},
	};
	uint64_t behind = x86_slide(listing, call + 1, 0);
	x86_reg node = lasting_this(listing, call, behind);

	for (size_t i = 0; i < COUNT_OF(preserved); i++)
		if (preserved[i].name == node) {
			plan_site(plan, behind, HOTSPOT_NODE_END, preserved[i].offset);
			return;
		}
	plan_site(plan, listing->items[call].address, HOTSPOT_NODE_BEGIN, 0);
	plan_site(plan, behind, HOTSPOT_TAG_BEGIN, HOTSPOT_TAG_PADDING);
}

bool plan_nodes(const struct plan *plan)
{
	const struct vm *vm = plan->vm;
	const struct symbol *emit = symbols_find(vm->symbols, "_ZNK14MachPrologNode4emit");
	const struct symbol *caller = symbols_find(vm->symbols, EMITTER);
	struct hotspot_layout *layout = &vm->config->layout;
	int64_t slot = emit ? emit_slot(vm, emit) : -1;
	int64_t section = -1;
	struct listing listing;

	if (slot < 0 || !caller || !decode_whole(vm, caller, &listing))
		return false;
	layout->section_is_pointer = strstr(emit->name, "MacroAssembler") != nullptr;
	for (size_t i = 0; i + 1 < listing.count; i++) {
		if (listing.items[i].id != X86_INS_CALL || field_operand(&listing.items[i]) != slot)
			continue;
		plan_emit(plan, &listing, i);
		if (section < 0)
			section = section_offset(&listing, i, layout->section_is_pointer);
	}
	x86_free(&listing);
	layout->section = section;
	return section >= 0 && plan_entry(plan, EMITTER, KEEP_ARG(2), HOTSPOT_CODE_BEGIN, 0);
}
