/* Which runtimes a mapped file holds. Each file is examined once, however many processes map it. */
#ifndef JITSNOOP_BINARIES_H
#define JITSNOOP_BINARIES_H

#include <uthash.h>

#include "runtime/runtime.h"

#define RUNTIME_LIMIT 8

struct binary {
	struct binary_identity {
		uint64_t device, inode, size, changed_ns;
		uint8_t build_id[BUILD_ID_LIMIT]; /* inode numbers can repeat on overlayfs */
	} identity;
	struct image *image;   /* nullptr if it holds no runtime */
	unsigned int runtimes; /* a bit for each row of the table */
	const char *why_not;   /* from a runtime's explain() */
	uint64_t loader_hook;  /* in a dynamic loader: the offset that it calls at each change */
	bool checks_leaks;     /* it holds LeakSanitizer */
	void *shared[RUNTIME_LIMIT];
	unsigned int users;
	uint64_t used_ns;
	UT_hash_handle hh;
};

struct binaries {
	struct binary *by_identity;
};

/* -ENOEXEC for a file that is no sound ELF file. It lasts until the next sweep, or while used. */
int binaries_get(struct binaries *binaries, const struct process *process,
		 const struct mapping *mapping, struct binary **result);

/* What to add to the file's addresses, given one of its executable mappings. */
int binary_bias(const struct binary *binary, const struct mapping *mapping, uint64_t *bias);

/* Forgets those that nothing has used since then. */
void binaries_sweep(struct binaries *binaries, uint64_t before_ns);

#endif
