/* Which stacks a profile has. Within one sample type, nothing is counted twice or estimated. */
#include "view/pprof.h"

#include "model/row_index.h"
#include "view/pprof_stream.h"

static void push(struct sample *sample, uint64_t location)
{
	sample->locations[sample->depth++] = location;
}

static int compare_names(const struct phase_row *row, const char *tier, const char *phase)
{
	return strcmp(row->tier, tier) ?: strcmp(row->phase, phase);
}

static int by_name_then_slowest(const void *left, const void *right)
{
	const struct phase_row *a = left, *b = right;

	return compare_names(a, b->tier, b->phase)
		       ?: compare_figures(b->time_ns.sum, a->time_ns.sum);
}

/* The rows that may enclose `child`, one after the other. The phases are in the order above. */
static const struct phase_row *next_parent(const struct target *target,
					   const struct phase_row *child,
					   const struct phase_row *after)
{
	const struct phase_row *end = ARRAY_END(&target->phases);
	const struct phase_row *row = after ? after + 1 : target->phases.items;

	if (!child->parent)
		return nullptr;
	for (const struct phase_row *high = after ? row : end; row < high;) {
		const struct phase_row *middle = row + (high - row) / 2;

		if (compare_names(middle, child->tier, child->parent) < 0)
			row = middle + 1;
		else
			high = middle;
	}
	row += row == child;
	return row < end && !compare_names(row, child->tier, child->parent) ? row : nullptr;
}

static bool is_on_stack(const struct phase_row *const *stack, size_t depth,
			const struct phase_row *row)
{
	while (depth--)
		if (stack[depth] == row)
			return true;
	return false;
}

/* The phase and those around it. Two places stay free, for a function and a tier. */
static void push_phases(struct pprof *pprof, struct sample *sample, const struct target *target,
			const struct phase_row *row)
{
	const struct phase_row *stack[PPROF_STACK_LIMIT - 2];

	for (size_t depth = 0; row && depth < COUNT_OF(stack);) {
		const struct phase_row *child = stack[depth++] = row;

		push(sample, pprof_name(pprof, child->phase));
		/* Phases that call each other must not go round. */
		row = next_parent(target, child, nullptr);
		while (row && is_on_stack(stack, depth, row))
			row = next_parent(target, child, row);
	}
}

/* A phase's bytes include those of the phases inside it, and pprof wants them without. */
static uint64_t *own_bytes_of_phases(const struct target *target)
{
	uint64_t *own = must_resize(nullptr, target->phases.count, sizeof(*own));

	for (size_t i = 0; i < target->phases.count; i++)
		own[i] = target->phases.items[i].alloc_bytes.sum;
	ARRAY_FOR_EACH(child, &target->phases) {
		const struct phase_row *parent = nullptr;
		uint64_t left = child->alloc_bytes.sum;

		while (left && (parent = next_parent(target, child, parent))) {
			uint64_t *bytes = &own[parent - target->phases.items];
			uint64_t taken = left < *bytes ? left : *bytes;

			*bytes -= taken;
			left -= taken;
		}
	}
	return own;
}

static void write_phases(struct pprof *pprof, const struct target *target)
{
	uint64_t *own_bytes = own_bytes_of_phases(target);

	for (size_t i = 0; i < target->phases.count; i++) {
		const struct phase_row *row = &target->phases.items[i];
		struct sample sample = {.values[SAMPLE_PHASE_TIME] = figure_or_zero(row->self_ns),
					.values[SAMPLE_PHASE_BYTES] = own_bytes[i]};

		push_phases(pprof, &sample, target, row);
		push(&sample, pprof_name(pprof, row->tier));
		pprof_sample(pprof, &sample);
	}
	free(own_bytes);
}

/* The one run of a phase whose function is known moves from that function into a frame below it. */
static void write_record_run(struct pprof *pprof, const struct target *target,
			     const struct row_index *functions, const struct phase_row *phase,
			     enum sample_type type)
{
	bool timed = type == SAMPLE_COMPILE_TIME;
	struct function_row key = {.at = timed ? phase->slowest : phase->largest,
				   .tier = phase->tier};
	struct function_row *row = key.at ? row_index_find(functions, &key) : nullptr;
	uint64_t value = timed ? phase->time_ns.max : phase->alloc_bytes.max;
	struct sample sample = {};
	uint64_t *left;

	if (!row)
		return;
	left = timed ? &row->time_ns : &row->alloc_bytes;
	if (value > figure_or_zero(*left))
		return;
	figure_subtract(left, value);
	sample.values[type] = value;
	push_phases(pprof, &sample, target, phase);
	push(&sample, pprof_places(pprof, &row->at, 1));
	push(&sample, pprof_name(pprof, row->tier));
	pprof_sample(pprof, &sample);
}

static void write_record_runs(struct pprof *pprof, struct target *target)
{
	const struct row_table *table = &target_tables[ROWS_FUNCTIONS];
	struct row_index functions;

	row_index_build(&functions, table, rows_of(target, table));
	ARRAY_FOR_EACH(phase, &target->phases) {
		if (phase->self_ns != phase->time_ns.sum)
			continue; /* the phases inside it have runs of their own */
		write_record_run(pprof, target, &functions, phase, SAMPLE_COMPILE_TIME);
		write_record_run(pprof, target, &functions, phase, SAMPLE_COMPILER_BYTES);
	}
	row_index_free(&functions);
}

/* What the function table had no room for. */
static void write_unlisted(struct pprof *pprof, const struct target *target,
			   const struct tier_row *tier)
{
	struct sample sample = {.values[SAMPLE_COMPILE_TIME] = tier->time_ns.sum,
				.values[SAMPLE_COMPILER_BYTES] = tier->alloc_bytes.sum,
				.values[SAMPLE_CODE_BYTES] = tier->code_bytes.sum};

	ARRAY_FOR_EACH(row, &target->functions) {
		if (row->tier != tier->tier)
			continue;
		figure_subtract(&sample.values[SAMPLE_COMPILE_TIME], row->time_ns);
		figure_subtract(&sample.values[SAMPLE_COMPILER_BYTES], row->alloc_bytes);
		figure_subtract(&sample.values[SAMPLE_CODE_BYTES], row->code_bytes);
	}
	push(&sample, pprof_name(pprof, "(other functions)"));
	push(&sample, pprof_name(pprof, tier->tier));
	pprof_sample(pprof, &sample);
}

/* Takes the record runs off the target's functions. */
static void write_functions(struct pprof *pprof, struct target *target)
{
	ARRAY_FOR_EACH(tier, &target->tiers)
		write_unlisted(pprof, target, tier);
	write_record_runs(pprof, target);
	ARRAY_FOR_EACH(row, &target->functions) {
		struct sample sample = {
			.values[SAMPLE_COMPILE_TIME] = figure_or_zero(row->time_ns),
			.values[SAMPLE_COMPILER_BYTES] = figure_or_zero(row->alloc_bytes),
			.values[SAMPLE_CODE_BYTES] = figure_or_zero(row->code_bytes)};

		push(&sample, pprof_places(pprof, &row->at, 1));
		push(&sample, pprof_name(pprof, row->tier));
		pprof_sample(pprof, &sample);
	}
}

static void write_deopts(struct pprof *pprof, const struct target *target)
{
	ARRAY_FOR_EACH(site, &target->deopts) {
		struct sample sample = {.values[SAMPLE_DEOPTS] = site->count};
		char *cause = must_format("%s: %s", deopt_kind_names[site->kind], site->reason);

		if (site->frames.count)
			push(&sample, pprof_places(pprof, site->frames.items, site->frames.count));
		push(&sample, pprof_name(pprof, cause));
		pprof_sample(pprof, &sample);
		free(cause);
	}
}

static void write_code(struct pprof *pprof, const struct target *target)
{
	ARRAY_FOR_EACH(row, &target->code) {
		struct sample sample = {.values[SAMPLE_TAG_BYTES] = row->bytes};

		push(&sample, pprof_name(pprof, row->tag));
		push(&sample, pprof_name(pprof, row->tier));
		pprof_sample(pprof, &sample);
	}
}

int pprof_write(const struct snapshot *snapshot, FILE *file)
{
	struct pprof *pprof;
	int error = pprof_open(snapshot, file, &pprof);

	if (error)
		return error;
	ARRAY_FOR_EACH(target, &snapshot->targets) {
		struct target copy;

		target_copy(&copy, target);
		ARRAY_SORT(&copy.phases, by_name_then_slowest);
		pprof_set_target(pprof, &copy);
		write_functions(pprof, &copy);
		write_phases(pprof, &copy);
		write_deopts(pprof, &copy);
		write_code(pprof, &copy);
		target_free(&copy);
	}
	return pprof_close(pprof);
}
