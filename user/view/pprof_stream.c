#include "view/pprof_stream.h"

#include <errno.h>
#include <pprof.pb-c.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "model/failure.h"
#include "model/hash.h"
#include "model/words.h"

#define LABEL_COUNT 3

struct string {
	UT_hash_handle hh;
	uint64_t index;
	uint64_t location; /* of the frame that has this name alone, or 0 */
	char text[];
};

struct pprof {
	ProtobufCBuffer buffer; /* comes first, so that append() finds the rest */
	gzFile file;
	struct string *strings;
	uint64_t functions;
	uint64_t locations;
	Pprof__Label labels[LABEL_COUNT];
};

static const char *const sample_types[SAMPLE_TYPE_COUNT][2] = {
	[SAMPLE_DEOPTS] = {"deopts", "count"},
	[SAMPLE_COMPILE_TIME] = {"compile_time", "nanoseconds"},
	[SAMPLE_COMPILER_BYTES] = {"compiler_bytes", "bytes"},
	[SAMPLE_CODE_BYTES] = {"code_bytes", "bytes"},
	[SAMPLE_PHASE_TIME] = {"phase_time", "nanoseconds"},
	[SAMPLE_PHASE_BYTES] = {"phase_bytes", "bytes"},
	[SAMPLE_TAG_BYTES] = {"tag_bytes", "bytes"},
};

/* An error stays with the file, and pprof_close() reports it. */
static void append(ProtobufCBuffer *buffer, size_t length, const uint8_t *bytes)
{
	gzfwrite(bytes, 1, length, ((struct pprof *)buffer)->file);
}

static struct string *string_for(struct pprof *pprof, const char *text)
{
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	size_t length = strlen(text);
	struct string *string;

	HASH_FIND(hh, pprof->strings, text, length, string);
	if (string)
		return string;
	string = must_alloc(sizeof(*string) + length + 1);
	memcpy(string->text, text, length + 1);
	string->index = HASH_COUNT(pprof->strings);
	HASH_ADD(hh, pprof->strings, text, length, string);

	piece.n_strings = 1;
	piece.strings = (char *[]){string->text};
	pprof__profile__pack_to_buffer(&piece, &pprof->buffer);
	return string;
}

static uint64_t string_index(struct pprof *pprof, const char *text)
{
	return string_for(pprof, text ?: "")->index;
}

static void write_head(struct pprof *pprof, const struct snapshot *snapshot)
{
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	Pprof__Mapping binary = PPROF__MAPPING__INIT;
	Pprof__ValueType types[SAMPLE_TYPE_COUNT];
	Pprof__ValueType *list[SAMPLE_TYPE_COUNT];

	string_index(pprof, ""); /* the format wants it first */
	for (int i = 0; i < SAMPLE_TYPE_COUNT; i++) {
		pprof__value_type__init(&types[i]);
		types[i].type = string_index(pprof, sample_types[i][0]);
		types[i].unit = string_index(pprof, sample_types[i][1]);
		list[i] = &types[i];
	}
	/* Without one, pprof complains that it has no binary to look names up in. */
	binary.id = 1;
	binary.file = string_index(pprof, "[jit]");
	binary.has_functions = true;
	piece.n_mappings = 1;
	piece.mappings = (Pprof__Mapping *[]){&binary};
	piece.n_sample_types = SAMPLE_TYPE_COUNT;
	piece.sample_types = list;
	piece.default_sample_type = types[SAMPLE_COMPILE_TIME].type;
	piece.start_ns = snapshot->start_ns;
	piece.duration_ns = snapshot->duration_ns;
	pprof__profile__pack_to_buffer(&piece, &pprof->buffer);
}

static int cannot_write(void)
{
	int error = errno ?: EIO;

	return fail(-error, "cannot write the profile: %s", strerror(error));
}

int pprof_open(const struct snapshot *snapshot, FILE *file, struct pprof **pprof)
{
	gzFile compressed = gzdopen(dup(fileno(file)), "w1");

	if (!compressed)
		return cannot_write();
	*pprof = must_alloc(sizeof(**pprof));
	(*pprof)->buffer.append = append;
	(*pprof)->file = compressed;
	write_head(*pprof, snapshot);
	return 0;
}

void pprof_set_target(struct pprof *pprof, const struct target *target)
{
	char pid[16];
	const char *const labels[LABEL_COUNT][2] = {
		{"pid", pid}, {"comm", target->comm}, {"runtime", target->runtime}};

	snprintf(pid, sizeof(pid), "%d", target->pid);
	for (int i = 0; i < LABEL_COUNT; i++) {
		pprof__label__init(&pprof->labels[i]);
		pprof->labels[i].key = string_index(pprof, labels[i][0]);
		pprof->labels[i].text = string_index(pprof, labels[i][1]);
	}
}

/* pprof itself joins the functions that have one name. */
static void set_line(struct pprof *pprof, Pprof__Line *line, const char *name,
		     const struct place *at)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	function.id = ++pprof->functions;
	function.name = string_index(pprof, name);
	function.file = at ? string_index(pprof, at->source) : 0;
	piece.n_functions = 1;
	piece.functions = (Pprof__Function *[]){&function};
	pprof__profile__pack_to_buffer(&piece, &pprof->buffer);

	pprof__line__init(line);
	line->function_id = function.id;
	line->line = at ? at->line : 0;
}

static uint64_t write_location(struct pprof *pprof, Pprof__Line **lines, size_t count)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	location.id = ++pprof->locations;
	location.n_lines = count;
	location.lines = lines;
	piece.n_locations = 1;
	piece.locations = (Pprof__Location *[]){&location};
	pprof__profile__pack_to_buffer(&piece, &pprof->buffer);
	return location.id;
}

uint64_t pprof_name(struct pprof *pprof, const char *name)
{
	struct string *string = string_for(pprof, name && *name ? name : "(unnamed)");
	Pprof__Line line;

	if (!string->location) {
		set_line(pprof, &line, string->text, nullptr);
		string->location = write_location(pprof, (Pprof__Line *[]){&line}, 1);
	}
	return string->location;
}

uint64_t pprof_places(struct pprof *pprof, const struct place *const *places, size_t count)
{
	Pprof__Line *lines = must_resize(nullptr, count, sizeof(*lines));
	Pprof__Line **list = must_resize(nullptr, count, sizeof(Pprof__Line *));
	uint64_t location;

	for (size_t i = 0; i < count; i++) {
		const struct place *at = places[i];
		bool anonymous = at && at->function && !*at->function;

		list[i] = &lines[i];
		set_line(pprof, list[i], anonymous ? SHORT_PLACE(at) : function_name(at),
			 shown_place(at));
	}
	location = write_location(pprof, list, count);
	free(lines);
	free(list);
	return location;
}

void pprof_sample(struct pprof *pprof, struct sample *sample)
{
	static const uint64_t nothing[SAMPLE_TYPE_COUNT];
	Pprof__Sample message = PPROF__SAMPLE__INIT;
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	Pprof__Label *labels[LABEL_COUNT];

	if (!memcmp(sample->values, nothing, sizeof(nothing)))
		return;
	for (int i = 0; i < LABEL_COUNT; i++)
		labels[i] = &pprof->labels[i];
	message.n_location_ids = sample->depth;
	message.location_ids = sample->locations;
	message.n_values = SAMPLE_TYPE_COUNT;
	message.values = sample->values;
	message.n_labels = LABEL_COUNT;
	message.labels = labels;
	piece.n_samples = 1;
	piece.samples = (Pprof__Sample *[]){&message};
	pprof__profile__pack_to_buffer(&piece, &pprof->buffer);
}

int pprof_close(struct pprof *pprof)
{
	int error = gzclose(pprof->file) == Z_OK ? 0 : cannot_write();

	HASH_FREE_ALL(pprof->strings, free);
	free(pprof);
	return error;
}
