#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <cmocka.h>

#include "view/prometheus.h"

struct fixture {
	struct prometheus *metrics;
	struct snapshot *snapshot;
	struct target *target;
	char *text;
};

static int start(void **state)
{
	struct fixture *f = must_alloc(sizeof(*f));

	f->metrics = prometheus_new();
	f->snapshot = snapshot_new();
	f->target = ARRAY_ADD(&f->snapshot->targets);
	*f->target =
		(struct target){.pool = pool_new(), .pid = 9, .comm = "toy", .runtime = "usdt"};
	*state = f;
	return 0;
}

static int finish(void **state)
{
	struct fixture *f = *state;

	prometheus_free(f->metrics);
	snapshot_free(f->snapshot);
	free(f->text);
	free(f);
	return 0;
}

static void scrape(struct fixture *f)
{
	size_t size;
	FILE *out;

	free(f->text);
	out = open_memstream(&f->text, &size);
	prometheus_write(f->metrics, f->snapshot, out);
	fclose(out);
}

static int occurrences(const char *text, const char *part)
{
	int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

#define assert_line(f, line) assert_int_equal(occurrences((f)->text, "\njitsnoop_" line "\n"), 1)

static struct tier_row *add_tier(struct fixture *f, const char *name, uint64_t compiles)
{
	struct tier_row *row = ARRAY_ADD(&f->target->tiers);

	*row = (struct tier_row){.tier = pool_text(f->target->pool, name), .compiles = compiles};
	return row;
}

static void bounds_are_inclusive_and_in_base_units(void **state)
{
	const uint64_t samples[] = {0, 1024, 1025, 4096, 1ULL << 34, (1ULL << 34) + 1};
	struct fixture *f = *state;
	uint64_t buckets[BUCKET_COUNT] = {};

	for (size_t i = 0; i < COUNT_OF(samples); i++)
		buckets[bucket_of(samples[i])]++;
	histogram_set(&add_tier(f, "t", 6)->time_ns, buckets, 1500000001, 0, samples[5]);
	scrape(f);
#define DURATION(suffix) "compile_duration_seconds_" suffix "{runtime=\"usdt\",tier=\"t\""
	assert_line(f, DURATION("bucket") ",le=\"0.000001024\"} 2");
	assert_line(f, DURATION("bucket") ",le=\"0.000004096\"} 4");
	assert_line(f, DURATION("bucket") ",le=\"4.294967296\"} 4");
	assert_line(f, DURATION("bucket") ",le=\"17.179869184\"} 5");
	assert_line(f, DURATION("bucket") ",le=\"+Inf\"} 6");
	assert_line(f, DURATION("count") "} 6");
	assert_line(f, DURATION("sum") "} 1.500000001");
}

static void what_is_not_measured_has_no_series(void **state)
{
	struct fixture *f = *state;

	add_tier(f, "t", 1)->osr = UNMEASURED;
	f->target->signals[SIGNAL_COMPILES] = "stripped";
	scrape(f);
	assert_null(strstr(f->text, "jitsnoop_osr_compiles_total"));
	assert_null(strstr(f->text, "jitsnoop_code_bytes_total"));
	assert_null(strstr(f->text, "jitsnoop_compile_alloc_bytes"));
	assert_null(strstr(f->text, "jitsnoop_compiles_in_flight"));
	assert_line(f, "targets_without_signal{runtime=\"usdt\",signal=\"compiles\"} 1");
}

static void an_exit_keeps_counters_and_ends_gauges(void **state)
{
	struct fixture *f = *state;
	struct tier_row *tier = add_tier(f, "t", 5);

	ARRAY_ADD(&f->target->in_flight)->elapsed_ns = 3 * NS_PER_SECOND;
	ARRAY_ADD(&f->target->in_flight)->elapsed_ns = 2 * NS_PER_SECOND;
	*ARRAY_ADD(&f->snapshot->findings) =
		(struct finding){.kind = "bailout", .target = f->snapshot->targets.items};
	scrape(f);
	scrape(f);
	assert_line(f, "compiles_total{runtime=\"usdt\",tier=\"t\"} 5");
	assert_line(f, "oldest_compile_age_seconds{runtime=\"usdt\"} 3.000000000");
	assert_line(f, "findings{runtime=\"usdt\",kind=\"bailout\",command=\"toy\"} 1");

	tier->compiles = 7;
	f->target->exited = true;
	prometheus_retire(f->metrics, f->target);
	scrape(f);
	assert_line(f, "compiles_total{runtime=\"usdt\",tier=\"t\"} 7");
	assert_null(strstr(f->text, "jitsnoop_findings"));
	assert_null(strstr(f->text, "jitsnoop_oldest"));

	f->target->exited = false;
	scrape(f);
	assert_line(f, "compiles_total{runtime=\"usdt\",tier=\"t\"} 14");
}

static void a_late_name_makes_no_counter_fall(void **state)
{
	struct fixture *f = *state;
	struct tier_row *tier = add_tier(f, "(unknown)", 1);

	scrape(f);
	tier->tier = "t";
	scrape(f);
	assert_line(f, "compiles_total{runtime=\"usdt\",tier=\"(unknown)\"} 1");
}

static void labels_are_bounded_for_each_runtime(void **state)
{
	struct fixture *f = *state;
	struct tier_row *tier = add_tier(f, "", 1);
	char name[16];

	tier->tier = name;
	for (int process = 0; process < 5000; process++) {
		snprintf(name, sizeof(name), "t%d", process);
		prometheus_retire(f->metrics, f->target);
	}
	f->target->runtime = "v8";
	scrape(f);
	assert_int_equal(occurrences(f->text, "jitsnoop_compiles_total{runtime=\"usdt\""), 17);
	assert_line(f, "compiles_total{runtime=\"usdt\",tier=\"other\"} 4984");
	assert_line(f, "compiles_total{runtime=\"v8\",tier=\"t4999\"} 1");
}

static void a_name_stays_text(void **state)
{
	struct fixture *f = *state;
	char name[4001] = "x";

	add_tier(f, "a\"\\\n\x1b\xff", 1);
	add_tier(f, "a\"\\\n\xc2\x9b\xfe", 2);
	for (size_t i = 1; i + 3 < sizeof(name); i += 3)
		snprintf(name + i, 4, "€");
	add_tier(f, name, 4);
	scrape(f);
	assert_line(f, "compiles_total{runtime=\"usdt\",tier=\"a\\\"\\\\\\n?\xef\xbf\xbd\"} 3");
	assert_int_equal(occurrences(f->text, "€\"} 4\n"), 1);
	assert_in_range(strlen(f->text), 1, sizeof(name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(bounds_are_inclusive_and_in_base_units, start,
						finish),
		cmocka_unit_test_setup_teardown(what_is_not_measured_has_no_series, start, finish),
		cmocka_unit_test_setup_teardown(an_exit_keeps_counters_and_ends_gauges, start,
						finish),
		cmocka_unit_test_setup_teardown(a_late_name_makes_no_counter_fall, start, finish),
		cmocka_unit_test_setup_teardown(labels_are_bounded_for_each_runtime, start, finish),
		cmocka_unit_test_setup_teardown(a_name_stays_text, start, finish),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
