/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The only way to define a program here.
 *
 * From Linux 6.13 a uprobe program with a frame of 64 bytes or more runs on a per-CPU stack,
 * although it can be preempted: two threads then overwrite each other's locals, and the host may
 * panic. The verifier keeps the thread's own stack for a program that contains a tail call, so
 * each contains one. That is the verifier's rule and no promise, so user/probe/program.c looks at
 * the machine code before it attaches anything.
 *
 * The programs may sleep (see bpf/target.h), and before Linux 6.19 such a one cannot have the map
 * that a tail call needs. So the call is dead code, which the verifier notes and never checks.
 */
#ifndef JITSNOOP_GUARD_H
#define JITSNOOP_GUARD_H

#include <linux/bpf.h>
#include <asm/ptrace.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define DEAD_TAIL_CALL()                                                                           \
	asm volatile("r1 = 0; if r1 == 0 goto +1; call %0" : : "i"(BPF_FUNC_tail_call) : "r1")

#define GUARDED_UPROBE(name, registers)                                                            \
	static __always_inline void name##_body(struct pt_regs *(registers));                      \
	SEC("uprobe.s") int name(struct pt_regs *context)                                          \
	{                                                                                          \
		DEAD_TAIL_CALL();                                                                  \
		name##_body(context);                                                              \
		return 0;                                                                          \
	}                                                                                          \
	static __always_inline void name##_body(struct pt_regs *(registers))

/* libbpf 1.1 stops at the fifth. */
#define PT_REGS_SIXTH_ARG(registers) ((registers)->r9)

#endif
