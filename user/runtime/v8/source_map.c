/*
 * A decoded map would take four times the room of its text, and few places are ever looked up.
 * So the mappings stay encoded, and a lookup decodes from the nearest of some bookmarks.
 */
#include "runtime/v8/source_map.h"

#include <ctype.h>
#include <jansson.h>
#include <limits.h>
#include <string.h>

#include "model/array.h"
#include "runtime/v8/url.h"

#define BOOKMARK_PERIOD 128 /* segments */
#define VALUE_LIMIT 1000000 /* in the JSON: each takes Jansson some VALUE_SIZE bytes */
#define VALUE_SIZE 80
#define VLQ_CONTINUES 32

enum field {
	COLUMN,
	SOURCE,
	SOURCE_LINE,
	SOURCE_COLUMN,
	NAME,
	FIELD_COUNT
};

/* A segment, and with it all that decoding needs to go on from there. */
struct segment {
	const char *next;
	uint32_t line;
	uint32_t field_count;
	uint32_t fields[FIELD_COUNT];
};

struct section {
	uint32_t line; /* where it starts in the generated text */
	uint32_t column;
	json_t *mappings;
	json_t *names;
	ARRAY(char *) sources;
	ARRAY(struct segment) bookmarks;
};

struct source_map {
	ARRAY(struct section) sections;
	size_t size;
};

static bool vlq_read(const char **at, uint32_t *delta)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 35; shift += 5) {
		int digit = base64_digit(**at);

		if (digit < 0)
			return false;
		++*at;
		value |= (uint64_t)(digit & ~VLQ_CONTINUES) << shift;
		if (!(digit & VLQ_CONTINUES)) {
			*delta = value & 1 ? -(uint32_t)(value >> 1) : (uint32_t)(value >> 1);
			return true;
		}
	}
	return false;
}

/* 1 for a segment, 0 at the end, -1 for malformed text. */
static int segment_advance(struct segment *segment)
{
	const char *at = segment->next;

	for (; *at == ',' || *at == ';'; at++) {
		if (*at == ';') {
			segment->line++;
			segment->fields[COLUMN] = 0;
		}
	}
	if (!*at)
		return 0;
	for (segment->field_count = 0; *at && *at != ',' && *at != ';'; segment->field_count++) {
		uint32_t delta;

		if (segment->field_count == FIELD_COUNT || !vlq_read(&at, &delta))
			return -1;
		segment->fields[segment->field_count] += delta;
	}
	segment->next = at;
	return segment->field_count == 1 || segment->field_count >= NAME ? 1 : -1;
}

static void sources_resolve(struct source_map *map, struct section *section, const json_t *json,
			    const char *location)
{
	const char *root = json_string_value(json_object_get(json, "sourceRoot"));
	const json_t *source;
	size_t index;

	root = root ? root : "";
	if (strlen(root) > PATH_MAX)
		return;
	json_array_foreach(json_object_get(json, "sources"), index, source) {
		const char *name = json_string_value(source);
		char *url, **resolved = ARRAY_ADD(&section->sources);

		/* Each repeats the root, so a small map could otherwise take any amount of room. */
		if (!name || strlen(name) > PATH_MAX || map->size > SOURCE_MAP_SIZE_LIMIT)
			continue;
		url = must_format("%s%s%s", root, *root && root[strlen(root) - 1] != '/' ? "/" : "",
				  name);
		*resolved = url_resolve(location, url);
		map->size += strlen(url) + strlen(*resolved) + VALUE_SIZE;
		free(url);
	}
}

static bool section_add(struct source_map *map, const json_t *json, const json_t *offset,
			const char *location)
{
	struct section *section = ARRAY_ADD(&map->sections);
	struct segment segment = {};
	size_t count = 0;
	int found;

	section->line = json_integer_value(json_object_get(offset, "line"));
	section->column = json_integer_value(json_object_get(offset, "column"));
	section->mappings = json_incref(json_object_get(json, "mappings"));
	section->names = json_incref(json_object_get(json, "names"));
	segment.next = json_string_value(section->mappings);
	if (!segment.next)
		return false;
	while ((found = segment_advance(&segment)) > 0)
		if (count++ % BOOKMARK_PERIOD == 0)
			*ARRAY_ADD(&section->bookmarks) = segment;
	sources_resolve(map, section, json, location);
	map->size += json_string_length(section->mappings) +
		     json_array_size(section->names) * VALUE_SIZE +
		     section->bookmarks.capacity * sizeof(segment);
	return !found;
}

/* Where the JSON string that starts at `at` ends, after its quote. */
static size_t string_end(const char *json, size_t size, size_t at)
{
	for (at++; at < size && json[at] != '"'; at++)
		at += json[at] == '\\';
	return at < size ? at + 1 : size;
}

/*
 * Drops the strings of sourcesContent, which are most of a map and of no use here. Returns the
 * size that is left, or 0 if there are too many values.
 */
static size_t json_slim(char *json, size_t size)
{
	static const char key[] = "\"sourcesContent\"";
	size_t kept = 0, values = 0;
	bool after_key = false, dropping = false;

	for (size_t at = 0, end; at < size; at = end) {
		char first = json[at];

		end = first == '"' ? string_end(json, size, at) : at + 1;
		values += first == ',' || first == '[' || first == '{';
		if (first == '[' || first == ']')
			dropping = after_key && first == '[';
		if (first != ':' && !isspace((unsigned char)first))
			after_key = end - at == strlen(key) && !memcmp(json + at, key, end - at);
		if (first == '"' && dropping) {
			json[kept++] = '0';
		} else {
			memmove(json + kept, json + at, end - at);
			kept += end - at;
		}
	}
	return values > VALUE_LIMIT ? 0 : kept;
}

struct source_map *source_map_parse(char *json, size_t size, const char *location)
{
	/* A byte order mark or a line that guards against inclusion may come first. */
	char *start = memchr(json, '{', size);
	json_t *root = start ? json_loadb(start, json_slim(start, json + size - start), 0, nullptr)
			     : nullptr;
	const json_t *sections = json_object_get(root, "sections"), *section;
	struct source_map *map = must_alloc(sizeof(*map));
	bool valid = sections || section_add(map, root, nullptr, location);
	size_t index;

	json_array_foreach(sections, index, section)
		valid = valid && section_add(map, json_object_get(section, "map"),
					     json_object_get(section, "offset"), location);
	json_decref(root);
	if (valid)
		return map;
	source_map_free(map);
	return nullptr;
}

void source_map_free(struct source_map *map)
{
	if (!map)
		return;
	ARRAY_FOR_EACH(section, &map->sections) {
		json_decref(section->mappings);
		json_decref(section->names);
		ARRAY_FOR_EACH(source, &section->sources)
			free(*source);
		ARRAY_FREE(&section->sources);
		ARRAY_FREE(&section->bookmarks);
	}
	ARRAY_FREE(&map->sections);
	free(map);
}

size_t source_map_size(const struct source_map *map)
{
	return map->size + map->sections.capacity * sizeof(struct section);
}

static bool is_after(const struct segment *segment, uint32_t line, uint32_t column)
{
	return segment->line != line ? segment->line > line : segment->fields[COLUMN] > column;
}

static bool section_find(const struct section *section, uint32_t line, uint32_t column,
			 struct source_origin *origin)
{
	size_t low = 0, high = section->bookmarks.count;
	struct segment found, next;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (is_after(&section->bookmarks.items[middle], line, column))
			high = middle;
		else
			low = middle + 1;
	}
	if (!low)
		return false;
	next = section->bookmarks.items[low - 1];
	do
		found = next;
	while (segment_advance(&next) > 0 && !is_after(&next, line, column));

	if (found.line != line || found.field_count == 1 ||
	    found.fields[SOURCE] >= section->sources.count ||
	    (found.fields[SOURCE_LINE] | found.fields[SOURCE_COLUMN]) > INT32_MAX)
		return false;
	*origin = (struct source_origin){
		.source = section->sources.items[found.fields[SOURCE]],
		.line = found.fields[SOURCE_LINE],
		.column = found.fields[SOURCE_COLUMN],
	};
	if (found.field_count > NAME && found.fields[COLUMN] == column)
		origin->name =
			json_string_value(json_array_get(section->names, found.fields[NAME]));
	return origin->source;
}

bool source_map_find(const struct source_map *map, uint32_t line, uint32_t column,
		     struct source_origin *origin)
{
	for (size_t i = map->sections.count; i--;) {
		const struct section *section = &map->sections.items[i];

		if (section->line < line)
			return section_find(section, line - section->line, column, origin);
		if (section->line == line && section->column <= column)
			return section_find(section, 0, column - section->column, origin);
	}
	return false;
}
