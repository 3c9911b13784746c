/* The timeline, from events that are made up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "seeded.h"
#include "view/trace/trace.h"

struct slice {
	const char *name;
	json_int_t tid;
	long long start_ns;
	long long end_ns;
};

struct run {
	char *text;
	size_t size;
	FILE *out;
	struct trace *trace;
	struct trace_counts counts;
	json_t *file;
	ARRAY(struct slice) slices;
};

static int start_run(void **state)
{
	struct run *run = *state = must_alloc(sizeof(*run));

	run->out = open_memstream(&run->text, &run->size);
	run->trace = trace_new(run->out, 0);
	return 0;
}

static int free_run(void **state)
{
	struct run *run = *state;

	json_decref(run->file);
	ARRAY_FREE(&run->slices);
	free(run->text);
	free(run);
	return 0;
}

/* A phase; or without a name, a stretch of work. */
static void add(struct run *run, uint64_t compile, int tid, const char *phase, uint64_t start_ns,
		uint64_t end_ns, bool ends)
{
	trace_add(run->trace, &(struct event){
				      .type = phase ? EVENT_PHASE : EVENT_WORK,
				      .pid = 1,
				      .tid = tid,
				      .comm = "toy",
				      .start_ns = start_ns,
				      .duration_ns = end_ns - start_ns,
				      .compile = compile,
				      .tier = "fast",
				      .phase = phase,
				      .ends_compile = ends,
			      });
}

static long long nanoseconds(const json_t *record, const char *key)
{
	return llround(json_number_value(json_object_get(record, key)) * 1000);
}

static void finish(struct run *run, const struct snapshot *totals)
{
	json_t *record;
	size_t index;

	run->counts = trace_finish(run->trace, totals);
	trace_free(run->trace);
	fclose(run->out);
	run->file = json_loads(run->text, 0, nullptr);
	assert_non_null(run->file);
	json_array_foreach(json_object_get(run->file, "traceEvents"), index, record)
		if (json_object_get(record, "dur"))
			*ARRAY_ADD(&run->slices) = (struct slice){
				json_string_value(json_object_get(record, "name")),
				json_integer_value(json_object_get(record, "tid")),
				nanoseconds(record, "ts"),
				nanoseconds(record, "ts") + nanoseconds(record, "dur"),
			};
}

static void assert_slice(const struct run *run, struct slice wanted)
{
	ARRAY_FOR_EACH(slice, &run->slices)
		if (!strcmp(slice->name, wanted.name) && slice->tid == wanted.tid &&
		    slice->start_ns == wanted.start_ns && slice->end_ns == wanted.end_ns)
			return;
	fail_msg("no %s from %lld in %s", wanted.name, wanted.start_ns, run->text);
}

static void a_phase_across_a_pause_is_drawn_on_both_threads(void **state)
{
	struct run *run = *state;

	add(run, 1, 10, "parse", 130, 150, false);
	add(run, 1, 10, nullptr, 100, 200, false);
	add(run, 1, 11, "build", 1000 - 80, 1040, false);
	add(run, 1, 11, nullptr, 1000, 1100, true);
	finish(run, &(struct snapshot){});
	assert_int_equal(run->slices.count, 5);
	assert_slice(run, (struct slice){"build", 10, 120, 200});
	assert_slice(run, (struct slice){"parse", 10, 130, 150});
	assert_slice(run, (struct slice){"build", 11, 1000, 1040});
}

static void an_inner_compile_stays_on_its_thread_and_a_crossing_one_moves(void **state)
{
	struct run *run = *state;

	add(run, 2, 10, nullptr, 120, 130, true);
	add(run, 1, 10, "inline", 110, 140, false);
	add(run, 1, 10, nullptr, 100, 200, true);
	add(run, 3, 10, nullptr, 190, 300, true);
	finish(run, &(struct snapshot){});
	assert_slice(run, (struct slice){"fast (unknown)", 10, 100, 200});
	assert_slice(run, (struct slice){"fast (unknown)", 10, 120, 130});
	assert_slice(run, (struct slice){"fast (unknown)", 10 + (1 << 22), 190, 300});
}

static void a_compile_grows_over_an_inner_one_that_sticks_out_a_little(void **state)
{
	struct run *run = *state;

	add(run, 2, 10, nullptr, 997, 2004, true);
	add(run, 1, 10, "across", 1001, 2000, false);
	add(run, 1, 10, nullptr, 1000, 2000, true);
	finish(run, &(struct snapshot){});
	assert_int_equal(run->slices.count, 3);
	ARRAY_FOR_EACH(slice, &run->slices)
		assert_int_equal(slice->tid, 10);
	assert_slice(run, (struct slice){"across", 10, 997, 2004});
}

static void slices_nest_however_their_clocks_disagree(void **state)
{
	struct run *run = *state;
	uint64_t seed = 3, now = 1000, added = 0;

	for (int round = 0; round < 600; round++, added++) {
		uint64_t compile = random_below(&seed, 8), start = now - random_below(&seed, 20);
		int tid = 10 + (int)random_below(&seed, 3);

		for (uint64_t phases = random_below(&seed, 6); phases--; added++) {
			now += random_below(&seed, 50);
			add(run, compile, tid, "phase", now - random_magnitude(&seed, 8), now,
			    false);
		}
		add(run, compile, tid, nullptr, start, now, random_below(&seed, 2));
	}
	finish(run, &(struct snapshot){});
	assert_int_equal(run->counts.written, added);
	ARRAY_FOR_EACH(a, &run->slices)
		ARRAY_FOR_EACH(b, &run->slices)
			if (a->tid == b->tid && a->start_ns < b->start_ns &&
			    b->start_ns < a->end_ns)
				assert_in_range(b->end_ns, b->start_ns, a->end_ns);
}

static void phases_of_compiles_that_never_end_are_not_held_for_ever(void **state)
{
	struct snapshot *totals = snapshot_new();
	struct run *run = *state;

	for (uint64_t i = 0; i < 3000; i++)
		add(run, i, 10, "phase", i * 10, i * 10 + 5, false);
	fflush(run->out);
	assert_non_null(strstr(run->text, "\"phase\""));
	snapshot_add_loss(totals, "trace_events", 42);
	finish(run, totals);
	assert_int_equal(run->slices.count, 3000);
	assert_int_equal(run->counts.dropped, 42);
	assert_non_null(strstr(run->text, "\"metadata\":{\"lost\":{\"trace_events\":42}}"));
	snapshot_free(totals);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_run, free_run)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_phase_across_a_pause_is_drawn_on_both_threads),
		TEST(an_inner_compile_stays_on_its_thread_and_a_crossing_one_moves),
		TEST(a_compile_grows_over_an_inner_one_that_sticks_out_a_little),
		TEST(slices_nest_however_their_clocks_disagree),
		TEST(phases_of_compiles_that_never_end_are_not_held_for_ever),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
