/* Source maps (ECMA-426), with or without sections. */
#ifndef JITSNOOP_V8_SOURCE_MAP_H
#define JITSNOOP_V8_SOURCE_MAP_H

#include <stddef.h>
#include <stdint.h>

#define SOURCE_MAP_SIZE_LIMIT (64 << 20)

struct source_map;

/* Its texts last as long as the map. Lines and columns count from 0. */
struct source_origin {
	const char *source;
	uint32_t line;
	uint32_t column;
	const char *name; /* of the identifier that starts at that very place, or nullptr */
};

/*
 * nullptr if it is no valid map. It overwrites `json`. Relative sources are taken to lie beside the
 * file `location`, which may be nullptr.
 */
struct source_map *source_map_parse(char *json, size_t size, const char *location);
void source_map_free(struct source_map *map);
/* About how much memory it takes. */
size_t source_map_size(const struct source_map *map);

/* False if nothing up to that column of the generated line has an origin. */
bool source_map_find(const struct source_map *map, uint32_t line, uint32_t column,
		     struct source_origin *origin);

#endif
