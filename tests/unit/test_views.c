/* Words, safe text, the text report and the live screen, on snapshots that are made up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <curses.h>
#include <locale.h>

#include "model/findings.h"
#include "model/words.h"
#include "samples.h"
#include "seeded.h"
#include "view/live/live.h"
#include "view/safe.h"
#include "view/text.h"

#define HOSTILE "a\033[2J\n\u202e\u202c漢字b"

static void figures_have_three_digits(void **)
{
	assert_string_equal(DURATION(0), "0 ns");
	assert_string_equal(DURATION(999), "999 ns");
	assert_string_equal(DURATION(9996), "10.0 us");
	assert_string_equal(DURATION(999600), "1.00 ms");
	assert_string_equal(DURATION(UNMEASURED), "-");
	assert_string_equal(BYTES(1536), "1.50 KiB");
	assert_string_equal(BYTES(UNMEASURED - 1), "16.0 EiB");
	assert_string_equal(COUNT(1234567), "1,234,567");
	assert_string_equal(PERCENT(1, 100000), "<0.1%");
	assert_string_equal(PERCENT(1, 1), "100%");
	assert_string_equal(PERCENT(1, 0), "-");
}

static void places_follow_source_maps(void **)
{
	struct place original = {.function = "total", .source = "src/a.ts", .line = 7, .column = 3};
	struct place at = {.function = "", .source = "dist/a.js", .line = 1};

	assert_string_equal(PLACE(nullptr), "(unknown)");
	assert_string_equal(PLACE(&at), "(anonymous) (dist/a.js:1)");
	at.original = &original;
	assert_string_equal(PLACE(&at), "total (src/a.ts:7:3)");
	assert_string_equal(SHORT_PLACE(&at), "total (a.ts:7)");
	assert_string_equal(GENERATED_PLACE(&at), "(anonymous) (dist/a.js:1)");
}

/* Frees `actual`. */
static void assert_text(char *actual, const char *expected)
{
	assert_string_equal(actual, expected);
	free(actual);
}

static void text_is_escaped_for_the_locale(void **)
{
	setlocale(LC_CTYPE, "C");
	assert_text(safe_text(HOSTILE), "a\\x1b[2J\\x0a\\u202e\\u202c\\u6f22\\u5b57b");
	assert_text(text_shorten("abcdef", 4, false), "abc~");
	setlocale(LC_CTYPE, "C.UTF-8");
	assert_text(safe_text(HOSTILE), "a\\x1b[2J\\x0a\\u202e\\u202c漢字b");
	assert_text(safe_text("\xc2\x9b\xff\xc0\x80\xe6\xbc"), "\\u009b\\xff\\xc0\\x80\\xe6\\xbc");
	assert_text(text_shorten("漢字漢字", 4, false), "漢…");
	assert_text(text_shorten("漢字漢字", 4, true), "…字");
}

static const struct place *place(struct target *target, const char *function, uint32_t line)
{
	return pool_place(target->pool,
			  &(struct place){.function = function, .source = "a.js", .line = line});
}

static void add_phase(struct target *target, const char *parent, const char *name, uint64_t ms)
{
	struct phase_row *phase = ARRAY_ADD(&target->phases);

	*phase = (struct phase_row){
		.tier = target->tiers.items[0].tier,
		.phase = pool_text(target->pool, name),
		.parent = pool_text(target->pool, parent),
		.self_ns = UNMEASURED,
		.peak_bytes = UNMEASURED,
		.abs_peak_bytes = UNMEASURED,
	};
	histogram_add_samples(&phase->time_ns, ms * NS_PER_MS, 1);
}

static void add_function(struct target *target, const char *name, uint64_t time_ns)
{
	struct function_row row = {
		.at = place(target, name, target->functions.count + 1),
		.tier = target->tiers.items[0].tier,
		.compiles = 1,
		.time_ns = time_ns,
		.max_ns = time_ns,
		.alloc_bytes = time_ns % 3 ? time_ns : UNMEASURED,
	};

	*ARRAY_ADD(&target->functions) = row;
}

static struct target *add_target(struct snapshot *snapshot)
{
	struct target *target = ARRAY_ADD(&snapshot->targets);
	struct tier_row *tier = ARRAY_ADD(&target->tiers);
	struct deopt_row *deopt = ARRAY_ADD(&target->deopts);

	snapshot->duration_ns = 10 * NS_PER_SECOND;
	target->pool = pool_new();
	target->id = snapshot->targets.count;
	target->pid = 100 + (int)target->id;
	target->comm = pool_text(target->pool, HOSTILE);
	target->runtime = pool_text(target->pool, "usdt");
	target->signals[SIGNAL_CODE] = pool_text(target->pool, "it emits none");
	target->cpu_ns = 4 * NS_PER_SECOND;
	*tier = (struct tier_row){.tier = pool_text(target->pool, "fast"), .compiles = 10};
	histogram_add_samples(&tier->time_ns, 100 * NS_PER_MS, 10);
	add_phase(target, nullptr, "front", 300);
	add_phase(target, nullptr, "back", 600);
	add_phase(target, "back", "regalloc", 400);
	add_phase(target, "back", "peephole", 4);
	add_phase(target, "peephole", "fuse", 3);
	add_phase(target, nullptr, "verify", 5);
	add_function(target, HOSTILE, 1000);
	*deopt = (struct deopt_row){.reason = pool_text(target->pool, "wrong type"), .count = 7};
	*ARRAY_ADD(&deopt->frames) = place(target, "inner", 3);
	*ARRAY_ADD(&deopt->frames) = place(target, "outer", 9);
	*ARRAY_ADD(&target->timeline) = (struct second_row){.second = 2, .compile_ns = 5};
	return target;
}

/* Squeezes runs of spaces within a line, but keeps its indent. Free the result. */
static char *squeezed(char *text)
{
	bool in_indent = true;
	char *out = text;

	for (const char *in = text; *in; in++) {
		in_indent = *in == '\n' || (in_indent && *in == ' ');
		if (*in != ' ' || in_indent || in[1] != ' ')
			*out++ = *in;
	}
	*out = '\0';
	return text;
}

/* Frees the snapshot, and checks that its report has each of the texts. */
static void assert_report_has(struct snapshot *snapshot, const char *const *texts)
{
	char *report;
	size_t size;
	FILE *out = open_memstream(&report, &size);

	findings_update(snapshot);
	text_report(snapshot, out);
	fclose(out);
	assert_null(strchr(report, '\033'));
	for (squeezed(report); *texts; texts++)
		if (!strstr(report, *texts))
			fail_msg("no \"%s\" in:\n%s", *texts, report);
	free(report);
	snapshot_free(snapshot);
}

static void phases_nest_and_tiny_ones_fold(void **)
{
	struct snapshot *snapshot = snapshot_new();

	add_target(snapshot);
	snapshot_add_loss(snapshot, "function_limit", 1200);
	assert_report_has(snapshot,
			  (const char *[]){"PHASE COUNT TOTAL SHARE P50 P99 MAX\n"
					   "fast 10 1.00 s 100% 100 ms 100 ms 100 ms\n"
					   "  back 1 600 ms 60.0% 600 ms 600 ms 600 ms\n"
					   "    regalloc 1 400 ms 40.0% 400 ms 400 ms 400 ms\n"
					   "  front 1 300 ms 30.0% 300 ms 300 ms 300 ms\n"
					   "  (3 phases under 1%) - 9.00 ms 0.9% - - -\n"
					   "  (in no phase) - 95.0 ms 9.5% - - -\n",
					   "Unavailable: code (it emits none)",
					   "at inner (a.js:3)\n", "inlined into outer (a.js:9)\n",
					   "1,200", nullptr});
}

static void each_phase_shows_once_whatever_its_parents(void **)
{
	struct snapshot *snapshot = snapshot_new();
	struct target *target = add_target(snapshot);

	add_phase(target, "front", "front", 200);
	add_phase(target, "not ended", "inside", 50);
	add_phase(target, "ping", "pong", 40);
	add_phase(target, "pong", "ping", 30);
	assert_report_has(snapshot,
			  (const char *[]){"\n   *front 1 200 ms", "\n  not ended > inside 1",
					   "\n *ping > pong 1", "\n    ping 1 30.0 ms", nullptr});
}

static void processes_of_a_runtime_are_added_up(void **)
{
	struct snapshot *snapshot = snapshot_new();

	for (int i = 0; i < 30; i++)
		add_target(snapshot);
	assert_report_has(snapshot,
			  (const char *[]){"Processes by compile time (20 of 30)",
					   "\nfast 300 30.0 s 100%", "210 eager wrong type",
					   "and 29 more: code (it emits none)", nullptr});
}

static void a_name_that_is_cut_keeps_what_tells_it_apart(void **)
{
	static const char *const cuts[][2] = {
		{"java.util.HashMap::get", "…shMap::get"},
		{"java.util.List::add", "…List::add "},
		{"parseExpression", "parseExpre…"},
		{"parse (main.js:100)", "parse      "},
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	for (size_t i = 0; i < COUNT_OF(cuts); i++) {
		struct table table = {.columns = {{.title = "F", .type = COLUMN_NAME}}};
		struct page page = {.width = 11};

		table_add(&table, cuts[i]);
		table_draw(&table, &page, -1);
		assert_string_equal(page.lines.items[1].spans.items[0].text, cuts[i][1]);
		table_clear(&table);
		page_free(&page);
	}
}

static void texts_give_way_before_the_last_column_is_lost(void **)
{
	struct table table = {.columns = {{.title = "N"},
					  {.title = "F", .type = COLUMN_TEXT, .least = 20},
					  {.title = "L", .type = COLUMN_PATH, .least = 20}}};
	struct page page = {.width = 26};

	setlocale(LC_CTYPE, "C.UTF-8");
	table_add(&table, (const char *[]){"12", "parseExpression", "/srv/library/a.js:7"});
	table_draw(&table, &page, -1);
	assert_string_equal(page.lines.items[1].spans.items[2].text, "parseExpr…");
	assert_string_equal(page.lines.items[1].spans.items[4].text, "…a.js:7   ");
	table_clear(&table);
	page_free(&page);
}

static void a_sum_of_processes_does_not_show_the_maximum_of_only_one(void **)
{
	struct snapshot *snapshot = snapshot_new();
	struct scope scope;

	add_target(snapshot);
	add_target(snapshot)->functions.items[0].max_ns = UNMEASURED;
	scope_init(&scope, snapshot, 0, true);
	assert_int_equal(scope.runtimes.items[0]->functions.count, 1);
	assert_int_equal(scope.runtimes.items[0]->functions.items[0].max_ns, UNMEASURED);
	scope_free(&scope);
	snapshot_free(snapshot);
}

static void a_selection_equals_that_part_of_a_full_sort(void **)
{
	struct snapshot *snapshot = snapshot_new();
	struct target *target = add_target(snapshot);
	uint64_t seed = 1;
	struct scope scope;

	for (int i = 0; i < 500; i++)
		add_function(target, COUNT(random_below(&seed, 99)), random_below(&seed, 40));
	scope_init(&scope, snapshot, 0, false);
	for (int round = 0; round < 200; round++) {
		struct query query = {(int)random_below(&seed, 12), .reversed = round & 1};
		size_t first = random_below(&seed, 501), count, position;
		struct listing part, whole;

		listing_init(&part, &function_sheet, &scope, query);
		listing_init(&whole, &function_sheet, &scope, query);
		qsort_r(whole.entries.items, whole.entries.count, sizeof(struct entry),
			listing_compare, &whole);
		count = listing_sort(&part, first, 1 + random_below(&seed, 50));
		assert_true(count > 0);
		for (size_t i = first; i < first + count; i++)
			assert_ptr_equal(part.entries.items[i].row, whole.entries.items[i].row);
		assert_true(listing_position(&part, whole.entries.items[first].id, &position));
		assert_int_equal(position, first);
		listing_free(&part);
		listing_free(&whole);
	}
	scope_free(&scope);
	snapshot_free(snapshot);
}

static void assert_fits(struct live *live, int width, int height)
{
	struct page page = {.width = width};

	live_draw(live, &page, height);
	assert_int_equal(page.lines.count, height);
	ARRAY_FOR_EACH(line, &page.lines) {
		int used = 0;

		ARRAY_FOR_EACH(span, &line->spans) {
			used += text_width(span->text);
			for (const char *byte = span->text; *byte; byte++)
				assert_in_range((uint8_t)*byte, ' ', locale_is_utf8() ? 0xff : '~');
		}
		assert_in_range(used, 0, width);
	}
	page_free(&page);
}

static void any_keys_fit_any_terminal(void **)
{
	static const int keys[] = {
		'1', '2', '3',	'4',	       '5',	 '6',	   '7',	   '\n',    '\n',
		27,  27,  '/',	'a',	       'i',	 'o',	   'v',	   '?',	    '<',
		'>', 'r', 0xe6, KEY_BACKSPACE, KEY_DOWN, KEY_DOWN, KEY_UP, KEY_END, KEY_PPAGE};
	struct snapshot *snapshots[] = {snapshot_new(), snapshot_new(), snapshot_new()};
	uint64_t seed = 2;
	struct live live;

	add_target(snapshots[1]);
	add_target(snapshots[2]);
	add_target(snapshots[2])->functions.items[0].cycles = 50;
	findings_update(snapshots[2]);
	live_init(&live);
	for (int round = 0; round < 3000; round++) {
		if (round % 20 == 0) {
			setlocale(LC_CTYPE, round % 40 ? "C" : "C.UTF-8");
			live.totals = snapshots[random_below(&seed, 3)];
			live.interval = snapshots[random_below(&seed, 3)];
		}
		assert_fits(&live, 1 + (int)random_below(&seed, 210),
			    1 + (int)random_below(&seed, 70));
		assert_true(live_key(&live, keys[random_below(&seed, COUNT_OF(keys))]));
	}
	for (size_t i = 0; i < COUNT_OF(snapshots); i++)
		snapshot_free(snapshots[i]);
}

static void the_cursor_stays_with_its_row(void **)
{
	struct snapshot *snapshot = snapshot_new();
	struct target *target = add_target(snapshot);
	struct live live;

	add_function(target, "chosen", 900);
	live_init(&live);
	live.totals = live.interval = snapshot;
	live_key(&live, '3');
	live_key(&live, KEY_DOWN);
	assert_fits(&live, 80, 24);
	add_function(target, "newcomer", 5000);
	assert_fits(&live, 80, 24);
	assert_int_equal(live.screens[live.current].cursor, 2);
	snapshot_free(snapshot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(figures_have_three_digits),
		cmocka_unit_test(places_follow_source_maps),
		cmocka_unit_test(text_is_escaped_for_the_locale),
		cmocka_unit_test(phases_nest_and_tiny_ones_fold),
		cmocka_unit_test(each_phase_shows_once_whatever_its_parents),
		cmocka_unit_test(processes_of_a_runtime_are_added_up),
		cmocka_unit_test(a_name_that_is_cut_keeps_what_tells_it_apart),
		cmocka_unit_test(texts_give_way_before_the_last_column_is_lost),
		cmocka_unit_test(a_sum_of_processes_does_not_show_the_maximum_of_only_one),
		cmocka_unit_test(a_selection_equals_that_part_of_a_full_sort),
		cmocka_unit_test(any_keys_fit_any_terminal),
		cmocka_unit_test(the_cursor_stays_with_its_row),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
