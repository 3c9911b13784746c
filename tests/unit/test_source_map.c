/* Source maps and the text of scripts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "runtime/v8/source_map.h"
#include "runtime/v8/source_text.h"
#include "seeded.h"

#define SEGMENTS 1000

static struct source_map *parse(const char *json)
{
	char *copy = must_format("%s", json);
	struct source_map *map = source_map_parse(copy, strlen(copy), "/app/dist/main.js.map");

	free(copy);
	return map;
}

static void vlq_write(FILE *out, int64_t number)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	uint64_t rest = number < 0 ? -number * 2 + 1 : number * 2;

	for (; rest >= 32; rest /= 32)
		fputc(digits[32 + rest % 32], out);
	fputc(digits[rest], out);
}

static void every_segment_of_a_random_map_is_found(void **)
{
	struct {
		uint32_t line, column, source_line;
	} all[SEGMENTS + 1] = {};
	struct source_origin origin;
	struct source_map *map;
	uint64_t seed = 1;
	char *json;
	size_t size;
	FILE *out = open_memstream(&json, &size);

	fputs("{\"sources\": [\"../src/a.ts\"], \"mappings\": \"", out);
	for (int i = 1; i <= SEGMENTS; i++) {
		bool new_line = i == 1 || !random_below(&seed, 20);
		uint32_t step = 2 + random_magnitude(&seed, 12);

		all[i].line = all[i - 1].line + new_line;
		all[i].column = (new_line ? 0 : all[i - 1].column) + step;
		all[i].source_line = random_magnitude(&seed, 24);
		fputc(new_line ? ';' : ',', out);
		vlq_write(out, step);
		vlq_write(out, 0);
		vlq_write(out, (int64_t)all[i].source_line - all[i - 1].source_line);
		vlq_write(out, 0);
	}
	fputs("\"}", out);
	fclose(out);
	map = parse(json);
	for (int i = 1; i <= SEGMENTS; i++) {
		assert_true(source_map_find(map, all[i].line, all[i].column + i % 2, &origin));
		assert_int_equal(origin.line, all[i].source_line);
		assert_string_equal(origin.source, "/app/src/a.ts");
		assert_false(source_map_find(map, all[i].line, 0, &origin));
	}
	source_map_free(map);
	free(json);
}

static void sections_roots_and_prefixes_are_understood(void **)
{
	struct source_map *map = parse(
		"\xef\xbb\xbf)]}'\r\n{\"sections\": [{\"offset\": {\"line\": 2, \"column\": 10},"
		"\"map\": {\"sourceRoot\": \"/my%20src\", \"sources\": [\"a.ts\"], \"names\": "
		"[\"n\"],"
		"\"sourcesContent\" : [\"\\ud800\\\"]\", null], \"mappings\": "
		"\"AACAA,E;AACA\"}}]}");
	struct source_origin origin;

	assert_false(source_map_find(map, 2, 9, &origin));
	assert_true(source_map_find(map, 2, 10, &origin));
	assert_string_equal(origin.source, "/my src/a.ts");
	assert_string_equal(origin.name, "n");
	assert_true(source_map_find(map, 2, 11, &origin));
	assert_null(origin.name);
	assert_false(source_map_find(map, 2, 12, &origin));
	assert_true(source_map_find(map, 3, 0, &origin));
	assert_int_equal(origin.line, 2);
	source_map_free(map);
}

static void malformed_maps_are_refused(void **)
{
	static const char *const malformed[] = {
		"",
		"{}",
		"{\"mappings\": 1}",
		"{\"mappings\": \"AA\"}",
		"{\"mappings\": \"AAAAAA\"}",
		"{\"mappings\": \"g\"}",
		"{\"mappings\": \"A A\"}",
		"{\"mappings\": \"AAAA",
	};

	for (size_t i = 0; i < COUNT_OF(malformed); i++)
		assert_null(parse(malformed[i]));
}

static void assert_comments(const char *source, const char *url, const char *map_url)
{
	struct source_text text;
	struct outline outline;
	char *found[2];

	source_text_from_utf8(&text, source, strlen(source));
	assert_int_equal(source_text_outline(&text, SIZE_MAX, &outline), 0);
	found[0] = source_text_word(&text, outline.url);
	found[1] = source_text_word(&text, outline.map_url);
	assert_string_equal(found[0], url);
	assert_string_equal(found[1], map_url);
	free(found[0]);
	free(found[1]);
	ARRAY_FREE(&outline.line_starts);
	free(text.copy);
}

static void the_last_comment_outside_a_string_counts(void **)
{
	assert_comments(
		"f()//# sourceURL=é𠮷.js \r\n//@ sourceMappingURL=a\n//# sourceMappingURL= b",
		"é𠮷.js", "b");
	assert_comments("write(`//# sourceMappingURL=${name}`);", "", "");
	/* Wherever the border between two chunks falls. */
	for (int spaces = 16350; spaces < 16390; spaces++) {
		char *source = must_format("%*s//# sourceMappingURL=x.map\n", spaces, "");

		assert_comments(source, "", "x.map");
		free(source);
	}
}

static void lines_end_as_in_javascript(void **)
{
	static const char source[] = "a\r\nb\rc\n𠮷\u2028d\u2029\fe\r\u2028";
	static const uint32_t starts[] = {0, 3, 5, 7, 10, 12, 15, 16};
	struct source_text text;
	struct outline outline;

	source_text_from_utf8(&text, source, strlen(source));
	assert_int_not_equal(source_text_outline(&text, COUNT_OF(starts) - 1, &outline), 0);
	assert_int_equal(source_text_outline(&text, COUNT_OF(starts), &outline), 0);
	assert_int_equal(outline.line_starts.count, COUNT_OF(starts));
	assert_memory_equal(outline.line_starts.items, starts, sizeof(starts));
	ARRAY_FREE(&outline.line_starts);
	free(text.copy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_segment_of_a_random_map_is_found),
		cmocka_unit_test(sections_roots_and_prefixes_are_understood),
		cmocka_unit_test(malformed_maps_are_refused),
		cmocka_unit_test(the_last_comment_outside_a_string_counts),
		cmocka_unit_test(lines_end_as_in_javascript),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
