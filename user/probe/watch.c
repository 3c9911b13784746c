/* The life of a watch: opening a process, noticing its runtimes, and its end. */
#include "probe/watch.h"

#include <errno.h>

#include "model/failure.h"
#include "target/cgroup.h"
#include "target/system.h"

#define ABSENCE_NS (2 * NS_PER_SECOND) /* several ticks */

struct watch *watch_find(struct collector *collector, pid_t pid)
{
	struct watch *watch;

	HASH_FIND_INT(collector->watches, &pid, watch);
	return watch;
}

struct probed *target_by_id(const struct collector *collector, uint32_t id)
{
	uint32_t slot = TARGET_SLOT(id);
	struct probed *target =
		slot < collector->setup.max_targets ? collector->slots[slot] : nullptr;

	return target && target->figures.id == id ? target : nullptr;
}

static struct probed *target_new(struct watch *watch, struct instance *instance)
{
	struct collector *collector = watch->collector;
	const struct process *process = watch->survey.process;
	struct probed *target;
	char container[64];
	uint32_t slot = 0;

	while (slot < collector->setup.max_targets && collector->slots[slot])
		slot++;
	if (slot == collector->setup.max_targets)
		return nullptr;
	target = collector->slots[slot] = must_alloc(sizeof(*target));
	target->watch = watch;
	target->instance = instance;
	target->state = &collector->maps.targets[slot];
	target->state->tgid = process->own_pid;
	target->state->pid_namespace_device = process->pid_namespace_device;
	target->state->pid_namespace_inode = process->pid_namespace_inode;
	target->began_ns = clock_ns(CLOCK_MONOTONIC);
	instance->subject.config = target->state->config;

	collector->serial = collector->serial % (UINT32_MAX >> TARGET_SLOT_BITS) + 1;
	target->figures.id = collector->serial << TARGET_SLOT_BITS | slot;
	target->figures.pool = pool_ref(instance->pool);
	target->figures.pid = process->pid;
	target->figures.runtime = pool_text(instance->pool, instance->runtime->name);
	if (container_name(process, container, sizeof(container)))
		target->figures.container = pool_text(instance->pool, container);
	if (!watch->has_usage)
		usage_start(&watch->usage, process);
	watch->has_usage = true;
	return target;
}

static int attach_new(struct watch *watch)
{
	struct collector *collector = watch->collector;
	const struct process *process = watch->survey.process;
	int error = survey_scan(&watch->survey, &collector->binaries);

	if (watch->survey.why_none)
		collector->why_none = watch->survey.why_none;
	watch->waiting = false;
	for (size_t row = 0; row < runtime_count && !error; row++) {
		struct instance *instance = watch->survey.instances[row];

		if (!instance)
			continue;
		if (process->is_fork && process->threads < 2 && !instance->runtime->survives_fork) {
			watch->waiting = true;
			continue;
		}
		if (!watch->targets[row] && collector_is_running_short(collector))
			collector_reclaim(collector);
		if (!watch->targets[row])
			watch->targets[row] = target_new(watch, instance);
		if (!watch->targets[row]) {
			collector->lost_targets += !instance->problem;
			fail(0, "over %u targets at once: raise --max-targets",
			     collector->setup.max_targets);
			if (!instance->problem)
				instance->problem = must_format("%s", failure());
			return -ENOSPC;
		}
		if (!instance_has_work(instance))
			continue;
		program_load_early(&collector->readers[row], &collector->maps,
				   link_mode_for(process));
		instance_plan(instance);
		error = target_attach(watch->targets[row]);
		collector->has_freed = true;
		collector_wake(collector);
	}
	return error;
}

int watch_rescan(struct watch *watch)
{
	int error;

	if (watch->collector->stopped_ns || process_memory_is_gone(watch->survey.process))
		return 0;
	error = process_refresh(watch->survey.process);
	/* Its mappings may be those of the next program already. */
	if (error || process_memory_is_gone(watch->survey.process))
		return error;
	return attach_new(watch);
}

static void on_exit_event(evutil_socket_t, short, void *argument)
{
	struct collector *collector = ((struct watch *)argument)->collector;

	watch_end(argument);
	if (!collector->watches && collector->setup.on_empty)
		collector->setup.on_empty(collector->setup.owner);
}

int watch_open(struct collector *collector, pid_t pid, struct watch **result)
{
	struct process *process;
	struct watch *watch;
	int error = process_open(pid, &process);

	*result = nullptr;
	if (error)
		return error;
	*result = watch = must_alloc(sizeof(*watch));
	watch->pid = pid;
	watch->collector = collector;
	watch->alive_ns = clock_ns(CLOCK_MONOTONIC);
	watch->survey.process = process;
	watch->survey.detail = collector->setup.detail;
	watch->survey.name_limit = 2 * (size_t)collector->setup.max_functions + DEOPT_SITE_LIMIT;
	watch->exit_event =
		event_new(collector->events, process->pidfd, EV_READ, on_exit_event, watch);
	event_add(watch->exit_event, nullptr);
	HASH_ADD_INT(collector->watches, pid, watch);
	return collector->stopped_ns ? 0 : attach_new(watch);
}

void watch_note_alive(struct watch *watch)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (watch->ended_ns || watch->collector->stopped_ns)
		return;
	if (now_ns - watch->alive_ns < ABSENCE_NS || !process_memory_is_gone(watch->survey.process))
		watch->alive_ns = now_ns;
}

void watch_end(struct watch *watch)
{
	struct collector *collector = watch->collector;

	watch_note_alive(watch);
	HASH_DEL(collector->watches, watch);
	event_free(watch->exit_event);
	if (!collector->stopped_ns)
		watch_detach(watch);
	if (!watch->has_usage) {
		watch_free(watch);
		return;
	}
	watch->ended_ns = collector->stopped_ns ?: clock_ns(CLOCK_MONOTONIC);
	watch->next_ended = collector->ended;
	collector->ended = watch;
	collector_wake(collector);
}

void watch_free(struct watch *watch)
{
	survey_close(&watch->survey);
	FOR_EACH_TARGET_IN(target, watch) {
		watch->collector->slots[target->state - watch->collector->maps.targets] = nullptr;
		maps_release_slot(&watch->collector->maps, target->state);
		ARRAY_FREE(&target->compiles);
		ARRAY_FREE(&target->sightings.all);
		target_free(&target->figures);
		free(target);
	}
	if (watch->has_usage)
		usage_free(&watch->usage);
	free(watch);
}

void watch_poll(struct watch *watch, bool look_for_libraries)
{
	struct collector *collector = watch->collector;
	pid_t pid = watch->pid;

	watch_note_alive(watch);
	if (watch->polled && process_memory_is_gone(watch->survey.process)) {
		struct process *next;

		/* Where it is exiting, there is nothing to open, and its pidfd tells us soon. */
		if (process_has_exited(watch->survey.process) || process_open(pid, &next))
			return;
		process_close(next);
		watch_end(watch);
		watch_open(collector, pid, &watch);
		if (watch)
			watch->polled = true;
		else if (!collector->watches && collector->setup.on_empty)
			collector->setup.on_empty(collector->setup.owner);
		return;
	}
	if (watch->expires_ns && watch->expires_ns < clock_ns(CLOCK_MONOTONIC) &&
	    !survey_has_runtime(&watch->survey)) {
		watch_end(watch);
		return;
	}
	look_for_libraries &= watch->polled || watch->linked_thread;
	/* A process that has not run has loaded nothing. */
	if (look_for_libraries && watch->has_usage) {
		usage_read_cpu(&watch->usage);
		look_for_libraries = watch->usage.cpu_ns != watch->scanned_at_cpu_ns;
	}
	if (watch->waiting || look_for_libraries) {
		watch->scanned_at_cpu_ns = watch->usage.cpu_ns;
		if (!watch_rescan(watch))
			watch_follow_live_thread(watch);
	}
}

int collector_watch(struct collector *collector, pid_t pid)
{
	struct watch *watch = watch_find(collector, pid);
	int error = watch ? 0 : watch_open(collector, pid, &watch);

	if (!error && !survey_has_runtime(&watch->survey))
		error = survey_explain_none(&watch->survey);
	if (watch)
		watch->polled = true;
	return error;
}
