/* x86-64 machine code: decoding functions, and choosing where in them a probe is cheap. */
#ifndef JITSNOOP_X86_H
#define JITSNOOP_X86_H

#include <capstone/capstone.h>

#include "target/symbols.h"

#define X86_BREAKPOINT 0xcc

/* A function's instructions, with Capstone's detail. */
struct listing {
	cs_insn *items;
	size_t count;
};

/* Decodes the symbol up to its end, `limit` instructions (0: all) or an unknown one. */
int x86_decode(const struct image *image, const struct symbol *function, size_t limit,
	       struct listing *listing);
void x86_free(struct listing *listing);

/* The 64-bit register that `part` belongs to: X86_REG_RSI for sil. */
x86_reg x86_whole_register(x86_reg part);
/* Whether it writes any part of the 64-bit register. A call's clobbers do not count. */
bool x86_writes(const cs_insn *instruction, x86_reg whole);
/* Where a direct call or jump leads, or 0. */
uint64_t x86_branch_target(const cs_insn *instruction);
bool x86_is_jumped_to(const struct listing *listing, uint64_t address);
/* The address that a rip-relative or absolute memory operand names, or 0. */
uint64_t x86_memory_address(const cs_insn *instruction, const cs_x86_op *operand);

/* Whether this kernel turns a probe on a 10-byte nop into a call, which is cheaper than a trap. */
bool x86_kernel_rewrites_long_nop(void);
/*
 * Not a 5-byte nop, which some kernels turn into a call that overwrites the red zone, nor one of
 * the AVX instructions that they skip.
 */
bool x86_is_safe_to_probe(const uint8_t *bytes, size_t size);

/* How the kernel gets past a probed instruction, from the cheapest to the dearest. */
enum trap_kind {
	TRAP_REWRITTEN,
	TRAP_EMULATED,
	TRAP_STEPPED,
	TRAP_KIND_COUNT,
};

enum trap_kind x86_trap_kind(const uint8_t *bytes, size_t size);

/* Functions of ours that do nothing and start with such an instruction, for timing a probe. */
extern void (*const x86_trap_samples[TRAP_KIND_COUNT])(void);

/* Whether a BPF program's machine code keeps its frames on a stack that belongs to the CPU. */
bool x86_uses_per_cpu_stack(const uint8_t *code, size_t size);

/* Registers that a hook reads. */
#define KEEP_ARG(n) (1U << ((n) - 1)) /* 1 to 6: rdi, rsi, rdx, rcx, r8, r9 */
#define KEEP_RESULT (1U << 6)
#define KEEP_STACK_POINTER (1U << 7)

/*
 * The first emulated instruction from items[from] on that runs exactly when items[from] does, with
 * the `keep` registers unchanged. Failing that, items[from] itself, which is single-stepped.
 */
uint64_t x86_slide(const struct listing *listing, size_t from, unsigned int keep);
/* The same from a function's start. 0 if it cannot be decoded. */
uint64_t x86_entry_site(const struct image *image, const struct symbol *function,
			unsigned int keep);

#endif
