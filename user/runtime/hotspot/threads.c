/* What the VM's compiler threads are at, read from their memory while they run. */
#include <sys/param.h>

#include "runtime/hotspot/hotspot.h"
#include "target/system.h"

#define THREAD_LIMIT 100000
#define CHUNK_LIMIT 100000
#define CHUNK_SIZE_LIMIT (1ULL << 36)
#define CHUNK_HEADER_LIMIT 64
/* The frames that hold a compile's arenas lie this near the base of the stack. */
#define STACK_WORDS 8192
#define ARENA_WORDS 8

/* The fields that every version's Arena has in a row. */
struct arena {
	uint64_t first;
	uint64_t chunk;
	uint64_t top;
	uint64_t limit;
};

struct chunk {
	uint64_t next;
	uint64_t size;
};

static bool chunk_read(const struct vm *vm, uint64_t address, struct chunk *chunk)
{
	return vm_get(vm->process, chunk, address) && chunk->size < CHUNK_SIZE_LIMIT;
}

/* The size of its chunks, or 0 if it is no arena. One that has been destroyed is all zeros. */
static uint64_t arena_bytes(const struct vm *vm, const struct arena *arena)
{
	uint64_t address = arena->first, bytes = 0, header;
	struct chunk chunk;

	if (!arena->first || arena->top <= arena->chunk || arena->limit < arena->top ||
	    arena->limit - arena->chunk >= CHUNK_SIZE_LIMIT ||
	    !chunk_read(vm, arena->chunk, &chunk))
		return 0;
	header = arena->limit - arena->chunk - chunk.size;
	if (header < sizeof(chunk) || header > CHUNK_HEADER_LIMIT)
		return 0;
	for (int count = 0; address && count < CHUNK_LIMIT && chunk_read(vm, address, &chunk);
	     count++, address = chunk.next)
		bytes += chunk.size;
	return bytes;
}

/* The size of all arenas that lie within some memory. */
static uint64_t arenas_within(const struct vm *vm, uint64_t address, size_t count)
{
	uint64_t *words = must_resize(nullptr, count, sizeof(*words));
	uint64_t bytes = 0;

	if (!process_read(vm->process, address, words, count * sizeof(*words)))
		for (const uint64_t *at = words; at + 4 <= words + count; at++)
			bytes += arena_bytes(vm, &(struct arena){at[0], at[1], at[2], at[3]});
	free(words);
	return bytes;
}

/* The field follows _osthread, and not every version's VMStructs has it. */
static uint64_t resource_area(const struct vm *vm, uint64_t thread)
{
	return vm_word(vm, thread + vm->layout.thread_os + sizeof(uint64_t));
}

/* The VM's Java threads. Free them. */
static uint64_t *threads_read(const struct vm *vm, size_t *count)
{
	uint64_t list = vm_word(vm, vm->layout.threads);
	uint64_t *threads;

	*count = vm_int(vm, list + vm->layout.threads_count);
	*count = MIN(*count, THREAD_LIMIT);
	threads = must_resize(nullptr, *count + 1, sizeof(*threads));
	if (process_read(vm->process, vm_word(vm, list + vm->layout.threads_items), threads,
			 *count * sizeof(*threads)))
		*count = 0;
	return threads;
}

bool hotspot_check_arena_size(const struct vm *vm)
{
	size_t count;
	uint64_t *threads = threads_read(vm, &count);
	bool agrees = false;

	/* A thread at work may change its arena between the two reads, so go round a few times. */
	for (size_t i = 0; i < 3 * count && !agrees; i++) {
		uint64_t area = resource_area(vm, threads[i % count]);
		uint64_t size = vm_word(vm, area + vm->config->layout.arena_size);

		agrees = size && size == arenas_within(vm, area, ARENA_WORDS);
	}
	free(threads);
	return agrees;
}

/*
 * The address of the task that a thread works on, or 0. In a thread of another class the same
 * offset holds anything, but only a compiler's ciEnv lies near the base of the thread's own stack.
 */
static uint64_t thread_task(const struct vm *vm, uint64_t thread, struct task *task)
{
	uint64_t env = vm_word(vm, thread + vm->layout.thread_env);
	uint64_t address;

	if (!env ||
	    vm_word(vm, thread + vm->layout.thread_stack) - env > STACK_WORDS * sizeof(uint64_t))
		return 0;
	address = vm_word(vm, env + vm->layout.env_task);
	return task_read(vm->process, &vm->config->layout, address, task) ? address : 0;
}

/* By the VM's clock if we know its zero. Otherwise all we know is when we first saw the compile. */
static uint64_t elapsed_ns(struct vm *vm, uint64_t task, struct unseen_compiles *unseen)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC), since = now, zero = vm->config->clock_base;
	uint32_t id = vm_int(vm, task + vm->layout.task_id);
	struct task_times times;

	if (zero && vm_get(vm->process, &times, task + vm->config->layout.task_times) &&
	    times.queued <= times.started && zero + times.started <= now)
		return now - zero - times.started;
	ARRAY_FOR_EACH(known, &vm->unseen.all)
		if (known->id == id)
			since = known->since_ns;
	*ARRAY_ADD(&unseen->all) = (struct unseen_compile){id, since};
	return now - since;
}

static void sight_thread(struct subject *subject, uint64_t thread, struct sightings *sightings,
			 struct unseen_compiles *unseen)
{
	struct vm *vm = subject->state;
	uint64_t address, function, stack, late_phase;
	struct task task;
	uint32_t tid;

	address = thread_task(vm, thread, &task);
	function = address ? hotspot_name_method(subject, task.method) : 0;
	if (!function)
		return;
	tid = vm_int(vm, vm_word(vm, thread + vm->layout.thread_os) + vm->layout.os_thread_id);
	ARRAY_FOR_EACH(seen, &sightings->all)
		if (seen->key == tid) {
			if (!seen->function)
				seen->function = function;
			return;
		}

	stack = vm_word(vm, thread + vm->layout.thread_stack) - STACK_WORDS * sizeof(uint64_t);
	late_phase = vm->config->late_phases[tid % HOTSPOT_LATE_SLOTS];
	*ARRAY_ADD(&sightings->all) = (struct sighting){
		.key = tid,
		.tier = tier_of_level(task.level),
		.function = function,
		.phase = late_phase >> 32 == tid ? (uint32_t)late_phase : 0,
		.elapsed_ns = elapsed_ns(vm, address, unseen),
		.alloc_bytes = arenas_within(vm, stack, STACK_WORDS) +
			       arenas_within(vm, resource_area(vm, thread), ARENA_WORDS),
	};
}

void hotspot_sight_compiles(struct subject *subject, struct sightings *sightings)
{
	struct vm *vm = subject->state;
	struct unseen_compiles unseen = {};
	size_t count;
	uint64_t *threads = threads_read(vm, &count);

	for (size_t i = 0; i < count; i++)
		sight_thread(subject, threads[i], sightings, &unseen);
	free(threads);
	ARRAY_FREE(&vm->unseen.all);
	vm->unseen = unseen;
}
