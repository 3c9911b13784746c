/* The kinds of code that the optimising tiers emit: their hooks and their names. */
#ifndef JITSNOOP_V8_MODULE_CODE_H
#define JITSNOOP_V8_MODULE_CODE_H

#include "runtime/v8/build.h"

/* clang-format off */
#define V8_CODE_SYMBOLS \
	V8_COMPILER "13CodeGenerator", \
	V8_COMPILER "11GapResolver7ResolveE", \
	V8_COMPILER "lsER", \
	V8_INTERNAL "14MacroAssembler21CallForDeoptimizationE", \
	V8_INTERNAL "14TurboAssembler21CallForDeoptimizationE", \
	V8_MAGLEV_NAMESPACE "12_GLOBAL__N_133MaglevCodeGeneratingNodeProcessor20EmitBlockEndGapMovesE"
/* clang-format on */

/* It reads the symbol table again and decodes hundreds of functions, so it waits until needed. */
void v8_code_study(struct v8_build *build);
int v8_tag_name(const struct v8_build *build, uint64_t id, char *name, size_t size);

#endif
