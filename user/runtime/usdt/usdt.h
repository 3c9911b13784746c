/* The parts of the module for compilers that include jitsnoop.h. */
#ifndef JITSNOOP_USDT_H
#define JITSNOOP_USDT_H

#include "bpf/usdt.h"
#include "runtime/runtime.h"

extern const struct runtime usdt_runtime;

/* Whether the file has a note of ours. */
bool usdt_has_notes(struct image *image);
/* Adds a site for each of our notes. A file with a note that makes no sense is refused whole. */
int usdt_plan_sites(struct runtime_file *file);

/* Puts the name that a message from the reader carries. */
void usdt_receive(struct subject *subject, unsigned int kind, uint64_t id, const void *data,
		  size_t size);
/*
 * Brings a sighting up to date from a copy of its record, which its thread may have been writing
 * meanwhile. False if the record no longer holds that compile.
 */
bool usdt_refine(struct sighting *sighting, const struct jitsnoop_compile *record,
		 struct names *names);

/* For `struct usdt_config`. The first call takes a few milliseconds. */
uint64_t usdt_tick_scale(void);

#endif
