#include "model/rows.h"

#include <string.h>

#define IDENTITY(a, b, c)                                                                          \
	((struct row_identity){.words = {(uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c)}})

/* An interval's maximum is known only if it is a record for the run. True if so. */
static bool keep_if_record(uint64_t *later, uint64_t earlier)
{
	if (earlier != UNMEASURED && *later <= earlier)
		*later = UNMEASURED;
	return *later != UNMEASURED;
}

/* If either row had samples and does not know their maximum, their sum cannot. True if so. */
static bool forget_unless_both(uint64_t *a, uint64_t a_samples, uint64_t *b, uint64_t b_samples)
{
	bool unknown = (*a == UNMEASURED && figure_or_zero(a_samples)) ||
		       (*b == UNMEASURED && figure_or_zero(b_samples));

	if (unknown)
		*a = *b = UNMEASURED;
	return unknown;
}

static bool samples_left(struct histogram *later, const struct histogram *earlier)
{
	histogram_subtract(later, earlier);
	return later->count || later->sum;
}

static const size_t tier_histograms[] = {
	offsetof(struct tier_row, time_ns),	offsetof(struct tier_row, wait_ns),
	offsetof(struct tier_row, alloc_bytes), offsetof(struct tier_row, peak_bytes),
	offsetof(struct tier_row, code_bytes),	offsetof(struct tier_row, alloc_sizes),
};

static struct histogram *tier_histogram(const void *row, size_t index)
{
	return (struct histogram *)((const char *)row + tier_histograms[index]);
}

static struct row_identity tier_identity(const void *row)
{
	return IDENTITY(((const struct tier_row *)row)->tier, 0, 0);
}

static void tier_add(void *into_row, const void *from_row)
{
	const struct tier_row *from = from_row;
	struct tier_row *into = into_row;

	figure_add(&into->compiles, from->compiles);
	figure_add(&into->osr, from->osr);
	figure_add(&into->failed, from->failed);
	for (size_t i = 0; i < COUNT_OF(tier_histograms); i++)
		histogram_merge(tier_histogram(into, i), tier_histogram(from, i));
}

static bool tier_subtract(void *later_row, const void *earlier_row)
{
	const struct tier_row *earlier = earlier_row;
	struct tier_row *later = later_row;
	bool left = figure_subtract(&later->compiles, earlier->compiles);

	left |= figure_subtract(&later->osr, earlier->osr);
	left |= figure_subtract(&later->failed, earlier->failed);
	for (size_t i = 0; i < COUNT_OF(tier_histograms); i++)
		left |= samples_left(tier_histogram(later, i), tier_histogram(earlier, i));
	return left;
}

static void tier_move_names(void *row, struct pool *pool)
{
	struct tier_row *tier = row;

	tier->tier = pool_text(pool, tier->tier);
}

static void tier_unshare(void *row)
{
	for (size_t i = 0; i < COUNT_OF(tier_histograms); i++)
		histogram_copy(tier_histogram(row, i), tier_histogram(row, i));
}

static void tier_release(void *row)
{
	for (size_t i = 0; i < COUNT_OF(tier_histograms); i++)
		histogram_free(tier_histogram(row, i));
}

static struct row_identity phase_identity(const void *row)
{
	const struct phase_row *phase = row;

	return IDENTITY(phase->tier, phase->parent, phase->phase);
}

/* Merges two histograms, and keeps the function that holds their maximum. */
static void merge_with_holder(struct histogram *into, const struct place **holder,
			      const struct histogram *from, const struct place *from_holder)
{
	if (from->count && (!into->count || from->max_bound > into->max_bound ||
			    (from->max_bound == into->max_bound && !*holder)))
		*holder = from_holder;
	histogram_merge(into, from);
}

static bool subtract_with_holder(struct histogram *later, const struct place **holder,
				 const struct histogram *earlier)
{
	if (earlier->count && later->max_bound <= earlier->max_bound)
		*holder = nullptr;
	return samples_left(later, earlier);
}

static void phase_add(void *into_row, const void *from_row)
{
	const struct phase_row *from = from_row;
	struct phase_row *into = into_row;

	merge_with_holder(&into->time_ns, &into->slowest, &from->time_ns, from->slowest);
	merge_with_holder(&into->alloc_bytes, &into->largest, &from->alloc_bytes, from->largest);
	figure_add(&into->self_ns, from->self_ns);
	figure_raise(&into->peak_bytes, from->peak_bytes);
	figure_raise(&into->abs_peak_bytes, from->abs_peak_bytes);
}

static void phase_reconcile(void *a_row, void *b_row, enum join join)
{
	struct phase_row *a = a_row;
	struct phase_row *b = b_row;

	if (join != JOIN_PROCESSES)
		return;
	forget_unless_both(&a->peak_bytes, a->alloc_bytes.sum, &b->peak_bytes, b->alloc_bytes.sum);
	forget_unless_both(&a->abs_peak_bytes, a->alloc_bytes.count, &b->abs_peak_bytes,
			   b->alloc_bytes.count);
}

static bool phase_subtract(void *later_row, const void *earlier_row)
{
	const struct phase_row *earlier = earlier_row;
	struct phase_row *later = later_row;
	bool left = figure_subtract(&later->self_ns, earlier->self_ns);

	left |= subtract_with_holder(&later->time_ns, &later->slowest, &earlier->time_ns);
	left |= subtract_with_holder(&later->alloc_bytes, &later->largest, &earlier->alloc_bytes);
	left |= keep_if_record(&later->peak_bytes, earlier->peak_bytes);
	left |= keep_if_record(&later->abs_peak_bytes, earlier->abs_peak_bytes);
	return left;
}

static void phase_move_names(void *row, struct pool *pool)
{
	struct phase_row *phase = row;

	phase->tier = pool_text(pool, phase->tier);
	phase->phase = pool_text(pool, phase->phase);
	phase->parent = pool_text(pool, phase->parent);
	phase->slowest = pool_place(pool, phase->slowest);
	phase->largest = pool_place(pool, phase->largest);
}

static void phase_unshare(void *row)
{
	struct phase_row *phase = row;

	histogram_copy(&phase->time_ns, &phase->time_ns);
	histogram_copy(&phase->alloc_bytes, &phase->alloc_bytes);
}

static void phase_release(void *row)
{
	struct phase_row *phase = row;

	histogram_free(&phase->time_ns);
	histogram_free(&phase->alloc_bytes);
}

static struct row_identity function_identity(const void *row)
{
	const struct function_row *function = row;

	return IDENTITY(function->at, function->tier, 0);
}

static void function_add(void *into_row, const void *from_row)
{
	const struct function_row *from = from_row;
	struct function_row *into = into_row;

	figure_add(&into->compiles, from->compiles);
	figure_add(&into->failed, from->failed);
	figure_add(&into->time_ns, from->time_ns);
	figure_add(&into->alloc_bytes, from->alloc_bytes);
	figure_add(&into->code_bytes, from->code_bytes);
	figure_add(&into->deopts, from->deopts);
	figure_add(&into->cycles, from->cycles);
	if (figure_raise(&into->max_ns, from->max_ns))
		into->max_phase = from->max_phase;
	if (figure_raise(&into->peak_bytes, from->peak_bytes))
		into->peak_phase = from->peak_phase;
	if (from->bailout)
		into->bailout = from->bailout;
	if (from->invalidation)
		into->invalidation = from->invalidation;
	into->barred |= from->barred;
}

static void function_reconcile(void *a_row, void *b_row, enum join join)
{
	struct function_row *a = a_row;
	struct function_row *b = b_row;

	/* Ten copies that were each thrown away once are no loop. */
	if (join == JOIN_COPIES) {
		figure_raise(&a->cycles, b->cycles);
		b->cycles = UNMEASURED;
	}
	if (join != JOIN_PROCESSES)
		return;
	if (forget_unless_both(&a->max_ns, a->time_ns, &b->max_ns, b->time_ns))
		a->max_phase = nullptr;
	if (forget_unless_both(&a->peak_bytes, a->alloc_bytes, &b->peak_bytes, b->alloc_bytes))
		a->peak_phase = nullptr;
}

static bool function_subtract(void *later_row, const void *earlier_row)
{
	const struct function_row *earlier = earlier_row;
	struct function_row *later = later_row;
	bool left = later->barred != earlier->barred || later->bailout != earlier->bailout;

	left |= figure_subtract(&later->compiles, earlier->compiles);
	left |= figure_subtract(&later->failed, earlier->failed);
	left |= figure_subtract(&later->time_ns, earlier->time_ns);
	left |= figure_subtract(&later->alloc_bytes, earlier->alloc_bytes);
	left |= figure_subtract(&later->code_bytes, earlier->code_bytes);
	left |= figure_subtract(&later->deopts, earlier->deopts);
	left |= figure_subtract(&later->cycles, earlier->cycles);
	if (keep_if_record(&later->max_ns, earlier->max_ns))
		left = true;
	else
		later->max_phase = nullptr;
	if (keep_if_record(&later->peak_bytes, earlier->peak_bytes))
		left = true;
	else
		later->peak_phase = nullptr;
	return left;
}

static void function_move_names(void *row, struct pool *pool)
{
	struct function_row *function = row;

	function->at = pool_place(pool, function->at);
	function->tier = pool_text(pool, function->tier);
	function->max_phase = pool_text(pool, function->max_phase);
	function->peak_phase = pool_text(pool, function->peak_phase);
	function->bailout = pool_text(pool, function->bailout);
	function->invalidation = pool_text(pool, function->invalidation);
}

static struct row_identity deopt_identity(const void *row)
{
	const struct deopt_row *deopt = row;
	struct row_identity identity = IDENTITY(deopt->kind, deopt->reason, deopt->action);

	identity.frames = deopt->frames.items;
	identity.frame_count = deopt->frames.count;
	return identity;
}

static void deopt_add(void *into, const void *from)
{
	figure_add(&((struct deopt_row *)into)->count, ((const struct deopt_row *)from)->count);
}

static bool deopt_subtract(void *later, const void *earlier)
{
	return figure_subtract(&((struct deopt_row *)later)->count,
			       ((const struct deopt_row *)earlier)->count);
}

static void deopt_move_names(void *row, struct pool *pool)
{
	struct deopt_row *deopt = row;

	deopt->reason = pool_text(pool, deopt->reason);
	deopt->action = pool_text(pool, deopt->action);
	ARRAY_FOR_EACH(frame, &deopt->frames)
		*frame = pool_place(pool, *frame);
}

static void deopt_unshare(void *row)
{
	struct deopt_row *deopt = row;
	struct deopt_row shared = *deopt;

	memset(&deopt->frames, 0, sizeof(deopt->frames));
	ARRAY_FOR_EACH(frame, &shared.frames)
		*ARRAY_ADD(&deopt->frames) = *frame;
}

static void deopt_release(void *row)
{
	ARRAY_FREE(&((struct deopt_row *)row)->frames);
}

static struct row_identity code_identity(const void *row)
{
	const struct code_row *code = row;

	return IDENTITY(code->tier, code->tag, 0);
}

static void code_add(void *into_row, const void *from_row)
{
	const struct code_row *from = from_row;
	struct code_row *into = into_row;

	figure_add(&into->count, from->count);
	figure_add(&into->bytes, from->bytes);
}

static bool code_subtract(void *later_row, const void *earlier_row)
{
	const struct code_row *earlier = earlier_row;
	struct code_row *later = later_row;
	bool left = figure_subtract(&later->count, earlier->count);

	return figure_subtract(&later->bytes, earlier->bytes) || left;
}

static void code_move_names(void *row, struct pool *pool)
{
	struct code_row *code = row;

	code->tier = pool_text(pool, code->tier);
	code->tag = pool_text(pool, code->tag);
}

static struct row_identity second_identity(const void *row)
{
	return IDENTITY(((const struct second_row *)row)->second, 0, 0);
}

static void second_add(void *into_row, const void *from_row)
{
	const struct second_row *from = from_row;
	struct second_row *into = into_row;

	figure_add(&into->compiles, from->compiles);
	figure_add(&into->compile_ns, from->compile_ns);
	figure_add(&into->deopts, from->deopts);
}

static bool second_subtract(void *later_row, const void *earlier_row)
{
	const struct second_row *earlier = earlier_row;
	struct second_row *later = later_row;
	bool left = figure_subtract(&later->compiles, earlier->compiles);

	left |= figure_subtract(&later->compile_ns, earlier->compile_ns);
	return figure_subtract(&later->deopts, earlier->deopts) || left;
}

static struct row_identity thread_identity(const void *row)
{
	return IDENTITY(((const struct thread_row *)row)->tid, 0, 0);
}

static void thread_add(void *into_row, const void *from_row)
{
	const struct thread_row *from = from_row;
	struct thread_row *into = into_row;

	into->name = from->name;
	into->role = from->role;
	figure_add(&into->cpu_ns, from->cpu_ns);
	figure_add(&into->runqueue_ns, from->runqueue_ns);
}

static bool thread_subtract(void *later_row, const void *earlier_row)
{
	const struct thread_row *earlier = earlier_row;
	struct thread_row *later = later_row;

	figure_subtract(&later->cpu_ns, earlier->cpu_ns);
	figure_subtract(&later->runqueue_ns, earlier->runqueue_ns);
	return true; /* that a thread was idle is evidence too */
}

static void thread_move_names(void *row, struct pool *pool)
{
	struct thread_row *thread = row;

	thread->name = pool_text(pool, thread->name);
}

#define TABLE(member, row)                                                                         \
	.offset = offsetof(struct target, member), .row_size = sizeof(struct row##_row),           \
	.identity = row##_identity, .add = row##_add, .subtract = row##_subtract
#define OWNS_MEMORY(row) .unshare = row##_unshare, .release = row##_release

const struct row_table target_tables[TABLE_COUNT_IN_TARGET] = {
	[ROWS_TIERS] = {TABLE(tiers, tier), OWNS_MEMORY(tier), .move_names = tier_move_names},
	[ROWS_PHASES] = {TABLE(phases, phase), OWNS_MEMORY(phase), .move_names = phase_move_names,
			 .reconcile = phase_reconcile},
	[ROWS_FUNCTIONS] = {TABLE(functions, function), .move_names = function_move_names,
			    .reconcile = function_reconcile},
	[ROWS_DEOPTS] = {TABLE(deopts, deopt), OWNS_MEMORY(deopt), .move_names = deopt_move_names},
	[ROWS_CODE] = {TABLE(code, code), .move_names = code_move_names},
	[ROWS_TIMELINE] = {TABLE(timeline, second)},
	[ROWS_THREADS] = {TABLE(threads, thread), .move_names = thread_move_names},
};
