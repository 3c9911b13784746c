/* The module for the Dart VM. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dart.skel.h"
#include "model/failure.h"
#include "runtime/dart/messages.h"
#include "runtime/dart/symbol_table.h"

#define JIT_MARK "CompileFunctionOptimized"
#define JIT_MARK_WITHIN (4 << 20) /* of the file, whose strings come before its snapshots */
#define LABEL_SIZE 128

struct dart_state {
	const struct dart_build *build;
	uint64_t bias;
};

/* The signal that goes with each part, and what it says when live data fails the part's check. */
static const struct {
	enum signal signal; /* SIGNAL_COUNT where only a field of the compiles is lost */
	const char *failed;
} parts[DART_PART_COUNT] = {
	[DART_PART_COMPILES] = {SIGNAL_COMPILES, "what this VM compiles is not a Function"},
	[DART_PART_NAMES] = {SIGNAL_DEOPTS, "this VM's function names are not where its code says"},
	[DART_PART_CAUSES] = {SIGNAL_COUNT, nullptr},
	[DART_PART_CODE_SIZE] = {SIGNAL_CODE, "this VM's code sizes are not where its code says"},
	[DART_PART_MEMORY] = {SIGNAL_MEMORY, "this VM's zone sizes make no sense"},
	[DART_PART_PHASES] = {SIGNAL_PHASES, "this VM's phases do not lie inside their compile"},
	[DART_PART_CODE] = {SIGNAL_CODE, "this VM's code ranges do not follow its instructions"},
	[DART_PART_DEOPTS] = {SIGNAL_DEOPTS, "this VM's deopts make no sense"},
};

static bool is_dart(struct image *image)
{
	return image_exports(image, "Dart_VersionString");
}

/* The AOT runtime exports the same API, but has no compiler. */
static bool detect(struct image *image)
{
	const size_t chunk_size = 64 << 10;
	bool found = false;
	uint8_t *chunk;

	if (!is_dart(image))
		return false;
	chunk = must_alloc(chunk_size);
	for (off_t at = 0; !found && at < JIT_MARK_WITHIN;
	     at += (off_t)(chunk_size - sizeof(JIT_MARK))) {
		ssize_t size = pread(image->fd, chunk, chunk_size, at);

		found = size > 0 && memmem(chunk, size, JIT_MARK, strlen(JIT_MARK));
	}
	free(chunk);
	return found;
}

static const char *explain(struct image *image)
{
	return is_dart(image) ? "no JIT here: this Dart program was compiled ahead of time"
			      : nullptr;
}

static int build_from(struct image *image, int fd, struct dart_build **build)
{
	struct stat status;
	uint8_t *table;
	ssize_t size;
	int error;

	if (fstat(fd, &status) || status.st_size > DART_SYMBOL_TABLE_LIMIT)
		return fail(-EFBIG, "it is far larger than any Dart VM's");
	table = must_alloc(status.st_size + 1);
	size = pread(fd, table, status.st_size, 0);
	error = dart_build_new(image, table, MAX(size, 0), build);
	free(table);
	return error;
}

/* The VM's own name with .sym after it; or dartvm.sym, if the VM has been renamed or replaced. */
static int study(const struct process *process, struct runtime_file *file)
{
	const char *slash = strrchr(file->path, '/');
	char *path = must_format("%s.sym", file->path);
	int fd = process_open_file(process, path), error;
	struct dart_build *build = nullptr;

	if (fd == -ENOENT && slash) {
		free(path);
		path = must_format("%.*s/dartvm.sym", (int)(slash - file->path), file->path);
		fd = process_open_file(process, path);
	}
	if (fd < 0) {
		error = fail(fd, "%s", strerror(-fd));
	} else {
		error = build_from(file->image, fd, &build);
		close(fd);
	}
	if (error && error != -ENOTSUP)
		fail(error, "cannot use the symbol table %s: %s; copy it from the VM's own SDK",
		     path, failure());
	free(path);
	*file->shared = build;
	return error;
}

static void turn_off(struct subject *subject, enum dart_part part, const char *why)
{
	enum signal signal = parts[part].signal;

	if (signal != SIGNAL_COUNT && !subject->signals[signal])
		subject->signals[signal] = why;
}

static int plan(struct subject *subject, struct runtime_file *file)
{
	int error = *file->shared ? 0 : study(subject->process, file);
	const struct dart_build *build = *file->shared;
	struct dart_state *state;

	if (!build)
		return error;
	ARRAY_FOR_EACH(site, &build->sites)
		*ARRAY_ADD(&file->sites) = *site;
	for (int part = 0; part < DART_PART_COUNT; part++)
		turn_off(subject, part, build->why_off[part]);
	snprintf(subject->version, sizeof(subject->version), "%s", build->version);
	memcpy(subject->config, &build->config, sizeof(build->config));
	state = must_alloc(sizeof(*state));
	*state = (struct dart_state){build, file->bias};
	subject->state = state;
	return 0;
}

static void close_subject(struct subject *subject)
{
	free(subject->state);
}

static void forget(void *shared)
{
	dart_build_free(shared);
}

static void receive(struct subject *subject, unsigned int kind, uint64_t id, const void *data,
		    size_t size)
{
	const struct dart_state *state = subject->state;

	if (kind == NAME_DEOPT)
		dart_receive_deopt(subject, state->build, id, data, size);
	else if (kind != DART_MESSAGE_PART_OFF)
		dart_receive_names(subject, kind, id, data, size);
	else if (id < DART_PART_COUNT)
		turn_off(subject, id, parts[id].failed);
}

/* Labels are constants, so they are read from the file. */
static const char *label(const struct dart_state *state, uint64_t address, char *text)
{
	return image_read_text(state->build->image, address - state->bias, text, LABEL_SIZE)
		       ? nullptr
		       : text;
}

static const char *tag_name(const struct dart_state *state, uint64_t tag, char *text)
{
	static const char *const special[] = {
		[DART_TAG_FRAME_ENTRY] = "frame entry",
		[DART_TAG_DEOPT_STUB] = "deopt stub",
		[DART_TAG_REMAINDER] = "remainder",
	};
	uint32_t vtable = (tag & ~DART_TAG_SLOW_PATH) - state->bias;
	const char *kind;

	if (tag < COUNT_OF(special))
		return special[tag];
	kind = dart_instruction_kind(state->build, vtable);
	if (!kind || !(tag & DART_TAG_SLOW_PATH))
		return kind;
	snprintf(text, LABEL_SIZE, "slow path: %s", kind);
	return text;
}

static void resolve(struct subject *subject, enum name_kind kind, uint64_t id)
{
	static const char *const causes[] = {
		[DART_CAUSE_HIERARCHY] = "class hierarchy has new subclasses",
		[DART_CAUSE_NOT_OPTIMIZABLE] = "function may not be optimized",
		[DART_CAUSE_TOO_MANY_DEOPTS] = "too many deoptimizations",
		[DART_CAUSE_ERROR] = "error during compilation",
	};
	const char *name = nullptr;
	char text[LABEL_SIZE];

	if (kind == NAME_TIER)
		name = id == DART_OPTIMIZED ? "optimized" : "unoptimized";
	else if (kind == NAME_TAG)
		name = tag_name(subject->state, id, text);
	else if (kind == NAME_BAILOUT && id < COUNT_OF(causes))
		name = causes[id];
	else if (kind == NAME_BAILOUT || kind == NAME_PHASE)
		name = label(subject->state, id, text);
	if (name)
		names_put_text(subject->names, kind, id, name, strlen(name));
}

/* A pass that runs away meets no probe, so its memory is read from here. */
static void inspect(struct subject *subject, struct sightings *sightings)
{
	const struct reader_config *config = subject->config;

	ARRAY_FOR_EACH(sighting, &sightings->all) {
		uint64_t used;

		if (!config->off[DART_PART_MEMORY] && sighting->alloc_bytes != UNKNOWN &&
		    !process_read(subject->process, sighting->key + config->zone_used, &used,
				  sizeof(used)) &&
		    used > sighting->alloc_bytes && used < DART_ZONE_LIMIT)
			sighting->alloc_bytes = used;
	}
}

const struct runtime dart_runtime = {
	.name = "dart",
	.reader = dart_bpf__elf_bytes,
	.detect = detect,
	.plan = plan,
	.close = close_subject,
	.forget = forget,
	.explain = explain,
	.receive = receive,
	.resolve = resolve,
	.inspect = inspect,
};
