/* Values of options, as people type them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "cli/values.h"
#include "model/snapshot.h"

struct example {
	const char *text;
	uint64_t value; /* 0 if it is refused */
};

static void lengths_of_time(void **)
{
	static const struct example in_ms[] = {
		{"30", 30000},
		{".5", 500},
		{" 500 MS\r\n", 500},
		{"10 seconds", 10000},
		{"5mins", 300000},
		{"1m30s", 90000},
		{"1 hour 1 min", 3660000},
		{"2d", 172800000},
		{"1m30", 0},
		{"1 2s", 0},
		{"1,5", 0},
		{"1:30", 0},
		{"1m-5s", 0},
		{"0x10", 0},
		{"s", 0},
		{"", 0},
		{"5 weeks", 0},
		{"inf", 0},
	};

	for (size_t i = 0; i < COUNT_OF(in_ms); i++) {
		uint64_t ns = 0;

		assert_int_equal(!parse_time(in_ms[i].text, &ns), !!in_ms[i].value);
		assert_int_equal(ns, in_ms[i].value * NS_PER_MS);
	}
}

static void counts(void **)
{
	static const struct example examples[] = {
		{" 12 ", 12},	  {"200,000", 200000}, {"1_000_000", 1000000},
		{"200k", 200000}, {"1.5M", 1500000},   {"1e6", 1000000},
		{"200.000", 0},	  {"1,5", 0},	       {"1,0000", 0},
		{"0", 0},	  {"-1", 0},	       {"5m", 0},
		{"", 0},
	};

	for (size_t i = 0; i < COUNT_OF(examples); i++) {
		unsigned int count = 0;

		assert_int_equal(!parse_count(examples[i].text, 4000000, &count),
				 !!examples[i].value);
		assert_int_equal(count, examples[i].value);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(lengths_of_time),
					   cmocka_unit_test(counts)};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
