/* Slices on one track must nest, or Perfetto throws them away. */
#ifndef JITSNOOP_NESTING_H
#define JITSNOOP_NESTING_H

#include <jansson.h>
#include <stdint.h>

#define TRACK_MEMORY 64

struct period {
	uint64_t start_ns;
	uint64_t end_ns;
};

struct phase_slice {
	struct period time;
	size_t arrival;
	json_t *name;
	uint64_t alloc_bytes;
	uint64_t held_bytes;
};

/* The outermost slices that a track has had, with the oldest run together. */
struct track {
	struct period slices[TRACK_MEMORY];
	int count;
};

/*
 * Sorts the phases of one compile, enclosing ones first, and trims them so that they nest inside
 * `bounds`. A runtime that times its own phases uses another clock, so they may overlap a little.
 */
void phases_nest(struct phase_slice *phases, size_t count, struct period bounds);

/* True if each slice of the track is either inside this one or apart from it. */
bool track_has_room(const struct track *track, struct period slice);
/* The slice, grown over those of the track that stick out of it by under a tenth of their length.
 */
struct period track_cover(const struct track *track, struct period slice);
/* The time nearest to `ns` that is not inside a slice of the track. */
uint64_t track_nearest_start(const struct track *track, uint64_t ns);
void track_add(struct track *track, struct period slice);

#endif
