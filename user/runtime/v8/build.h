/* What is worked out once from a file that holds V8, for all processes that map it. */
#ifndef JITSNOOP_V8_BUILD_H
#define JITSNOOP_V8_BUILD_H

#include "bpf/v8/config.h"
#include "runtime/runtime.h"
#include "runtime/v8/name_table.h"
#include "runtime/v8/script.h"
#include "runtime/v8/wasm_names.h"
#include "target/x86.h"

/* How the mangled names of v8::internal start. */
#define V8_INTERNAL "_ZN2v88internal"
#define V8_INTERNAL_CONST "_ZNK2v88internal" /* of a const method */
#define V8_COMPILER V8_INTERNAL "8compiler"
#define V8_MAGLEV_NAMESPACE V8_INTERNAL "6maglev"

struct v8_build {
	struct image *image;
	struct symbols symbols;
	int major;
	int minor;
	int build;
	struct reader_config config; /* each target starts with a copy */
	ARRAY(struct site) sites;
	char *signals[SIGNAL_COUNT]; /* why one is off */
	bool code_studied;
	struct symbols nodes; /* the functions that emit Maglev's nodes */
	struct name_table opcodes;
	struct name_table bailouts;
	struct name_table deopt_reasons;
	struct name_table lazy_reasons;
};

/* A subject's state. */
struct v8_state {
	struct v8_build *build;
	struct v8_scripts scripts;
	struct wasm_modules wasm_modules;
	struct pids pool; /* V8's background threads; empty while they are unknown */
};

/* Frees all that it holds. */
void v8_build_clear(struct v8_build *build);

/* The int32 in the first symbol that starts with the prefix, such as a v8dbg_ constant. */
int v8_constant(const struct v8_build *build, const char *prefix, int *value);
/* Decodes the first function that starts with the prefix, as x86_decode() does. */
int v8_decode(const struct v8_build *build, const char *prefix, size_t limit,
	      struct listing *listing);

/* Adds a site at the entry of each such function. Fails if there is none. */
int v8_hook(struct v8_build *build, const char *prefix, unsigned int keep, enum site_class class,
	    enum v8_hook hook, uint32_t arg);

/* Says that `what` is missing from a signal because of failure(). */
void v8_give_up(struct v8_build *build, enum signal signal, const char *what);

#endif
