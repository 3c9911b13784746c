/* Every instruction goes through emit(), which reports it under the current tag. */
#include <err.h>
#include <sys/mman.h>

#include "assembler.h"

struct installed {
	struct installed *next;
	void *start;
	size_t size;
};

const enum reg argument_registers[MAX_PARAMETERS] = {RDI, RSI, RDX};
static const enum reg location_registers[REGISTER_LOCATIONS] = {RBX, R12, R13, R14, R15};

/* An instruction: its leading bytes, then the low `width` bytes of `operand`. */
static void emit(struct assembler *as, const uint8_t *opcode, size_t length, uint64_t operand,
		 size_t width)
{
	if (as->size + length + width > as->capacity) {
		uint8_t *larger;

		as->capacity = 2 * as->capacity + 256;
		larger = arena_alloc(&as->arena, as->capacity);
		as->bytes = as->size ? memcpy(larger, as->bytes, as->size) : larger;
	}
	memcpy(as->bytes + as->size, opcode, length);
	memcpy(as->bytes + as->size + length, &operand, width);
	as->size += length + width;
	jitsnoop_code(as->arena.record, as->tag, length + width);
}

#define EMIT_WITH(as, operand, width, ...)                                                         \
	emit(as, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}), operand, width)
#define EMIT(as, ...) EMIT_WITH(as, 0, 0, __VA_ARGS__)

#define REX(reg, base) (0x48 | (reg) >> 3 << 2 | (base) >> 3)
#define MODRM(mode, reg, base) ((mode) << 6 | (reg) % 8 << 3 | (base) % 8)
#define STORE 0x89
#define LOAD 0x8b

static void patch(struct assembler *as, size_t end, uint32_t value)
{
	memcpy(as->bytes + end - sizeof(value), &value, sizeof(value));
}

void emit_constant(struct assembler *as, enum reg to, uint64_t value)
{
	if (value <= UINT32_MAX)
		EMIT_WITH(as, value, 4, 0xb8 + to);
	else
		EMIT_WITH(as, value, 8, 0x48, 0xb8 + to);
}

void emit_move(struct assembler *as, enum reg to, enum reg from)
{
	EMIT(as, REX(to, from), LOAD, MODRM(3, to, from));
}

/* Below rbp lies a word for each location. That of a register holds the caller's value. */
static void emit_frame_move(struct assembler *as, uint8_t opcode, enum reg reg, int location)
{
	if (location >= as->locations)
		as->locations = location + 1;
	EMIT_WITH(as, -8 * (location + 1), 4, REX(reg, RBP), opcode, MODRM(2, reg, RBP));
}

void emit_load(struct assembler *as, enum reg to, int location)
{
	if (location < REGISTER_LOCATIONS)
		emit_move(as, to, location_registers[location]);
	else
		emit_frame_move(as, LOAD, to, location);
}

void emit_store(struct assembler *as, int location)
{
	if (location < REGISTER_LOCATIONS)
		emit_move(as, location_registers[location], RAX);
	else
		emit_frame_move(as, STORE, RAX, location);
}

void emit_entry(struct assembler *as, const struct function *function)
{
	as->tag = "frame entry";
	EMIT(as, 0x55); /* push rbp */
	emit_move(as, RBP, RSP);
	EMIT_WITH(as, 0, 4, 0x48, 0x81, 0xec); /* sub rsp */
	as->frame_size_at = as->size;
	as->locations = FIRST_FREE_WORD;
	for (int i = 0; i < as->saved_registers; i++)
		emit_frame_move(as, STORE, location_registers[i], i);
	for (int i = 0; i < MAX_PARAMETERS && i < function->parameter_count; i++)
		emit_frame_move(as, STORE, argument_registers[i], PARAMETER_LOCATION(i));

	as->tag = "stack check";
	emit_constant(as, RAX, stack_limit);
	EMIT(as, 0x48, 0x39, 0xc4); /* cmp rsp, rax */
	EMIT_WITH(as, 12, 1, 0x77); /* ja past the next two */
	EMIT_WITH(as, (uintptr_t)overflow_stack, 8, 0x48, 0xb8);
	EMIT(as, 0xff, 0xd0); /* call rax */
}

void emit_return(struct assembler *as)
{
	for (int i = 0; i < as->saved_registers; i++)
		emit_frame_move(as, LOAD, location_registers[i], i);
	EMIT(as, 0xc9); /* leave */
	EMIT(as, 0xc3); /* ret */
}

void emit_operator(struct assembler *as, enum op op)
{
	if (op == OP_ADD || op == OP_SUBTRACT) {
		EMIT(as, 0x48, op == OP_ADD ? 0x01 : 0x29, 0xc8);
	} else if (op == OP_MULTIPLY) {
		EMIT(as, 0x48, 0x0f, 0xaf, 0xc1);
	} else if (op == OP_DIVIDE || op == OP_MODULO) {
		EMIT(as, 0x48, 0x99);	    /* cqo */
		EMIT(as, 0x48, 0xf7, 0xf9); /* idiv rcx */
		if (op == OP_MODULO)
			emit_move(as, RAX, RDX);
	} else {
		EMIT(as, 0x48, 0x39, 0xc8);			   /* cmp rax, rcx */
		EMIT(as, 0x0f, op == OP_LESS ? 0x9c : 0x94, 0xc0); /* setl or sete al */
		EMIT(as, 0x0f, 0xb6, 0xc0);			   /* movzx eax, al */
	}
}

void emit_increment(struct assembler *as, uint64_t *counter)
{
	emit_constant(as, RAX, (uintptr_t)counter);
	EMIT(as, 0x48, 0xff, 0x00); /* inc qword [rax] */
}

void emit_call(struct assembler *as, const struct function *callee)
{
	emit_constant(as, RAX, (uintptr_t)&callee->entry);
	EMIT(as, 0xff, 0x10); /* call [rax] */
}

void emit_runtime_call(struct assembler *as, uintptr_t address)
{
	emit_constant(as, RAX, address);
	EMIT(as, 0xff, 0xd0); /* call rax */
}

size_t emit_jump(struct assembler *as, enum condition condition)
{
	if (condition == ALWAYS) {
		EMIT_WITH(as, 0, 4, 0xe9);
	} else {
		EMIT(as, 0x48, 0x85, 0xc0); /* test rax, rax */
		EMIT_WITH(as, 0, 4, 0x0f, condition == IF_ZERO ? 0x84 : 0x85);
	}
	return as->size;
}

void land_jump(struct assembler *as, size_t jump)
{
	patch(as, jump, as->size - jump);
}

code_pointer install(struct assembler *as, struct program *program)
{
	struct installed *code;

	jitsnoop_phase_begin(as->arena.record, "install");
	patch(as, as->frame_size_at, (as->locations + 1) / 2 * 16);
	code = arena_alloc(&program->arena, sizeof(*code));
	code->size = as->size;
	code->start =
		mmap(nullptr, as->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code->start == MAP_FAILED ||
	    mprotect(memcpy(code->start, as->bytes, as->size), as->size, PROT_READ | PROT_EXEC))
		err(1, "cannot map code");
	code->next = program->code;
	program->code = code;
	arena_release(&as->arena);
	jitsnoop_phase_end(as->arena.record);
	return (code_pointer)code->start;
}

void program_free(struct program *program)
{
	for (struct installed *code = program->code; code; code = code->next)
		munmap(code->start, code->size);
	arena_release(&program->arena);
}
