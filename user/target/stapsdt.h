/* The SystemTap notes that describe a file's USDT probes. */
#ifndef JITSNOOP_STAPSDT_H
#define JITSNOOP_STAPSDT_H

#include "target/image.h"

/* Its texts hold until image_trim(). */
struct note {
	uint64_t address;
	uint64_t semaphore;
	const char *name;
	const char *operands;
};

/* The provider's next note from `offset` on, which is 0 at first. */
bool note_next(struct image *image, const char *provider, size_t *offset, struct note *note);

#endif
