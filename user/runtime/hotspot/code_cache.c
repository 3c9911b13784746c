/* How full the code cache is. This takes no probe, and no symbol but for the compiler's switch. */
#include <string.h>

#include "runtime/hotspot/hotspot.h"

#define HEAP_LIMIT 8
#define SEGMENT_BITS_LIMIT 16
#define COMPILER_RUNS 1

/* A CodeHeap from the last field that VMStructs has. The name shows whether the rest is right. */
struct heap_tail {
	uint32_t segment_bits;
	uint64_t next_segment;
	uint64_t free_list[2];
	uint64_t free_segments;
	uint32_t free_list_length;
	uint64_t most_used;
	uint64_t name;
	int32_t blob_type;
	uint32_t blob_counts[3];
	uint32_t full_count;
};

static bool heap_add(const struct vm *vm, uint64_t heap, struct code_cache *cache)
{
	static const char prefix[] = {'C', 'o', 'd', 'e'};
	char name[sizeof(prefix)];
	struct heap_tail tail;
	uint64_t bounds[2];

	if (!vm_get(vm->process, &bounds, heap + vm->layout.heap_memory) ||
	    !vm_get(vm->process, &tail, heap + vm->layout.heap_segment_bits) ||
	    !vm_get(vm->process, &name, tail.name) || memcmp(name, prefix, sizeof(name)) != 0 ||
	    tail.segment_bits > SEGMENT_BITS_LIMIT || tail.free_segments > tail.next_segment ||
	    tail.next_segment > (bounds[1] - bounds[0]) >> tail.segment_bits)
		return false;
	cache->capacity_bytes += bounds[1] - bounds[0];
	cache->used_bytes += (tail.next_segment - tail.free_segments) << tail.segment_bits;
	cache->full_count += tail.full_count;
	return true;
}

void hotspot_read_code_cache(const struct vm *vm, struct code_cache *cache)
{
	uint64_t compiler_switch = vm_symbol(vm, "_ZN13CompileBroker24_should_compile_new_jobsE");
	uint64_t array = vm_word(vm, vm->layout.heaps);
	uint64_t heaps = vm_word(vm, array + vm->layout.heaps_items);
	uint32_t count = vm_int(vm, array + vm->layout.heaps_count);
	struct code_cache now = {};
	uint32_t state;

	if (!count || count > HEAP_LIMIT)
		return;
	for (uint32_t i = 0; i < count; i++)
		if (!heap_add(vm, vm_word(vm, heaps + i * sizeof(uint64_t)), &now))
			return;
	now.compiler_off = compiler_switch && vm_get(vm->process, &state, compiler_switch) &&
			   state != COMPILER_RUNS;
	*cache = now;
}
