/* The maps that all readers share. */
#ifndef JITSNOOP_PROBE_MAPS_H
#define JITSNOOP_PROBE_MAPS_H

#include <stddef.h>

#include "bpf/shared.h"

/* For each target. */
#define TIER_LIMIT 32
#define PHASE_LIMIT 1024
#define DEOPT_SITE_LIMIT 8192
#define CODE_TAG_LIMIT 2048
#define IN_FLIGHT_LIMIT 4096
#define OWNER_LIMIT 48000

enum map {
	MAP_SETTINGS,
	MAP_TARGETS,
	MAP_KNOWN_NAMES,
	MAP_RING,
	MAP_ROWS,
	MAP_FUNCTIONS,
	MAP_DEOPTS,
	MAP_CODE,
	MAP_IN_FLIGHT,
	MAP_FIRST_OPTIONAL, /* these serve one reader each, and are made when that is loaded */
	MAP_OWNERS = MAP_FIRST_OPTIONAL,
	MAP_COUNT,
};

struct maps_setup {
	unsigned int max_targets;
	unsigned int max_functions;
	enum detail detail;
	bool tracing;
};

struct maps {
	struct maps_setup setup;
	int fds[MAP_COUNT];
	size_t ring_size;
	struct settings *settings;    /* mapped */
	struct target_state *targets; /* mapped */
};

int maps_create(struct maps *maps, const struct maps_setup *setup);
void maps_close(struct maps *maps);

/* Has a BPF object use our map of the same name, if there is one. */
struct bpf_map;
int maps_share(struct maps *maps, struct bpf_map *wanted);

/* Visits each whole entry of a table. The entry is deleted if `visit` returns false. */
int maps_walk(const struct maps *maps, enum map map,
	      bool (*visit)(void *context, const void *entry), void *context);

/* For an entry of a live target that the collector has deleted. */
void maps_release_entry(struct maps *maps, struct target_state *state, enum table_kind table);
/* Once a target's entries are deleted: gives back its share of the pools, and zeroes its slot. */
void maps_release_slot(struct maps *maps, struct target_state *state);

#endif
