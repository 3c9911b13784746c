#include "view/summary.h"

#include <string.h>

#include "model/findings.h"
#include "model/words.h"
#include "view/table.h"

#define NOTE_LIMIT 12
#define THREAD_LIMIT 64

/* Starts a paragraph with its label. */
static void label(struct page *page, enum style style, const char *text)
{
	page_line(page, style, "%s: ", text);
}

static void name_if_several(struct page *page, const struct scope *scope,
			    const struct target *target)
{
	char *name = target_name(target);

	if (scope->targets.count > 1)
		page_append(page, STYLE_PLAIN, "%s: ", name);
	free(name);
}

void summary_verdicts(struct page *page, const struct scope *scope, size_t limit)
{
	if (!scope->targets.count)
		page_line(page, STYLE_STRONG, "No process with a JIT was seen.");
	for (size_t i = 0; i < scope->targets.count && i < limit; i++) {
		char *verdict = findings_verdict(scope->snapshot, scope->targets.items[i]);

		page_break(page);
		name_if_several(page, scope, scope->targets.items[i]);
		page_wrap(page, scope->targets.count > 1 ? 2 : 0, STYLE_STRONG, "%s", verdict);
		free(verdict);
	}
}

void summary_finding(struct page *page, const struct finding *finding, bool with_pid)
{
	page_line(page, STYLE_ALERT, "%s", finding->kind);
	if (with_pid && finding->pid)
		page_append(page, STYLE_PLAIN, " in %d", finding->pid);
	page_append(page, STYLE_PLAIN, ": ");
	page_wrap(page, 2, STYLE_PLAIN, "%s", finding->message);
}

/* One reason, and the signals and the targets for which it holds. */
struct note {
	const char *reason;
	unsigned int signals;
	const struct target *first;
	size_t others;
};

static unsigned int signals_with(const struct target *target, const char *reason)
{
	unsigned int signals = 0;

	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		if (target->signals[signal] && !strcmp(target->signals[signal], reason))
			signals |= 1U << signal;
	return signals;
}

static void draw_note(struct page *page, const struct scope *scope, const struct note *note)
{
	char *name = target_name(note->first);
	const char *separator = "";

	page_line(page, STYLE_STRONG, "Unavailable");
	if (scope->targets.count > 1)
		page_append(page, STYLE_PLAIN, " in %s", name);
	if (note->others)
		page_append(page, STYLE_PLAIN, " and %zu more", note->others);
	page_append(page, STYLE_PLAIN, ": ");
	for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
		if (note->signals & 1U << signal) {
			page_append(page, STYLE_PLAIN, "%s%s", separator, signal_names[signal]);
			separator = ", ";
		}
	}
	page_append(page, STYLE_PLAIN, " ");
	page_wrap(page, 2, STYLE_PLAIN, "(%s)", note->reason);
	free(name);
}

/* False if there is no room for it. */
static bool add_note(struct note notes[NOTE_LIMIT], struct note new)
{
	for (struct note *note = notes; note < notes + NOTE_LIMIT; note++) {
		if (!note->reason)
			*note = new;
		else if (note->signals == new.signals && !strcmp(note->reason, new.reason))
			note->others++;
		else
			continue;
		return true;
	}
	return false;
}

void summary_signals(struct page *page, const struct scope *scope)
{
	struct note notes[NOTE_LIMIT] = {};
	bool all_noted = true;

	ARRAY_FOR_EACH(target, &scope->targets) {
		for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
			const char *reason = (*target)->signals[signal];
			unsigned int signals = reason ? signals_with(*target, reason) : 0;

			if (signals && __builtin_ctz(signals) == signal)
				all_noted &=
					add_note(notes, (struct note){reason, signals, *target, 0});
		}
	}
	for (int i = 0; i < NOTE_LIMIT && notes[i].reason; i++)
		draw_note(page, scope, &notes[i]);
	if (!all_noted)
		page_line(page, STYLE_PLAIN, "More is unavailable: --format json has it all.");
}

static void draw_code_cache(struct page *page, const struct scope *scope,
			    const struct target *target)
{
	const struct code_cache *cache = &target->code_cache;

	label(page, STYLE_STRONG, "Code cache");
	name_if_several(page, scope, target);
	page_append(page, STYLE_PLAIN, "%s of %s in use (%s)", BYTES(cache->used_bytes),
		    BYTES(cache->capacity_bytes),
		    PERCENT(cache->used_bytes, cache->capacity_bytes));
	if (figure_or_zero(cache->full_count))
		page_wrap(page, 2, STYLE_ALERT, ", full %s time%s", COUNT(cache->full_count),
			  plural(cache->full_count));
	if (cache->compiler_off)
		page_wrap(page, 2, STYLE_ALERT, ", and the compiler is off");
}

void summary_code_caches(struct page *page, const struct scope *scope)
{
	int shown = 0;

	ARRAY_FOR_EACH(target, &scope->targets)
		if ((*target)->pid && figure_or_zero((*target)->code_cache.capacity_bytes) &&
		    shown++ < NOTE_LIMIT)
			draw_code_cache(page, scope, *target);
}

static int busiest_first(const void *left, const void *right)
{
	const struct thread_row *a = left, *b = right;

	return compare_figures(b->cpu_ns, a->cpu_ns) ?: compare_figures(a->tid, b->tid);
}

void summary_threads(struct page *page, const struct target *target)
{
	struct table table = {.columns = {
				      {.title = "TID"},
				      {.title = "CPU"},
				      {.title = "CPU WAIT"},
				      {.title = "ROLE", .type = COLUMN_TEXT},
				      {.title = "THREAD", .type = COLUMN_TEXT},
			      }};
	size_t count = target->threads.count;
	struct thread_row *threads;

	if (!count)
		return;
	threads = must_resize(nullptr, count, sizeof(*threads));
	memcpy(threads, target->threads.items, count * sizeof(*threads));
	qsort(threads, count, sizeof(*threads), busiest_first);
	for (size_t i = 0; i < count && i < THREAD_LIMIT; i++) {
		char *tid = must_format("%d", threads[i].tid);

		table_add(&table,
			  (const char *[]){tid, DURATION(threads[i].cpu_ns),
					   DURATION(threads[i].runqueue_ns),
					   thread_role_names[threads[i].role], threads[i].name});
		free(tid);
	}
	page_gap(page);
	table_draw(&table, page, -1);
	table_clear(&table);
	free(threads);
}

/* A recording may hold a cause that is not here. */
static const char *explain_loss(const char *cause)
{
	static const char *const causes[][2] = {
		{"tier_limit", "compiles of tiers that found no room"},
		{"phase_limit", "runs of phases that found no room"},
		{"function_limit", "events missing from the function table; raise --max-functions"},
		{"deopt_limit", "deopts at sites that found no room"},
		{"code_limit", "instructions of tags that found no room"},
		{"in_flight_limit", "compiles that began with too many others under way"},
		{"owner_limit", "deopts that count at their site, but for no function"},
		{"phase_depth", "phases nested too deeply"},
		{"abandoned", "compiles or phases whose end never came"},
		{"names", "names that came faster than they were read; their figures count"},
		{"trace_events", "timeline events that came faster than they were written"},
		{"unreadable", "events whose data could not be read"},
		{"failed_check", "events whose data made no sense"},
		{"target_limit", "processes that found no room; raise --max-targets"},
		{"process_events", "notices of new processes; some may have been missed"},
		{"table_reads", "readings of a table that were cut short, so rows are missing"},
		{"thread_state", "probe hits for which the kernel had no memory"},
	};

	for (size_t i = 0; i < COUNT_OF(causes); i++)
		if (!strcmp(causes[i][0], cause))
			return causes[i][1];
	return "events";
}

void summary_losses(struct page *page, const struct snapshot *snapshot)
{
	ARRAY_FOR_EACH(loss, &snapshot->lost) {
		label(page, STYLE_ALERT, "Lost");
		page_wrap(page, 2, STYLE_PLAIN, "%s %s (%s)", COUNT(loss->count),
			  explain_loss(loss->cause), loss->cause);
	}
}

void summary_cost(struct page *page, const struct scope *scope)
{
	const struct snapshot *snapshot = scope->snapshot;
	uint64_t cpu_ns = 0, shed_ns = 0;
	char took[128];

	ARRAY_FOR_EACH(target, &snapshot->targets) {
		cpu_ns += figure_or_zero(target->cpu_ns);
		shed_ns += figure_or_zero(target->shed_ns);
	}
	if (shed_ns) {
		label(page, STYLE_STRONG, "Shed");
		page_wrap(page, 2, STYLE_PLAIN,
			  "to keep to the budget, phases and baseline compiles were not counted "
			  "for %s",
			  DURATION(shed_ns));
	}
	label(page, STYLE_STRONG, "Cost");
	if (snapshot->probe_ns == UNMEASURED)
		snprintf(took, sizeof(took), "an unknown time");
	else
		snprintf(took, sizeof(took),
			 cpu_ns && snapshot->probe_hits ? "about %s (%s of the CPU time)"
							: "about %s",
			 DURATION(snapshot->probe_ns), PERCENT(snapshot->probe_ns, cpu_ns));
	page_wrap(page, 2, STYLE_PLAIN, "%s probe hit%s took %s; jitsnoop itself used %s",
		  COUNT(snapshot->probe_hits), plural(snapshot->probe_hits), took,
		  DURATION(snapshot->collector_ns));
}
