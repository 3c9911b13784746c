/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Machine code by IL instruction. A range of code lasts until the next begins, and the last one
 * until the code's end. The thread adds them up, and they count only if the code is installed.
 */
#ifndef JITSNOOP_DART_CODE_H
#define JITSNOOP_DART_CODE_H

#include "bpf/dart/heap.h"
#include "bpf/tally.h"

static __always_inline void code_begin(struct hit *hit, __u64 graph_compiler)
{
	struct emitted *emitted = &hit->own.emitted;

	zero_fill(emitted, sizeof(*emitted));
	emitted->compile = hit->own.compile;
	emitted->graph_compiler = graph_compiler;
}

/* 0 if the code generator is not where such a range needs it to be. */
static __always_inline __u32 range_tag(const struct emitted *emitted,
				       const struct reader_config *config, __u32 range)
{
	__u64 instruction;

	if (range == DART_RANGE_FRAME_ENTRY)
		return DART_TAG_FRAME_ENTRY;
	instruction = word_at(emitted->graph_compiler, range == DART_RANGE_BLOCK
							       ? config->compiler_block
							       : config->compiler_instruction);
	if (range == DART_RANGE_DEOPT_STUB)
		return instruction ? 0 : DART_TAG_DEOPT_STUB;
	if (!instruction)
		return 0;
	return word_at(instruction, 0) + (range == DART_RANGE_SLOW_PATH ? DART_TAG_SLOW_PATH : 0);
}

VERIFIED_ONCE int code_range(struct hit *hit, const struct reader_config *config, __u32 offset)
{
	struct emitted *emitted;
	__u32 tag;

	if (!hit || !config || config->off[DART_PART_CODE])
		return 0;
	emitted = &hit->own.emitted;
	if (!emitted->compile || emitted->compile != hit->own.compile)
		return 0;
	tag = range_tag(emitted, config, hit->arg);
	if (!tag || offset < emitted->open.start)
		return part_fail(hit, DART_PART_CODE);
	tally_add(&emitted->tallies, emitted->open.tag, emitted->open.count,
		  offset - emitted->open.start);
	emitted->open.tag = tag;
	emitted->open.start = offset;
	emitted->open.count = hit->arg != DART_RANGE_AFTER_FRAME_ENTRY; /* that one only goes on */
	return 0;
}

/* The rows of a compile always add up to its code size: what found no tally is in the remainder. */
VERIFIED_ONCE int code_end(struct hit *hit, const struct compile *compile)
{
	struct emitted *emitted;
	__u64 remainder;

	if (!hit || !compile)
		return 0;
	emitted = &hit->own.emitted;
	remainder = compile->code_bytes;
	if (emitted->compile == compile->key && compile_has_phases(hit, compile) &&
	    emitted->open.start <= remainder) {
		tally_add(&emitted->tallies, emitted->open.tag, emitted->open.count,
			  remainder - emitted->open.start);
		remainder -= emitted->tallies.bytes;
		tallies_flush(hit, compile->tier, &emitted->tallies);
	}
	return remainder ? code_add(hit, compile->tier, DART_TAG_REMAINDER, 1, remainder) : 0;
}

#endif
