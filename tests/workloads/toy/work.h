/* The toy's compiler, which is also built as a library. */
#ifndef TOY_WORK_H
#define TOY_WORK_H

#include <stdint.h>

/* Each can be set on the command line, as in `threads=4`. These are the defaults. */
#define TOY_SETTINGS(X)                                                                            \
	X(threads, 0)	    /* new threads that compile; with 0 the calling one does */            \
	X(compiles, 100)    /* on each thread */                                                   \
	X(phases, 3)	    /* in each compile */                                                  \
	X(depth, 1)	    /* so many phases in a row lie inside each other */                    \
	X(names, 3)	    /* phases take turns to be phase0, phase1, ... */                      \
	X(functions, 5)	    /* compiles to be function0 at toy.js:1, function1 at toy.js:2, ... */ \
	X(tiers, 1)	    /* and to be of the tiers toy, toy1, toy2, ... */                      \
	X(allocs, 1)	    /* in each phase, freed at its end */                                  \
	X(bytes, 1000)	    /* in each of those */                                                 \
	X(code, 2)	    /* instructions of 4 bytes in each compile */                          \
	X(tags, 2)	    /* which take turns to be tag0, tag1, ... */                           \
	X(deopts, 0)	    /* after each compile, in `inlined` within its function */             \
	X(bailout_every, 0) /* so many compiles; the reason is "too large" */                      \
	X(osr_every, 0)	    /* so many compiles */                                                 \
	X(spin_us, 0)	    /* of CPU in each phase */                                             \
	X(queue_us, 0)	    /* of waiting in each compile */                                       \
	X(rest_us, 0)	    /* between compiles */                                                 \
	X(lead_in, 0)	    /* phases before the one that hangs, each with a probe inside it */    \
	X(private_names, 0) /* 1: each thread has its own tier, and its own size of allocation */

#define TOY_COUNTS(X)                                                                              \
	X(compiles)                                                                                \
	X(failed) X(osr) X(phases) X(allocs) X(alloc_bytes) X(code) X(code_bytes) X(deopts)

#define TOY_FIELD(name, ...) uint64_t name;

struct toy_settings {
	TOY_SETTINGS(TOY_FIELD)
};

struct toy_counts {
	TOY_COUNTS(TOY_FIELD)
};

struct toy_compiler {
	/* Does compile number `serial` of thread number `thread`. */
	void (*compile)(const struct toy_settings *settings, uint64_t thread, uint64_t serial,
			struct toy_counts *counts);
	/* Calls `wait` while `stuck` at toy.js:99 is in the phase "hanging", with `bytes` held. */
	void (*hang)(const struct toy_settings *settings, void (*wait)(void),
		     struct toy_counts *counts);
	bool (*enabled)(void);
};

extern const struct toy_compiler toy_compiler;

#endif
