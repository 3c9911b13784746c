/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The types that the BPF programs share with the collector.
 *
 * Tiers, phases, functions, tags, reasons and deopt sites are 64-bit ids that a reader makes up:
 * an enum value, an address or a hash. 0 means none. The runtime's module turns them into names.
 */
#ifndef JITSNOOP_SHARED_H
#define JITSNOOP_SHARED_H

#include <linux/types.h>

#include "bpf/buckets.h"

/* A figure that the reader cannot measure. */
#define UNKNOWN (~0ULL)

#define MAX_PHASE_DEPTH 16
#define MESSAGE_DATA_SIZE 4000
#define READER_CONFIG_SIZE 2048
#define READER_COMPILE_SIZE 128
#define KNOWN_NAME_SLOTS (1 << 17)

/* A target's id is a serial number above its slot in the `targets` array. */
#define TARGET_SLOT_BITS 12
#define TARGET_SLOT(id) ((id) & ((1 << TARGET_SLOT_BITS) - 1))

/* What the kernel hands back at each hit of one probe site. */
#define COOKIE_ARG_BITS 22
#define COOKIE_STEPPED (1ULL << 22)
#define COOKIE_SHEDDABLE (1ULL << 23)
#define COOKIE(target, hook, arg) ((__u64)(target) << 32 | (__u64)(hook) << 24 | (arg))

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* Folds a word into a hash, for making ids. */
static inline __attribute__((always_inline)) __u64 id_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * GOLDEN_RATIO;
	return hash ^ hash >> 29;
}

enum detail {
	DETAIL_COMPILES,
	DETAIL_PHASES,
	DETAIL_CODE,
};

enum name_kind {
	NAME_TIER,
	NAME_PHASE,
	NAME_TAG,
	NAME_BAILOUT,
	NAME_FUNCTION,
	NAME_DEOPT,
	NAME_PRIVATE, /* this and the values above it are between a reader and its module */
};

enum lost_cause {
	LOST_TIER_LIMIT,      /* compiles of a tier that found no room */
	LOST_PHASE_LIMIT,     /* runs of a phase that found no room */
	LOST_FUNCTION_LIMIT,  /* compiles and deopts missing from the function table alone */
	LOST_DEOPT_LIMIT,     /* deopts at a site that found no room */
	LOST_CODE_LIMIT,      /* instructions of a tag that found no room */
	LOST_IN_FLIGHT_LIMIT, /* compiles that began with too many others under way */
	LOST_OWNER_LIMIT,     /* deopts whose function may be one that found no room */
	LOST_PHASE_DEPTH,     /* phases nested too deeply */
	LOST_ABANDONED,	      /* compiles and phases whose end never came */
	LOST_NAMES,	      /* messages that the ring buffer had no room for */
	LOST_TRACE_EVENTS,    /* timeline events, likewise */
	LOST_UNREADABLE,      /* events whose data in the target could not be read */
	LOST_FAILED_CHECK,    /* events whose data in the target made no sense */
	LOST_THREAD_STATE,    /* hits on a thread for which the kernel had no memory */
	LOST_CAUSE_COUNT,
};

/* Each target has a quota of entries in each table. */
enum table_kind {
	TABLE_TIERS,
	TABLE_PHASES,
	TABLE_FUNCTIONS,
	TABLE_DEOPTS,
	TABLE_CODE,
	TABLE_IN_FLIGHT,
	TABLE_OWNERS,
	TABLE_COUNT,
};

struct table_limit {
	__u32 reserved; /* a target always gets this many */
	__u32 quota;	/* and up to this many, */
	__s64 pool;	/* while this count, shared by all targets, lasts */
};

/* The one entry of the `settings` map. */
struct settings {
	struct table_limit limits[TABLE_COUNT];
	__u64 wake_at_bytes; /* below this fill the collector finds messages on its next tick */
	__u32 tracing;
	__u32 detail;
};

/* An entry of the `targets` array, which the collector maps. */
struct target_state {
	/* Written by the collector. */
	__u32 id;    /* 0 until all probes are in place, and from the moment they are to go */
	__u32 epoch; /* changes whenever the sheddable probes come or go */
	__u32 shed;
	__u32 tgid; /* in the process's own pid namespace */
	__u64 pid_namespace_device;
	__u64 pid_namespace_inode;

	/* Written by BPF. */
	__u64 hits __attribute__((aligned(64)));
	__u64 stepped_hits;
	__u64 timed_hits; /* a sample of the hits, */
	__u64 timed_ns;	  /* and the time that our program took in them */
	__u64 compiles;
	__u64 compile_ns;
	__u64 deopts;
	__s64 used[TABLE_COUNT];
	__u64 lacks_owners; /* one has found no room */
	__u64 lost[LOST_CAUSE_COUNT];

	/* The reader's `struct reader_config`. */
	__u8 config[READER_CONFIG_SIZE] __attribute__((aligned(64)));
};

/* The buckets come first, so that a copy made meanwhile has no sample outside its min and max. */
struct kernel_histogram {
	__u64 buckets[BUCKET_COUNT];
	__u64 sum;
	__u64 inverted_min; /* ~min, so that an empty histogram is all zeros */
	__u64 max;
};

/* The function behind a histogram's max. Two threads may race here, so it says which max. */
struct record_holder {
	__u64 function;
	__u64 check; /* function ^ max */
};

/*
 * An entry of a table starts with its name. Its key is a hash of that, since the kernel finds one
 * word in half the time of three.
 */
struct entry_name {
	__u32 target; /* written last and copied first; 0 in an entry that is still being made */
	__u32 bits;   /* a row's kind, or a function's flags */
	__u64 tier;   /* 0 for a deopt site */
	__u64 id;     /* the phase, function, tag or deopt site */
};

enum row_kind {
	ROW_PHASE,	 /* time, allocated bytes */
	ROW_TIER_WORK,	 /* time, code bytes */
	ROW_TIER_MEMORY, /* allocated bytes, peak bytes */
	ROW_TIER_OTHER,	 /* queue wait, sizes of single allocations */
};

/* Two histograms fill one 8 KiB block of the kernel's allocator. */
struct row {
	struct entry_name name;
	__u64 parent;
	struct kernel_histogram first;
	__u64 self_ns; /* left out of first.sum, which so holds the time of inner phases */
	__u64 peak_bytes;
	__u64 abs_peak_bytes;
	__u64 osr;
	__u64 failed;
	struct record_holder slowest;
	struct record_holder largest;
	struct kernel_histogram second;
};

#define FUNCTION_MEASURED_MEMORY 1
#define FUNCTION_MEASURED_CODE 2
#define FUNCTION_HAS_CODE 4 /* compiled since the last deopt */
#define FUNCTION_BARRED 8   /* the runtime will not optimise it again */

/* One more word would take it from 192 bytes of the kernel's memory to 256. */
struct function_totals {
	struct entry_name name;
	__u64 compiles;
	__u64 failed;
	__u64 time_ns;
	__u64 max_ns;
	__u64 max_phase; /* the phase with the most self time in the slowest compile */
	__u64 alloc_bytes;
	__u64 peak_bytes;
	__u64 peak_phase; /* the phase that itself added most to the largest compile */
	__u64 code_bytes;
	__u64 deopts;
	__u64 cycles; /* successful compiles that a deopt then undid */
	__u64 bailout;
	__u64 invalidation; /* why its code was last invalidated; named like a bailout */
};

struct code_totals {
	struct entry_name name;
	__u64 count;
	__u64 bytes;
};

struct deopt_totals {
	struct entry_name name;
	__u64 count;
};

struct open_phase {
	__u64 phase;
	__u64 began_ns;	 /* on the compile's work clock, which stands still during a pause */
	__u64 inner_ns;	 /* time of the phases that ended inside it */
	__u64 allocated; /* the compile's figures when the phase began */
	__u64 held;
	__u64 peak;	  /* the most that the compile has held since */
	__u64 inner_peak; /* what the phases inside it added, summed */
};

#define COMPILE_OSR 1
#define COMPILE_FAILED 2
#define COMPILE_SHEDDABLE 4 /* seen through probes that `serve` may take away */

/* A compile in flight. A reader may set the second group of fields at any time before the end. */
struct compile {
	__u32 target; /* as in an entry_name */
	__u32 tid;

	__u64 tier;
	__u64 function;
	__u64 flags;
	__u64 bailout;	  /* with COMPILE_FAILED: why, or 0 if the runtime does not say */
	__u64 code_bytes; /* these two start as UNKNOWN */
	__u64 wait_ns;

	__u64 key;
	__u64 work_ns;	  /* up to the last pause */
	__u64 resumed_ns; /* 0 during a pause */
	__u64 paused_ns;
	__u64 allocated; /* UNKNOWN until compile_memory() */
	__u64 held;
	__u64 peak;
	__u64 slowest_phase;
	__u64 slowest_self_ns;
	__u64 largest_phase;
	__u64 largest_self_bytes;
	__u32 epoch;
	__u32 depth; /* may pass MAX_PHASE_DEPTH; only that many are measured */
	__u64 reader[READER_COMPILE_SIZE / 8]; /* zeros at first */
	struct open_phase stack[MAX_PHASE_DEPTH];
};

enum record_type {
	RECORD_TEXT,	/* data is the name of (kind, id) */
	RECORD_MESSAGE, /* data is for the runtime's module */
	RECORD_WORK,	/* the rest are timeline events */
	RECORD_PHASE,
	RECORD_DEOPT,
};

/* Each record in the ring buffer starts with its target and its type. */
struct message {
	__u32 target;
	__u16 type;
	__u16 kind;
	__u64 id;
	__u8 data[MESSAGE_DATA_SIZE];
};

#define EVENT_ENDS_COMPILE 0x100

struct timeline_event {
	__u32 target;
	__u16 type;
	__u16 flags; /* COMPILE_* and EVENT_* */
	__u32 tid;   /* in the target's own pid namespace */
	__u32 zero;
	__u64 start_ns;
	__u64 duration_ns;
	__u64 compile; /* the key, which joins the slices of one compile */
	__u64 tier;
	__u64 function;
	__u64 id; /* the phase, the deopt site, or the bailout of a compile that ends */
	__u64 alloc_bytes;
	__u64 held_bytes;
	__u64 code_bytes;
};

#endif
