#include "probe/survey.h"

#include <errno.h>
#include <string.h>
#include <sys/pidfd.h>

#include "model/failure.h"
#include "target/x86.h"

#define FILE_LIMIT 64
#define SITE_LIMIT 8192

static struct instance *instance_new(const struct survey *survey, size_t row)
{
	struct instance *instance = must_alloc(sizeof(*instance));

	instance->runtime = runtimes[row];
	instance->row = row;
	instance->pool = pool_new();
	instance->subject.process = survey->process;
	instance->subject.detail = survey->detail;
	instance->subject.names = names_new(instance->pool, survey->name_limit);
	return instance;
}

/* The one that the loader made. V8 maps a part of its own code a second time. */
static const struct mapping *largest_mapping(const struct process *process,
					     const struct mapping *largest)
{
	ARRAY_FOR_EACH(mapping, &process->mappings)
		if (mapping->inode == largest->inode && mapping->device == largest->device &&
		    mapping->end - mapping->start > largest->end - largest->start)
			largest = mapping;
	return largest;
}

static void add_file(struct instance *instance, struct binary *binary,
		     const struct mapping *mapping)
{
	struct found_file found = {.binary = binary, .inode = mapping->inode};

	ARRAY_FOR_EACH(file, &instance->files)
		if (file->binary == binary)
			return;
	if (instance->files.count == FILE_LIMIT || binary_bias(binary, mapping, &found.plan.bias))
		return;
	found.plan.image = binary->image;
	found.plan.path = must_format("%s", mapping->path);
	found.plan.shared = &binary->shared[instance->row];
	binary->users++;
	*ARRAY_ADD(&instance->files) = found;
}

static int examine(struct survey *survey, struct binaries *binaries, const struct mapping *mapping)
{
	struct binary *binary;
	int error = binaries_get(binaries, survey->process, mapping, &binary);

	/* A JIT may map its own code from a file, and a library may be gone by now. */
	if (error)
		return error == -ENOEXEC ? 0 : error;
	survey->checks_leaks |= binary->checks_leaks;
	if (binary->why_not)
		survey->why_none = binary->why_not;
	if (binary->loader_hook && !survey->loader_hook) {
		survey->loader = *mapping;
		survey->loader.path = nullptr;
		survey->loader_hook = binary->loader_hook;
	}
	for (size_t row = 0; row < runtime_count; row++) {
		if (!(binary->runtimes >> row & 1))
			continue;
		if (!survey->instances[row])
			survey->instances[row] = instance_new(survey, row);
		add_file(survey->instances[row], binary, largest_mapping(survey->process, mapping));
	}
	return 0;
}

int survey_scan(struct survey *survey, struct binaries *binaries)
{
	typeof(survey->examined) now = {};
	size_t next = 0; /* both lists are in order of address */
	int error = 0;

	ARRAY_FOR_EACH(mapping, &survey->process->mappings) {
		const struct mapping *before = survey->examined.items;

		while (next < survey->examined.count && before[next].start < mapping->start)
			next++;
		if (next == survey->examined.count || before[next].start != mapping->start ||
		    before[next].inode != mapping->inode || before[next].device != mapping->device)
			error = examine(survey, binaries, mapping) ?: error;
		*ARRAY_ADD(&now) = (struct mapping){.start = mapping->start,
						    .device = mapping->device,
						    .inode = mapping->inode};
	}
	ARRAY_FREE(&survey->examined);
	survey->examined = now;
	/* A library on a mount that is closed to root does not hide the runtime beside it. */
	return survey_has_runtime(survey) ? 0 : error;
}

int survey_take(struct survey *survey, struct binaries *binaries, pid_t pid)
{
	int error;

	*survey = (struct survey){.detail = DETAIL_CODE};
	error = process_open(pid, &survey->process);
	if (!error)
		error = survey_scan(survey, binaries);
	if (error || !survey_has_runtime(survey))
		return error;
	survey->configs = must_alloc(runtime_count * READER_CONFIG_SIZE);
	for (size_t row = 0; row < runtime_count; row++) {
		if (!survey->instances[row])
			continue;
		survey->instances[row]->subject.config = survey->configs[row];
		instance_plan(survey->instances[row]);
	}
	return 0;
}

bool survey_has_runtime(const struct survey *survey)
{
	for (size_t row = 0; row < runtime_count; row++)
		if (survey->instances[row])
			return true;
	return false;
}

int survey_explain_none(const struct survey *survey)
{
	const struct process *process = survey->process;

	return fail(-ENOENT, "process %d (%s) has no JIT that jitsnoop knows: %s", process->pid,
		    process->comm,
		    survey->why_none ?: "`jitsnoop list` shows the processes that have one");
}

int file_check_rights(const struct found_file *file, const struct process *process)
{
	if (!file->plan.code_copier || !pidfd_send_signal(process->pidfd, 0, nullptr, 0) ||
	    errno != EPERM)
		return 0;
	return fail(-EPERM,
		    "CAP_KILL is missing, which another user's %s needs to be traced safely: "
		    "grant it",
		    process->comm);
}

void file_detach(struct found_file *file)
{
	links_close_before(&file->essential, &file->gate);
	links_close_before(&file->sheddable, &file->gate);
	links_close(&file->gate);
}

void survey_close(struct survey *survey)
{
	for (size_t row = 0; row < runtime_count; row++) {
		struct instance *instance = survey->instances[row];

		if (!instance)
			continue;
		if (instance->subject.state)
			instance->runtime->close(&instance->subject);
		ARRAY_FOR_EACH(file, &instance->files) {
			file_detach(file);
			ARRAY_FREE(&file->plan.sites);
			free((char *)file->plan.path);
			file->binary->users--;
		}
		ARRAY_FREE(&instance->files);
		names_free(instance->subject.names);
		pool_unref(instance->pool);
		free(instance->problem);
		free(instance);
	}
	ARRAY_FREE(&survey->examined);
	free(survey->configs);
	process_close(survey->process);
}

static bool is_mapped_from_file(const struct process *process, const struct found_file *file,
				uint64_t address, uint64_t offset)
{
	ARRAY_FOR_EACH(mapping, &process->mappings)
		if (address >= mapping->start && address < mapping->end)
			return mapping->inode == file->inode &&
			       mapping->offset + (address - mapping->start) == offset;
	return false;
}

static int check_sites(const struct process *process, const struct found_file *file)
{
	const struct runtime_file *plan = &file->plan;

	if (plan->sites.count > SITE_LIMIT)
		return fail(-E2BIG, "%s has %zu probe sites, and the limit is %d", plan->path,
			    plan->sites.count, SITE_LIMIT);
	ARRAY_FOR_EACH(site, &plan->sites) {
		uint64_t offset;
		uint8_t bytes[5];
		size_t size = image_read(plan->image, site->address, bytes, sizeof(bytes)) ? 1 : 5;

		if (image_read(plan->image, site->address, bytes, size) ||
		    !x86_is_safe_to_probe(bytes, size) ||
		    (site->semaphore && image_file_offset(plan->image, site->semaphore, &offset)))
			return fail(-EINVAL, "%s has a probe site at %#lx that is not safe to use",
				    plan->path, site->address);
		image_file_offset(plan->image, site->address, &offset);
		if (!is_mapped_from_file(process, file, site->address + plan->bias, offset))
			return fail(-EINVAL,
				    "the process does not run its code from %s, but from a copy, "
				    "where no probe fires",
				    plan->path);
	}
	return 0;
}

static void set_problem(struct instance *instance, const char *problem)
{
	free(instance->problem);
	instance->problem = problem ? must_format("%s", problem) : nullptr;
}

void instance_refuse(struct instance *instance, struct found_file *file)
{
	set_problem(instance, failure());
	file_detach(file);
	file->state = FILE_REFUSED;
}

bool instance_has_work(const struct instance *instance)
{
	ARRAY_FOR_EACH(file, &instance->files)
		if (file->state == FILE_WAITING || file->state == FILE_PLANNED)
			return true;
	return false;
}

void instance_plan(struct instance *instance)
{
	ARRAY_FOR_EACH(file, &instance->files) {
		int error;

		if (file->state != FILE_WAITING)
			continue;
		file->plan.sites.count = 0;
		error = instance->runtime->plan(&instance->subject, &file->plan);
		if (!error)
			error = check_sites(instance->subject.process, file);
		if (error == -EAGAIN) {
			set_problem(instance, failure());
			continue;
		}
		image_trim(file->plan.image);
		if (error) {
			instance_refuse(instance, file);
			continue;
		}
		file->state = FILE_PLANNED;
		if (instance->files.count == 1)
			set_problem(instance, nullptr);
	}
}

const char *instance_signal(const struct instance *instance, enum signal signal)
{
	enum detail detail = instance->subject.detail;

	/* With one file out of several missing, the figures are not the process's whole. */
	if (instance->problem)
		return instance->problem;
	if (instance->subject.signals[signal])
		return instance->subject.signals[signal];
	if (signal == SIGNAL_PHASES && detail < DETAIL_PHASES)
		return "needs --detail phases";
	if (signal == SIGNAL_CODE && detail < DETAIL_CODE)
		return "needs --detail code";
	return nullptr;
}
