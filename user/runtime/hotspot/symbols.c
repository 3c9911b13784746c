/* Finds libjvm's symbols, in itself or in a separate debug file. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "runtime/hotspot/hotspot.h"
#include "runtime/hotspot/vmstructs.h"
#include "target/files.h"

static const char *const prefixes[] = {
	VMSTRUCTS_PREFIX,
	"_ZL10timer_name",
	"_ZL18initial_time_count",
	"_ZL6timers",
	"_ZN11Compilation",
	"_ZN11PhaseOutput11fill_buffer",
	"_ZN13CompileBroker",
	"_ZN14C2CodeStubList4emit",
	"_ZN14Deoptimization",
	"_ZN24C2SafepointPollStubTable4emit",
	"_ZN2IR18compute_use_counts",
	"_ZN2IR20split_critical_edges",
	"_ZN5Arena",
	"_ZN5Phase6timers",
	"_ZN5ciEnv15register_method",
	"_ZN6Method18set_not_compilable",
	"_ZN6Method22set_not_osr_compilable",
	"_ZN7Compile",
	"_ZN7nmethod11new_nmethod",
	"_ZN8Runtime116counter_overflow",
	"_ZN8Runtime121predicate_failed_trap",
	"_ZN9CodeCache19report_codemem_full",
	"_ZN9TraceTime",
	"_ZNK13XBarrierSetC210emit_stubs",
	"_ZNK13ZBarrierSetC210emit_stubs",
	"_ZNK14G1BarrierSetC210emit_stubs",
	"_ZNK14MachPrologNode4emit",
	"_ZTV", /* thousands, which only --detail code needs */
};

/* Another build's addresses would put probes inside instructions. Takes over the descriptor. */
static struct image *open_if_matching(int fd, const struct image *library)
{
	struct image *debug;

	if (fd < 0 || image_open(fd, &debug))
		return nullptr;
	if (debug->build_id_size == library->build_id_size &&
	    !memcmp(debug->build_id, library->build_id, library->build_id_size) &&
	    image_has_symbol_table(debug))
		return debug;
	image_close(debug);
	return nullptr;
}

/* By build id in the process's root and then in ours, or beside the library as the JDK ships it. */
static struct image *open_debug_file(const struct process *process, const struct runtime_file *file)
{
	const struct image *library = file->image;
	const char *slash = strrchr(file->path, '/');
	char path[PATH_MAX], id[2 * BUILD_ID_LIMIT + 1];
	struct image *debug;

	if (!library->build_id_size)
		return nullptr;
	for (size_t i = 0; i < library->build_id_size; i++)
		snprintf(id + 2 * i, 3, "%02x", library->build_id[i]);
	snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
	debug = open_if_matching(process_open_file(process, path), library);
	if (!debug)
		debug = open_if_matching(reopen_regular(open(path, O_PATH | O_CLOEXEC)), library);
	if (!debug && slash) {
		snprintf(path, sizeof(path), "%.*s/libjvm.debuginfo", (int)(slash - file->path),
			 file->path);
		debug = open_if_matching(process_open_file(process, path), library);
	}
	return debug;
}

int hotspot_select_symbols(struct symbols *symbols, const struct subject *subject,
			   const struct runtime_file *file)
{
	struct image *debug = image_has_symbol_table(file->image)
				      ? nullptr
				      : open_debug_file(subject->process, file);
	int error =
		symbols_select_with_clones(symbols, debug ? debug : file->image, prefixes,
					   COUNT_OF(prefixes) - (subject->detail < DETAIL_CODE));

	if (debug)
		image_close(debug);
	return error;
}
