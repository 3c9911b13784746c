/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The machine code of a compile: its size, and what kind of code each stretch of it is. */
#ifndef JITSNOOP_V8_CODE_H
#define JITSNOOP_V8_CODE_H

#include "bpf/v8/phases.h"
#include "bpf/v8/quick.h"

#define V8_CODE_SIZE_LIMIT (1U << 30)

/* The open stretch ends at `offset`, and one of `tag` starts. */
static __always_inline void v8_code_switch(struct hit *hit, struct compile *compile, __u32 tag,
					   __u32 offset)
{
	struct v8_compile *own = v8_part(compile);
	__u32 bytes = offset - own->tag_offset;

	/* Moves often turn out to be needless. */
	if (bytes || own->tag >= V8_TAG_FIRST_OPCODE)
		code_add(hit, compile->tier, own->tag ? own->tag : V8_TAG_PROLOGUE, 1, bytes);
	own->tag = tag;
	own->tag_offset = offset;
}

/* A hook before which the compile's code changes its kind, with the hook's first two arguments. */
static __always_inline void v8_code_starts(struct hit *hit, struct reader_config *config,
					   struct compile *compile, __u64 first, __u64 second)
{
	struct v8_compile *own = v8_part(compile);
	struct v8_assembler assembler;
	__u32 tag = hit->arg;
	__u64 offset;

	if (compile->code_bytes != UNKNOWN || compile->epoch != hit->epoch ||
	    v8_has_failed(config, V8_CHECK_ASSEMBLER))
		return;
	if (hit->hook == V8_HOOK_INSTRUCTION)
		tag = V8_TAG_FIRST_OPCODE + (v8_pointer_at(second) & V8_OPCODE_MASK);
	if (!own->assembler && hit->hook != V8_HOOK_CODE_FOLLOWS)
		own->assembler = hit->hook == V8_HOOK_NODE
					 ? second + config->compile.assembler_buffer
					 : first + config->compile.generator_buffer;
	if (!own->assembler || !V8_READ(&assembler, own->assembler))
		return;
	offset = assembler.next_instruction - assembler.buffer;
	if (offset < own->tag_offset || offset > V8_CODE_SIZE_LIMIT)
		v8_check_fails(hit, config, V8_CHECK_ASSEMBLER);
	else
		v8_code_switch(hit, compile, tag, offset);
}

/*
 * CodeDesc::Initialize(), through which all finished machine code passes. V8's own logs count the
 * tables behind the instructions for WebAssembly and not for JavaScript, and so do we.
 */
VERIFIED_ONCE int v8_code_done(struct hit *hit, struct reader_config *config, __u32 instructions,
			       __u32 with_tables)
{
	struct compile *compile;
	struct v8_compile *own;

	if (!hit || !config)
		return 0;
	if (v8_quick_is(hit, V8_SPARKPLUG))
		return v8_quick_end(hit, config, instructions);
	if (v8_quick_is(hit, V8_WASM_LIFTOFF)) {
		hit->own.compile.has_wasm_index = false;
		return v8_quick_end(hit, config, with_tables);
	}

	/* Regular expressions and wrappers pass here too. */
	compile = v8_current(hit);
	if (!compile || compile->code_bytes != UNKNOWN ||
	    v8_part(compile)->stage == V8_STAGE_PREPARE)
		return 0;
	own = v8_part(compile);
	compile->code_bytes = own->job ? instructions : with_tables;
	if (own->tag && compile->epoch == hit->epoch && instructions >= own->tag_offset &&
	    !v8_has_failed(config, V8_CHECK_ASSEMBLER)) {
		v8_code_switch(hit, compile, V8_TAG_METADATA, instructions);
		v8_code_switch(hit, compile, 0, compile->code_bytes);
	}
	if (!own->job)
		v8_between_phases(hit, config, compile, 0);
	return 0;
}

#endif
