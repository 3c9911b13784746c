/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads a CompileTask and a Method. The reader does so at the hit, while they surely exist. The
 * module does so for compiles that no probe saw.
 */
#ifndef JITSNOOP_HOTSPOT_METHOD_H
#define JITSNOOP_HOTSPOT_METHOD_H

#include "bpf/hotspot/config.h"

#ifdef __bpf__
#define vm_copy(process, buffer, size, address)                                                    \
	((void)(process), target_read(buffer, size, address))
#else
#include "target/process.h"
#define vm_copy(process, buffer, size, address) (!process_read(process, address, buffer, size))
#define barrier_var(variable)
#endif

#define vm_get(process, pointer, address) vm_copy(process, pointer, sizeof(*(pointer)), address)
#define VM_INLINE static inline __attribute__((always_inline))

struct process;

#define TOP_LEVEL 4

VM_INLINE __u64 tier_of_level(__u32 level)
{
	if (!level || level > TOP_LEVEL)
		return 0;
	return level == TOP_LEVEL ? HOTSPOT_C2 : HOTSPOT_C1;
}

/* What a task is to compile. */
struct task {
	__u64 method;
	__u32 level;
};

/* These two are rows of fields, as a CompileTask has them. */
struct task_outcome {
	__s32 osr_bci;
	__u8 is_complete;
	__u8 is_success;
};

struct task_times {
	__u64 queued; /* on the VM's clock, in nanoseconds */
	__u64 started;
};

/* False unless it looks like a task. */
VM_INLINE bool task_read(const struct process *process, const struct hotspot_layout *layout,
			 __u64 address, struct task *task)
{
	return vm_get(process, &task->method, address + layout->task_method) &&
	       vm_get(process, &task->level, address + layout->task_level) &&
	       tier_of_level(task->level);
}

VM_INLINE __u64 pool_symbol(const struct process *process, const struct hotspot_layout *layout,
			    __u64 pool, __u16 index)
{
	__u64 symbol;

	return vm_get(process, &symbol, pool + layout->pool_size + sizeof(symbol) * index) ? symbol
											   : 0;
}

#define SYMBOL_PERMANENT 0xffff /* a count of references */

/*
 * The random number that a Symbol gets when it is made, plus 1. It is 0 for one that is never
 * freed, such as those of the class data archive.
 */
VM_INLINE __u64 symbol_stamp(const struct process *process, const struct hotspot_layout *layout,
			     __u64 symbol)
{
	struct {
		__u16 references;
		__u16 hash;
	} head;

	if (!vm_get(process, &head, symbol + layout->symbol_hash) ||
	    head.references == SYMBOL_PERMANENT)
		return 0;
	return head.hash + 1;
}

struct method {
	__u64 address;
	__u64 constant; /* its ConstMethod */
	__u64 pool;
	__u64 klass;
	__u64 holder; /* the Symbol of its class */
	__u64 stamp;  /* of its names; 0 if its class's is never freed */
	__u16 name;   /* an index into the pool */
};

/* It needs only what the VM itself has read of any method that it runs or compiles. */
VM_INLINE bool method_read(const struct process *process, const struct hotspot_layout *layout,
			   __u64 address, struct method *method)
{
	__u64 name;

	method->address = address;
	if (!vm_get(process, &method->constant, address + layout->method_const) ||
	    !vm_get(process, &method->pool, method->constant + layout->const_pool) ||
	    !vm_get(process, &method->name, method->constant + layout->const_name) ||
	    !vm_get(process, &method->klass, method->pool + layout->pool_holder) ||
	    !vm_get(process, &method->holder, method->klass + layout->klass_name))
		return false;
	method->stamp = symbol_stamp(process, layout, method->holder);
	if (method->stamp) {
		name = pool_symbol(process, layout, method->pool, method->name);
		method->stamp = id_mix(id_mix(name, 0),
				       method->stamp << 32 | symbol_stamp(process, layout, name));
	}
	return true;
}

/* Addresses alone would not do: once a class is unloaded, the next often gets them all. */
VM_INLINE __u64 method_id(const struct method *method)
{
	return id_mix(id_mix(id_mix(method->stamp, method->address), method->holder),
		      method->constant << 16 | method->name);
}

enum method_part {
	PART_HOLDER,
	PART_NAME,
	PART_SOURCE,
	PART_LINES,
	PART_COUNT,
};

#define SYMBOL_LIMIT 300
#define LINE_ENTRY_LIMIT 11
#define LINE_TABLE_LIMIT 3000
#define METHOD_ENTRY (-1)

/* A method's names, and as much of its line table as `bci` may need. */
struct method_text {
	__s32 bci;
	__u16 sizes[PART_COUNT];
	__u8 whole;					 /* every part could be read */
	__u8 bytes[3 * SYMBOL_LIMIT + LINE_TABLE_LIMIT]; /* the parts, one after the other */
};

VM_INLINE __u64 method_text_used(const struct method_text *text)
{
	return text->sizes[PART_HOLDER] + text->sizes[PART_NAME] + text->sizes[PART_SOURCE] +
	       text->sizes[PART_LINES];
}

VM_INLINE void part_append(const struct process *process, struct method_text *text,
			   enum method_part part, __u64 address, __u64 size, __u64 limit)
{
	__u64 used = method_text_used(text);

	if (size > limit)
		size = limit;
	barrier_var(size); /* so that the verifier sees the test below */
	if (size <= limit && used <= sizeof(text->bytes) - limit &&
	    vm_copy(process, text->bytes + used, size, address))
		text->sizes[part] = size;
	else
		text->whole = false;
}

VM_INLINE void symbol_append(const struct process *process, const struct hotspot_layout *layout,
			     struct method_text *text, enum method_part part, __u64 symbol)
{
	__u16 length;

	if (vm_get(process, &length, symbol + layout->symbol_length))
		part_append(process, text, part, symbol + layout->symbol_body, length,
			    SYMBOL_LIMIT);
	else
		text->whole = false;
}

/* The table lies behind the bytecodes, and its end is marked within it. */
VM_INLINE void lines_append(const struct process *process, const struct hotspot_layout *layout,
			    const struct method *method, struct method_text *text)
{
	__u16 flags, code_size;
	__u32 words;
	__u64 start, size;

	if (!vm_get(process, &flags, method->constant + layout->const_flags) ||
	    !vm_get(process, &code_size, method->constant + layout->const_code_size) ||
	    !vm_get(process, &words, method->constant + layout->const_words)) {
		text->whole = false;
		return;
	}
	start = (__u64)layout->const_size + code_size;
	size = words * sizeof(__u64);
	if (!(flags & layout->const_has_lines) || size <= start)
		return;
	size -= start;
	if (text->bci == METHOD_ENTRY && size > LINE_ENTRY_LIMIT)
		size = LINE_ENTRY_LIMIT;
	part_append(process, text, PART_LINES, method->constant + start, size, LINE_TABLE_LIMIT);
}

VM_INLINE void method_text_read(const struct process *process, const struct hotspot_layout *layout,
				const struct method *method, __s32 bci, struct method_text *text)
{
	__u16 source = 0;

	text->bci = bci;
	__builtin_memset(text->sizes, 0, sizeof(text->sizes));
	text->whole = vm_get(process, &source, method->pool + layout->pool_source);
	symbol_append(process, layout, text, PART_HOLDER, method->holder);
	symbol_append(process, layout, text, PART_NAME,
		      pool_symbol(process, layout, method->pool, method->name));
	if (source)
		symbol_append(process, layout, text, PART_SOURCE,
			      pool_symbol(process, layout, method->pool, source));
	lines_append(process, layout, method, text);
}

#endif
