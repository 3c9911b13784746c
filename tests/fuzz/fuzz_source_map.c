/* The input is a source map, a URL and the text of a script. */
#include <string.h>

#include "runtime/v8/source_map.h"
#include "runtime/v8/source_text.h"
#include "runtime/v8/url.h"

static void try_map(char *json, size_t size)
{
	struct source_map *map = source_map_parse(json, size, "/app/main.js.map");
	struct source_origin origin;

	for (uint32_t i = 0; map && i < 32; i++)
		if (source_map_find(map, i / 8, i % 8 * 3, &origin) && !origin.source)
			abort();
	source_map_free(map);
}

static void try_text(const char *bytes, size_t size)
{
	struct source_text text;
	struct outline outline;
	uint32_t line, column;
	char *url;

	source_text_from_utf8(&text, bytes, size);
	if (source_text_outline(&text, SIZE_MAX, &outline))
		abort();
	outline_locate(&outline, text.length, &line, &column);
	url = source_text_word(&text, outline.map_url);
	if (!url || line + 1UL != outline.line_starts.count)
		abort();
	source_text_find_name(&text, text.length, "a");
	free(url_resolve("/app/main.js", url));
	if (data_url_decode(url, &size))
		try_map(url, size);
	free(url);
	ARRAY_FREE(&outline.line_starts);
	free(text.copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *copy = must_alloc(size + 1);

	memcpy(copy, data, size);
	try_text(copy, size);
	try_map(copy, size);
	free(copy);
	return 0;
}
