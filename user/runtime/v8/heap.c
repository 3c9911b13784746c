#include "runtime/v8/heap.h"

#include <errno.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/utf16.h"
#include "runtime/v8/derive.h"

static __u64 v8_peek(const void *process, __u64 address, __u32 size)
{
	__u64 value = 0;

	return process_read(process, address, &value, size) ? 0 : value;
}

#include "bpf/v8/string_walk.h"

#define WORD 8
#define CUT_MARK "..."
/* A source has been flattened: at worst it is a pair of a slice of a forwarded string. */
#define SOURCE_STEPS 8
/* From this many fixed fields on, a ScopeInfo has its position among them. */
#define SCOPE_FIELDS_WITH_POSITION 5

int v8_heap_study(struct v8_build *build)
{
	struct v8_heap_layout heap = {};
	__u16 word = 0, sfi_flags = 0, line_ends = 0, resource = 0, count_index = 0,
	      fixed_fields = 0;
	const struct v8_offset offsets[] = {
		{"v8dbg_TaggedSize", &word},
		{"v8dbg_class_Map__instance_type__", &heap.map_type},
		{"v8dbg_type_SharedFunctionInfo__", &heap.sfi_type},
		{"v8dbg_type_ScopeInfo__", &heap.scope_type},
		{"v8dbg_type_Script__", &heap.script_type},
		{"v8dbg_type_DebugInfo__", &heap.debug_info_type},
		{"v8dbg_class_JSFunction__shared__", &heap.function_sfi},
		{"v8dbg_class_SharedFunctionInfo__name_or_scope_info__", &heap.sfi_scope},
		{"v8dbg_class_SharedFunctionInfo__script", &heap.sfi_script},
		{"v8dbg_class_SharedFunctionInfo__flags__", &sfi_flags},
		{"v8dbg_scopeinfo_idx_ncontextlocals", &count_index},
		{"v8dbg_scopeinfo_idx_first_vars", &fixed_fields},
		{"v8dbg_class_Script__source__", &heap.script_source},
		{"v8dbg_class_Script__name__", &heap.script_name},
		{"v8dbg_class_Script__line_ends__", &line_ends},
		{"v8dbg_class_Script__eval_from_shared", &heap.script_caller},
		{"v8dbg_class_String__length__", &heap.string_length},
		{"v8dbg_class_SeqOneByteString__chars__", &heap.string_characters},
		{"v8dbg_class_ConsString__first__", &heap.pair_first},
		{"v8dbg_class_ConsString__second__", &heap.pair_second},
		{"v8dbg_class_SlicedString__parent__", &heap.slice_parent},
		{"v8dbg_class_SlicedString__offset__", &heap.slice_offset},
		{"v8dbg_class_ThinString__actual__", &heap.thin_actual},
		{"v8dbg_class_ExternalString__resource__", &resource},
	};
	int error = v8_offsets_read(build, offsets, COUNT_OF(offsets));

	if (error)
		return error;
	if (word != WORD)
		return fail(-ENOTSUP, "this build of V8 compresses its pointers");

	/* These have no symbol of their own, and follow a field that has. */
	heap.sfi_number = sfi_flags + sizeof(int32_t);
	heap.script_id = line_ends + WORD;
	heap.external_characters = resource + WORD;
	heap.scope_local_count = WORD + WORD * count_index;
	heap.scope_locals = WORD + WORD * fixed_fields;
	if (fixed_fields >= SCOPE_FIELDS_WITH_POSITION)
		heap.scope_position = heap.scope_local_count + WORD;

	if (heap.sfi_number >= V8_SFI_WORDS * WORD || heap.sfi_scope > sfi_flags ||
	    heap.sfi_script > sfi_flags || heap.script_id + WORD != heap.script_caller)
		return fail(-ENOTSUP, "this build of V8 lays out its functions in an unknown way");
	/* The reader could not tell wrong characters from right ones. */
	if (heap.string_characters != heap.string_length + sizeof(int32_t) ||
	    heap.pair_first != heap.string_characters ||
	    heap.pair_second != heap.pair_first + WORD ||
	    heap.script_name != heap.script_source + WORD)
		return fail(-ENOTSUP, "this build of V8 lays out its strings in an unknown way");
	build->config.heap = heap;
	return 0;
}

int v8_heap_find_source(const struct process *process, const struct v8_heap_layout *layout,
			const struct v8_script_sighting *sighting, struct v8_string_walk *found)
{
	if (v8_type(process, layout, sighting->address) != layout->script_type ||
	    V8_SMI(v8_field(process, sighting->address, layout->script_id)) != sighting->id)
		return -ESTALE;
	*found = (struct v8_string_walk){
		.string = v8_field(process, sighting->address, layout->script_source),
	};
	found->count = v8_string_length(process, layout, found->string);
	for (int step = 0; step < SOURCE_STEPS && v8_string_step(process, layout, found); step++)
		if (found->width)
			return 0;
	return -ESTALE;
}

size_t v8_pieces_decode(const uint8_t *pieces, size_t size, uint16_t *units)
{
	size_t count = 0, at = 0;
	uint16_t header;

	while (size - at >= sizeof(header)) {
		size_t bytes, width;

		memcpy(&header, pieces + at, sizeof(header));
		at += sizeof(header);
		bytes = header & ~V8_PIECE_IS_WIDE;
		width = header & V8_PIECE_IS_WIDE ? 2 : 1;
		if (bytes > size - at)
			break;
		for (size_t i = 0; i + width <= bytes; i += width)
			units[count++] =
				pieces[at + i] | (width == 2 ? pieces[at + i + 1] << 8 : 0);
		at += bytes;
	}
	return count;
}

char *v8_pieces_text(const uint8_t *pieces, size_t size, bool is_cut)
{
	uint16_t *units = must_resize(nullptr, size + 1, sizeof(*units));
	char *text = must_resize(nullptr, size + sizeof(CUT_MARK), UTF8_BYTES_PER_UNIT);
	char *end =
		utf16_to_utf8(text, units, v8_pieces_decode(pieces, size, units), sizeof(*units));

	if (is_cut)
		memcpy(end, CUT_MARK, sizeof(CUT_MARK));
	free(units);
	return text;
}
