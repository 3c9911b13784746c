#include "view/diff.h"

#include <string.h>
#include <sys/param.h>

#include "model/compare.h"
#include "model/words.h"
#include "view/summary.h"
#include "view/table.h"

#define ROWS_PER_MEASURE 15
#define UNEVEN_RATIO 1.2

static const struct {
	const char *heading;
	const char *group;
	const char *name;
} subjects[SUBJECT_COUNT] = {
	[SUBJECT_TOTAL] = {"Totals", "", ""},
	[SUBJECT_TIER] = {"Tiers", "TIER", ""},
	[SUBJECT_PHASE] = {"Phases", "TIER", "PHASE"},
	[SUBJECT_FUNCTION] = {"Functions", "TIER", ""},
	[SUBJECT_DEOPT] = {"Deopts", "KIND", "REASON"},
};

static const struct {
	const char *name;
	struct figure (*figure)(uint64_t amount);
} measures[MEASURE_COUNT] = {
	[MEASURE_TIME] = {"time", duration_figure},
	[MEASURE_MEMORY] = {"memory", bytes_figure},
	[MEASURE_CODE] = {"code", bytes_figure},
	[MEASURE_COMPILES] = {"compiles", count_figure},
	[MEASURE_DEOPTS] = {"deopts", count_figure},
};

static bool over_limit(const struct change *change, double limit_percent)
{
	return limit_percent >= 0 && change_exceeds(change, limit_percent);
}

static struct figure growth(const struct change *change)
{
	struct figure figure = {"new"};

	if (change->before)
		snprintf(figure.text, sizeof(figure.text), "%+.1f%%",
			 100 * ((double)change->after / (double)change->before - 1));
	return figure;
}

static void add_row(struct table *table, const struct change *change, double limit_percent)
{
	struct figure (*figure)(uint64_t) = measures[change->measure].figure;
	const char *note = over_limit(change, limit_percent) ? "over the limit" : "";

	table_add(table, (const char *[]){
				 change->group,
				 change->name,
				 change->parent,
				 change->at || change->subject == SUBJECT_FUNCTION
					 ? SHORT_PLACE(change->at)
					 : nullptr,
				 measures[change->measure].name,
				 figure(change->before).text,
				 figure(change->after).text,
				 growth(change).text,
				 change->moved ? note : "within noise",
			 });
}

static void draw_subject(struct page *page, const struct comparison *comparison,
			 enum subject subject, double limit_percent)
{
	struct table table = {
		.columns = {
			{.title = subjects[subject].group, .type = COLUMN_TEXT, .least = 8},
			{.title = subjects[subject].name, .type = COLUMN_TEXT, .least = 20},
			{.title = "WITHIN", .type = COLUMN_TEXT, .drop = 1, .least = 16},
			{.title = "FUNCTION", .type = COLUMN_TEXT, .least = 20},
			{.title = "FIGURE", .type = COLUMN_TEXT, .least = 8},
			{.title = "OLD"},
			{.title = "NEW"},
			{.title = "CHANGE"},
			{.title = "NOTE", .type = COLUMN_TEXT},
		}};
	size_t rows[MEASURE_COUNT][2] =
		{}; /* larger changes must not hide those that fail the gate */
	size_t hidden = 0;

	ARRAY_FOR_EACH(change, &comparison->changes) {
		if (change->subject != subject)
			continue;
		if (rows[change->measure][over_limit(change, limit_percent)]++ < ROWS_PER_MEASURE)
			add_row(&table, change, limit_percent);
		else
			hidden++;
	}
	if (table.cells.count) {
		page_heading(page, "%s", subjects[subject].heading);
		table_draw(&table, page, -1);
	}
	if (hidden)
		page_line(page, STYLE_PLAIN, "and %s smaller change%s", COUNT(hidden),
			  plural(hidden));
	table_clear(&table);
}

static uint32_t finding_hash(const struct finding *finding)
{
	return hash_text(hash_text(0, finding->kind), function_name(finding->at));
}

static bool has_finding(const struct snapshot *snapshot, const struct hash_index *index,
			const struct finding *wanted)
{
	HASH_INDEX_FOR_EACH(position, index, finding_hash(wanted)) {
		const struct finding *finding = &snapshot->findings.items[position];

		if (same_text(finding->kind, wanted->kind) &&
		    same_text(function_name(finding->at), function_name(wanted->at)))
			return true;
	}
	return false;
}

static void draw_findings_only_in(struct page *page, const char *heading,
				  const struct snapshot *snapshot, const struct snapshot *other)
{
	struct hash_index others = {};
	size_t count = 0;

	ARRAY_FOR_EACH(finding, &other->findings)
		if (!has_finding(other, &others, finding))
			hash_index_add(&others, finding_hash(finding),
				       finding - other->findings.items);
	ARRAY_FOR_EACH(finding, &snapshot->findings) {
		if (has_finding(other, &others, finding) || count++ >= ROWS_PER_MEASURE)
			continue;
		if (count == 1)
			page_heading(page, "%s", heading);
		summary_finding(page, finding, snapshot->targets.count > 1);
	}
	if (count > ROWS_PER_MEASURE)
		page_line(page, STYLE_PLAIN, "and %s more", COUNT(count - ROWS_PER_MEASURE));
	hash_index_free(&others);
}

static bool ran_to_its_end(const struct snapshot *snapshot)
{
	ARRAY_FOR_EACH(target, &snapshot->targets)
		if (!target->exited)
			return false;
	return true;
}

static void draw_caveats(struct page *page, const struct comparison *comparison,
			 const struct snapshot *before, const struct snapshot *after)
{
	double shorter = (double)MIN(before->duration_ns, after->duration_ns);
	double longer = (double)MAX(before->duration_ns, after->duration_ns);

	for (int signal = 0; signal < SIGNAL_CODE; signal++)
		if (!comparison->compared[signal])
			page_paragraph(page, STYLE_PLAIN,
				       "Not compared, since one recording has less of it: %s.",
				       signal_names[signal]);
	if (longer > shorter * UNEVEN_RATIO && !(ran_to_its_end(before) && ran_to_its_end(after)))
		page_paragraph(page, STYLE_ALERT,
			       "The figures are totals, and OLD covers %s but NEW %s.",
			       DURATION(before->duration_ns), DURATION(after->duration_ns));
	if (MAX(comparison->stretch[0], comparison->stretch[1]) > UNEVEN_RATIO)
		page_paragraph(
			page, STYLE_PLAIN,
			"Waits for a CPU stretched times by %.1f in OLD and %.1f in NEW; that is "
			"allowed for.",
			comparison->stretch[0], comparison->stretch[1]);
	if (before->lost.count || after->lost.count)
		page_paragraph(page, STYLE_ALERT,
			       "Events were lost; `jitsnoop report` lists them.");
}

size_t diff_print(const struct snapshot *before, const struct snapshot *after, double limit_percent,
		  FILE *out)
{
	struct page page = page_for(out);
	struct comparison comparison;
	size_t grew = 0, fell = 0, over = 0;

	comparison_make(&comparison, before, after);
	ARRAY_FOR_EACH(change, &comparison.changes) {
		grew += change->moved && change->after > change->before;
		fell += change->moved && change->after < change->before;
		over += over_limit(change, limit_percent);
	}
	if (grew || fell)
		page_paragraph(&page, STYLE_STRONG,
			       "Beyond the noise between runs, %s figure%s grew and %s fell.",
			       COUNT(grew), plural(grew), COUNT(fell));
	else
		page_paragraph(&page, STYLE_STRONG, "Nothing moved beyond the noise between runs.");
	draw_caveats(&page, &comparison, before, after);
	for (int subject = 0; subject < SUBJECT_COUNT; subject++)
		draw_subject(&page, &comparison, subject, limit_percent);
	draw_findings_only_in(&page, "New findings", after, before);
	draw_findings_only_in(&page, "Findings that are gone", before, after);
	page_print(&page, out);
	page_free(&page);
	comparison_free(&comparison);
	return over;
}
