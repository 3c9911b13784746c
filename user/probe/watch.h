/* The collector's insides: the processes that it watches, and the targets in them. */
#ifndef JITSNOOP_WATCH_H
#define JITSNOOP_WATCH_H

#include "probe/collector.h"
#include "probe/program.h"
#include "probe/survey.h"
#include "target/usage.h"
#include "target/x86.h"

struct watch;

/* A target: an instance with a slot in the maps. */
struct probed {
	struct watch *watch;
	struct instance *instance;
	struct target_state *state;
	struct target figures;		/* as last read */
	ARRAY(struct compile) compiles; /* in flight, likewise */
	struct sightings sightings;	/* likewise */
	uint64_t sighted_ns;
	bool rereading;		      /* its rows are being read */
	ARRAY(uint64_t) function_ids; /* of those read so far */
	uint64_t hits_read;	      /* by the last reading of its rows */
	uint64_t hits_ticked;
	struct second_row ticked; /* its totals at the last tick */
	uint64_t began_ns;
	uint64_t shed_since_ns;
	uint64_t shed_ns;
	uint64_t probe_ns;
	enum trap_kind trap; /* of its sites that are not single-stepped */
};

struct watch {
	pid_t pid;
	struct collector *collector;
	struct survey survey;
	struct probed *targets[RUNTIME_LIMIT];
	bool has_usage;
	struct usage usage;
	struct event *exit_event;
	pid_t linked_thread; /* whose address space perf links follow; 0 with multi links */
	bool polled;	     /* nothing tells us of its exec and its new libraries */
	bool waiting;	     /* for a module to be ready */
	uint64_t ended_ns;   /* 0 while it runs */
	uint64_t alive_ns;   /* up to when its compiles count as running */
	uint64_t scanned_at_cpu_ns;
	uint64_t expires_ns; /* unless it has a runtime by then; 0: never */
	unsigned int loader_calls;
	struct watch *next_ended;
	UT_hash_handle hh;
};

struct collector {
	struct collector_setup setup;
	struct event_base *events;
	struct maps maps;
	struct program readers[RUNTIME_LIMIT];
	struct gates *gates;
	struct binaries binaries;
	struct ring_buffer *ring;
	struct event *ring_event;
	struct event *tick_event;
	bool busy;
	bool has_freed;	      /* much memory, since the last slow tick */
	unsigned int drained; /* records, in this pass */

	struct watch *watches; /* by pid */
	struct watch *ended;   /* whose figures are still in the maps */
	struct probed **slots; /* max_targets of them */
	uint32_t serial;
	ARRAY(struct target) exited;
	struct target others[RUNTIME_LIMIT];
	const char *why_none;

	uint64_t start_ns;
	uint64_t start_real_ns;
	uint64_t stopped_ns;
	uint64_t active_ns; /* when a probe last fired */
	uint64_t slow_tick_ns;
	uint64_t reclaim_due_ns;
	uint64_t lost[LOST_CAUSE_COUNT]; /* by targets that are gone */
	uint64_t lost_targets;
	uint64_t lost_table_reads;
	uint64_t lost_process_events;
	uint64_t past_hits;
	uint64_t past_probe_ns;
};

#define FOR_EACH_OF(target, slots, count)                                                          \
	for (struct probed *const *slot_ = (slots), *(target); slot_ < (slots) + (count); slot_++) \
		if (((target) = *slot_))
#define FOR_EACH_TARGET(target, collector)                                                         \
	FOR_EACH_OF(target, (collector)->slots, (collector)->setup.max_targets)
#define FOR_EACH_TARGET_IN(target, watch) FOR_EACH_OF(target, (watch)->targets, runtime_count)

/* watch.c */
struct watch *watch_find(struct collector *collector, pid_t pid);
/* Opens the process and attaches to what it has. */
int watch_open(struct collector *collector, pid_t pid, struct watch **result);
/* Attaches to what is new. */
int watch_rescan(struct watch *watch);
/* The process has exited or run exec. Its figures are taken, and it is freed, at the next tick. */
void watch_end(struct watch *watch);
void watch_free(struct watch *watch);
/* Moves alive_ns to now, unless it has ended unseen, while we were suspended or blocked. */
void watch_note_alive(struct watch *watch);
/* Notices what no event tells. */
void watch_poll(struct watch *watch, bool look_for_libraries);
/* nullptr if the id is not that of a present target. */
struct probed *target_by_id(const struct collector *collector, uint32_t id);

/* collector.c: a probe may fire from now on, or a watch has ended. */
void collector_wake(struct collector *collector);
/* Of slots, or of a table's shared pool. */
bool collector_is_running_short(const struct collector *collector);
/* Frees the slots of the targets that have ended. */
void collector_reclaim(struct collector *collector);
/* Takes what needs the memory of a process that is about to lose it. */
void collector_settle(struct watch *watch, bool whole_process);

/* attach.c. Its error is ours or the kernel's; one that a file causes shows in the signals. */
int target_attach(struct probed *target);
/* Keeps the probes in place when the thread that they follow has exited. */
void watch_follow_live_thread(struct watch *watch);
bool watch_has_gate(const struct watch *watch);
void watch_detach(struct watch *watch);
/* Detaches from a process that is about to copy its code. */
void watch_withdraw(struct watch *watch);

/* gate.c */
/* Does nothing for a file whose code is never copied. */
int gate_attach(struct watch *watch, struct found_file *file);
/* Once every link is gone. It leaves no process stopped. */
void gates_free(struct gates *gates);

/* tables.c: brings the rows of all targets up to date, and deletes the entries of ended ones. */
void tables_read(struct collector *collector);
void tables_read_in_flight(struct collector *collector);
void tables_forget_sheddable(struct probed *target);

/* records.c */
int records_open(struct collector *collector);
/* How full the ring may get before a probe wakes the collector. */
void records_set_wake_mark(struct collector *collector);
void records_drain(struct collector *collector);
/* Puts the compiles that are still at work on the timeline. */
void records_add_unfinished(struct probed *target);
/* Never nullptr for an id that is not 0. */
const char *target_text(struct probed *target, enum name_kind kind, uint64_t id);
const struct place *target_function(struct probed *target, uint64_t id);
const struct deopt_row *target_deopt(struct probed *target, uint64_t id);

/* cost.c: an estimate of what its hits have cost a target, or UNMEASURED. */
uint64_t target_probe_ns(struct probed *target);

#endif
