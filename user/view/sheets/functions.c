/* The sheets whose rows are about one function: functions, deopts, compiles in flight, findings. */
#include "model/words.h"
#include "view/sheet.h"

/* The detail of a function lists this many of its deopt sites, and a site this many frames. */
#define SITE_LIMIT 20
#define FRAME_LIMIT 64

/* Places lie all over the heap, and waiting for each would take most of a drawing. */
#define LOOK_AHEAD 16

static const char location[] = "file, line and column, through the source map if there is one";
static const char generated[] = "the place in the file that runs, if that has a source map";

static uint64_t hash_place(uint64_t hash, const struct place *at)
{
	return hash_word(hash, at ? at->hash : 0);
}

/* Calls `list` for each target, or for each sum. */
static void list_targets(struct listing *listing,
			 void (*list)(struct listing *listing, const struct target *target))
{
	if (listing->query.summed) {
		ARRAY_FOR_EACH(target, &listing->scope->runtimes)
			list(listing, *target);
	} else {
		ARRAY_FOR_EACH(target, &listing->scope->targets)
			list(listing, *target);
	}
}

static void frames_draw(struct page *page, const struct deopt_row *deopt, int indent)
{
	for (size_t i = 0; i < deopt->frames.count && i < FRAME_LIMIT; i++) {
		const struct place *at = deopt->frames.items[i];

		page_line(page, STYLE_PLAIN, "%*s%s ", indent, "", i ? "inlined into" : "at");
		page_wrap(page, indent + 4, STYLE_PLAIN, "%s%s%s", PLACE(at),
			  at && at->original ? ", generated as " : "",
			  at && at->original ? GENERATED_PLACE(at) : "");
	}
	if (deopt->frames.count > FRAME_LIMIT)
		page_line(page, STYLE_PLAIN, "%*sand more", indent, "");
}

struct site {
	const struct deopt_row *deopt;
	const char *kind;
	const char *reason;
	const char *action;
	const struct place *at;
	const struct place *outermost;
	uint64_t count;
};

#define SITE(field) offsetof(struct site, field)

static const struct sheet_column deopt_columns[] = {
	{"PID", UNIT_PID, 0, 1, 0, "the process"},
	{"COUNT", UNIT_COUNT, SITE(count), 0, 0, "deopts at this site"},
	{"KIND", UNIT_TEXT, SITE(kind), 0, 5,
	 "eager: a check failed; lazy: an assumption broke; osr: a tier-up"},
	{"REASON", UNIT_TEXT, SITE(reason), 0, 15, "in the runtime's words"},
	{"ACTION", UNIT_TEXT, SITE(action), 3, 16, "what becomes of the code, if the runtime says"},
	{"FUNCTION", UNIT_FUNCTION, SITE(at), 0, 14, "the innermost frame"},
	{"LOCATION", UNIT_LOCATION, SITE(at), 0, 14, location},
	{"INLINED INTO", UNIT_PLACE, SITE(outermost), 2, 12, "the function whose code was left"},
	{"GENERATED", UNIT_GENERATED, SITE(at), 10, 30, generated},
	{},
};

static const struct deopt_row *deopt_of(const struct entry *entry)
{
	return ((const struct site *)entry->row)->deopt;
}

void sites_draw(struct page *page, const struct listing *listing, size_t count)
{
	int width = count ? (int)strlen(COUNT(deopt_of(listing->entries.items)->count)) + 2 : 0;

	for (size_t i = 0; i < count; i++) {
		const struct deopt_row *deopt = deopt_of(&listing->entries.items[i]);

		page_line(page, STYLE_PLAIN, "%*s  %-5s  ", width, COUNT(deopt->count),
			  deopt_kind_names[deopt->kind]);
		page_wrap(page, width + 9, STYLE_PLAIN, "%s%s", deopt->reason ?: "-",
			  optional(", then ", deopt->action).text);
		frames_draw(page, deopt, width + 11);
	}
}

static void add_site(struct listing *listing, const struct target *target,
		     const struct deopt_row *deopt)
{
	size_t depth = deopt->frames.count;
	uint64_t id = hash_text(hash_text(deopt->kind, deopt->reason), deopt->action);
	struct site site = {
		.deopt = deopt,
		.kind = deopt_kind_names[deopt->kind],
		.reason = deopt->reason,
		.action = deopt->action,
		.at = depth ? deopt->frames.items[0] : nullptr,
		.outermost = depth > 1 ? deopt->frames.items[depth - 1] : nullptr,
		.count = deopt->count,
	};

	ARRAY_FOR_EACH(frame, &deopt->frames)
		id = hash_place(id, *frame);
	listing_add(listing, target, LISTING_COPY(listing, site), id, deopt->count);
}

static void list_sites_of(struct listing *listing, const struct target *target)
{
	ARRAY_FOR_EACH(deopt, &target->deopts)
		add_site(listing, target, deopt);
}

static void list_sites(struct listing *listing)
{
	list_targets(listing, list_sites_of);
}

static void describe_site(struct page *page, const struct entry *entry)
{
	page_line(page, STYLE_STRONG, "Frames");
	frames_draw(page, deopt_of(entry), 2);
}

const struct sheet deopt_sheet = {
	.name = "Deopts",
	.when_empty = "No deopt.",
	.signal = SIGNAL_DEOPTS,
	.columns = deopt_columns,
	.order = 1,
	.list = list_sites,
	.describe = describe_site,
};

#define FUNCTION_ROW(field) offsetof(struct function_row, field)

static const struct sheet_column function_columns[] = {
	{"PID", UNIT_PID, 0, 1, 0, "the process"},
	{"TOTAL", UNIT_NS, FUNCTION_ROW(time_ns), 0, 0, "time of its compiles"},
	{"COMPILES", UNIT_COUNT, FUNCTION_ROW(compiles), 0, 0, "with those that failed"},
	{"MAX", UNIT_NS, FUNCTION_ROW(max_ns), 5, 0, "the longest compile"},
	{"ALLOC", UNIT_BYTES, FUNCTION_ROW(alloc_bytes), 3, 0, "bytes that the compiler allocated"},
	{"PEAK", UNIT_BYTES, FUNCTION_ROW(peak_bytes), 7, 0, "the most that one compile held"},
	{"CODE", UNIT_BYTES, FUNCTION_ROW(code_bytes), 4, 0, "bytes of code emitted"},
	{"DEOPTS", UNIT_COUNT, FUNCTION_ROW(deopts), 2, 0,
	 "times its code was left, but for tier-ups"},
	{"CYCLES", UNIT_COUNT, FUNCTION_ROW(cycles), 6, 0,
	 "compiles whose code was then thrown away"},
	{"TIER", UNIT_TEXT, FUNCTION_ROW(tier), 0, 11, "the compiler"},
	{"FUNCTION", UNIT_FUNCTION, FUNCTION_ROW(at), 0, 22, "its name"},
	{"LOCATION", UNIT_LOCATION, FUNCTION_ROW(at), 0, 16, location},
	{"BAILOUT", UNIT_TEXT, FUNCTION_ROW(bailout), 8, 16, "why the compiler last gave up"},
	{"INVALIDATED", UNIT_TEXT, FUNCTION_ROW(invalidation), 9, 16,
	 "why its code was last thrown away while it was not running"},
	{"GENERATED", UNIT_GENERATED, FUNCTION_ROW(at), 10, 30, generated},
	{"FAILED", UNIT_COUNT, FUNCTION_ROW(failed), DETAIL_ONLY, 0, "compiles that were given up"},
	{"SLOWEST IN", UNIT_TEXT, FUNCTION_ROW(max_phase), DETAIL_ONLY, 0,
	 "the phase to blame for MAX"},
	{"LARGEST IN", UNIT_TEXT, FUNCTION_ROW(peak_phase), DETAIL_ONLY, 0,
	 "the phase to blame for PEAK"},
	{},
};

static void list_functions_of(struct listing *listing, const struct target *target)
{
	const struct function_row *end = ARRAY_END(&target->functions);

	ARRAY_FOR_EACH(function, &target->functions) {
		if (end - function > LOOK_AHEAD)
			__builtin_prefetch((const char *)function[LOOK_AHEAD].at +
					   offsetof(struct place, hash));
		listing_add(listing, target, function,
			    hash_place(hash_text(0, function->tier), function->at),
			    function->time_ns);
	}
}

static void list_functions(struct listing *listing)
{
	list_targets(listing, list_functions_of);
}

/* A frame gives the line of the deopt, not of the function, so only names can be matched. */
static bool passes_through(const struct deopt_row *deopt, const struct place *function)
{
	ARRAY_FOR_EACH(frame, &deopt->frames)
		if (*frame && (*frame)->function == function->function &&
		    (*frame)->source == function->source &&
		    (!(*frame)->line || (*frame)->line >= function->line))
			return true;
	return false;
}

static void describe_function(struct page *page, const struct entry *entry)
{
	const struct function_row *function = entry->row;
	struct listing sites = {.sheet = &deopt_sheet, .query.order = NATURAL_ORDER};
	size_t shown;

	if (function->barred)
		page_line(page, STYLE_ALERT, "The runtime will not optimise it again.");
	ARRAY_FOR_EACH(deopt, &entry->target->deopts)
		if (function->at && passes_through(deopt, function->at))
			add_site(&sites, entry->target, deopt);
	shown = listing_sort(&sites, 0, SITE_LIMIT);
	if (shown)
		page_line(page, STYLE_STRONG, "Deopts in functions of this name and file");
	sites_draw(page, &sites, shown);
	if (shown < sites.entries.count)
		page_line(page, STYLE_PLAIN, "  and %s more", COUNT(sites.entries.count - shown));
	listing_free(&sites);
}

const struct sheet function_sheet = {
	.name = "Functions",
	.when_empty = "No compile has ended.",
	.signal = SIGNAL_COMPILES,
	.columns = function_columns,
	.order = 1,
	.list = list_functions,
	.describe = describe_function,
};

struct flight {
	struct in_flight_row row;
	const char *state;
};

#define FLIGHT(field) offsetof(struct flight, field)

static const struct sheet_column in_flight_columns[] = {
	{"PID", UNIT_PID, 0, 1, 0, "the process"},
	{"ELAPSED", UNIT_NS, FLIGHT(row.elapsed_ns), 0, 0, "time so far, without waits in a queue"},
	{"ALLOC", UNIT_BYTES, FLIGHT(row.alloc_bytes), 0, 0, "bytes allocated so far"},
	{"STATE", UNIT_TEXT, FLIGHT(state), 3, 8, "running, queued, or cut off by the exit"},
	{"TIER", UNIT_TEXT, FLIGHT(row.tier), 0, 13, "the compiler"},
	{"PHASE", UNIT_TEXT, FLIGHT(row.phase), 0, 14, "the innermost phase"},
	{"FUNCTION", UNIT_FUNCTION, FLIGHT(row.at), 0, 16, "its name"},
	{"LOCATION", UNIT_LOCATION, FLIGHT(row.at), 0, 16, location},
	{"GENERATED", UNIT_GENERATED, FLIGHT(row.at), 10, 30, generated},
	{},
};

static void list_in_flight(struct listing *listing)
{
	ARRAY_FOR_EACH(target, &listing->scope->targets) {
		ARRAY_FOR_EACH(row, &(*target)->in_flight) {
			struct flight flight = {*row, row->queued ? "queued" : "running"};

			if ((*target)->exited && !row->queued)
				flight.state = "cut off";
			listing_add(listing, *target, LISTING_COPY(listing, flight),
				    hash_place(hash_text(0, row->tier), row->at), row->elapsed_ns);
		}
	}
}

const struct sheet in_flight_sheet = {
	.name = "In flight",
	.when_empty = "No compile is under way.",
	.signal = SIGNAL_COMPILES,
	.columns = in_flight_columns,
	.order = 1,
	.list = list_in_flight,
};

#define FINDING(field) offsetof(struct finding, field)

static const struct sheet_column finding_columns[] = {
	{"PID", UNIT_PID, 0, 1, 0, "the process"},
	{"KIND", UNIT_TEXT, FINDING(kind), 0, 16, "the gravest come first"},
	{"MESSAGE", UNIT_TEXT, FINDING(message), 0, 20, "what was seen, and what to try"},
	{},
};

static void list_findings(struct listing *listing)
{
	const struct scope *scope = listing->scope;
	uint64_t weight = scope->snapshot->findings.count;

	ARRAY_FOR_EACH(finding, &scope->snapshot->findings)
		if (!scope->only || (finding->target && finding->target->id == scope->only))
			listing_add(listing, finding->target, finding,
				    hash_place(hash_text(0, finding->kind), finding->at), weight--);
}

const struct sheet finding_sheet = {
	.name = "Findings",
	.when_empty = "No finding.",
	.signal = SIGNAL_COMPILES,
	.columns = finding_columns,
	.order = NATURAL_ORDER,
	.list = list_findings,
};
