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

/* BPF has no instruction for this, and branches would multiply the verifier's paths. */
static inline __attribute__((always_inline)) __u64 floor_log2(__u64 value)
{
	__u64 log = 0;

#ifdef __clang__
#pragma unroll
#endif
	for (__u64 width = 32; width; width /= 2) {
		__u64 shift = (-(value >> width) >> 63) * width;

		__asm__("" : "+r"(shift));
		value >>= shift;
		log += shift;
	}
	return log;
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
