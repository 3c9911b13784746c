/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* C2's machine code by node kind: what the section gains between two hits has one tag. */
#ifndef JITSNOOP_HOTSPOT_CODE_H
#define JITSNOOP_HOTSPOT_CODE_H

#include "bpf/hotspot/thread.h"
#include "bpf/tally.h"

#define CODE_SIZE_LIMIT (1 << 27)

/* The head of a CodeSection. */
struct section {
	__u64 start;
	__u64 mark;
	__u64 end;
};

static __always_inline void tag_up_to(struct hit *hit, __u64 size, __u64 next_tag)
{
	struct reader_thread *own = &hit->own;

	/* The few tags of a huge method that find no tally count at once. */
	if (own->tag && size > own->tagged_from &&
	    !tally_add(&own->tallies, own->tag, 1, size - own->tagged_from))
		code_add(hit, HOTSPOT_C2, own->tag, 1, size - own->tagged_from);
	own->tag = next_tag;
	own->tagged_from = size;
}

/* What is emitted from here on has this tag. */
VERIFIED_ONCE int tag_switch(struct hit *hit, __u64 tag)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;
	struct section section;

	if (!config || !hit->own.section)
		return 0;
	if (checked(hit, config, HOTSPOT_CHECK_SECTION,
		    peek(&section, hit->own.section) && section.start &&
			    section.end - section.start < CODE_SIZE_LIMIT))
		tag_up_to(hit, section.end - section.start, tag);
	else
		hit->own.section = 0;
	return 0;
}

/* `output` is what the nodes will be emitted to. */
static __always_inline void on_code_begin(struct hit *hit, const struct reader_config *config,
					  __u64 output)
{
	struct compile *compile = current_compile(hit);

	if (!compile || !compile_has_phases(hit, compile))
		return;
	zero_fill(&hit->own.tallies, sizeof(hit->own.tallies));
	hit->own.tag = 0;
	hit->own.tagged_from = 0;
	hit->own.section = output + config->layout.section;
	if (config->layout.section_is_pointer)
		peek(&hit->own.section, hit->own.section);
}

static __always_inline __u64 node_tag(const struct reader_config *config, __u64 node)
{
	__u64 vtable;

	return peek(&vtable, node) ? vtable - config->bias : 0;
}

static __always_inline void on_node_end(struct hit *hit, const struct reader_config *config,
					__u64 node)
{
	hit->own.tag = node_tag(config, node);
	tag_switch(hit, HOTSPOT_TAG_PADDING);
}

/* The code has been copied to the cache, where it takes `size` bytes. */
static __always_inline void tags_finish(struct hit *hit, const struct compile *compile, __u64 size)
{
	if (!hit->own.section || !compile_has_phases(hit, compile))
		return;
	tag_switch(hit, HOTSPOT_TAG_PADDING);
	if (hit->own.section) {
		tag_up_to(hit, size, 0);
		tallies_flush(hit, HOTSPOT_C2, &hit->own.tallies);
	}
	hit->own.section = 0;
}

#endif
