/* All that is worked out about one build of the Dart VM. Every process that runs it shares this. */
#ifndef JITSNOOP_DART_BUILD_H
#define JITSNOOP_DART_BUILD_H

#include "bpf/dart/config.h"
#include "runtime/dart/vm.h"
#include "runtime/runtime.h"

struct dart_build {
	struct image *image;
	char version[32];
	struct reader_config config;
	ARRAY(struct site) sites;
	char *why_off[DART_PART_COUNT]; /* nullptr for a part that is on */
	uint64_t deopt_reasons;		/* a table of distances to their names */
	struct symbols instructions;	/* the DebugName() of each kind, under the kind's name */
};

/* From the bytes of a symbol table. Fails if not even compiles can be followed. */
int dart_build_new(struct image *image, const uint8_t *table, size_t size,
		   struct dart_build **result);
void dart_build_free(struct dart_build *build);

/* Each adds what one part needs to the build, and sets vm->missing if it cannot. */
void dart_find_offsets(struct dart_build *build, struct dart_vm *vm, enum dart_part part);
void dart_find_sites(struct dart_build *build, struct dart_vm *vm, enum dart_part part);

int dart_deopt_reason(const struct dart_build *build, uint32_t reason, char *name, size_t size);
/* The kind of IL instruction that a vtable belongs to, or nullptr. */
const char *dart_instruction_kind(const struct dart_build *build, uint64_t vtable);

#endif
