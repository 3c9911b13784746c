/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The log-linear buckets of every histogram, for BPF and for the host. Values up to 16 have a
 * bucket each. Above that an octave has eight, so a bucket's middle is within 6.25% of all in it.
 * Upper bounds are inclusive and include each power of two, as Prometheus's `le` needs.
 */
#ifndef JITSNOOP_BUCKETS_H
#define JITSNOOP_BUCKETS_H

#include <linux/types.h>

#define BUCKET_COUNT 497

/*
 * BPF has no instruction for this, and branches would multiply the verifier's paths. So it sets all
 * bits below the highest; a de Bruijn multiplier then gives each such value its own top six bits.
 */
static inline __attribute__((always_inline)) __u64 floor_log2(__u64 value)
{
	static const __u8 logs[64] = {0,  47, 1,  56, 48, 27, 2,  60, 57, 49, 41, 37, 28,
				      16, 3,  61, 54, 58, 35, 52, 50, 42, 21, 44, 38, 32,
				      29, 23, 17, 11, 4,  62, 46, 55, 26, 59, 40, 36, 15,
				      53, 34, 51, 20, 43, 31, 22, 10, 45, 25, 39, 14, 33,
				      19, 30, 9,  24, 13, 18, 8,  12, 7,  6,  5,  63};

	value |= value >> 1;
	value |= value >> 2;
	value |= value >> 4;
	value |= value >> 8;
	value |= value >> 16;
	value |= value >> 32;
	return logs[value * 0x03f79d71b4cb0a89ULL >> 58];
}

static inline __attribute__((always_inline)) __u64 bucket_of(__u64 value)
{
	__u64 shift = floor_log2((value - 1) | 8) - 3;

	return value ? 1 + shift * 8 + ((value - 1) >> shift) : 0;
}

/* The largest value in a bucket. */
static inline __u64 bucket_upper(__u64 bucket)
{
	if (bucket <= 16)
		return bucket;
	if (bucket >= BUCKET_COUNT - 1)
		return ~0ULL;
	return ((bucket - 1) % 8 + 9) << ((bucket - 1) / 8 - 1);
}

static inline __u64 bucket_lower(__u64 bucket)
{
	return bucket ? bucket_upper(bucket - 1) + 1 : 0;
}

#endif
