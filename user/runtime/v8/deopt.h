/* V8's deopts: where to probe for them, and their names. */
#ifndef JITSNOOP_V8_MODULE_DEOPT_H
#define JITSNOOP_V8_MODULE_DEOPT_H

#include "runtime/v8/build.h"

/* The symbols that v8_deopt_study() needs. */
#define V8_DEOPTIMIZER V8_INTERNAL "11DeoptimizerC2E"
#define V8_MATERIALIZE V8_INTERNAL "11Deoptimizer22MaterializeHeapObjectsE"
#define V8_WASM_DEOPT V8_INTERNAL "11Deoptimizer29DoComputeOutputFramesWasmImplE"
#define V8_ATTACHED_KINDS "_ZNK2v88internal10JSFunction20GetAttachedCodeKindsE"
#define V8_RELOCATIONS V8_INTERNAL "13RelocIteratorC2ENS0_"
#define V8_REASON_TO_STRING V8_INTERNAL "24DeoptimizeReasonToStringENS0_"
#define V8_DEPENDENT_CODE V8_INTERNAL "13DependentCode"
#define V8_SET_MARKED V8_INTERNAL "4Code26SetMarkedForDeoptimizationEPNS0_7IsolateENS0_20Lazy"
#define V8_DROP_CODE V8_INTERNAL "11Deoptimizer18DeoptimizeFunctionE"
#define V8_COLLECTOR_MARKS V8_INTERNAL "20MarkCompactCollector34MarkDependentCodeForDeoptimizationE"
#define V8_CLEAR_OBJECTS V8_INTERNAL "4Code20ClearEmbeddedObjectsE"
#define V8_CLEAR_OBJECTS_AND_HANDLES V8_INTERNAL "4Code40ClearEmbeddedObjectsAndJSDispatchHandlesE"
#define V8_DEOPT_SYMBOLS                                                                           \
	V8_DEOPTIMIZER, V8_MATERIALIZE, V8_WASM_DEOPT, V8_ATTACHED_KINDS, V8_RELOCATIONS,          \
		V8_REASON_TO_STRING, V8_DEPENDENT_CODE, V8_SET_MARKED, V8_CLEAR_OBJECTS,           \
		V8_CLEAR_OBJECTS_AND_HANDLES, V8_DROP_CODE, V8_COLLECTOR_MARKS

/* Fills in config.deopt and adds the sites. It needs config.heap. */
int v8_deopt_study(struct v8_build *build);

/* The words for an enum v8_cause, which may be put into `name`. */
const char *v8_cause_name(const struct v8_build *build, uint64_t cause, char *name, size_t size);

/* Takes the message NAME_DEOPT. */
void v8_deopt_receive(struct v8_state *state, uint64_t id, const void *data, size_t size);

#endif
