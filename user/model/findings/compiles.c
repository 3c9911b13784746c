/* Findings about single compiles, finished or in flight. */
#include <stdio.h>
#include <sys/param.h>

#include "model/findings/rules.h"

#define SLOW_NS (500 * NS_PER_MS)
#define SLOW_FACTOR 10
#define ALWAYS_SLOW_NS (10 * NS_PER_SECOND)
#define OUTLIERS 5 /* this many slow compiles cannot hide each other */
#define SPIKE_BYTES (128ULL << 20)
#define HOPELESS_FAILURES 3

/* One compile of this tier parses a whole script, and a large bundle is no fault. */
#define PARSING_TIER "ignition"
#define SLOW_PARSE_NS (3 * NS_PER_SECOND)

/* With the header a failure is a bailout. Stock runtimes also fail in order to retry. */
#define HEADER_RUNTIME "usdt"

#define SPLIT_ADVICE "Split it into smaller functions, or let less be inlined into it."

/* The 99th percentile of a tier's compile times, without the outliers; 0 if there are no others. */
static uint64_t usual_time_ns(const struct target *target, const char *tier)
{
	ARRAY_FOR_EACH(row, &target->tiers) {
		double count = (double)row->time_ns.count;

		if (row->tier == tier && count > OUTLIERS)
			return histogram_quantile(&row->time_ns,
						  MIN(0.99, (count - OUTLIERS) / count));
	}
	return 0;
}

/* The limits grow by `stretch`: a compile that waits for a CPU is not at fault. */
static bool is_slow(const struct target *target, double stretch, const char *tier, uint64_t time_ns)
{
	double own_ns = (double)figure_or_zero(time_ns) / stretch;

	if (own_ns < SLOW_NS || (own_ns < SLOW_PARSE_NS && same_text(tier, PARSING_TIER)))
		return false;
	return own_ns >= ALWAYS_SLOW_NS || time_ns / SLOW_FACTOR >= usual_time_ns(target, tier);
}

static void report_in_flight(const struct review *review, const struct in_flight_row *row)
{
	bool exited = review->target->exited;

	review_report(review, row->at, "%s %s being compiled by %s%s, after %s%s%s. " SPLIT_ADVICE,
		      PLACE(row->at), exited ? "was still" : "is still", row->tier,
		      exited ? " when the process ended" : "", DURATION(row->elapsed_ns),
		      optional(" and ",
			       row->alloc_bytes == UNMEASURED ? nullptr : BYTES(row->alloc_bytes))
			      .text,
		      optional(", in the phase ", row->phase).text);
}

static void report_slow(const struct review *review, const struct function_row *row)
{
	uint64_t usual_ns = usual_time_ns(review->target, row->tier);

	review_report(review, row->at, "%s took %s to compile in %s%s%s. " SPLIT_ADVICE,
		      PLACE(row->at), DURATION(row->max_ns), row->tier,
		      optional(", and the slowest phase was ", row->max_phase).text,
		      optional("; nearly all others took at most ",
			       usual_ns ? DURATION(usual_ns) : nullptr)
			      .text);
}

void find_slow_compiles(const struct review *review)
{
	const struct target *target = review->target;
	double stretch = target_stretch(target);
	struct suspects slow = {};

	ARRAY_FOR_EACH(row, &target->in_flight)
		if (!row->queued && is_slow(target, stretch, row->tier, row->elapsed_ns))
			suspects_consider(&slow,
					  (struct suspect){row->at, row->elapsed_ns, nullptr, row});
	ARRAY_FOR_EACH(row, &target->functions)
		if (is_slow(target, stretch, row->tier, row->max_ns))
			suspects_consider(&slow,
					  (struct suspect){row->at, row->max_ns, row, nullptr});
	FOR_EACH_SUSPECT(suspect, &slow) {
		if (suspect->in_flight)
			report_in_flight(review, suspect->in_flight);
		else
			report_slow(review, suspect->row);
	}
}

void find_memory_spikes(const struct review *review)
{
	struct suspects spikes = {};

	ARRAY_FOR_EACH(row, &review->target->in_flight)
		if (figure_or_zero(row->alloc_bytes) >= SPIKE_BYTES)
			suspects_consider(
				&spikes, (struct suspect){row->at, row->alloc_bytes, nullptr, row});
	ARRAY_FOR_EACH(row, &review->target->functions)
		if (figure_or_zero(row->peak_bytes) >= SPIKE_BYTES)
			suspects_consider(&spikes,
					  (struct suspect){row->at, row->peak_bytes, row, nullptr});
	FOR_EACH_SUSPECT(spike, &spikes) {
		if (spike->in_flight)
			report_in_flight(review, spike->in_flight);
		else
			review_report(
				review, spike->at,
				"%s made %s hold %s in one compile%s. " SPLIT_ADVICE,
				PLACE(spike->at), spike->row->tier, BYTES(spike->weight),
				optional(", and the largest phase was ", spike->row->peak_phase)
					.text);
	}
}

static void report_bailout(const struct review *review, const struct function_row *row,
			   bool retries)
{
	struct phrase reason = optional(": ", row->bailout);
	char tries[128] = "";

	if (retries && !row->barred) {
		review_report(
			review, row->at,
			"%s has failed all %s compiles of %s%s. It runs as slower code until one "
			"succeeds, so find what keeps causing that reason.",
			row->tier, COUNT(row->failed), PLACE(row->at), reason.text);
		return;
	}
	if (row->failed)
		snprintf(tries, sizeof(tries), " after %s failed compile%s", COUNT(row->failed),
			 plural(row->failed));
	review_report(review, row->at,
		      "%s gave up on %s%s%s%s. It runs as slower code, so if it is hot, "
		      "make it smaller or move out what the reason names.",
		      row->tier, PLACE(row->at), row->barred ? " for good" : "", tries,
		      reason.text);
}

void find_bailouts(const struct review *review)
{
	bool retries = !same_text(review->target->runtime, HEADER_RUNTIME);
	uint64_t hopeless = retries ? HOPELESS_FAILURES : 1;
	struct suspects bailouts = {};

	ARRAY_FOR_EACH(row, &review->target->functions)
		if (row->barred || (row->failed >= hopeless && row->failed == row->compiles))
			suspects_consider(&bailouts,
					  (struct suspect){row->at, figure_or_zero(row->time_ns),
							   row, nullptr});
	FOR_EACH_SUSPECT(bailout, &bailouts)
		report_bailout(review, bailout->row, retries);
}
