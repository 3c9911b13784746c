/* The module for HotSpot, the VM of OpenJDK. */
#include "runtime/hotspot/hotspot.h"

#include <string.h>

#include "hotspot.skel.h"
#include "runtime/hotspot/vmstructs.h"

static bool detect(struct image *image)
{
	return image_exports(image, VMSTRUCTS_PREFIX "Structs");
}

static void forget(void *shared)
{
	if (shared)
		symbols_free(shared);
	free(shared);
}

static int share_symbols(const struct subject *subject, struct runtime_file *file)
{
	struct symbols *symbols;
	int error;

	if (*file->shared)
		return 0;
	symbols = must_alloc(sizeof(*symbols));
	error = hotspot_select_symbols(symbols, subject, file);
	if (error)
		forget(symbols);
	else
		*file->shared = symbols;
	return error;
}

/* A signal is off for as long as the data behind it has only ever failed its check. */
static void report_checks(struct subject *subject)
{
	static const struct {
		enum signal signal;
		const char *why_not;
	} checks[HOTSPOT_CHECK_COUNT] = {
		[HOTSPOT_CHECK_TASK] = {SIGNAL_COMPILES,
					"this VM's tasks are of an unknown layout"},
		[HOTSPOT_CHECK_FRAMES] = {SIGNAL_DEOPTS,
					  "this VM's frames are of an unknown layout"},
		[HOTSPOT_CHECK_SECTION] = {SIGNAL_CODE,
					   "this VM's code buffers are of an unknown layout"},
	};
	const struct reader_config *config = subject->config;

	for (size_t i = 0; i < COUNT_OF(checks); i++)
		if (config->failed[i])
			subject->signals[checks[i].signal] =
				config->passed[i] ? nullptr : checks[i].why_not;
}

static void inspect(struct subject *subject, struct sightings *sightings)
{
	report_checks(subject);
	hotspot_sight_compiles(subject, sightings);
	hotspot_read_code_cache(subject->state, &subject->code_cache);
}

static int plan(struct subject *subject, struct runtime_file *file)
{
	struct sightings sightings = {};
	int error = share_symbols(subject, file);
	struct vm *vm;

	if (error)
		return error;
	if (!subject->state)
		subject->state = must_alloc(sizeof(*vm));
	vm = subject->state;
	vm->process = subject->process;
	vm->image = file->image;
	vm->symbols = *file->shared;
	vm->bias = file->bias;
	vm->config = subject->config;
	vm->config->bias = file->bias;
	vm->config->image_size = file->image->size;
	error = hotspot_find_layout(subject);
	if (!error)
		error = hotspot_plan_sites(subject, file);
	if (!error)
		inspect(subject, &sightings);
	ARRAY_FREE(&sightings.all);
	return error;
}

static void close_subject(struct subject *subject)
{
	struct vm *vm = subject->state;

	if (vm) {
		symbols_free(&vm->entries);
		ARRAY_FREE(&vm->unseen.all);
	}
	free(vm);
}

static void receive(struct subject *subject, unsigned int kind, uint64_t id, const void *data,
		    size_t size)
{
	if (kind == HOTSPOT_MESSAGE_METHOD) {
		hotspot_receive_method(subject, id, data, size);
	} else if (kind == HOTSPOT_MESSAGE_DEOPT) {
		hotspot_receive_deopt(subject, id, data, size);
	} else if (kind == HOTSPOT_MESSAGE_CACHE_FULL) {
		/* The process may be gone before its next inspection, or even by now. */
		hotspot_read_code_cache(subject->state, &subject->code_cache);
		if (!subject->code_cache.full_count)
			subject->code_cache.full_count = 1;
	}
}

/* The launcher's main thread only waits, and the application's threads have any name. */
static enum thread_role thread_role(const struct subject *, int, const char *name)
{
	static const char *const helpers[] = {
		"ArchiveWorker",   "AsyncLog Thread",
		"Attach Listener", "Common-Cleaner",
		"Finalizer",	   "G1 ",
		"GC Thread#",	   "JFR ",
		"Monitor Deflati", "Native Heap Tri",
		"Notification Th", "Reference Handl",
		"RuntimeWorker#",  "Service Thread",
		"Shenandoah ",	   "Signal Dispatch",
		"StringDedup",	   "Sweeper thread",
		"VM Periodic Tas", "VM Thread",
		"XDirector",	   "XDriver",
		"XStat",	   "XUncommitter",
		"XUnmapper",	   "XWorker",
		"ZDirector",	   "ZDriver",
		"ZStat",	   "ZUncommitter",
		"ZUnmapper",	   "ZWorker",
	};

	if (strstr(name, " CompilerThre"))
		return THREAD_COMPILER;
	for (size_t i = 0; i < COUNT_OF(helpers); i++)
		if (!strncmp(name, helpers[i], strlen(helpers[i])))
			return THREAD_HELPER;
	return THREAD_APPLICATION;
}

const struct runtime hotspot_runtime = {
	.name = "hotspot",
	.reader = hotspot_bpf__elf_bytes,
	.detect = detect,
	.plan = plan,
	.close = close_subject,
	.forget = forget,
	.receive = receive,
	.resolve = hotspot_resolve,
	.inspect = inspect,
	.thread_role = thread_role,
};
