#include "runtime/v8/deopt.h"

#include <errno.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/v8/derive.h"

#define REASON_SIZE 128
#define FIRST_TO_KEEP_OSR_CODE 11 /* the major version of V8 */

/* By bit of a DependencyGroup, in the words that V8 has for them from Node 24 on. */
static const char *const group_names[] = {
	"dependent map was deprecated",
	"dependent prototype chain changed",
	"dependent property cell changed",
	"dependent field type changed",
	"dependent field type constness changed",
	"dependent field representation changed",
	"dependent initial map changed",
	"dependent allocation site tenuring changed",
	"dependent allocation site transition changed",
	"dependent script context slot property changed",
	"dependent empty context extension changed",
};

/* Deoptimizer(isolate, function, kind, ...) */
static int study_deoptimizer(const struct v8_build *build, struct v8_deopt_layout *layout)
{
	const struct field_rule rules[] = {
		{&layout->function, "a deopt's function", V8_DEOPTIMIZER, FACT_STORE,
		 .stored = ORIGIN_ARG3},
		{&layout->kind, "a deopt's kind", V8_DEOPTIMIZER, FACT_STORE,
		 .stored = ORIGIN_ARG4},
	};
	const struct fact *store = nullptr;
	struct facts facts;

	if (v8_derive(build, rules, COUNT_OF(rules)))
		return -ENOTSUP;
	/* The exit's number is the first field that starts as -1. */
	layout->exit_number = layout->kind;
	v8_trace(build, V8_DEOPTIMIZER, &facts);
	while ((store = flow_next(&facts, store, FACT_STORE, ORIGIN_ARG1, 0)))
		if (value_is(store->value, ORIGIN_CONSTANT, 0) &&
		    (int32_t)store->value.offset == -1 && store->place.offset < layout->exit_number)
			layout->exit_number = store->place.offset;
	ARRAY_FREE(&facts.all);
	if (layout->exit_number <= layout->function || layout->exit_number == layout->kind)
		return v8_cannot_tell("a deopt's exit");
	return 0;
}

/* The code of these rules adds its offsets to tagged pointers. */
static int derive_heap_field(const struct v8_build *build, struct field_rule rule)
{
	int error = v8_derive(build, &rule, 1);

	++*rule.offset;
	return error;
}

static int study_code(const struct v8_build *build, struct v8_deopt_layout *layout)
{
	__u16 sparkplug_kind;
	const struct v8_offset required[] = {
		{"v8dbg_CodeKindBaseline", &sparkplug_kind},
		{"v8dbg_class_FixedArrayBase__length__", &layout->array_length},
		{"v8dbg_class_FixedArray__data__", &layout->array_items},
	};
	const struct v8_offset optional[] = {
		{"v8dbg_class_Code__flags__", &layout->code_flags},
		{"v8dbg_type_InstructionStream__", &layout->stream_type},
		{"v8dbg_type_CodeWrapper__", &layout->code_wrapper_type},
		{"v8dbg_DeoptimizationDataLiteralArrayIndex", &layout->literals_index},
		{"v8dbg_DeoptimizationDataOptimizationIdIndex", &layout->number_index},
		{"v8dbg_DeoptimizationDataInliningPositionsIndex", &layout->inlinings_index},
	};
	const struct field_rule flags = {
		&layout->code_flags, "the tier of code", V8_ATTACHED_KINDS, FACT_LOAD, 4,
		.loads = 2};
	struct field_rule relocations = {&layout->code_relocations,
					 "relocations",
					 V8_RELOCATIONS "6TaggedINS0_4CodeEEEi",
					 FACT_LOAD,
					 8,
					 .object = ORIGIN_ARG2};

	/* Node 18 has these indexes, but no symbols for them. */
	layout->literals_index = 2;
	layout->number_index = 5;
	layout->inlinings_index = 7;
	for (size_t i = 0; i < COUNT_OF(optional); i++)
		v8_offsets_read(build, &optional[i], 1);
	if (!symbols_find(&build->symbols, relocations.function))
		relocations.function = V8_RELOCATIONS "4CodeEi";
	if (v8_offsets_read(build, required, COUNT_OF(required)) ||
	    derive_heap_field(build, relocations) ||
	    (!layout->code_flags && derive_heap_field(build, flags)))
		return -ENOTSUP;
	/* The first field that is not the relocations. Each deopt checks it. */
	layout->code_data = layout->code_relocations == 8 ? 16 : 8;
	layout->function_index = layout->number_index + 1;
	layout->maglev_kind = sparkplug_kind + 1;
	return 0;
}

static int study_reasons(struct v8_build *build, struct v8_deopt_layout *layout)
{
	char name[REASON_SIZE];
	int error = name_table_find(&build->deopt_reasons, build->image,
				    symbols_find(&build->symbols, V8_REASON_TO_STRING "16Deopt"));

	if (error)
		return error;
	for (int reason = 0; reason < V8_REASON_COUNT &&
			     !name_table_get(&build->deopt_reasons, reason, name, sizeof(name));
	     reason++) {
		if (strstr(name, "OSR"))
			layout->reason_classes[reason] = V8_REASON_TIER_UP;
		else if (!strcmp(name, "(unknown)"))
			layout->reason_classes[reason] = V8_REASON_NONE;
	}
	if (!memchr(layout->reason_classes, V8_REASON_NONE, V8_REASON_COUNT))
		return fail(-ENOTSUP, "cannot read the names of this build's reasons");
	return 0;
}

/* Whether a function that starts with the prefix calls `callee`. */
static bool any_calls(const struct v8_build *build, const char *prefix, const struct symbol *callee)
{
	bool found = false;

	for (const struct symbol *caller = symbols_find(&build->symbols, prefix); caller && !found;
	     caller = symbols_next(&build->symbols, prefix, caller)) {
		struct listing listing;

		if (x86_decode(build->image, caller, 0, &listing))
			continue;
		for (size_t i = 0; i < listing.count; i++)
			found |= x86_branch_target(&listing.items[i]) == callee->address;
		x86_free(&listing);
	}
	return found;
}

static void hook_lists(struct v8_build *build, const char *prefix, enum v8_mask_place mask)
{
	v8_hook(build, prefix, KEEP_ARG(1) | KEEP_ARG(2) | KEEP_ARG(3), SITE_BASELINE,
		V8_HOOK_DEPENDENCY_BROKEN, mask);
}

/* Whether the loop over a list reads a mask through the first pointer in its closure. */
static bool reads_mask_from_closure(const struct listing *listing)
{
	const struct fact *load;
	struct facts facts;
	bool reads;

	flow_trace(listing, &facts);
	load = flow_next(&facts, nullptr, FACT_LOAD, ORIGIN_ARG2, 1);
	reads = load && load->size == sizeof(__u32) && !load->place.via && !load->place.offset;
	ARRAY_FREE(&facts.all);
	return reads;
}

/*
 * A starting program breaks thousands of assumptions on which no code depends. Where the loop over
 * the dependent code is a function of its own, a probe behind its test for an empty list sees none.
 */
static bool hook_filled_lists(struct v8_build *build)
{
	struct site site = {.class = SITE_BASELINE,
			    .hook = V8_HOOK_DEPENDENCY_BROKEN,
			    .arg = V8_MASK_IN_CLOSURE};
	struct listing listing;
	size_t test = 0;

	v8_decode(build, V8_DEPENDENT_CODE "17IterateAndCompactIZNS1_25MarkCode", 0, &listing);
	while (test < listing.count && !x86_branch_target(&listing.items[test]) &&
	       !x86_writes(&listing.items[test], X86_REG_RDI) &&
	       !x86_writes(&listing.items[test], X86_REG_RSI))
		test++;
	if (test + 1 < listing.count && listing.items[test].id == X86_INS_JE &&
	    reads_mask_from_closure(&listing)) {
		site.address = x86_slide(&listing, test + 1, KEEP_ARG(1) | KEEP_ARG(2));
		*ARRAY_ADD(&build->sites) = site;
	}
	x86_free(&listing);
	return site.address;
}

/* Without these, a lazy deopt's cause is merely unknown. */
static void hook_invalidations(struct v8_build *build)
{
	const struct symbol *set_marked = symbols_find(&build->symbols, V8_SET_MARKED);

	if (set_marked &&
	    !name_table_find(&build->lazy_reasons, build->image,
			     symbols_find(&build->symbols, V8_REASON_TO_STRING "20Lazy"))) {
		v8_hook(build, V8_SET_MARKED, KEEP_ARG(1) | KEEP_ARG(2) | KEEP_ARG(3),
			SITE_ESSENTIAL, V8_HOOK_CODE_MARKED, 0);
		/* Unless the compiler has inlined it there, it sees broken dependencies too. */
		if (any_calls(build, V8_DEPENDENT_CODE "25MarkCodeForDeoptimizationE",
			      set_marked) ||
		    any_calls(build, V8_DEPENDENT_CODE "17IterateAndCompactI", set_marked))
			return;
	}
	if (hook_filled_lists(build))
		return;
	hook_lists(build, V8_DEPENDENT_CODE "26DeoptimizeDependencyGroupsE", V8_MASK_THIRD);
	hook_lists(build, V8_DEPENDENT_CODE "28DeoptimizeDependentCodeGroupE", V8_MASK_THIRD);
	hook_lists(build, V8_DEPENDENT_CODE "25MarkCodeForDeoptimizationEPNS0_7Isolate",
		   V8_MASK_THIRD);
	hook_lists(build, V8_DEPENDENT_CODE "25MarkCodeForDeoptimizationENS_4base", V8_MASK_SECOND);
}

/* Where the garbage collector marks code without a call, it then calls to wipe its pointers. */
static void hook_collections(struct v8_build *build)
{
	const struct symbol *set_marked = symbols_find(&build->symbols, V8_SET_MARKED);

	if (set_marked && any_calls(build, V8_COLLECTOR_MARKS, set_marked))
		return;
	v8_hook(build, V8_CLEAR_OBJECTS, KEEP_ARG(1), SITE_ESSENTIAL, V8_HOOK_OBJECTS_CLEARED, 0);
	v8_hook(build, V8_CLEAR_OBJECTS_AND_HANDLES, KEEP_ARG(1), SITE_ESSENTIAL,
		V8_HOOK_OBJECTS_CLEARED, 0);
}

/* Code for OSR outlives an eager deopt outside its loop, and can be invalidated by something else.
 */
static bool hook_drops(struct v8_build *build)
{
	const struct symbol *set_marked = symbols_find(&build->symbols, V8_SET_MARKED);

	if (set_marked)
		return any_calls(build, V8_DROP_CODE, set_marked);
	return build->major >= FIRST_TO_KEEP_OSR_CODE &&
	       !v8_hook(build, V8_DROP_CODE, KEEP_ARG(2), SITE_ESSENTIAL, V8_HOOK_CODE_DROPPED, 0);
}

int v8_deopt_study(struct v8_build *build)
{
	struct v8_deopt_layout *layout = &build->config.deopt;

	if (study_deoptimizer(build, layout) || study_code(build, layout) ||
	    study_reasons(build, layout) ||
	    v8_hook(build, V8_MATERIALIZE, KEEP_ARG(1), SITE_ESSENTIAL, V8_HOOK_DEOPT, 0))
		return -ENOTSUP;
	v8_hook(build, V8_WASM_DEOPT, 0, SITE_ESSENTIAL, V8_HOOK_WASM_DEOPT, 0);
	hook_invalidations(build);
	hook_collections(build);
	layout->sees_drops = hook_drops(build);
	return 0;
}

const char *v8_cause_name(const struct v8_build *build, uint64_t cause, char *name, size_t size)
{
	if (cause == V8_CAUSE_WASM_CALL_TARGET)
		return "wrong call target in WebAssembly";
	if (cause == V8_CAUSE_EAGER_DEOPT)
		return "marked due to eager deopt";
	if (cause == V8_CAUSE_WEAK_OBJECT)
		return "embedded weak objects cleared";
	if (cause - V8_CAUSE_FIRST_GROUP < COUNT_OF(group_names))
		return group_names[cause - V8_CAUSE_FIRST_GROUP];
	return name_table_get(&build->lazy_reasons, cause - V8_CAUSE_FIRST_REASON, name, size)
		       ? "unknown"
		       : name;
}

static const char *site_reason(const struct v8_build *build, const struct v8_deopt_message *site,
			       char *name, size_t size)
{
	if (!site->is_lazy && !name_table_get(&build->deopt_reasons, site->reason, name, size))
		return name;
	return v8_cause_name(build, site->cause, name, size);
}

static enum deopt_kind site_kind(const struct v8_build *build, const struct v8_deopt_message *site)
{
	if (site->is_lazy)
		return DEOPT_LAZY;
	return site->reason < V8_REASON_COUNT &&
			       build->config.deopt.reason_classes[site->reason] == V8_REASON_TIER_UP
		       ? DEOPT_OSR
		       : DEOPT_EAGER;
}

void v8_deopt_receive(struct v8_state *state, uint64_t id, const void *data, size_t size)
{
	struct place frames[V8_FRAME_LIMIT] = {}, originals[V8_FRAME_LIMIT] = {};
	struct names *names = state->scripts.subject->names;
	struct v8_deopt_message site = {};
	char reason[REASON_SIZE];

	memcpy(&site, data, size < sizeof(site) ? size : sizeof(site));
	if (site.frame_count > V8_FRAME_LIMIT)
		return;
	for (uint32_t i = 0; i < site.frame_count; i++) {
		const struct place *function = names_function(names, site.frames[i].function);

		if (function) {
			frames[i].function = function->function;
			originals[i].function =
				(function->original ? function->original : function)->function;
		}
		v8_scripts_locate(&state->scripts, site.frames[i].script, site.frames[i].position,
				  &frames[i], &originals[i]);
	}
	names_put_deopt(names, id, site_kind(state->build, &site),
			site_reason(state->build, &site, reason, sizeof(reason)), frames,
			site.frame_count);
}
