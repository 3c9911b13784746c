/* Measures the rate of the cycle counter that the header reads, which the kernel does not tell. */
#include <time.h>

#include "runtime/usdt/usdt.h"
#include "target/system.h"

#define READING_TRIES 16
#define BASELINE_NS 2000000

struct reading {
	uint64_t ns;
	uint64_t ticks;
};

/* Both clocks at one moment: of several tries, the one that was least disturbed. */
static struct reading read_both(void)
{
	struct reading best = {};
	uint64_t shortest = UINT64_MAX;

	for (int tries = 0; tries < READING_TRIES; tries++) {
		uint64_t before = jitsnoop_priv_counter();
		uint64_t ns = clock_ns(CLOCK_MONOTONIC);
		uint64_t ticks = jitsnoop_priv_counter() - before;

		if (ticks < shortest) {
			shortest = ticks;
			best.ns = ns;
			best.ticks = before + ticks / 2;
		}
	}
	return best;
}

uint64_t usdt_tick_scale(void)
{
	static uint64_t scale;

	while (!scale) {
		struct reading first = read_both(), last;

		nanosleep(&(struct timespec){.tv_nsec = BASELINE_NS}, nullptr);
		last = read_both();
		if (last.ns - first.ns >= BASELINE_NS && last.ticks > first.ticks)
			scale = ((last.ns - first.ns) << TICK_SCALE_BITS) /
				(last.ticks - first.ticks);
	}
	return scale;
}
