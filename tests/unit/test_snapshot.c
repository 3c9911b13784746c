/* Pools, and seeded runs that are cut into intervals, saved, loaded and added up again. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <stdio.h>

#include "samples.h"
#include "seeded.h"
#include "model/recording.h"
#include "model/rows.h"

#define REPLACED "\xef\xbf\xbd"

static const char *random_name(uint64_t *seed, struct pool *pool, const char *prefix,
			       uint64_t names)
{
	char name[64];

	snprintf(name, sizeof(name), "%s\"\x1b\xc3\xa9%d", prefix, (int)random_below(seed, names));
	return pool_text(pool, name);
}

static const struct place *random_place(uint64_t *seed, struct pool *pool, uint64_t names)
{
	struct place original = {"main", "a.ts", 7, 2, nullptr, 0};
	struct place place = {
		.function = random_name(seed, pool, "f", names), .source = "a.js", .line = 3};

	place.original = random_below(seed, 2) ? &original : nullptr;
	return random_below(seed, 20) ? pool_place(pool, &place) : nullptr;
}

/* Adds the rows of one compile and one deopt, as the collector might read them. */
static void add_event(uint64_t *seed, struct target *target, uint64_t names)
{
	const struct place *at = random_place(seed, target->pool, names);
	const char *tier = random_name(seed, target->pool, "tier", names / 8 + 1);
	const char *phase = random_name(seed, target->pool, "phase", names);
	uint64_t ns = random_magnitude(seed, 20), bytes = random_magnitude(seed, 16);
	struct deopt_row *deopt = ARRAY_ADD(&target->deopts);

	*ARRAY_ADD(&target->tiers) = (struct tier_row){.tier = tier,
						       .compiles = 1,
						       .osr = ns & 1,
						       .failed = UNMEASURED,
						       .time_ns = histogram_of(&ns, 1),
						       .peak_bytes = histogram_of(&bytes, 1)};
	*ARRAY_ADD(&target->phases) = (struct phase_row){
		.tier = tier,
		.phase = phase,
		.time_ns = histogram_of(&ns, 1),
		.self_ns = ns,
		.peak_bytes = bytes,
		.abs_peak_bytes = UNMEASURED,
		.slowest = pool_place(target->pool, &(struct place){.function = "", .line = ns})};
	*ARRAY_ADD(&target->functions) = (struct function_row){.at = at,
							       .tier = tier,
							       .compiles = 1,
							       .time_ns = ns,
							       .max_ns = ns,
							       .max_phase = phase,
							       .alloc_bytes = UNMEASURED,
							       .peak_bytes = bytes,
							       .peak_phase = phase,
							       .deopts = 1,
							       .bailout = bytes ? nullptr : phase,
							       .barred = !ns};
	*ARRAY_ADD(&target->code) = (struct code_row){tier, phase, 1, bytes};
	*ARRAY_ADD(&target->timeline) =
		(struct second_row){target->watched_ns / NS_PER_SECOND, 1, ns, 1};
	deopt->kind = random_below(seed, DEOPT_KIND_COUNT);
	deopt->reason = tier;
	deopt->count = 1;
	for (uint64_t frames = random_below(seed, 3); frames; frames--)
		*ARRAY_ADD(&deopt->frames) = at;
}

static struct target *add_target(struct snapshot *snapshot)
{
	struct target *target = ARRAY_ADD(&snapshot->targets);

	*target = (struct target){.pool = pool_new(),
				  .id = snapshot->targets.count,
				  .pid = 100 + (int)snapshot->targets.count,
				  .comm = "toy",
				  .runtime = "usdt",
				  .signals[SIGNAL_CODE] = "not asked for",
				  .throttled_ns = UNMEASURED};
	return target;
}

static struct snapshot *copy_of(const struct snapshot *snapshot)
{
	return snapshot_subtract(snapshot, &(struct snapshot){});
}

static void run_an_interval(uint64_t *seed, struct snapshot *run)
{
	uint64_t ns = 1 + random_below(seed, NS_PER_SECOND);

	if (!run->targets.count || !random_below(seed, 8))
		add_target(run);
	ARRAY_FOR_EACH(target, &run->targets) {
		for (uint64_t events = random_magnitude(seed, 5); events; events--)
			add_event(seed, target, 12);
		target_join_rows(target, JOIN_INTERVALS);
		target->age_ns = target->watched_ns += ns;
		target->cpu_ns += ns / 2;
		target->code_cache = (struct code_cache){ns, NS_PER_SECOND, 0, false};
		target->in_flight.count = 0;
		*ARRAY_ADD(&target->in_flight) =
			(struct in_flight_row){.tier = "top", .elapsed_ns = ns};
	}
	run->duration_ns += ns;
	run->probe_hits += ns % 100;
	snapshot_add_loss(run, "ring", random_below(seed, 2));
}

/* Free the result. */
static char *json_of(const struct snapshot *snapshot)
{
	char *text;
	size_t length;
	FILE *file = open_memstream(&text, &length);

	assert_int_equal(recording_write(snapshot, file, false), 0);
	fclose(file);
	return text;
}

static void assert_file_holds(FILE *file, const struct snapshot *expected)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Stream): a test that has no file fails here */
	char *path = must_format("/proc/self/fd/%d", fileno(file));
	struct snapshot *loaded;
	char *wanted = json_of(expected);
	char *got;

	assert_int_equal(recording_load((const char *[]){path}, 1, &loaded), 0);
	loaded->findings.count = 0;
	got = json_of(loaded);
	assert_string_equal(got, wanted);
	free(got);
	free(wanted);
	free(path);
	snapshot_free(loaded);
	fclose(file);
}

static void intervals_in_a_file_add_up_to_the_totals(void **)
{
	for (uint64_t round = 0; round < 10; round++) {
		struct snapshot *run = snapshot_new();
		FILE *intervals = tmpfile();
		uint64_t seed = round << 32;

		run->start_ns = 1800000000 * NS_PER_SECOND + round;
		for (int i = 0; i < 20; i++) {
			struct snapshot *earlier = copy_of(run);
			struct snapshot *interval;
			FILE *alone = tmpfile();

			run_an_interval(&seed, run);
			interval = snapshot_subtract(run, earlier);
			assert_int_equal(recording_write(interval, intervals, true), 0);
			assert_int_equal(recording_write(interval, alone, false), 0);
			assert_file_holds(alone, interval);
			snapshot_free(interval);
			snapshot_free(earlier);
		}
		assert_file_holds(intervals, run);
		snapshot_free(run);
	}
}

static void a_maximum_that_one_process_does_not_know_is_unknown_in_a_merge(void **)
{
	struct snapshot *snapshot = snapshot_new();
	struct target merged = {};

	for (int i = 0; i < 3; i++) {
		struct target *target = add_target(snapshot);

		*ARRAY_ADD(&target->functions) =
			(struct function_row){.compiles = 1,
					      .time_ns = i == 1 ? 90 : 10,
					      .max_ns = i == 1 ? UNMEASURED : 10};
		target_append(&merged, target);
	}
	target_join_rows(&merged, JOIN_PROCESSES);
	assert_int_equal(merged.functions.items[0].time_ns, 110);
	assert_int_equal(merged.functions.items[0].max_ns, UNMEASURED);
	target_free(&merged);
	snapshot_free(snapshot);
}

static void copies_of_a_function_have_the_cycles_of_the_worst(void **)
{
	struct snapshot *snapshot = snapshot_new();
	struct target *target = add_target(snapshot);

	for (int i = 0; i < 10; i++)
		*ARRAY_ADD(&target->functions) =
			(struct function_row){.compiles = 3, .cycles = i == 4 ? 2 : 1};
	target_join_rows(target, JOIN_COPIES);
	assert_int_equal(target->functions.items[0].compiles, 30);
	assert_int_equal(target->functions.items[0].cycles, 2);
	snapshot_free(snapshot);
}

static void an_interval_is_right_in_any_order_of_rows(void **)
{
	for (uint64_t seed = 0, round = 0; round < 200; round++) {
		struct snapshot *later = snapshot_new(), *earlier, *interval;
		struct target *target = add_target(later);
		uint64_t old = random_below(&seed, 12), all = old + random_below(&seed, 4);
		struct thread_row *rows;

		for (uint64_t tid = 0; tid < old; tid++)
			*ARRAY_ADD(&target->threads) =
				(struct thread_row){.tid = (int)tid, .cpu_ns = 100 * tid};
		earlier = copy_of(later);
		for (uint64_t tid = old; tid < all; tid++)
			ARRAY_ADD(&target->threads)->tid = (int)tid;
		rows = target->threads.items;
		for (uint64_t swaps = all ? round % 4 : 0; swaps; swaps--) {
			uint64_t a = random_below(&seed, all), b = random_below(&seed, all);
			struct thread_row row = rows[a];

			rows[a] = rows[b];
			rows[b] = row;
		}
		ARRAY_FOR_EACH(row, &target->threads)
			row->cpu_ns += 7;
		interval = snapshot_subtract(later, earlier);
		assert_int_equal(interval->targets.items[0].threads.count, all);
		ARRAY_FOR_EACH(row, &interval->targets.items[0].threads)
			assert_int_equal(row->cpu_ns, 7);
		snapshot_free(interval);
		snapshot_free(earlier);
		snapshot_free(later);
	}
}

static void folding_keeps_totals_and_stays_bounded(void **)
{
	uint64_t seed = 4, compiles = 0, phases = 0, deopts = 0;
	struct target others = {};

	for (int i = 0; i < 30; i++) {
		struct snapshot *snapshot = snapshot_new();
		struct target *exited = add_target(snapshot);

		for (int event = 0; event < 100; event++)
			add_event(&seed, exited, 1000000);
		target_fold(&others, exited);
		snapshot_free(snapshot);
	}
	ARRAY_FOR_EACH(row, &others.tiers)
		compiles += row->compiles;
	ARRAY_FOR_EACH(row, &others.phases)
		phases += row->time_ns.count;
	ARRAY_FOR_EACH(row, &others.deopts)
		deopts += row->count;
	assert_int_equal(compiles, 3000);
	assert_int_equal(phases, 3000);
	assert_int_equal(deopts, 3000);
	FOR_EACH_TABLE(table)
		assert_in_range(rows_of(&others, table)->count, 0, 1100);
	target_free(&others);
}

static void a_pool_repairs_text_and_keeps_it_once(void **)
{
	struct pool *pool = pool_new();

	assert_string_equal(pool_text(pool, "a\xe2\x82\xac\xf0\x9f\x98\x80"),
			    "a\xe2\x82\xac\xf0\x9f\x98\x80");
	assert_string_equal(pool_text_n(pool, "a\xe2\x82\xac", 2), "a" REPLACED);
	assert_string_equal(pool_text(pool, "\xc0\x80"), REPLACED REPLACED);
	assert_string_equal(pool_text(pool, "\xed\xa0\x80z"), REPLACED REPLACED REPLACED "z");
	assert_string_equal(pool_text(pool, "\xf4\x90\x80\x80"),
			    REPLACED REPLACED REPLACED REPLACED);
	assert_ptr_equal(pool_text(pool, "x\xff"), pool_text(pool, "x\xfe"));
	assert_ptr_equal(pool_text_n(pool, "ab\0cd", 5), pool_text_n(pool, "abc", 2));
	assert_ptr_equal(pool_text(pool, ""), pool_text_n(pool, "a", 0));
	pool_unref(pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_in_a_file_add_up_to_the_totals),
		cmocka_unit_test(a_maximum_that_one_process_does_not_know_is_unknown_in_a_merge),
		cmocka_unit_test(copies_of_a_function_have_the_cycles_of_the_worst),
		cmocka_unit_test(an_interval_is_right_in_any_order_of_rows),
		cmocka_unit_test(folding_keeps_totals_and_stays_bounded),
		cmocka_unit_test(a_pool_repairs_text_and_keeps_it_once),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
