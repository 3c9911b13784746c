#include "model/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "model/findings/rules.h"

static const struct {
	const char *kind;
	void (*find)(const struct review *review);
} rules[] = {
	{"code-cache-full", find_code_cache_full},
	{"memory-spike", find_memory_spikes},
	{"deopt-loop", find_deopt_loops},
	{"deopt-storm", find_deopt_storm},
	{"throttled", find_throttled},
	{"slow-compile", find_slow_compiles},
	{"busy-thread", find_busy_thread},
	{"bailout", find_bailouts},
	{"queue-backlog", find_queue_backlog},
	{"not-warming-up", find_not_warming_up},
};

void review_report(const struct review *review, const struct place *at, const char *format, ...)
{
	struct pool *pool = review->snapshot->pool;
	char message[8 * sizeof(struct phrase)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	*ARRAY_ADD(&review->snapshot->findings) = (struct finding){
		.kind = review->kind,
		.pid = review->target->pid,
		.target = review->target,
		.at = pool_place(pool, at),
		.message = pool_text(pool, message),
	};
}

/* Ties go by name, so that the order of rows does not matter. */
static bool outweighs(const struct suspect *a, const struct suspect *b)
{
	if (a->weight != b->weight || !a->at || !b->at)
		return a->weight > b->weight;
	return a->at->hash < b->at->hash;
}

void suspects_consider(struct suspects *suspects, struct suspect suspect)
{
	size_t at = 0;

	while (at < suspects->count && suspects->items[at].at != suspect.at)
		at++;
	if (at == FINDINGS_PER_KIND)
		at--;
	if (at == suspects->count)
		suspects->count++;
	else if (!outweighs(&suspect, &suspects->items[at]))
		return;
	for (; at && outweighs(&suspect, &suspects->items[at - 1]); at--)
		suspects->items[at] = suspects->items[at - 1];
	suspects->items[at] = suspect;
}

void findings_update(struct snapshot *snapshot)
{
	snapshot->findings.count = 0;
	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		ARRAY_FOR_EACH(target, &snapshot->targets) {
			struct review review = {snapshot, target, rules[i].kind};

			/* In a sum of many processes, ordinary figures add up to alarming ones. */
			if (target->pid)
				rules[i].find(&review);
		}
	}
}
