/* Each finding just below and just above its threshold, and each verdict. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "samples.h"
#include "model/findings.h"

#define MIB (1ULL << 20)
#define START 1800000000ULL

static struct snapshot *snapshot;
static struct target *target;

static int set_up(void **)
{
	snapshot = snapshot_new();
	snapshot->start_ns = START * NS_PER_SECOND;
	snapshot->duration_ns = 10 * NS_PER_SECOND;
	target = ARRAY_ADD(&snapshot->targets);
	*target = (struct target){.pool = pool_new(),
				  .pid = 7,
				  .runtime = "v8",
				  .watched_ns = snapshot->duration_ns,
				  .age_ns = snapshot->duration_ns,
				  .cpu_ns = snapshot->duration_ns};
	return 0;
}

static int tear_down(void **)
{
	snapshot_free(snapshot);
	return 0;
}

static const struct place *place(const char *function, uint32_t line)
{
	return pool_place(target->pool,
			  &(struct place){.function = function, .source = "/a.js", .line = line});
}

static struct function_row *add_function(const char *name, uint32_t line, const char *tier)
{
	struct function_row *row = ARRAY_ADD(&target->functions);

	*row = (struct function_row){
		.at = place(name, line), .tier = pool_text(target->pool, tier), .compiles = 1};
	return row;
}

static struct tier_row *add_tier(const char *name, uint64_t ns, uint64_t compiles)
{
	struct tier_row *row = ARRAY_ADD(&target->tiers);

	row->tier = pool_text(target->pool, name);
	histogram_add_samples(&row->time_ns, ns, compiles);
	return row;
}

static struct deopt_row *add_site(const char *reason, uint64_t count, const struct place *frame)
{
	struct deopt_row *row = ARRAY_ADD(&target->deopts);

	*row = (struct deopt_row){.reason = reason, .count = count};
	*ARRAY_ADD(&row->frames) = frame;
	return row;
}

static void expect_none(void)
{
	findings_update(snapshot);
	assert_int_equal(snapshot->findings.count, 0);
}

static void assert_says(const char *text, const char *words)
{
	if (!strstr(text, words))
		fail_msg("\"%s\" lacks \"%s\"", text, words);
}

static void expect(const char *kind, const char *words)
{
	findings_update(snapshot);
	assert_int_equal(snapshot->findings.count, 1);
	assert_string_equal(snapshot->findings.items[0].kind, kind);
	assert_says(snapshot->findings.items[0].message, words);
}

static void expect_verdict(const char *words)
{
	char *verdict;

	findings_update(snapshot);
	verdict = findings_verdict(snapshot, target);
	assert_says(verdict, words);
	free(verdict);
}

static void a_loop_counts_cycles_across_tiers_and_names_its_own_sites(void **)
{
	struct function_row *row;
	struct deopt_row *site;

	add_function("", 50, "maglev")->cycles = 1;
	add_function("", 10, "maglev")->cycles = 5;
	row = add_function("", 10, "turbofan");
	row->cycles = 4;
	row->deopts = 500;
	add_site("of the namesake", 99, place("", 51));
	site = add_site("wrong map", 10, place("inner", 2));
	*ARRAY_ADD(&site->frames) = place("", 12);
	expect_none();
	row->cycles = 5;
	expect("deopt-loop", "Deopts: 10 eager \"wrong map\" in inner (a.js:2), inlined into "
			     "(anonymous) (a.js:12).");
}

static void a_dozen_cycles_amid_a_large_warm_up_are_no_loop(void **)
{
	struct function_row *scan;

	for (uint32_t line = 1; line <= 300; line++)
		add_function("other", line, "maglev")->cycles = 2;
	scan = add_function("scan", 500, "turbofan");
	scan->cycles = 24;
	add_site("wrong map", 9, place("scan", 501));
	expect_none();
	scan->cycles = 25;
	expect("deopt-loop", "25 times");
	for (uint32_t line = 502; line < 514; line++)
		add_site("wrong map", 1, place("scan", line));
	expect_none();
	scan->cycles = 10;
	target->deopts.items[0].count = 10;
	expect("deopt-loop", "10 times");
}

static void rows_without_a_name_make_no_loop(void **)
{
	add_function(nullptr, 0, "turbofan")->cycles = 100;
	expect_none();
}

static void a_storm_may_straddle_a_second(void **)
{
	*ARRAY_ADD(&target->timeline) = (struct second_row){.second = START, .deopts = 500};
	*ARRAY_ADD(&target->timeline) = (struct second_row){.second = START + 2, .deopts = 500};
	add_site("wrong map", 1000, place("f", 3));
	expect_none();
	target->timeline.items[1].second--;
	expect("deopt-storm", "1,000 deopts");
}

static void a_slow_compile_stands_out_from_its_tier(void **)
{
	struct function_row *row;

	add_tier("c2", 100 * NS_PER_MS, 50);
	add_function("bundle", 1, "ignition")->max_ns = 2 * NS_PER_SECOND;
	row = add_function("f", 3, "c2");
	row->max_phase = "regalloc";
	row->max_ns = 999 * NS_PER_MS;
	expect_none();
	row->max_ns = NS_PER_SECOND;
	expect("slow-compile", "regalloc");
	*ARRAY_ADD(&target->in_flight) =
		(struct in_flight_row){row->at, row->tier, "parse", 2 * NS_PER_SECOND, MIB, false};
	expect("slow-compile",
	       "is still being compiled by c2, after 2.00 s and 1.00 MiB, in the phase parse");
}

static void waiting_for_a_cpu_is_neither_slow_nor_cpu_time(void **)
{
	add_tier("c2", 1500 * NS_PER_MS, 1);
	add_function("f", 3, "c2")->max_ns = 1500 * NS_PER_MS;
	expect("slow-compile", "1.50 s");
	*ARRAY_ADD(&target->threads) =
		(struct thread_row){8, "c2", THREAD_COMPILER, NS_PER_SECOND, 4 * NS_PER_SECOND};
	expect_none();
	expect_verdict("about 3.0%");
}

static void only_the_ten_largest_spikes_are_listed(void **)
{
	add_function("f", 1, "c2")->peak_bytes = 128 * MIB - 1;
	expect_none();
	for (uint32_t line = 2; line < 40; line++)
		add_function("f", line, "c2")->peak_bytes = (128 + line * 7 % 38) * MIB;
	findings_update(snapshot);
	assert_int_equal(snapshot->findings.count, 10);
	assert_says(snapshot->findings.items[0].message, "165 MiB");
	assert_says(snapshot->findings.items[9].message, "156 MiB");
}

static void a_failure_that_may_be_retried_is_no_bailout(void **)
{
	struct function_row *row = add_function("f", 1, "turbofan");

	row->failed = 1;
	row->bailout = "too big";
	expect_none();
	row->barred = true;
	expect("bailout", "for good after 1 failed compile: too big");
	row->barred = false;
	row->failed = row->compiles = 3;
	expect("bailout", "has failed all 3 compiles");
	row->failed = row->compiles = 1;
	target->runtime = "usdt";
	expect("bailout", "too big");
}

static void a_backlog_needs_long_waits_and_short_compiles(void **)
{
	struct tier_row *tier = add_tier("c2", 10 * NS_PER_MS, 20);

	histogram_add_samples(&tier->wait_ns, 900 * NS_PER_MS, 10);
	expect_none();
	histogram_add_samples(&tier->wait_ns, 3 * NS_PER_SECOND, 11);
	expect("queue-backlog", "c2");
	histogram_add_samples(&tier->time_ns, 400 * NS_PER_MS, 20);
	expect_none();
}

static void load_that_falls_or_has_stopped_is_warming_up(void **)
{
	target->watched_ns = snapshot->duration_ns = 31 * NS_PER_SECOND;
	for (uint64_t second = 0; second <= 30; second++) {
		expect_none();
		*ARRAY_ADD(&target->timeline) =
			(struct second_row){START + second, 100, 60 * NS_PER_MS, 0};
	}
	expect("not-warming-up", "60.0 ms of each second");
	target->timeline.items[0].compiles = 500;
	expect_none();
	target->timeline.items[0].compiles = 100;
	target->watched_ns = snapshot->duration_ns = 40 * NS_PER_SECOND;
	expect_none();
}

static void throttling_matters_only_with_compiles(void **)
{
	target->throttled_ns = 3 * NS_PER_SECOND;
	expect_none();
	add_tier("maglev", 10 * NS_PER_MS, 50);
	expect("throttled", "3.00 s");
	target->throttled_ns = UNMEASURED;
	expect_none();
}

static void the_jit_is_cleared_only_when_the_threads_agree(void **)
{
	struct thread_row *helper;

	add_tier("maglev", NS_PER_MS, 100);
	expect_verdict(
		"100 ms: 1.0% of the process's 10.0 s of CPU. The threads' CPU times are unknown");
	*ARRAY_ADD(&target->threads) =
		(struct thread_row){7, "main", THREAD_APPLICATION, 9500 * NS_PER_MS, 0};
	expect_verdict("agree: the JIT is not the cause");

	helper = ARRAY_ADD(&target->threads);
	*helper = (struct thread_row){8, "worker", THREAD_HELPER, 6 * NS_PER_SECOND, 0};
	target->cpu_ns += helper->cpu_ns;
	expect_verdict("does not clear the JIT");
	target->age_ns *= 2;
	expect("busy-thread", "Thread 8 (worker)");
	expect_verdict("thread 8 (worker) is busy");
	/* A later interval of a process that was watched from its start. */
	target->earlier_ns = target->watched_ns;
	expect_verdict("went to background threads");
	target->earlier_ns = 0;

	target->cpu_ns -= helper->cpu_ns;
	helper->cpu_ns = 0;
	histogram_free(&target->tiers.items[0].time_ns);
	expect_verdict("thread 7 (main)");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_loop_counts_cycles_across_tiers_and_names_its_own_sites),
		TEST(a_dozen_cycles_amid_a_large_warm_up_are_no_loop),
		TEST(rows_without_a_name_make_no_loop),
		TEST(a_storm_may_straddle_a_second),
		TEST(a_slow_compile_stands_out_from_its_tier),
		TEST(waiting_for_a_cpu_is_neither_slow_nor_cpu_time),
		TEST(only_the_ten_largest_spikes_are_listed),
		TEST(a_failure_that_may_be_retried_is_no_bailout),
		TEST(a_backlog_needs_long_waits_and_short_compiles),
		TEST(load_that_falls_or_has_stopped_is_warming_up),
		TEST(throttling_matters_only_with_compiles),
		TEST(the_jit_is_cleared_only_when_the_threads_agree),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
