/* The phases of Turbofan and the passes of Maglev: their hooks, their groups and their names. */
#ifndef JITSNOOP_V8_MODULE_PHASES_H
#define JITSNOOP_V8_MODULE_PHASES_H

#include "runtime/v8/build.h"

/* clang-format off */
#define V8_PHASE_SYMBOLS \
	"icudt", \
	V8_COMPILER "5TyperC", \
	V8_COMPILER "12PipelineData25GetTurboshaftPipelineDataE", \
	V8_COMPILER "13CodeGeneratorC", \
	V8_COMPILER "19InstructionSequence20InstructionBlocksForE", \
	V8_COMPILER "22RegisterAllocationDataC", \
	V8_COMPILER "29TopTierRegisterAllocationDataC", \
	V8_COMPILER "29MidTierRegisterAllocationDataC", \
	V8_MAGLEV_NAMESPACE "13MaglevInliner3RunE", \
	V8_MAGLEV_NAMESPACE "14GraphProcessorINS1_", \
	V8_MAGLEV_NAMESPACE "32StraightForwardRegisterAllocatorC", \
	V8_MAGLEV_NAMESPACE "19MaglevCodeGenerator8AssembleE"
/* clang-format on */

void v8_phases_study(struct v8_build *build);
int v8_phase_name(const struct v8_build *build, uint64_t id, char *name, size_t size);

#endif
