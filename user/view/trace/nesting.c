#include "view/trace/nesting.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/array.h"

static int outermost_first(const void *left, const void *right)
{
	const struct phase_slice *a = left, *b = right;

	if (a->time.start_ns != b->time.start_ns)
		return a->time.start_ns < b->time.start_ns ? -1 : 1;
	return (a->arrival < b->arrival) - (a->arrival > b->arrival);
}

static uint64_t clamp(uint64_t ns, struct period bounds)
{
	return MIN(MAX(ns, bounds.start_ns), bounds.end_ns);
}

static uint64_t middle(struct period slice)
{
	return slice.start_ns + (slice.end_ns - slice.start_ns) / 2;
}

/*
 * Phases come in the order of their ends, which are certain. So a phase encloses the earlier ones
 * that lie mostly inside it and grows to hold them, and starts after the others.
 */
void phases_nest(struct phase_slice *phases, size_t count, struct period bounds)
{
	ARRAY(struct period) outermost = {};
	struct period ends = bounds;

	for (size_t i = 0; i < count; i++) {
		struct period *time = &phases[i].time;

		phases[i].arrival = i;
		time->end_ns = ends.start_ns = clamp(time->end_ns, ends);
		time->start_ns = MIN(clamp(time->start_ns, bounds), time->end_ns);
		for (; outermost.count; outermost.count--) {
			struct period earlier = outermost.items[outermost.count - 1];

			if (middle(earlier) < time->start_ns || earlier.end_ns <= time->start_ns) {
				time->start_ns = MAX(time->start_ns, earlier.end_ns);
				break;
			}
			time->start_ns = MIN(time->start_ns, earlier.start_ns);
		}
		*ARRAY_ADD(&outermost) = *time;
	}
	ARRAY_FREE(&outermost);
	if (count)
		qsort(phases, count, sizeof(*phases), outermost_first);
}

static bool encloses(struct period outer, struct period inner)
{
	return outer.start_ns <= inner.start_ns && inner.end_ns <= outer.end_ns;
}

bool track_has_room(const struct track *track, struct period slice)
{
	for (const struct period *other = track->slices; other < track->slices + track->count;
	     other++)
		if (other->start_ns < slice.end_ns && slice.start_ns < other->end_ns &&
		    !encloses(slice, *other))
			return false;
	return true;
}

struct period track_cover(const struct track *track, struct period slice)
{
	for (const struct period *other = track->slices; other < track->slices + track->count;
	     other++) {
		uint64_t slack_ns = (other->end_ns - other->start_ns) / 10;

		if (encloses(slice,
			     (struct period){other->start_ns + slack_ns, other->end_ns - slack_ns}))
			slice = (struct period){MIN(slice.start_ns, other->start_ns),
						MAX(slice.end_ns, other->end_ns)};
	}
	return slice;
}

uint64_t track_nearest_start(const struct track *track, uint64_t ns)
{
	for (const struct period *slice = track->slices; slice < track->slices + track->count;
	     slice++)
		if (slice->start_ns < ns && ns < slice->end_ns)
			return ns < middle(*slice) ? slice->start_ns : slice->end_ns;
	return ns;
}

void track_add(struct track *track, struct period slice)
{
	struct period *slices = track->slices;
	int kept = 0;

	for (int i = 0; i < track->count; i++)
		if (!encloses(slice, slices[i]))
			slices[kept++] = slices[i];
	if (kept == TRACK_MEMORY) {
		slices[1].start_ns = MIN(slices[0].start_ns, slices[1].start_ns);
		slices[1].end_ns = MAX(slices[0].end_ns, slices[1].end_ns);
		memmove(slices, slices + 1, --kept * sizeof(*slices));
	}
	slices[kept] = slice;
	track->count = kept + 1;
}
