#include "target/x86.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "model/failure.h"

#define FUNCTION_SIZE_LIMIT (1 << 20)
#define LONGEST_INSTRUCTION 15
#define SYS_UPROBE 336

static csh decoder(void)
{
	static csh handle;

	if (!handle && cs_open(CS_ARCH_X86, CS_MODE_64, &handle) == CS_ERR_OK)
		cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	return handle;
}

int x86_decode(const struct image *image, const struct symbol *function, size_t limit,
	       struct listing *listing)
{
	size_t size = function->size;
	uint8_t *bytes;

	*listing = (struct listing){};
	if (limit && size > limit * LONGEST_INSTRUCTION)
		size = limit * LONGEST_INSTRUCTION;
	if (size <= FUNCTION_SIZE_LIMIT) {
		bytes = must_alloc(size);
		if (!image_read(image, function->address, bytes, size))
			listing->count = cs_disasm(decoder(), bytes, size, function->address, limit,
						   &listing->items);
		free(bytes);
	}
	return listing->count ? 0 : fail(-ENOEXEC, "cannot decode %s", function->name);
}

void x86_free(struct listing *listing)
{
	if (listing->count)
		cs_free(listing->items, listing->count);
	*listing = (struct listing){};
}

x86_reg x86_whole_register(x86_reg part)
{
#define LETTERED(x)                                                                                \
	{X86_REG_R##x##X, X86_REG_E##x##X, X86_REG_##x##X, X86_REG_##x##L, X86_REG_##x##H}
#define POINTER(x) {X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##x##L}
#define NUMBERED(n)                                                                                \
	{                                                                                          \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B                    \
	}
	static const x86_reg families[][5] = {
		LETTERED(A),  LETTERED(B),  LETTERED(C),  LETTERED(D),	POINTER(SI),  POINTER(DI),
		POINTER(BP),  POINTER(SP),  NUMBERED(8),  NUMBERED(9),	NUMBERED(10), NUMBERED(11),
		NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
	};

	for (size_t i = 0; part != X86_REG_INVALID && i < COUNT_OF(families); i++)
		for (size_t j = 0; j < COUNT_OF(families[i]); j++)
			if (families[i][j] == part)
				return families[i][0];
	return part;
}

bool x86_writes(const cs_insn *instruction, x86_reg whole)
{
	uint8_t read_count, written_count;
	cs_regs read, written;

	/* Capstone 4 has these write their first operand in some encodings. */
	if (instruction->id == X86_INS_TEST || instruction->id == X86_INS_CMP)
		return false;
	if (cs_regs_access(decoder(), instruction, read, &read_count, written, &written_count))
		return true;
	for (int i = 0; i < written_count; i++)
		if (x86_whole_register(written[i]) == whole)
			return true;
	return false;
}

static bool is_branch(const cs_insn *instruction)
{
	return cs_insn_group(decoder(), instruction, CS_GRP_JUMP) ||
	       cs_insn_group(decoder(), instruction, CS_GRP_CALL);
}

uint64_t x86_branch_target(const cs_insn *instruction)
{
	const cs_x86 *detail = &instruction->detail->x86;

	if (!is_branch(instruction) || detail->op_count != 1 ||
	    detail->operands[0].type != X86_OP_IMM)
		return 0;
	return detail->operands[0].imm;
}

uint64_t x86_memory_address(const cs_insn *instruction, const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM || operand->mem.segment != X86_REG_INVALID)
		return 0;
	if (operand->mem.base == X86_REG_RIP)
		return instruction->address + instruction->size + operand->mem.disp;
	return operand->mem.base == X86_REG_INVALID ? operand->mem.disp : 0;
}

/* nop, a short conditional jump, call, and the two jumps */
static bool is_branch_or_nop(uint8_t opcode)
{
	return opcode == 0x90 || (opcode & 0xf0) == 0x70 || opcode == 0xe8 || opcode == 0xe9 ||
	       opcode == 0xeb;
}

/* Whether every supported kernel emulates the instruction at these bytes under a probe. */
static bool is_emulated(const uint8_t *bytes, size_t size)
{
	if (!size)
		return false;
	/* addr32 call, which linkers make of a call through the GOT */
	if (size > 1 && bytes[0] == 0x67 && bytes[1] == 0xe8)
		return true;
	if (is_branch_or_nop(bytes[0]) || (bytes[0] & 0xf8) == 0x50 /* push */)
		return true;
	/* push of r8 to r15, and a long conditional jump */
	return size > 1 && ((bytes[0] == 0x41 && (bytes[1] & 0xf8) == 0x50) ||
			    (bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80));
}

bool x86_kernel_rewrites_long_nop(void)
{
	/* Such a kernel refuses other callers of the system call behind it in this way. */
	return syscall(SYS_UPROBE) < 0 && errno == EPROTO;
}

static bool is_five_byte_nop(const uint8_t *bytes, size_t size)
{
	return size >= 5 &&
	       (!memcmp(bytes, "\x0f\x1f\x44", 3) || !memcmp(bytes, "\x66\x0f\x1f\x40", 4) ||
		!memcmp(bytes, "\x66\x66\x66\x66\x90", 5));
}

/* The kernel overlooks a VEX or EVEX prefix, so to it `vmovdqu` is `jg`. */
static bool is_mistaken_for_a_branch(const uint8_t *bytes, size_t size)
{
	size_t prefix = bytes[0] == 0xc5 ? 2 : bytes[0] == 0xc4 ? 3 : bytes[0] == 0x62 ? 4 : 0;

	return prefix && prefix < size && is_branch_or_nop(bytes[prefix]);
}

bool x86_is_safe_to_probe(const uint8_t *bytes, size_t size)
{
	return size && !is_five_byte_nop(bytes, size) && !is_mistaken_for_a_branch(bytes, size);
}

#define LONG_NOP 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0
#define QUOTE(...) #__VA_ARGS__
#define AS_TEXT(...) QUOTE(__VA_ARGS__)

enum trap_kind x86_trap_kind(const uint8_t *bytes, size_t size)
{
	static const uint8_t long_nop[] = {LONG_NOP};

	if (is_emulated(bytes, size))
		return TRAP_EMULATED;
	if (size >= sizeof(long_nop) && !memcmp(bytes, long_nop, sizeof(long_nop)) &&
	    x86_kernel_rewrites_long_nop())
		return TRAP_REWRITTEN;
	return TRAP_STEPPED;
}

void sample_rewritten(void), sample_emulated(void), sample_stepped(void);

/* clang-format off */
__asm__(".pushsection .text; .balign 32\n"
	"sample_rewritten: .byte " AS_TEXT(LONG_NOP) "; ret\n"
	"sample_emulated: push %rbp; pop %rbp; ret\n"
	"sample_stepped: mov %rdi, %rax; ret\n"
	".popsection");
/* clang-format on */

void (*const x86_trap_samples[])(void) = {sample_rewritten, sample_emulated, sample_stepped};

bool x86_uses_per_cpu_stack(const uint8_t *code, size_t size)
{
	/* add r9, gs:[this_cpu_off], by which the kernel's JIT sets up that stack */
	static const uint8_t setup[] = {0x65, 0x4c, 0x03, 0x0c, 0x25};

	return memmem(code, size, setup, sizeof(setup));
}

static bool changes_kept(const cs_insn *instruction, unsigned int keep)
{
	static const x86_reg kept[] = {X86_REG_RDI, X86_REG_RSI, X86_REG_RDX, X86_REG_RCX,
				       X86_REG_R8,  X86_REG_R9,	 X86_REG_RAX, X86_REG_RSP};

	for (size_t i = 0; i < COUNT_OF(kept); i++)
		if (keep & 1U << i && x86_writes(instruction, kept[i]))
			return true;
	return false;
}

bool x86_is_jumped_to(const struct listing *listing, uint64_t address)
{
	for (size_t i = 0; i < listing->count; i++)
		if (x86_branch_target(&listing->items[i]) == address)
			return true;
	return false;
}

uint64_t x86_slide(const struct listing *listing, size_t from, unsigned int keep)
{
	for (size_t i = from; i < listing->count; i++) {
		const cs_insn *instruction = &listing->items[i];

		if (i > from && x86_is_jumped_to(listing, instruction->address))
			break;
		if (is_emulated(instruction->bytes, instruction->size))
			return instruction->address;
		if (changes_kept(instruction, keep) || is_branch(instruction) ||
		    cs_insn_group(decoder(), instruction, CS_GRP_RET) ||
		    cs_insn_group(decoder(), instruction, CS_GRP_INT))
			break;
	}
	return listing->items[from].address;
}

uint64_t x86_entry_site(const struct image *image, const struct symbol *function, unsigned int keep)
{
	struct listing listing;
	uint8_t first[2];
	uint64_t site;

	if (!image_read(image, function->address, first, sizeof(first)) &&
	    is_emulated(first, sizeof(first)))
		return function->address;
	if (x86_decode(image, function, 0, &listing) || !listing.count)
		return 0;
	site = x86_slide(&listing, 0, keep);
	x86_free(&listing);
	return site;
}
