/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Gives up on a layout that proves wrong on live data. One odd object proves nothing: it takes
 * three failures at first, or more than one in ten later.
 */
#ifndef JITSNOOP_V8_CHECKS_H
#define JITSNOOP_V8_CHECKS_H

#include "bpf/messages.h"

#define V8_TRUST_LOST_BY_FAILURE 10
#define V8_LEAST_TRUST (-2 * V8_TRUST_LOST_BY_FAILURE)
#define V8_MOST_TRUST 100

static __always_inline bool v8_has_failed(const struct reader_config *config, enum v8_check check)
{
	return config->failed & 1U << check;
}

static __always_inline void v8_check_passes(struct reader_config *config, enum v8_check check)
{
	if (config->trust[check] < V8_MOST_TRUST)
		config->trust[check]++;
}

VERIFIED_ONCE int v8_check_fails(struct hit *hit, struct reader_config *config, __u64 check)
{
	if (!hit || !config || check >= V8_CHECK_COUNT)
		return 0;
	hit_lost(hit, LOST_FAILED_CHECK);
	config->trust[check] -= V8_TRUST_LOST_BY_FAILURE;
	if (config->trust[check] < V8_LEAST_TRUST &&
	    message_send(hit, V8_MESSAGE_FAILED_CHECK, check, 0))
		__sync_fetch_and_or(&config->failed, 1U << check);
	return 0;
}

#endif
