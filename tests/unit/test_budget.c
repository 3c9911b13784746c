/* The budget, against simulated targets and a simulated clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>

#include "cli/serve_budget.h"

#define PERIOD_NS (250 * NS_PER_MS)

struct simulation {
	struct budget budget;
	struct target_cost cost;
	uint64_t now_ns;
	unsigned int sheds;
};

/* The probes cost `full` of a core, or `essential` while shed. Returns what they took, in ms. */
static uint64_t simulate(struct simulation *run, int seconds, double full, double essential)
{
	uint64_t before_ns = run->cost.probe_ns;

	for (int period = 0; period < seconds * 4; period++) {
		bool shed;

		run->now_ns += PERIOD_NS;
		run->cost.probe_ns += PERIOD_NS * (run->cost.shed ? essential : full);
		shed = budget_charge(&run->budget, &run->cost, run->now_ns);
		run->sheds += shed && !run->cost.shed;
		run->cost.shed = shed;
	}
	return (run->cost.probe_ns - before_ns) / NS_PER_MS;
}

static int start(void **state)
{
	static struct simulation run;

	run = (struct simulation){.budget.share = 0.01, .cost.id = 7};
	*state = &run;
	return 0;
}

static int finish(void **state)
{
	budget_free(&((struct simulation *)*state)->budget);
	return 0;
}

static void a_warm_up_is_seen_whole(void **state)
{
	struct simulation *run = *state;

	simulate(run, 5, 0.10, 0);
	simulate(run, 600, 0.009, 0);
	assert_int_equal(run->sheds, 0);
}

static void endless_compiling_is_held_to_the_budget(void **state)
{
	struct simulation *run = *state;

	assert_in_range(simulate(run, 60, 0.3, 0.001), 1000, 1200);
	for (int minute = 0; minute < 30; minute++)
		assert_in_range(simulate(run, 60, 0.3, 0.001), 450, 750);
	assert_in_range(run->sheds, 100, 31 * 12);
}

static void idle_time_saves_up_one_allowance(void **state)
{
	simulate(*state, 3600, 0, 0);
	assert_in_range(simulate(*state, 5, 0.5, 0), 400, 650);
}

static void probes_return_after_any_debt(void **state)
{
	struct simulation *run = *state;

	simulate(run, 3600, 0.5, 0.2);
	assert_true(run->cost.shed);
	simulate(run, 71, 0, 0);
	assert_false(run->cost.shed);
}

static void probes_stay_away_ten_seconds_even_with_savings_left(void **state)
{
	struct simulation *run = *state;

	simulate(run, 10, 0.9, 0);
	assert_true(run->cost.shed);
	assert_int_equal(run->sheds, 1);
	simulate(run, 1, 0, 0);
	assert_false(run->cost.shed);
}

static void each_target_has_its_own_account(void **state)
{
	struct simulation *run = *state;
	struct target_cost quiet = {.id = 8};

	simulate(run, 10, 0.5, 0.2);
	assert_true(run->cost.shed);
	assert_false(budget_charge(&run->budget, &quiet, run->now_ns));
	budget_forget(&run->budget, 7);
	budget_forget(&run->budget, 8);
	assert_null(run->budget.accounts);
}

static void an_unknown_cost_counts_as_too_high(void **state)
{
	struct simulation *run = *state;

	run->cost.probe_ns = UNMEASURED;
	assert_true(budget_charge(&run->budget, &run->cost, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_warm_up_is_seen_whole, start, finish),
		cmocka_unit_test_setup_teardown(endless_compiling_is_held_to_the_budget, start,
						finish),
		cmocka_unit_test_setup_teardown(idle_time_saves_up_one_allowance, start, finish),
		cmocka_unit_test_setup_teardown(probes_return_after_any_debt, start, finish),
		cmocka_unit_test_setup_teardown(probes_stay_away_ten_seconds_even_with_savings_left,
						start, finish),
		cmocka_unit_test_setup_teardown(each_target_has_its_own_account, start, finish),
		cmocka_unit_test_setup_teardown(an_unknown_cost_counts_as_too_high, start, finish),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
