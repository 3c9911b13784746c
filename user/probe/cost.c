/* What probes cost a target: the kernel's part is timed on ourselves, and ours in the target. */
#include "probe/cost.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "probe/kernel.h"
#include "probe/watch.h"
#include "target/system.h"

#define ROUNDS 9
#define CACHE_LINE 64
#define USUAL_CACHE_SIZE (1 << 20)

static int attach_to_samples(struct links *links)
{
	uint64_t offsets[TRAP_KIND_COUNT] = {}, zeros[TRAP_KIND_COUNT] = {};
	/* A kernel that does not rewrite the long nop refuses a probe on it. */
	int first = x86_kernel_rewrites_long_nop() ? TRAP_REWRITTEN : TRAP_EMULATED;
	struct probes probes = {TRAP_KIND_COUNT - first, offsets + first, zeros, zeros};
	int file = -ENOENT, program, error;
	struct process *self;

	error = process_open(getpid(), &self);
	if (error)
		return error;
	ARRAY_FOR_EACH(mapping, &self->mappings) {
		if ((uintptr_t)x86_trap_samples[0] - mapping->start >=
		    mapping->end - mapping->start)
			continue;
		file = process_open_mapping(self, mapping);
		for (int kind = 0; kind < TRAP_KIND_COUNT; kind++)
			offsets[kind] = (uintptr_t)x86_trap_samples[kind] - mapping->start +
					mapping->offset;
	}
	program = file < 0 ? file : program_load_empty(link_mode_for(self));
	error = program < 0 ? kernel_explain(program, "probe ourselves")
			    : links_attach(links, link_mode_for(self), program, file, self->pid,
					   &probes);
	if (program >= 0)
		close(program);
	if (file >= 0)
		close(file);
	process_close(self);
	return error;
}

static uint64_t time_call(void (*sample)(void))
{
	uint64_t began = clock_ns(CLOCK_MONOTONIC);

	sample();
	return clock_ns(CLOCK_MONOTONIC) - began;
}

/*
 * A trap takes twice as long once the target's work has pushed the kernel out of the core's caches.
 * Real hits are of both kinds, so this is halfway. The quickest round counts, since the others were
 * interrupted.
 */
static uint64_t time_sample(void (*sample)(void), volatile char *ballast, size_t size)
{
	uint64_t cold = UINT64_MAX, warm = UINT64_MAX, took;

	for (int round = 0; round < ROUNDS; round++) {
		for (size_t at = 0; at < size; at += CACHE_LINE)
			ballast[at] = 0;
		took = time_call(sample);
		cold = MIN(cold, took);
		took = time_call(sample);
		warm = MIN(warm, took);
	}
	return (cold + warm) / 2;
}

int trap_costs_measure(uint64_t costs[TRAP_KIND_COUNT])
{
	size_t size = 2 * (size_t)MAX(sysconf(_SC_LEVEL2_CACHE_SIZE), USUAL_CACHE_SIZE);
	/* Not from the heap, which would keep it. */
	char *ballast =
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct links links = {};
	int error;

	if (ballast == MAP_FAILED)
		return kernel_explain(-errno, "time a probe");
	error = attach_to_samples(&links);
	for (int kind = 0; kind < TRAP_KIND_COUNT && !error; kind++)
		costs[kind] = time_sample(x86_trap_samples[kind], ballast, size);
	munmap(ballast, size);
	links_close(&links);
	return error;
}

/* nullptr if they cannot be timed. */
static const uint64_t *trap_costs(void)
{
	static uint64_t costs[TRAP_KIND_COUNT];
	static bool tried;

	if (!tried)
		trap_costs_measure(costs);
	tried = true;
	return costs[TRAP_EMULATED] ? costs : nullptr;
}

uint64_t target_probe_ns(struct probed *target)
{
	const struct target_state *state = target->state;
	uint64_t stepped = state->stepped_hits, timed = state->timed_hits, hits = state->hits;
	const uint64_t *costs = hits ? trap_costs() : nullptr;
	double program_ns = timed ? (double)state->timed_ns / (double)timed : 0;
	uint64_t estimate;

	if (!costs)
		return hits ? UNMEASURED : 0;
	estimate = (hits - stepped) * costs[target->trap] + stepped * costs[TRAP_STEPPED] +
		   (uint64_t)(program_ns * (double)hits);
	/* The mean of the timed hits may fall, but a total must not. */
	if (estimate > target->probe_ns)
		target->probe_ns = estimate;
	return target->probe_ns;
}

void collector_each_cost(struct collector *collector,
			 void (*visit)(void *context, const struct target_cost *cost),
			 void *context)
{
	FOR_EACH_TARGET(target, collector)
		if (!target->watch->ended_ns)
			visit(context,
			      &(struct target_cost){target->figures.id, target_probe_ns(target),
						    target->state->shed});
}
