/* All that is known at one moment, as plain data. Every view is a function of snapshots. */
#ifndef JITSNOOP_SNAPSHOT_H
#define JITSNOOP_SNAPSHOT_H

#include "model/array.h"
#include "model/histogram.h"
#include "model/pool.h"

#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

enum signal {
	SIGNAL_COMPILES,
	SIGNAL_PHASES,
	SIGNAL_MEMORY,
	SIGNAL_DEOPTS,
	SIGNAL_CODE,
	SIGNAL_COUNT,
};

enum deopt_kind {
	DEOPT_EAGER,
	DEOPT_LAZY,
	DEOPT_OSR, /* only serves a tier-up */
};

#define DEOPT_KIND_COUNT (DEOPT_OSR + 1)

extern const char *const signal_names[SIGNAL_COUNT];
extern const char *const deopt_kind_names[DEOPT_KIND_COUNT];

struct tier_row {
	const char *tier;
	uint64_t compiles;
	uint64_t osr;
	uint64_t failed;
	struct histogram time_ns;
	struct histogram wait_ns;
	struct histogram alloc_bytes;
	struct histogram peak_bytes;
	struct histogram code_bytes;
	struct histogram alloc_sizes;
};

struct phase_row {
	const char *tier;
	const char *phase;
	const char *parent; /* nullptr directly under a compile */
	struct histogram time_ns;
	struct histogram alloc_bytes;
	uint64_t self_ns;
	uint64_t peak_bytes;
	uint64_t abs_peak_bytes;
	const struct place *slowest; /* nullptr if unknown */
	const struct place *largest;
};

struct function_row {
	const struct place *at;
	const char *tier;
	uint64_t compiles;
	uint64_t failed;
	uint64_t time_ns;
	uint64_t max_ns;
	uint64_t alloc_bytes;
	uint64_t peak_bytes; /* of the largest compile */
	uint64_t code_bytes;
	uint64_t deopts;	  /* without those of kind osr */
	uint64_t cycles;	  /* successful compiles that a deopt or an invalidation undid */
	const char *max_phase;	  /* to blame for max_ns, or nullptr */
	const char *peak_phase;	  /* to blame for peak_bytes, or nullptr */
	const char *bailout;	  /* the last reason, or nullptr */
	const char *invalidation; /* the last outside change that undid a compile, or nullptr */
	bool barred;		  /* the runtime will not optimise it again */
};

struct deopt_row {
	enum deopt_kind kind;
	const char *reason;
	const char *action; /* what becomes of the code; nullptr if the runtime does not say */
	uint64_t count;
	ARRAY(const struct place *) frames; /* innermost first */
};

struct code_row {
	const char *tier;
	const char *tag;
	uint64_t count;
	uint64_t bytes;
};

struct in_flight_row {
	const struct place *at;
	const char *tier;
	const char *phase;   /* nullptr if unknown */
	uint64_t elapsed_ns; /* of work, without waits */
	uint64_t alloc_bytes;
	bool queued; /* it waits just now */
};

/* What ended within one second. Seconds in which nothing did have no row. */
struct second_row {
	uint64_t second; /* since the epoch */
	uint64_t compiles;
	uint64_t compile_ns;
	uint64_t deopts;
};

/* A target keeps this many rows of seconds, the latest. */
#define TIMELINE_LIMIT 900

enum thread_role {
	THREAD_APPLICATION,
	THREAD_HELPER, /* may compile, among other work */
	THREAD_COMPILER,
};

extern const char *const thread_role_names[THREAD_COMPILER + 1];

struct thread_row {
	int tid;
	const char *name;
	enum thread_role role;
	uint64_t cpu_ns;
	uint64_t runqueue_ns; /* for which it was ready to run, and had no CPU */
};

/* Its figures are levels, not totals. `capacity_bytes` is 0 where the runtime shows no cache. */
struct code_cache {
	uint64_t used_bytes;
	uint64_t capacity_bytes;
	uint64_t full_count;
	bool compiler_off;
};

/* One runtime in one process. Figures cover the time for which it was watched. */
struct target {
	struct pool *pool; /* holds every name and place below */
	uint32_t id;	   /* tells apart the targets of one run; 0 in `others` */
	int pid;	   /* 0 in `others`: the sum of targets that exited long ago */
	const char *comm;
	const char *runtime;
	const char *version;   /* nullptr if unknown */
	const char *container; /* nullptr if none */
	bool exited;
	const char *signals[SIGNAL_COUNT]; /* nullptr if on, else the reason why not */

	ARRAY(struct tier_row) tiers;
	ARRAY(struct phase_row) phases;
	ARRAY(struct function_row) functions;
	ARRAY(struct deopt_row) deopts;
	ARRAY(struct code_row) code;
	ARRAY(struct in_flight_row) in_flight;
	ARRAY(struct second_row) timeline;
	ARRAY(struct thread_row) threads; /* those that live, or lived at the last look */

	uint64_t watched_ns;
	uint64_t
		earlier_ns; /* in an interval: for how long it had been watched before; not saved */
	uint64_t age_ns;    /* of the process, at the end of the watch */
	uint64_t cpu_ns;    /* of the whole process */
	uint64_t throttled_ns; /* for which its cgroup's CPU quota held it back */
	uint64_t shed_ns;      /* for which phase and baseline probes were taken away */
	uint64_t probe_hits;
	uint64_t probe_ns; /* an estimate */
	struct code_cache code_cache;
};

struct finding {
	const char *kind;
	int pid;
	const struct target *target; /* in the same snapshot; nullptr if that lacks the process */
	const struct place *at;	     /* nullptr if it concerns no one function */
	const char *message;
};

struct loss {
	const char *cause;
	uint64_t count;
};

struct snapshot {
	struct pool *pool; /* holds the names and places of findings and losses */
	uint64_t start_ns; /* since the epoch */
	uint64_t duration_ns;
	ARRAY(struct target) targets;
	ARRAY(struct finding) findings;
	ARRAY(struct loss) lost;
	uint64_t probe_hits;
	uint64_t probe_ns;     /* an estimate of what the hits cost the targets */
	uint64_t collector_ns; /* our own CPU time */
};

struct snapshot *snapshot_new(void);
void snapshot_free(struct snapshot *snapshot);
void snapshot_add_loss(struct snapshot *snapshot, const char *cause, uint64_t count);

/*
 * What happened between two snapshots of one run, without findings. Targets match by id;
 * `others`, and targets that had exited by `earlier`, are left out.
 */
struct snapshot *snapshot_subtract(const struct snapshot *later, const struct snapshot *earlier);

/*
 * By how much waits for a CPU stretch the wall time of the target's work: 1 on an idle machine,
 * and 2 if its threads waited as long as they ran.
 */
double target_stretch(const struct target *target);

/* The time of the compiles that have ended. */
uint64_t target_compile_ns(const struct target *target);
/* But for tier-ups. UNMEASURED if the target shows none. */
uint64_t target_deopts(const struct target *target);

/* A copy that shares the pool. */
void target_copy(struct target *copy, const struct target *target);
/* Adds the rows and totals of another process. `into` may be all zeros. Join the rows afterwards.
 */
void target_append(struct target *into, const struct target *from);
/* The same for the next interval of one process. */
void target_append_interval(struct target *into, const struct target *next);

/* What rows of the same names stand for. */
enum join {
	JOIN_INTERVALS, /* one thing at different times */
	JOIN_COPIES,	/* things with different ids in the kernel, such as a class loaded twice */
	JOIN_PROCESSES,
};

/* Adds up the rows that have the same names. */
void target_join_rows(struct target *target, enum join join);
/*
 * Adds an exited target to `others`, which is all zeros at first, and keeps that bounded: it keeps
 * the largest functions and deopt sites, and puts phases, tiers and tags past a limit in "other".
 */
void target_fold(struct target *others, const struct target *exited);
void target_free(struct target *target);

#endif
