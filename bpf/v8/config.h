/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What V8's module tells its reader about one target. */
#ifndef JITSNOOP_V8_CONFIG_H
#define JITSNOOP_V8_CONFIG_H

#include "bpf/v8/deopt_layout.h"

enum v8_tier {
	V8_IGNITION = 1,
	V8_SPARKPLUG,
	V8_MAGLEV,
	V8_TURBOFAN,
	V8_WASM_LIFTOFF,
	V8_WASM_TURBOFAN,
};

enum v8_hook {
	V8_HOOK_FIRST_DEOPT = 128,
};

struct reader_config {
	__u64 bias;
	struct v8_heap_layout heap;
	struct v8_deopt_layout deopt;
};

#endif
