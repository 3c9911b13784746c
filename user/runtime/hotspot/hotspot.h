/* The parts of HotSpot's module. */
#ifndef JITSNOOP_HOTSPOT_H
#define JITSNOOP_HOTSPOT_H

#include "bpf/hotspot/method.h"
#include "runtime/runtime.h"
#include "target/symbols.h"

#define LABEL_SIZE 192

/* What only the module reads. Those marked are addresses of statics; the rest are offsets. */
struct vm_layout {
	uint64_t release;      /* static */
	uint64_t major;	       /* static */
	uint64_t object_class; /* static */
	uint64_t class_methods;
	uint64_t methods_first;
	uint64_t threads; /* static */
	uint64_t threads_count;
	uint64_t threads_items;
	uint64_t thread_os;
	uint64_t thread_stack;
	uint64_t thread_env;
	uint64_t os_thread_id;
	uint64_t env_task;
	uint64_t task_id;
	uint64_t heaps; /* static */
	uint64_t heaps_count;
	uint64_t heaps_items;
	uint64_t heap_memory;
	uint64_t heap_segment_bits;
	uint64_t action_shift;
	uint64_t action_bits;
	uint64_t reason_shift;
	uint64_t reason_bits;
};

/* A compile that no probe saw, and when we first did. */
struct unseen_compile {
	uint32_t id;
	uint64_t since_ns;
};

struct unseen_compiles {
	ARRAY(struct unseen_compile) all;
};

/* A subject's state. */
struct vm {
	const struct process *process;
	struct image *image;
	const struct symbols *symbols; /* of libjvm or its debug file; else those it exports */
	uint64_t bias;
	struct reader_config *config;
	struct symbols entries; /* of VMStructs, until the layouts are filled */
	struct vm_layout layout;
	uint32_t major;
	struct unseen_compiles unseen;
};

/* An unsigned number of `size` bytes in the process, or 0 if it cannot be read. */
static inline uint64_t vm_number(const struct vm *vm, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return process_read(vm->process, address, &number, size) ? 0 : number;
}

static inline uint64_t vm_word(const struct vm *vm, uint64_t address)
{
	return vm_number(vm, address, sizeof(uint64_t));
}

static inline uint32_t vm_int(const struct vm *vm, uint64_t address)
{
	return vm_number(vm, address, sizeof(uint32_t));
}

/* Where a symbol of libjvm lies in the process, or 0. */
static inline uint64_t vm_symbol(const struct vm *vm, const char *name)
{
	const struct symbol *symbol = symbols_exact(vm->symbols, name);

	return symbol ? vm->bias + symbol->address : 0;
}

/* Fills both layouts and the version, and tries them on the VM. -EAGAIN until that has started. */
int hotspot_find_layout(struct subject *subject);

/* Selects the symbols that the module needs, from libjvm or else from its debug file. */
int hotspot_select_symbols(struct symbols *symbols, const struct subject *subject,
			   const struct runtime_file *file);
/* Lists the sites, completes the config, and turns off the signals that cannot be had. */
int hotspot_plan_sites(struct subject *subject, struct runtime_file *file);
/* The same for a libjvm without symbols. */
int hotspot_plan_usdt(struct subject *subject, struct runtime_file *file);

/* The line at a bytecode index, or the first line for METHOD_ENTRY; 0 if the table does not say. */
uint32_t hotspot_line(const uint8_t *table, size_t size, int32_t bci, bool skips_zero);
/* Names the method at that address from the process's memory. Returns its id, or 0. */
uint64_t hotspot_name_method(struct subject *subject, uint64_t address);
void hotspot_receive_method(struct subject *subject, uint64_t id, const void *data, size_t size);
void hotspot_receive_deopt(struct subject *subject, uint64_t id, const void *data, size_t size);
/* The name of one of C1's timers, or nullptr. `label` has room for LABEL_SIZE bytes. */
const char *hotspot_c1_timer_name(const struct vm *vm, uint64_t index, char *label);
void hotspot_resolve(struct subject *subject, enum name_kind kind, uint64_t id);

/* Whether the offset of an arena's size holds for some thread's own arena. */
bool hotspot_check_arena_size(const struct vm *vm);
/* Adds the compiles that no probe saw begin, and names those that the probes could not. */
void hotspot_sight_compiles(struct subject *subject, struct sightings *sightings);
/* Leaves the figures as they are if it cannot read new ones. */
void hotspot_read_code_cache(const struct vm *vm, struct code_cache *cache);

#endif
