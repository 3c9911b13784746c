/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The only way to define a program here.
 *
 * From Linux 6.13 a uprobe program with a frame of 64 bytes or more runs on a per-CPU stack,
 * although it can be preempted: two threads then overwrite each other's locals, and the host may
 * panic. The verifier keeps the thread's own stack for a program that contains a tail call, so
 * each contains one, into an empty array and never taken. That is the verifier's rule and no
 * promise, so user/probe/program.c looks at the machine code before it attaches anything.
 */
#ifndef JITSNOOP_GUARD_H
#define JITSNOOP_GUARD_H

#include <linux/bpf.h>
#include <asm/ptrace.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} stack_guard SEC(".maps");

#define GUARDED_UPROBE(name, registers)                                                            \
	static __always_inline void name##_body(struct pt_regs *(registers));                      \
	SEC("uprobe") int name(struct pt_regs *context)                                            \
	{                                                                                          \
		if (!PT_REGS_IP(context))                                                          \
			bpf_tail_call(context, &stack_guard, 0);                                   \
		name##_body(context);                                                              \
		return 0;                                                                          \
	}                                                                                          \
	static __always_inline void name##_body(struct pt_regs *(registers))

/* libbpf 1.1 stops at the fifth. */
#define PT_REGS_SIXTH_ARG(registers) ((registers)->r9)

#endif
