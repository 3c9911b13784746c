/* The names of WebAssembly functions, from the name section of a module in a target's memory. */
#ifndef JITSNOOP_V8_WASM_NAMES_H
#define JITSNOOP_V8_WASM_NAMES_H

#include "bpf/v8/config.h"
#include "runtime/runtime.h"

#define WASM_MODULES_KEPT 4

struct wasm_name {
	uint32_t index;
	uint32_t length;
	const uint8_t *text;
};

struct wasm_module {
	uint64_t address;
	uint32_t modules_freed; /* as of its last message */
	uint32_t checksum; /* of the start of its names or else of itself, to tell it from a later
			      one */
	uint64_t checked_address;
	uint32_t checked_size;
	char *label;
	uint8_t *section;
	ARRAY(struct wasm_name) functions; /* by index; they point into `section` */
};

/* The modules whose functions were named last. All zeros is empty. */
struct wasm_modules {
	struct wasm_module kept[WASM_MODULES_KEPT];
	size_t next;
};

void wasm_name_function(struct wasm_modules *modules, struct subject *subject, uint64_t id,
			const struct v8_wasm_message *message);
void wasm_modules_free(struct wasm_modules *modules);

#endif
