#include "model/recording/schema.h"

/* In each of these, OWNER is the struct that holds the member. */
#define KEYED(name, kind, member) .key = (name), .type = (kind), .offset = offsetof(OWNER, member)
#define FIELD(kind, member) KEYED(#member, kind, member)
#define CHOICE(member, names)                                                                      \
	FIELD(FIELD_CHOICE, member), .choices = (names), .size = COUNT_OF(names)
#define GROUP(name, list) .key = (name), .type = FIELD_GROUP, .fields = (list)
#define ROWS(member, row, list) FIELD(FIELD_ROWS, member), .fields = (list), .size = sizeof(row)

#define OWNER struct place
const struct field place_fields[] = {
	{FIELD(FIELD_TEXT, function)},	{FIELD(FIELD_TEXT, source)},
	{FIELD(FIELD_POSITION, line)},	{FIELD(FIELD_POSITION, column)},
	{FIELD(FIELD_PLACE, original)}, {},
};
#undef OWNER

#define OWNER struct tier_row
static const struct field tier_fields[] = {
	{FIELD(FIELD_NAME, tier)},
	{FIELD(FIELD_COUNT, compiles)},
	{FIELD(FIELD_FIGURE, osr)},
	{FIELD(FIELD_FIGURE, failed)},
	{FIELD(FIELD_HISTOGRAM, time_ns)},
	{FIELD(FIELD_HISTOGRAM, wait_ns)},
	{FIELD(FIELD_HISTOGRAM, alloc_bytes)},
	{FIELD(FIELD_HISTOGRAM, peak_bytes)},
	{FIELD(FIELD_HISTOGRAM, code_bytes)},
	{FIELD(FIELD_HISTOGRAM, alloc_sizes)},
	{},
};
#undef OWNER

#define OWNER struct phase_row
static const struct field phase_fields[] = {
	{FIELD(FIELD_NAME, tier)},
	{FIELD(FIELD_NAME, phase)},
	{FIELD(FIELD_TEXT, parent)},
	{FIELD(FIELD_HISTOGRAM, time_ns)},
	{FIELD(FIELD_FIGURE, self_ns)},
	{FIELD(FIELD_HISTOGRAM, alloc_bytes)},
	{FIELD(FIELD_FIGURE, peak_bytes)},
	{FIELD(FIELD_FIGURE, abs_peak_bytes)},
	{FIELD(FIELD_PLACE, slowest)},
	{FIELD(FIELD_PLACE, largest)},
	{},
};
#undef OWNER

#define OWNER struct function_row
static const struct field function_fields[] = {
	{FIELD(FIELD_AT, at)},
	{FIELD(FIELD_NAME, tier)},
	{FIELD(FIELD_COUNT, compiles)},
	{FIELD(FIELD_COUNT, failed)},
	{FIELD(FIELD_FIGURE, time_ns)},
	{FIELD(FIELD_FIGURE, max_ns)},
	{FIELD(FIELD_TEXT, max_phase)},
	{FIELD(FIELD_FIGURE, alloc_bytes)},
	{FIELD(FIELD_FIGURE, peak_bytes)},
	{FIELD(FIELD_TEXT, peak_phase)},
	{FIELD(FIELD_FIGURE, code_bytes)},
	{FIELD(FIELD_FIGURE, deopts)},
	{FIELD(FIELD_FIGURE, cycles)},
	{FIELD(FIELD_TEXT, bailout)},
	{FIELD(FIELD_TEXT, invalidation)},
	{FIELD(FIELD_BOOL, barred)},
	{},
};
#undef OWNER

static const struct field frame_fields[] = {
	{.key = "at", .type = FIELD_AT},
	{},
};

#define OWNER struct deopt_row
static const struct field deopt_fields[] = {
	{CHOICE(kind, deopt_kind_names)},
	{FIELD(FIELD_NAME, reason)},
	{FIELD(FIELD_TEXT, action)},
	{FIELD(FIELD_COUNT, count)},
	{ROWS(frames, const struct place *, frame_fields)},
	{},
};
#undef OWNER

#define OWNER struct code_row
static const struct field code_fields[] = {
	{FIELD(FIELD_NAME, tier)},
	{FIELD(FIELD_NAME, tag)},
	{FIELD(FIELD_FIGURE, count)},
	{FIELD(FIELD_COUNT, bytes)},
	{},
};
#undef OWNER

#define OWNER struct in_flight_row
static const struct field in_flight_fields[] = {
	{FIELD(FIELD_AT, at)},
	{FIELD(FIELD_NAME, tier)},
	{FIELD(FIELD_TEXT, phase)},
	{FIELD(FIELD_FIGURE, elapsed_ns)},
	{FIELD(FIELD_FIGURE, alloc_bytes)},
	{FIELD(FIELD_BOOL, queued)},
	{},
};
#undef OWNER

#define OWNER struct second_row
static const struct field second_fields[] = {
	{FIELD(FIELD_COUNT, second)},
	{FIELD(FIELD_COUNT, compiles)},
	{FIELD(FIELD_COUNT, compile_ns)},
	{FIELD(FIELD_FIGURE, deopts)},
	{},
};
#undef OWNER

#define OWNER struct thread_row
static const struct field thread_fields[] = {
	{FIELD(FIELD_ID, tid)},
	{FIELD(FIELD_NAME, name)},
	{CHOICE(role, thread_role_names)},
	{FIELD(FIELD_FIGURE, cpu_ns)},
	{FIELD(FIELD_FIGURE, runqueue_ns)},
	{},
};
#undef OWNER

#define OWNER struct target
static const struct field signal_fields[] = {
	{KEYED("compiles", FIELD_SIGNAL, signals[SIGNAL_COMPILES])},
	{KEYED("phases", FIELD_SIGNAL, signals[SIGNAL_PHASES])},
	{KEYED("memory", FIELD_SIGNAL, signals[SIGNAL_MEMORY])},
	{KEYED("deopts", FIELD_SIGNAL, signals[SIGNAL_DEOPTS])},
	{KEYED("code", FIELD_SIGNAL, signals[SIGNAL_CODE])},
	{},
};

static const struct field code_cache_fields[] = {
	{KEYED("used_bytes", FIELD_COUNT, code_cache.used_bytes)},
	{KEYED("capacity_bytes", FIELD_COUNT, code_cache.capacity_bytes)},
	{KEYED("full_count", FIELD_COUNT, code_cache.full_count)},
	{KEYED("compiler_off", FIELD_BOOL, code_cache.compiler_off)},
	{},
};

static const struct field target_cost_fields[] = {
	{FIELD(FIELD_COUNT, probe_hits)},
	{KEYED("estimated_ns", FIELD_FIGURE, probe_ns)},
	{},
};

const struct field target_fields[] = {
	{FIELD(FIELD_ID, id)},
	{FIELD(FIELD_ID, pid)},
	{FIELD(FIELD_NAME, comm)},
	{FIELD(FIELD_NAME, runtime)},
	{FIELD(FIELD_TEXT, version)},
	{FIELD(FIELD_TEXT, container)},
	{FIELD(FIELD_BOOL, exited)},
	{GROUP("signals", signal_fields)},
	{FIELD(FIELD_COUNT, watched_ns)},
	{FIELD(FIELD_FIGURE, age_ns)},
	{FIELD(FIELD_FIGURE, cpu_ns)},
	{FIELD(FIELD_FIGURE, throttled_ns)},
	{FIELD(FIELD_COUNT, shed_ns)},
	{.key = "code_cache", .type = FIELD_CODE_CACHE, .fields = code_cache_fields},
	{GROUP("cost", target_cost_fields)},
	{ROWS(tiers, struct tier_row, tier_fields)},
	{ROWS(phases, struct phase_row, phase_fields)},
	{ROWS(functions, struct function_row, function_fields)},
	{ROWS(deopts, struct deopt_row, deopt_fields)},
	{ROWS(code, struct code_row, code_fields)},
	{ROWS(in_flight, struct in_flight_row, in_flight_fields)},
	{ROWS(timeline, struct second_row, second_fields)},
	{ROWS(threads, struct thread_row, thread_fields)},
	{},
};
#undef OWNER

#define OWNER struct finding
static const struct field finding_fields[] = {
	{FIELD(FIELD_NAME, kind)},
	{FIELD(FIELD_ID, pid)},
	{FIELD(FIELD_AT, at)},
	{FIELD(FIELD_NAME, message)},
	{},
};
#undef OWNER

#define OWNER struct snapshot
static const struct field cost_fields[] = {
	{FIELD(FIELD_COUNT, probe_hits)},
	{KEYED("estimated_ns", FIELD_FIGURE, probe_ns)},
	{FIELD(FIELD_COUNT, collector_ns)},
	{},
};

const struct field snapshot_fields[] = {
	{.key = "schema", .type = FIELD_VERSION},
	{KEYED("start", FIELD_DATE, start_ns)},
	{FIELD(FIELD_COUNT, duration_ns)},
	{ROWS(targets, struct target, target_fields)},
	{ROWS(findings, struct finding, finding_fields)},
	{FIELD(FIELD_LOSSES, lost)},
	{GROUP("cost", cost_fields)},
	{},
};
#undef OWNER
