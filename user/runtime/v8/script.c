#include "runtime/v8/script.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/v8/config.h"
#include "model/hash.h"
#include "runtime/utf16.h"
#include "runtime/v8/heap.h"
#include "runtime/v8/source_map.h"
#include "runtime/v8/source_text.h"
#include "runtime/v8/url.h"

/* For one target. Past the first, new scripts get no source map; past the second, no record. */
#define MAPS_MEMORY_LIMIT (96 << 20)
#define MEMORY_LIMIT (128 << 20)
#define MAPS_READ_LIMIT (1 << 30) /* any number of scripts can name one large, broken map */
#define SOURCE_FILE_LIMIT (64 << 20)
#define URL_LIMIT 1024

struct script {
	uint64_t id;
	struct v8_script_message facts;
	char *name; /* nullptr if it has none */
	struct outline outline;
	struct source_map *map;
	struct source_text copy; /* kept for the map's sake, if the target does not have the text */
	bool is_hopeless;	 /* its text was not to be found at this sighting */
	UT_hash_handle hh;
};

static void script_free(struct script *script)
{
	free(script->name);
	ARRAY_FREE(&script->outline.line_starts);
	source_map_free(script->map);
	free(script->copy.copy);
	free(script);
}

void v8_scripts_free(struct v8_scripts *scripts)
{
	HASH_FREE_ALL(scripts->table, script_free);
}

static struct script *script_find(const struct v8_scripts *scripts, uint64_t id)
{
	struct script *script;

	HASH_FIND(hh, scripts->table, &id, sizeof(id), script);
	return script;
}

/* A file of the target's, or nullptr. Free it. */
static char *file_read(const struct process *process, const char *path, size_t limit, size_t *size)
{
	int fd = path && *path == '/' ? process_open_file(process, path) : -ENOENT;
	struct stat status;
	char *bytes = nullptr;

	if (fd < 0)
		return nullptr;
	if (!fstat(fd, &status) && (size_t)status.st_size <= limit) {
		*size = status.st_size;
		bytes = must_resize(nullptr, *size + 1, 1);
		if (read(fd, bytes, *size) != status.st_size) {
			free(bytes);
			bytes = nullptr;
		}
	}
	close(fd);
	return bytes;
}

/* An ES module is named by a URL, which may have a query. nullptr if there is no name. Free it. */
static char *script_path(const struct script *script)
{
	char *url, *path;

	if (!script->name || script->facts.is_eval)
		return nullptr;
	if (strncmp(script->name, "file:", 5) != 0)
		return must_format("%s", script->name);
	url = must_format("%.*s", (int)strcspn(script->name, "?#"), script->name);
	path = url_resolve(nullptr, url);
	free(url);
	return path;
}

static int text_in_heap(const struct v8_scripts *scripts, const struct script *script,
			struct source_text *text)
{
	const struct reader_config *config = scripts->subject->config;
	struct v8_string_walk found;

	if (v8_heap_find_source(scripts->subject->process, &config->heap, &script->facts.sighting,
				&found) ||
	    found.count != script->facts.length)
		return -ESTALE;
	*text = (struct source_text){
		.process = scripts->subject->process,
		.address = found.string,
		.width = found.width,
		.length = found.count,
	};
	return 0;
}

static int text_in_image(const struct v8_scripts *scripts, const struct script *script,
			 struct source_text *text)
{
	const struct v8_script_message *facts = &script->facts;
	uint64_t offset;

	*text = (struct source_text){
		.image = scripts->image,
		.address = facts->external - scripts->bias,
		.width = facts->width == 2 ? 2 : 1,
		.length = facts->length,
	};
	return facts->external && !image_file_offset(text->image, text->address, &offset) ? 0
											  : -ENOENT;
}

static int text_on_disk(const struct v8_scripts *scripts, const struct script *script,
			struct source_text *text)
{
	size_t size = 0, largest = (script->facts.length + 1UL) * UTF8_BYTES_PER_UNIT;
	char *path = script_path(script);
	char *bytes =
		file_read(scripts->subject->process, path, MIN(largest, SOURCE_FILE_LIMIT), &size);

	free(path);
	if (!bytes)
		return -ENOENT;
	source_text_from_utf8(text, bytes, size);
	free(bytes);
	/* Some of Node's loaders drop a byte order mark. */
	if (text->length == script->facts.length + 1UL && text->copy[0] == 0xfeff)
		memmove(text->copy, text->copy + 1, --text->length * sizeof(*text->copy));
	if (text->length == script->facts.length)
		return 0;
	free(text->copy);
	return -ESTALE;
}

static struct source_map *map_load(struct v8_scripts *scripts, const struct script *script,
				   char *url)
{
	char *location = script_path(script), *path, *json;
	struct source_map *map;
	size_t size = 0;

	if (data_url_decode(url, &size)) {
		map = source_map_parse(url, size, location);
		free(location);
		return map;
	}
	url[strcspn(url, "?#")] = '\0';
	path = url_resolve(location, url);
	json = file_read(scripts->subject->process, path, SOURCE_MAP_SIZE_LIMIT, &size);
	scripts->map_bytes_read += size;
	map = json ? source_map_parse(json, size, path) : nullptr;
	free(json);
	free(path);
	free(location);
	return map;
}

/* Whether no garbage collection has moved the text while it was read. */
static bool has_stayed(const struct v8_scripts *scripts, const struct script *script,
		       const struct source_text *text)
{
	struct source_text now;

	return !text->process ||
	       (!text_in_heap(scripts, script, &now) && now.address == text->address);
}

static void keep_copy(struct v8_scripts *scripts, struct script *script,
		      const struct source_text *text)
{
	script->copy = *text;
	scripts->size += text->length * sizeof(*text->copy);
}

/* Takes what is needed from the text, and takes over its copy. */
static int script_study(struct v8_scripts *scripts, struct script *script, struct source_text *text)
{
	size_t room = scripts->size < MEMORY_LIMIT ? MEMORY_LIMIT - scripts->size : 0;
	struct outline *outline = &script->outline;
	char *url = nullptr, *map_url = nullptr;
	int error = source_text_outline(text, room / sizeof(uint32_t), outline);

	if (!error && outline->url.count && outline->url.count <= URL_LIMIT &&
	    (!script->name || script->facts.is_eval))
		url = source_text_word(text, outline->url);
	if (!error && outline->map_url.count && outline->map_url.count <= SOURCE_MAP_SIZE_LIMIT &&
	    scripts->size < MAPS_MEMORY_LIMIT && scripts->map_bytes_read < MAPS_READ_LIMIT)
		map_url = source_text_word(text, outline->map_url);
	if (error || !has_stayed(scripts, script, text)) {
		ARRAY_FREE(&outline->line_starts);
		free(url);
		free(map_url);
		free(text->copy);
		return -ESTALE;
	}

	scripts->size += outline->line_starts.count * sizeof(uint32_t);
	if (url) {
		free(script->name);
		script->name = url;
		scripts->size += strlen(url);
		script->facts.is_eval = false;
	}
	script->map = map_url ? map_load(scripts, script, map_url) : nullptr;
	free(map_url);
	if (script->map)
		scripts->size += source_map_size(script->map);
	if (script->map && text->copy)
		keep_copy(scripts, script, text);
	else
		free(text->copy);
	return 0;
}

/* If this fails, a later function of the script will say where the script has moved. */
static void script_find_lines(struct v8_scripts *scripts, struct script *script)
{
	static int (*const finders[])(const struct v8_scripts *, const struct script *,
				      struct source_text *) = {
		text_in_image,
		text_in_heap,
		text_in_heap, /* again, since it may have moved during the first reading */
		text_on_disk,
	};
	struct source_text text;

	if (script->outline.line_starts.count || script->is_hopeless)
		return;
	for (size_t i = 0; i < COUNT_OF(finders); i++)
		if (!finders[i](scripts, script, &text) && !script_study(scripts, script, &text))
			return;
	script->is_hopeless = true;
}

/* The hash keeps two evals of one file apart, and is the same in the next run if they are short. */
static char *script_name(const struct script *script, const uint8_t *pieces)
{
	char *name = script->facts.name_size
			     ? v8_pieces_text(pieces, script->facts.name_size, script->facts.is_cut)
			     : nullptr;
	char *described;

	if (!script->facts.is_eval)
		return name;
	described = must_format("eval#%06x%s%s", (unsigned int)script->id & 0xffffff,
				name ? " at " : "", name ? name : "");
	free(name);
	return described;
}

void v8_scripts_receive(struct v8_scripts *scripts, uint64_t id, const void *data, size_t size)
{
	const uint8_t *pieces = (const uint8_t *)data + sizeof(struct v8_script_message);
	struct source_text text = {.width = 2};
	struct v8_script_message facts;
	struct script *script;

	if (size < sizeof(facts) || scripts->size >= MEMORY_LIMIT || script_find(scripts, id))
		return;
	memcpy(&facts, data, sizeof(facts));
	size -= sizeof(facts);
	if (facts.name_size > size)
		return;
	script = must_alloc(sizeof(*script));
	script->id = id;
	script->facts = facts;
	script->name = script_name(script, pieces);
	HASH_ADD(hh, scripts->table, id, sizeof(id), script);
	scripts->size += sizeof(*script) + facts.name_size;

	text.copy = must_resize(nullptr, size + 1, sizeof(*text.copy));
	text.length = v8_pieces_decode(pieces + facts.name_size, size - facts.name_size, text.copy);
	if (text.length == facts.length)
		script_study(scripts, script, &text);
	else
		free(text.copy);
}

static void script_locate(const struct script *script, int32_t position, struct place *place,
			  struct place *original)
{
	int64_t shown_line, shown_column;
	struct source_origin origin;
	uint32_t line, column;

	place->source = script->name;
	if (!script->outline.line_starts.count || position < 0 ||
	    (uint32_t)position > script->facts.length)
		return;
	outline_locate(&script->outline, position, &line, &column);
	/* The offsets are negative where they make up for a wrapper. */
	shown_line = 1L + line + script->facts.line_offset;
	shown_column = 1L + column + (line ? 0 : script->facts.column_offset);
	place->line = shown_line > 0 ? shown_line : 0;
	place->column = shown_line > 0 && shown_column > 0 ? shown_column : 0;

	if (script->map && source_map_find(script->map, line, column, &origin)) {
		original->source = origin.source;
		original->line = origin.line + 1;
		original->column = origin.column + 1;
		place->original = original;
	}
}

void v8_scripts_locate(const struct v8_scripts *scripts, uint64_t script_id, int32_t position,
		       struct place *place, struct place *original)
{
	const struct script *script = script_find(scripts, script_id);

	if (script)
		script_locate(script, position, place, original);
}

/* Node frees its heap before it exits, so the last functions need the file, which is read once. */
static int text_for_names(struct v8_scripts *scripts, struct script *script,
			  struct source_text *text)
{
	if (!script->copy.copy && !text_in_heap(scripts, script, text))
		return 0;
	if (!script->copy.copy && !script->is_hopeless) {
		script->is_hopeless =
			scripts->size >= MAPS_MEMORY_LIMIT || text_on_disk(scripts, script, text);
		if (!script->is_hopeless)
			keep_copy(scripts, script, text);
	}
	*text = script->copy;
	return text->copy ? 0 : -ENOENT;
}

/* The name before a minifier changed it, or nullptr. Of `get x` and `a.b.x` it can mend the x. */
static char *original_name(struct v8_scripts *scripts, struct script *script, int32_t position,
			   const char *name)
{
	struct source_text text;
	const char *last = name + strlen(name);
	struct source_origin origin;
	uint32_t line, column;
	int64_t found;

	while (last > name && last[-1] != '.' && last[-1] != ' ')
		last--;
	if (!*last || text_for_names(scripts, script, &text))
		return nullptr;
	found = source_text_find_name(&text, position, last);
	if (found < 0)
		return nullptr;
	outline_locate(&script->outline, found, &line, &column);
	if (!source_map_find(script->map, line, column, &origin) || !origin.name)
		return nullptr;
	return must_format("%.*s%.*s", (int)(last - name), name, V8_FUNCTION_NAME_LIMIT,
			   origin.name);
}

void v8_function_receive(struct v8_scripts *scripts, uint64_t id, const void *data, size_t size)
{
	struct place place = {}, original = {};
	struct v8_function_message message;
	char *name, *restored = nullptr;
	struct script *script;

	if (size < sizeof(message))
		return;
	memcpy(&message, data, sizeof(message));
	name = v8_pieces_text((const uint8_t *)data + sizeof(message), size - sizeof(message),
			      message.is_cut);
	place.function = name;
	script = script_find(scripts, message.script);
	if (script) {
		if (script->facts.sighting.address != message.sighting.address)
			script->is_hopeless = false;
		script->facts.sighting = message.sighting;
		script_find_lines(scripts, script);
		script_locate(script, message.position, &place, &original);
		if (place.original)
			restored = original_name(scripts, script, message.position, name);
	}
	original.function = restored ? restored : name;
	names_put_function(scripts->subject->names, id, &place);
	free(restored);
	free(name);
}
