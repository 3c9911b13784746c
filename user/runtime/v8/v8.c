/* The module for V8, as Node.js ships it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/v8/code.h"
#include "runtime/v8/deopt.h"
#include "runtime/v8/derive.h"
#include "runtime/v8/heap.h"
#include "runtime/v8/phases.h"
#include "runtime/v8/threads.h"
#include "runtime/v8/tiers.h"
#include "runtime/v8/zones.h"
#include "v8.skel.h"

/* Those of every part of the module, since each pass over the symbol table is costly. */
static const char *const symbol_prefixes[] = {
	"v8dbg_",	 V8_INTERNAL "7Version", V8_INTERNAL "16GetBailoutReasonE",
	V8_ZONE_SYMBOLS, V8_TIER_SYMBOLS,	 V8_PHASE_SYMBOLS,
	V8_CODE_SYMBOLS, V8_DEOPT_SYMBOLS,
};

static const struct {
	enum signal signal;
	const char *reason;
} failed_checks[] = {
	[V8_CHECK_MAGLEV_JOB] = {SIGNAL_COMPILES,
				 "no maglev: its jobs are not laid out as derived"},
	[V8_CHECK_TURBOFAN_JOB] = {SIGNAL_COMPILES,
				   "no turbofan: its jobs are not laid out as derived"},
	[V8_CHECK_WASM_BODY] =
		{SIGNAL_COMPILES,
		 "no names for WebAssembly: its functions are not laid out as expected"},
	[V8_CHECK_ZONES] = {SIGNAL_MEMORY, "V8's zones are not laid out as derived"},
	[V8_CHECK_ASSEMBLER] = {SIGNAL_CODE, "V8's assembler is not laid out as derived"},
	[V8_CHECK_DEOPT] = {SIGNAL_DEOPTS, "V8's optimised code is not laid out as derived"},
	[V8_CHECK_HEAP] = {SIGNAL_COMPILES,
			   "no names of functions: V8's heap is not laid out as expected"},
};

static bool detect(struct image *image)
{
	return image_exports(image, V8_INTERNAL "7Version6major_E");
}

static void forget(void *shared)
{
	v8_build_clear(shared);
	free(shared);
}

static int study(struct v8_build *build)
{
	int error = symbols_select(&build->symbols, build->image, symbol_prefixes,
				   COUNT_OF(symbol_prefixes));

	if (error)
		return error;
	if (v8_constant(build, V8_INTERNAL "7Version6major_E", &build->major) ||
	    v8_constant(build, V8_INTERNAL "7Version6minor_E", &build->minor) ||
	    v8_constant(build, V8_INTERNAL "7Version6build_E", &build->build))
		return -ENOTSUP;
	name_table_find(&build->bailouts, build->image,
			symbols_find(&build->symbols, V8_INTERNAL "16GetBailoutReasonE"));
	v8_zones_study(build);
	if (v8_tiers_study(build)) {
		if (image_has_symbol_table(build->image))
			return -ENOTSUP;
		return fail(-ENOTSUP,
			    "this build of V8 is stripped and does not export its compilers; "
			    "use a build of Node that has its symbol table");
	}
	v8_phases_study(build);
	error = v8_heap_study(build);
	if (error) {
		build->config.failed |= 1U << V8_CHECK_HEAP;
		v8_give_up(build, SIGNAL_COMPILES, "names of functions");
	}
	if (error || v8_deopt_study(build))
		v8_give_up(build, SIGNAL_DEOPTS, "deopts");
	return 0;
}

static int find_build(struct runtime_file *file, struct v8_build **found)
{
	if (!*file->shared) {
		struct v8_build *build = must_alloc(sizeof(*build));
		int error;

		build->image = file->image;
		error = study(build);
		if (error) {
			forget(build);
			return error;
		}
		*file->shared = build;
	}
	*found = *file->shared;
	return 0;
}

static bool is_mapped(const struct process *process, uint64_t address)
{
	ARRAY_FOR_EACH(mapping, &process->mappings)
		if (address >= mapping->start && address < mapping->end)
			return true;
	return false;
}

static int plan(struct subject *subject, struct runtime_file *file)
{
	struct reader_config *config = subject->config;
	struct v8_state *state;
	struct v8_build *build;
	GElf_Shdr stub;
	int error;

	/*
	 * Under --use-largepages Node copies its text before it starts a thread. It would copy the
	 * breakpoints too, and die of the first.
	 */
	if (subject->process->threads < 2)
		return fail(-EAGAIN, "V8 has not started");
	error = find_build(file, &build);
	if (error)
		return error;
	snprintf(subject->version, sizeof(subject->version), "%d.%d.%d", build->major, build->minor,
		 build->build);
	ARRAY_FOR_EACH(site, &build->sites)
		if (!is_mapped(subject->process, site->address + file->bias))
			return fail(-ENOTSUP,
				    "Node has moved its code to anonymous memory, where no probe "
				    "fires; start it without --use-largepages");

	if (subject->detail >= DETAIL_CODE && !build->code_studied)
		v8_code_study(build);
	ARRAY_FOR_EACH(site, &build->sites)
		*ARRAY_ADD(&file->sites) = *site;
	/* That section holds one function, which makes the copy. */
	if (image_find_section(file->image, "lpstub", &stub))
		file->code_copier = stub.sh_addr;
	*config = build->config;
	config->bias = file->bias;
	memcpy(subject->signals, build->signals, sizeof(subject->signals));
	state = must_alloc(sizeof(*state));
	state->build = build;
	state->scripts =
		(struct v8_scripts){.subject = subject, .image = file->image, .bias = file->bias};
	v8_pool_find(&state->pool, subject->process);
	subject->state = state;
	return 0;
}

static void close_subject(struct subject *subject)
{
	struct v8_state *state = subject->state;

	if (state) {
		v8_scripts_free(&state->scripts);
		wasm_modules_free(&state->wasm_modules);
		ARRAY_FREE(&state->pool.all);
	}
	free(state);
}

static void receive(struct subject *subject, unsigned int kind, uint64_t id, const void *data,
		    size_t size)
{
	struct v8_state *state = subject->state;

	if (kind == V8_MESSAGE_SCRIPT)
		v8_scripts_receive(&state->scripts, id, data, size);
	else if (kind == NAME_FUNCTION)
		v8_function_receive(&state->scripts, id, data, size);
	else if (kind == NAME_DEOPT)
		v8_deopt_receive(state, id, data, size);
	else if (kind == V8_MESSAGE_WASM_FUNCTION && size >= sizeof(struct v8_wasm_message))
		wasm_name_function(&state->wasm_modules, subject, id, data);
	else if (kind == V8_MESSAGE_FAILED_CHECK && id < COUNT_OF(failed_checks))
		subject->signals[failed_checks[id].signal] = failed_checks[id].reason;
}

static void resolve(struct subject *subject, enum name_kind kind, uint64_t id)
{
	const struct v8_build *build = ((const struct v8_state *)subject->state)->build;
	const char *text = nullptr;
	char name[128];

	if (kind == NAME_TIER)
		text = v8_tier_name(id);
	else if (kind == NAME_BAILOUT && id >= V8_FIRST_CAUSE_ID)
		text = v8_cause_name(build, id - V8_FIRST_CAUSE_ID, name, sizeof(name));
	else if (kind == NAME_BAILOUT && id == V8_BAILOUT_DISCARDED)
		text = "Discarded before it was installed";
	else if ((kind == NAME_BAILOUT &&
		  !name_table_get(&build->bailouts, id, name, sizeof(name))) ||
		 (kind == NAME_PHASE && !v8_phase_name(build, id, name, sizeof(name))) ||
		 (kind == NAME_TAG && !v8_tag_name(build, id, name, sizeof(name))))
		text = name;
	if (text)
		names_put_text(subject->names, kind, id, text, strlen(text));
}

const struct runtime v8_runtime = {
	.name = "v8",
	.reader = v8_bpf__elf_bytes,
	.detect = detect,
	.plan = plan,
	.close = close_subject,
	.forget = forget,
	.receive = receive,
	.resolve = resolve,
	.inspect = v8_zones_inspect,
	.thread_role = v8_thread_role,
};
