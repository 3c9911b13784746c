/* V8's deopts: where to probe for them, and their names. */
#ifndef JITSNOOP_V8_MODULE_DEOPT_H
#define JITSNOOP_V8_MODULE_DEOPT_H

#include "runtime/v8/build.h"

/* The symbols that v8_deopt_study() needs. */
#define V8_DEOPT_SYMBOLS                                                                           \
	V8_INTERNAL "11DeoptimizerC2E", V8_INTERNAL "11Deoptimizer22MaterializeHeapObjectsE",      \
		V8_INTERNAL "24DeoptimizeReasonToStringE", V8_INTERNAL "13DependentCode",          \
		V8_INTERNAL "4Code26SetMarkedForDeoptimizationE"

/* Fills in config.deopt and adds the sites. It needs config.heap. */
int v8_deopt_study(struct v8_build *build);

/* Takes the message NAME_DEOPT. */
void v8_deopt_receive(struct v8_state *state, uint64_t id, const void *data, size_t size);

#endif
