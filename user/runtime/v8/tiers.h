/* The hooks and layouts that show each tier's compiles from begin to end. */
#ifndef JITSNOOP_V8_TIERS_H
#define JITSNOOP_V8_TIERS_H

#include "runtime/v8/build.h"

/* clang-format off */
#define V8_TIER_SYMBOLS \
	V8_INTERNAL "8CodeDesc10InitializeE", \
	V8_INTERNAL "11interpreter25InterpreterCompilationJob", \
	V8_INTERNAL "11FactoryBaseINS0_7FactoryEE16NewBytecodeArrayE", \
	V8_INTERNAL "11FactoryBaseINS0_12LocalFactoryEE16NewBytecodeArrayE", \
	V8_INTERNAL "8baseline16BaselineCompilerC", \
	V8_INTERNAL "8baseline16BaselineCompiler12GenerateCodeE", \
	V8_INTERNAL "23OptimizedCompilationJob10ExecuteJobE", \
	V8_INTERNAL "22TurbofanCompilationJob17AbortOptimizationE", \
	V8_INTERNAL "24OptimizedCompilationInfo", \
	V8_INTERNAL "18SharedFunctionInfo19DisableOptimizationE", \
	V8_COMPILER "22PipelineCompilationJob", \
	V8_MAGLEV_NAMESPACE "20MaglevCompilationJob", \
	V8_INTERNAL_CONST "6maglev20MaglevCompilationJob", \
	V8_INTERNAL_CONST "24OptimizedCompilationInfo12GetDebugNameE", \
	V8_MAGLEV_NAMESPACE "21MaglevCompilationInfoC", \
	V8_INTERNAL "4wasm10WasmEngine16FreeNativeModuleE", \
	V8_INTERNAL "4wasm19WasmCompilationUnit18ExecuteCompilationE", \
	V8_INTERNAL "4wasm25ExecuteLiftoffCompilationE", \
	V8_COMPILER "30ExecuteTurbofanWasmCompilationE", \
	V8_COMPILER "10turboshaft32ExecuteTurboshaftWasmCompilationE", \
	V8_COMPILER "8Pipeline16GenerateWasmCodeE"
/* clang-format on */

/* A tier that cannot be read is left out, with the reason. It fails if none can be. */
int v8_tiers_study(struct v8_build *build);

/* nullptr if the id is no tier. */
const char *v8_tier_name(uint64_t tier);

#endif
