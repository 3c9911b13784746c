/* Loads an embedded BPF object when it is first needed. Each has one program. */
#ifndef JITSNOOP_PROGRAM_H
#define JITSNOOP_PROGRAM_H

#include "probe/links.h"
#include "probe/maps.h"

struct program {
	const char *name;
	const void *(*bytes)(size_t *size);
	struct bpf_object *objects[LINK_MODE_COUNT];
	struct early_load *early;
};

/* Sends libbpf's and the verifier's logs to standard error, or nowhere. */
void programs_be_verbose(bool verbose);

/* The program's descriptor, or an error. Its maps of the shared names are those of `maps`. */
int program_load(struct program *program, struct maps *maps, enum link_mode mode);
/* Of one that is loaded. */
int program_fd(const struct program *program, enum link_mode mode);
/* Begins loading it in another thread, since the verifier takes as long as a scan of the symbols.
 */
void program_load_early(struct program *program, struct maps *maps, enum link_mode mode);
void program_close(struct program *program);

/* A program that does nothing and has no stack. Close it. */
int program_load_empty(enum link_mode mode);

#endif
