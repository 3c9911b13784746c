/* Putting a target's probes in place, keeping them there, and taking them away. */
#include <errno.h>
#include <unistd.h>

#include "model/failure.h"
#include "probe/watch.h"
#include "target/system.h"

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
	uint8_t bytes[10] = {};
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

int target_attach(struct probed *target)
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
		target_attach(target);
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

void watch_follow_live_thread(struct watch *watch)
{
	pid_t live = watch->survey.process->live_thread;

	if (!watch->linked_thread && live != watch->pid)
		anchor(watch);
	else if (watch->linked_thread && live != watch->linked_thread)
		relink(watch);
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
