/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Adds up the code of a compile apart from the tables, since it counts only if it is installed. */
#ifndef JITSNOOP_TALLY_H
#define JITSNOOP_TALLY_H

#include "bpf/tally_layout.h"
#include "bpf/totals.h"

#define TALLY_TRIES 16

/* False if there is no room for the tag. */
VERIFIED_ONCE int tally_add(struct tallies *tallies, __u32 tag, __u32 count, __u32 bytes)
{
	__u64 slot = id_mix(tag, 0) >> 32;

	if (!tallies || !tag)
		return false;
#pragma nounroll
	for (int tries = 0; tries < TALLY_TRIES; tries++) {
		struct tally *tally = &tallies->slots[(slot + tries) % TALLY_SLOTS];

		if (tally->tag && tally->tag != tag)
			continue;
		tally->tag = tag;
		tally->count += count;
		tally->bytes += bytes;
		tallies->bytes += bytes;
		return true;
	}
	return false;
}

VERIFIED_ONCE int tally_flush(const struct hit *hit, __u64 tier, const struct tally *tally)
{
	return tally && tally->tag ? code_add(hit, tier, tally->tag, tally->count, tally->bytes)
				   : 0;
}

static __always_inline void tallies_flush(const struct hit *hit, __u64 tier,
					  const struct tallies *tallies)
{
#pragma nounroll
	for (int slot = 0; slot < TALLY_SLOTS; slot++)
		tally_flush(hit, tier, &tallies->slots[slot]);
}

#endif
