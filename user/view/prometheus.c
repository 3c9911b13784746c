/* Which figure goes into which metric. docs/production.md lists them. */
#include "view/prometheus.h"

#include "view/prometheus_family.h"

enum metric_id {
	BUILD_INFO,
	TARGETS,
	TARGETS_WITHOUT_SIGNAL,
	FINDINGS,
	IN_FLIGHT,
	OLDEST_IN_FLIGHT,
	COMPILES,
	OSR_COMPILES,
	FAILURES,
	COMPILE_TIME,
	COMPILE_WAIT,
	COMPILE_ALLOC,
	COMPILE_PEAK,
	CODE,
	CODE_BY_TAG,
	PHASE_TIME,
	PHASE_SELF_TIME,
	PHASE_ALLOC,
	DEOPTS,
	TARGET_CPU,
	WATCHED,
	COVERED,
	PROBE_HITS,
	PROBE_TIME,
	COLLECTOR_CPU,
	LOST,
	METRIC_COUNT,
};

/* Labels, how many of them are fixed, and the limit on the rest. */
#define BY_RUNTIME {"runtime"}, 1, 1
#define BY_TIER {"runtime", "tier"}, 1, 16
#define BY_PHASE {"runtime", "tier", "parent", "phase"}, 1, 256

/* clang-format off */
static const struct metric definitions[METRIC_COUNT] = {
	[BUILD_INFO] = {"jitsnoop_build_info", METRIC_GAUGE,
		"The version of jitsnoop.", {"version"}, 1, 1},
	[TARGETS] = {"jitsnoop_targets", METRIC_GAUGE,
		"Processes that are being watched.", {"runtime", "version", "command"}, 1, 64},
	[TARGETS_WITHOUT_SIGNAL] = {"jitsnoop_targets_without_signal", METRIC_GAUGE,
		"Processes that cannot report this signal.", {"runtime", "signal"}, 2, 1},
	[FINDINGS] = {"jitsnoop_findings", METRIC_GAUGE,
		"Findings about the processes that run now.", {"runtime", "kind", "command"}, 2, 64},
	[IN_FLIGHT] = {"jitsnoop_compiles_in_flight", METRIC_GAUGE,
		"Compiles that have begun and not ended.", BY_RUNTIME},
	[OLDEST_IN_FLIGHT] = {"jitsnoop_oldest_compile_age_seconds", METRIC_GAUGE,
		"Work so far of the oldest compile in flight, or 0.", BY_RUNTIME},
	[COMPILES] = {"jitsnoop_compiles_total", METRIC_COUNTER,
		"Compiles that ended, with those that failed.", BY_TIER},
	[OSR_COMPILES] = {"jitsnoop_osr_compiles_total", METRIC_COUNTER,
		"Compiles for on-stack replacement.", BY_TIER},
	[FAILURES] = {"jitsnoop_compile_failures_total", METRIC_COUNTER,
		"Compiles that bailed out.", BY_TIER},
	[COMPILE_TIME] = {"jitsnoop_compile_duration_seconds", METRIC_HISTOGRAM,
		"Wall time of a compile, without its waits.", BY_TIER},
	[COMPILE_WAIT] = {"jitsnoop_compile_wait_seconds", METRIC_HISTOGRAM,
		"Time that a compile spent in queues.", BY_TIER},
	[COMPILE_ALLOC] = {"jitsnoop_compile_alloc_bytes", METRIC_HISTOGRAM,
		"Memory that a compile allocated.", BY_TIER},
	[COMPILE_PEAK] = {"jitsnoop_compile_peak_bytes", METRIC_HISTOGRAM,
		"The most memory that a compile held.", BY_TIER},
	[CODE] = {"jitsnoop_code_bytes_total", METRIC_COUNTER,
		"Code that compiles emitted.", BY_TIER},
	[CODE_BY_TAG] = {"jitsnoop_code_tag_bytes_total", METRIC_COUNTER,
		"Code by instruction kind or tag.", {"runtime", "tier", "tag"}, 1, 256},
	[PHASE_TIME] = {"jitsnoop_phase_duration_seconds", METRIC_HISTOGRAM,
		"Wall time of a phase, with the phases inside it.", BY_PHASE},
	[PHASE_SELF_TIME] = {"jitsnoop_phase_self_seconds_total", METRIC_COUNTER,
		"Wall time of phases, without the phases inside them.", BY_PHASE},
	[PHASE_ALLOC] = {"jitsnoop_phase_alloc_bytes", METRIC_HISTOGRAM,
		"Memory that a phase allocated, with the phases inside it.", BY_PHASE},
	[DEOPTS] = {"jitsnoop_deopts_total", METRIC_COUNTER,
		"Deoptimisations. Kind osr only serves a tier-up.", {"runtime", "kind", "reason"}, 2, 128},
	[TARGET_CPU] = {"jitsnoop_target_cpu_seconds_total", METRIC_COUNTER,
		"CPU time of the processes while they were watched.", BY_RUNTIME},
	[WATCHED] = {"jitsnoop_watched_seconds_total", METRIC_COUNTER,
		"Time for which processes were watched, summed over them.", BY_RUNTIME},
	[COVERED] = {"jitsnoop_covered_seconds_total", METRIC_COUNTER,
		"Watched time in which the budget left all probes in place.", BY_RUNTIME},
	[PROBE_HITS] = {"jitsnoop_probe_hits_total", METRIC_COUNTER,
		"Hits of probes.", BY_RUNTIME},
	[PROBE_TIME] = {"jitsnoop_probe_seconds_total", METRIC_COUNTER,
		"An estimate of the CPU time that probes cost the processes.", BY_RUNTIME},
	[COLLECTOR_CPU] = {"jitsnoop_collector_cpu_seconds_total", METRIC_COUNTER,
		"CPU time of jitsnoop itself.", {}, 0, 1},
	[LOST] = {"jitsnoop_lost_total", METRIC_COUNTER,
		"What could not be counted or named.", {"cause"}, 0, 64},
};
/* clang-format on */

struct prometheus {
	struct family families[METRIC_COUNT];
};

struct prometheus *prometheus_new(void)
{
	struct prometheus *metrics = must_alloc(sizeof(*metrics));

	for (int id = 0; id < METRIC_COUNT; id++)
		metrics->families[id].metric = &definitions[id];
	return metrics;
}

void prometheus_free(struct prometheus *metrics)
{
	for (int id = 0; id < METRIC_COUNT; id++)
		family_clear(&metrics->families[id]);
	free(metrics);
}

static void add_tier(struct family *families, const struct sample *at, const struct tier_row *row)
{
	family_add(&families[COMPILES], at, row->compiles);
	family_add(&families[OSR_COMPILES], at, row->osr);
	family_add(&families[FAILURES], at, row->failed);
	family_add_histogram(&families[COMPILE_TIME], at, &row->time_ns);
	family_add_histogram(&families[COMPILE_WAIT], at, &row->wait_ns);
	family_add_histogram(&families[COMPILE_ALLOC], at, &row->alloc_bytes);
	family_add_histogram(&families[COMPILE_PEAK], at, &row->peak_bytes);
	if (row->code_bytes.measured)
		family_add(&families[CODE], at, row->code_bytes.sum);
}

static void add_totals(struct family *families, const struct target *target, bool lasting)
{
	const char *runtime = target->runtime;
	const struct sample whole = {{runtime}, lasting};

	ARRAY_FOR_EACH(row, &target->tiers)
		add_tier(families, &(struct sample){{runtime, row->tier}, lasting}, row);
	ARRAY_FOR_EACH(row, &target->phases) {
		struct sample at = {{runtime, row->tier, row->parent, row->phase}, lasting};

		family_add_histogram(&families[PHASE_TIME], &at, &row->time_ns);
		family_add(&families[PHASE_SELF_TIME], &at, row->self_ns);
		family_add_histogram(&families[PHASE_ALLOC], &at, &row->alloc_bytes);
	}
	ARRAY_FOR_EACH(row, &target->code) {
		struct sample at = {{runtime, row->tier, row->tag}, lasting};

		family_add(&families[CODE_BY_TAG], &at, row->bytes);
	}
	ARRAY_FOR_EACH(row, &target->deopts) {
		struct sample at = {{runtime, deopt_kind_names[row->kind], row->reason}, lasting};

		family_add(&families[DEOPTS], &at, row->count);
	}
	family_add(&families[TARGET_CPU], &whole, target->cpu_ns);
	family_add(&families[WATCHED], &whole, target->watched_ns);
	family_add(&families[COVERED], &whole,
		   target->watched_ns > target->shed_ns ? target->watched_ns - target->shed_ns : 0);
	family_add(&families[PROBE_HITS], &whole, target->probe_hits);
	family_add(&families[PROBE_TIME], &whole, target->probe_ns);
}

static void add_levels(struct family *families, const struct snapshot *snapshot,
		       const struct target *target)
{
	const char *runtime = target->runtime;
	const struct sample whole = {.labels = {runtime}};

	family_add(&families[TARGETS],
		   &(struct sample){.labels = {runtime, target->version, target->comm}}, 1);
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		family_add(&families[TARGETS_WITHOUT_SIGNAL],
			   &(struct sample){.labels = {runtime, signal_names[signal]}},
			   target->signals[signal] != nullptr);
	ARRAY_FOR_EACH(finding, &snapshot->findings) {
		struct sample at = {.labels = {runtime, finding->kind, target->comm}};

		if (finding->target == target)
			family_add(&families[FINDINGS], &at, 1);
	}
	if (target->signals[SIGNAL_COMPILES])
		return;
	family_add(&families[IN_FLIGHT], &whole, target->in_flight.count);
	family_raise(&families[OLDEST_IN_FLIGHT], &whole, 0);
	ARRAY_FOR_EACH(row, &target->in_flight)
		family_raise(&families[OLDEST_IN_FLIGHT], &whole, row->elapsed_ns);
}

void prometheus_retire(struct prometheus *metrics, const struct target *target)
{
	add_totals(metrics->families, target, true);
}

void prometheus_write(struct prometheus *metrics, const struct snapshot *snapshot, FILE *out)
{
	struct family *families = metrics->families;

	ARRAY_FOR_EACH(target, &snapshot->targets) {
		if (target->exited)
			continue;
		add_totals(families, target, false);
		add_levels(families, snapshot, target);
	}
	ARRAY_FOR_EACH(loss, &snapshot->lost)
		family_add(&families[LOST], &(struct sample){.labels = {loss->cause}}, loss->count);
	family_add(&families[COLLECTOR_CPU], &(struct sample){}, snapshot->collector_ns);
	family_add(&families[BUILD_INFO], &(struct sample){.labels = {JITSNOOP_RELEASE}}, 1);
	for (int id = 0; id < METRIC_COUNT; id++)
		family_write(&families[id], out);
}
