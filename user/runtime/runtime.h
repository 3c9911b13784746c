/* What a runtime's module gives the collector. Each module has a row in table.c. */
#ifndef JITSNOOP_RUNTIME_H
#define JITSNOOP_RUNTIME_H

#include "bpf/shared.h"
#include "model/snapshot.h"
#include "runtime/names.h"
#include "target/image.h"
#include "target/process.h"

/* When a site is attached. `serve` takes all but the first away from a target over its budget. */
enum site_class {
	SITE_ESSENTIAL, /* optimising compiles and deopts */
	SITE_BASELINE,	/* compiles of the lower tiers */
	SITE_PHASES,	/* from --detail phases */
	SITE_CODE,	/* from --detail code */
};

struct site {
	uint64_t address;   /* in the image; the start of an instruction */
	uint64_t semaphore; /* in the image, or 0 */
	enum site_class class;
	uint8_t hook; /* the reader gets these two at each hit */
	uint32_t arg; /* COOKIE_ARG_BITS wide */
};

/* A file that holds the runtime, as one process has mapped it. */
struct runtime_file {
	struct image *image;
	uint64_t bias;
	const char *path; /* as the process sees it */
	void **shared;	  /* the module's, for all processes that map the image; nullptr at first */
	ARRAY(struct site) sites; /* plan() fills it; of two at one address the first counts */
	/* The start of a function that may copy the file's code as the process starts, or 0. */
	uint64_t code_copier;
};

/* One runtime in one process. */
struct subject {
	struct process *process;
	enum detail detail;
	struct names *names;
	/* The reader's config: READER_CONFIG_SIZE zeroed bytes that it reads and may write. */
	void *config;
	void *state; /* the module's */

	/* The module sets these. The collector adds the reasons that --detail gives. */
	char version[64];
	const char *signals[SIGNAL_COUNT]; /* nullptr if on; else a text that lasts until close() */
	struct code_cache code_cache;
};

/* A compile in flight, as the collector is about to report it. */
struct sighting {
	const struct compile *compile; /* nullptr in one that no probe saw */
	uint64_t key;
	uint64_t tier;
	uint64_t function;
	uint64_t phase;
	uint64_t probed_phase; /* before inspect() */
	uint64_t elapsed_ns;
	uint64_t alloc_bytes;
	bool queued;
};

struct sightings {
	ARRAY(struct sighting) all;
};

struct runtime {
	const char *name;
	/* The reader's BPF object: X_bpf__elf_bytes of its skeleton. */
	const void *(*reader)(size_t *size);

	/* Else it compiles nothing in a forked child that has only one thread. */
	bool survives_fork;

	/* Whether the file holds this runtime. Every mapped file is asked, so keep it cheap. */
	bool (*detect)(struct image *image);
	/*
	 * Lists the sites of a detected file for all levels of detail up to the subject's, and
	 * fills in the subject. Returns -EAGAIN while it is too early, and is then asked again when
	 * the process starts a thread or maps a file, and at every tick. On any other error,
	 * and on -EAGAIN, failure() is what the report says. `list` and `doctor` call it too, with
	 * a config that no reader sees. It must not change the process.
	 */
	int (*plan)(struct subject *subject, struct runtime_file *file);
	/* Frees `state`. */
	void (*close)(struct subject *subject);
	/* Frees a file's `shared`. */
	void (*forget)(void *shared);

	/* The rest may be nullptr. */

	/* Why a file that detect() turned down has no JIT, if it is this runtime's kin; or nullptr.
	 */
	const char *(*explain)(struct image *image);
	/* A message from the reader, at most a tick after it was sent. */
	void (*receive)(struct subject *subject, unsigned int kind, uint64_t id, const void *data,
			size_t size);
	/* Puts the name of an id that has none yet, if it can. The process may be gone. */
	void (*resolve)(struct subject *subject, enum name_kind kind, uint64_t id);
	/*
	 * Before each snapshot of a live process, and once a second while a compile is in flight or
	 * the process's compiler is at work: may refine and add sightings from the process's
	 * memory, and update the subject's signals and code cache.
	 */
	void (*inspect)(struct subject *subject, struct sightings *sightings);
	/* Without it, the main thread is the application's and the others are helpers. */
	enum thread_role (*thread_role)(const struct subject *subject, int tid, const char *name);
};

extern const struct runtime *const runtimes[];
extern const size_t runtime_count;

#endif
