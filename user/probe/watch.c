#include "probe/watch.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "model/failure.h"
#include "target/cgroup.h"
#include "target/system.h"

struct watch *watch_find(struct collector *collector, pid_t pid)
{
	struct watch *watch;

	HASH_FIND_INT(collector->watches, &pid, watch);
	return watch;
}

struct probed *target_by_id(const struct collector *collector, uint32_t id)
{
	uint32_t slot = TARGET_SLOT(id);
	struct probed *target = slot < collector->setup.max_targets ? collector->slots[slot] : NULL;

	return target && target->figures.id == id ? target : NULL;
}

static bool is_wanted(const struct site *site, enum detail detail, bool sheddable)
{
	if (site->class == SITE_ESSENTIAL)
		return !sheddable;
	return sheddable && (site->class != SITE_PHASES || detail >= DETAIL_PHASES) &&
	       (site->class != SITE_CODE || detail >= DETAIL_CODE);
}

static bool repeats_earlier(const struct runtime_file *plan, const struct site *site)
{
	for (const struct site *earlier = plan->sites.items; earlier < site; earlier++)
		if (earlier->address == site->address)
			return true;
	return false;
}

static void add_probe(struct probed *target, const struct image *image, const struct site *site,
		      struct probes *probes)
{
	uint64_t cookie =
		COOKIE(target->figures.id, site->hook, site->arg % (1 << COOKIE_ARG_BITS));
	uint8_t bytes[10] = {0};
	enum trap_kind trap;

	if (image_read(image, site->address, bytes, sizeof(bytes)))
		image_read(image, site->address, bytes, 1);
	trap = x86_trap_kind(bytes, sizeof(bytes));
	if (trap == TRAP_STEPPED)
		cookie |= COOKIE_STEPPED;
	else
		target->trap = trap;
	if (site->class != SITE_ESSENTIAL)
		cookie |= COOKIE_SHEDDABLE;
	image_file_offset(image, site->address, &probes->offsets[probes->count]);
	if (site->semaphore)
		image_file_offset(image, site->semaphore, &probes->semaphores[probes->count]);
	probes->cookies[probes->count++] = cookie;
}

static int attach_program(struct probed *target, struct found_file *file, bool sheddable,
			  int program)
{
	struct watch *watch = target->watch;
	const struct process *process = watch->survey.process;
	enum link_mode mode = link_mode_for(process);
	size_t limit = file->plan.sites.count;
	uint64_t *words = must_alloc(3 * limit * sizeof(*words));
	struct probes probes = {0, words, words + limit, words + 2 * limit};
	int error;

	ARRAY_FOR_EACH(site, &file->plan.sites)
		if (is_wanted(site, watch->collector->setup.detail, sheddable) &&
		    !repeats_earlier(&file->plan, site))
			add_probe(target, file->plan.image, site, &probes);
	error = links_attach(sheddable ? &file->sheddable : &file->essential, mode, program,
			     file->plan.image->fd, process->live_thread, &probes);
	if (mode == LINK_PERF)
		watch->linked_thread = process->live_thread;
	free(words);
	return error;
}

static int attach_sites(struct probed *target, struct found_file *file, bool sheddable)
{
	struct collector *collector = target->watch->collector;
	const struct process *process = target->watch->survey.process;
	int program = program_load(&collector->readers[target->instance->row], &collector->maps,
				   link_mode_for(process));

	/* After an exec it could be past the gate, and copying its code. */
	if (process_memory_is_gone(process))
		return fail(-ESRCH, "process %d has ended its program", process->pid);
	return program < 0 ? program : attach_program(target, file, sheddable, program);
}

/* An error of ours or the kernel's. One that the target's files cause shows in its signals. */
static int attach_planned(struct probed *target)
{
	struct instance *instance = target->instance;
	int failed = 0;

	ARRAY_FOR_EACH(file, &instance->files) {
		int error;

		if (file->state == FILE_WAITING)
			target->watch->waiting = true;
		if (file->state != FILE_PLANNED)
			continue;
		error = gate_attach(target->watch, file) ?: attach_sites(target, file, false);
		if (!error && !target->state->shed)
			error = attach_sites(target, file, true);
		/* The thread is exiting, and we try another, or the process is. */
		if (error == -ESRCH) {
			file_detach(file);
			target->watch->waiting = true;
			continue;
		}
		if (error) {
			instance_refuse(instance, file);
			failed = error;
			continue;
		}
		file->state = FILE_ATTACHED;
		/* Only now, or a compile could be seen to begin and never to end. */
		__atomic_store_n(&target->state->id, target->figures.id, __ATOMIC_RELEASE);
	}
	return failed;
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
		return NULL;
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
		error = attach_planned(watch->targets[row]);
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

static void on_exit_event(evutil_socket_t fd, short what, void *argument)
{
	struct collector *collector = ((struct watch *)argument)->collector;

	(void)fd, (void)what;
	watch_end(argument);
	if (!collector->watches && collector->setup.on_empty)
		collector->setup.on_empty(collector->setup.owner);
}

int watch_open(struct collector *collector, pid_t pid, struct watch **result)
{
	struct process *process;
	struct watch *watch;
	int error = process_open(pid, &process);

	*result = NULL;
	if (error)
		return error;
	*result = watch = must_alloc(sizeof(*watch));
	watch->pid = pid;
	watch->collector = collector;
	watch->survey.process = process;
	watch->survey.detail = collector->setup.detail;
	watch->survey.name_limit = 2 * (size_t)collector->setup.max_functions + DEOPT_SITE_LIMIT;
	watch->exit_event =
		event_new(collector->events, process->pidfd, EV_READ, on_exit_event, watch);
	event_add(watch->exit_event, NULL);
	HASH_ADD_INT(collector->watches, pid, watch);
	return collector->stopped_ns ? 0 : attach_new(watch);
}

bool watch_has_gate(const struct watch *watch)
{
	FOR_EACH_TARGET_IN(target, watch)
		ARRAY_FOR_EACH(file, &target->instance->files)
			if (file->gate.fds.count)
				return true;
	return false;
}

static void close_links(struct watch *watch)
{
	FOR_EACH_TARGET_IN(target, watch) {
		__atomic_store_n(&target->state->id, 0, __ATOMIC_RELEASE);
		ARRAY_FOR_EACH(file, &target->instance->files) {
			/* It need not wait its turn then, which takes as long as the rest. */
			if (file->gate.fds.count && process_has_exited(watch->survey.process))
				links_close(&file->gate);
			file_detach(file);
		}
	}
}

void watch_detach(struct watch *watch)
{
	close_links(watch);
	watch->waiting = false;
	if (watch->has_usage)
		usage_read_all(&watch->usage, watch->survey.process);
}

void watch_withdraw(struct watch *watch)
{
	if (process_memory_is_gone(watch->survey.process)) {
		watch_detach(watch);
		return;
	}
	fail(0, "the process runs its code from a copy, where no probe fires");
	FOR_EACH_TARGET_IN(target, watch)
		ARRAY_FOR_EACH(file, &target->instance->files)
			if (file->gate.fds.count)
				instance_refuse(target->instance, file);
}

void watch_end(struct watch *watch)
{
	struct collector *collector = watch->collector;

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
		watch->collector->slots[target->state - watch->collector->maps.targets] = NULL;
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

/* Perf links stop when the thread that they follow exits, so they move to another. */
static void relink(struct watch *watch)
{
	close_links(watch);
	links_wait();
	FOR_EACH_TARGET_IN(target, watch) {
		target->state->epoch++;
		ARRAY_FOR_EACH(file, &target->instance->files)
			if (file->state == FILE_ATTACHED)
				file->state = FILE_PLANNED;
		attach_planned(target);
		watch->collector->lost_process_events += target->state->id != 0;
	}
}

/*
 * A multi link goes on counting when the main thread has exited, but no longer holds its probes in
 * place: the next link on the file to close would take them along. Idle perf links hold them.
 */
static void anchor(struct watch *watch)
{
	int idle = program_load_empty(LINK_PERF);

	if (idle < 0)
		return;
	FOR_EACH_TARGET_IN(target, watch)
		ARRAY_FOR_EACH(file, &target->instance->files)
			if (file->state == FILE_ATTACHED &&
			    !attach_program(target, file, false, idle) && !target->state->shed)
				attach_program(target, file, true, idle);
	close(idle);
}

static void follow_live_thread(struct watch *watch)
{
	pid_t live = watch->survey.process->live_thread;

	if (!watch->linked_thread && live != watch->pid)
		anchor(watch);
	else if (watch->linked_thread && live != watch->linked_thread)
		relink(watch);
}

void watch_poll(struct watch *watch, bool look_for_libraries)
{
	struct collector *collector = watch->collector;
	pid_t pid = watch->pid;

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
			follow_live_thread(watch);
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

int collector_shed(struct collector *collector, uint32_t id, bool shed)
{
	struct probed *target = target_by_id(collector, id);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int error = 0;

	if (!target || target->watch->ended_ns || collector->stopped_ns ||
	    target->state->shed == shed)
		return 0;
	if (shed) {
		target->state->shed = true;
		target->shed_since_ns = now_ns;
	} else {
		links_wait(); /* or an old probe would count each hit again */
		tables_forget_sheddable(target);
		ARRAY_FOR_EACH(file, &target->instance->files)
			if (file->state == FILE_ATTACHED && !error)
				error = attach_sites(target, file, true);
	}
	if (shed || error) {
		ARRAY_FOR_EACH(file, &target->instance->files)
			links_close_before(&file->sheddable, &file->gate);
	} else {
		target->shed_ns += now_ns - target->shed_since_ns;
		target->state->shed = false;
	}
	__atomic_add_fetch(&target->state->epoch, 1, __ATOMIC_RELEASE);
	return error;
}
