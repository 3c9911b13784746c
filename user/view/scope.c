#include "view/scope.h"

#include <string.h>

#include "model/words.h"

static int busiest_first(const void *left, const void *right)
{
	const struct target *a = *(const struct target *const *)left;
	const struct target *b = *(const struct target *const *)right;
	uint64_t a_ns = a->pid ? figure_or_zero(a->cpu_ns) : 0;
	uint64_t b_ns = b->pid ? figure_or_zero(b->cpu_ns) : 0;

	return compare_figures(b_ns, a_ns) ?: (a > b) - (a < b);
}

static void add_to_sum(struct target *sum, const struct target *target, bool with_functions)
{
	struct target part = *target;

	part.threads.count = part.in_flight.count = 0;
	if (!with_functions)
		part.functions.count = part.deopts.count = 0;
	target_append(sum, &part);
}

/* The targets of one runtime. */
static void add_runtime(struct scope *scope, const struct target **targets, size_t count,
			bool with_functions)
{
	struct target *sum;

	if (count == 1) {
		*ARRAY_ADD(&scope->runtimes) = targets[0];
		return;
	}
	sum = must_alloc(sizeof(*sum));
	for (size_t i = 0; i < count; i++)
		add_to_sum(sum, targets[i], with_functions);
	target_join_rows(sum, JOIN_PROCESSES);
	*ARRAY_ADD(&scope->sums) = sum;
	*ARRAY_ADD(&scope->runtimes) = sum;
}

static int by_runtime(const void *left, const void *right)
{
	int order = strcmp((*(const struct target *const *)left)->runtime,
			   (*(const struct target *const *)right)->runtime);

	return order ?: busiest_first(left, right);
}

static int costliest_first(const void *left, const void *right)
{
	return compare_figures(target_compile_ns(*(const struct target *const *)right),
			       target_compile_ns(*(const struct target *const *)left))
		       ?: by_runtime(left, right);
}

void scope_init(struct scope *scope, const struct snapshot *snapshot, uint32_t only,
		bool with_functions)
{
	const struct target **targets;
	size_t count;

	*scope = (struct scope){.snapshot = snapshot, .only = only};
	ARRAY_FOR_EACH(target, &snapshot->targets)
		if (!only || target->id == only)
			*ARRAY_ADD(&scope->targets) = target;
	targets = scope->targets.items;
	count = scope->targets.count;
	if (!count)
		return;
	qsort(targets, count, sizeof(*targets), by_runtime);
	for (size_t first = 0, end = 1; end <= count; end++) {
		if (end < count && !strcmp(targets[end]->runtime, targets[first]->runtime))
			continue;
		add_runtime(scope, targets + first, end - first, with_functions);
		first = end;
	}
	qsort(targets, count, sizeof(*targets), busiest_first);
	ARRAY_SORT(&scope->runtimes, costliest_first);
}

void scope_free(struct scope *scope)
{
	ARRAY_FOR_EACH(sum, &scope->sums) {
		target_free(*sum);
		free(*sum);
	}
	ARRAY_FREE(&scope->sums);
	ARRAY_FREE(&scope->runtimes);
	ARRAY_FREE(&scope->targets);
}

char *target_name(const struct target *target)
{
	if (!target->pid)
		return must_format("earlier %s processes", target->runtime);
	return must_format("%s %d", target->comm, target->pid);
}

char *scope_name(const struct scope *scope)
{
	const struct target *target;
	char *name, *whole;

	if (scope->targets.count != 1)
		return must_format("%s processes", COUNT(scope->targets.count));
	target = scope->targets.items[0];
	name = target_name(target);
	whole = must_format(
		"%s (%s%s%s%s)", name, target->runtime, optional(" ", target->version).text,
		optional(", container ", target->container).text, target->exited ? ", exited" : "");
	free(name);
	return whole;
}
