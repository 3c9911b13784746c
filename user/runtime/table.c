#include "runtime/runtime.h"

extern const struct runtime hotspot_runtime;
extern const struct runtime usdt_runtime;
extern const struct runtime v8_runtime;
extern const struct runtime dart_runtime;

const struct runtime *const runtimes[] = {
	&usdt_runtime,
	&v8_runtime,
	&dart_runtime,
	&hotspot_runtime,
};

const size_t runtime_count = COUNT_OF(runtimes);
