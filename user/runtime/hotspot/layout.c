/* Turns VMStructs into the offsets that the reader and the module use. */
#include <errno.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/hotspot/hotspot.h"
#include "runtime/hotspot/vmstructs.h"

#define OLDEST_MAJOR 17U

struct lookup {
	const struct symbols *entries;
	const char *missing; /* the first entry that was not found */
};

/* Some entries have moved or been renamed over the versions. */
static uint64_t either(struct lookup *lookup, const char *name, const char *other_name)
{
	const struct symbol *found = symbols_exact(lookup->entries, name);

	if (!found)
		found = symbols_exact(lookup->entries, other_name);
	if (!found && !lookup->missing)
		lookup->missing = name;
	return found ? found->address : 0;
}

static uint64_t entry(struct lookup *lookup, const char *name)
{
	return either(lookup, name, name);
}

static void find_own(struct lookup *in, struct vm_layout *layout)
{
	*layout = (struct vm_layout){
		.release = entry(in, "Abstract_VM_Version::_s_vm_release"),
		.major = entry(in, "Abstract_VM_Version::_vm_major_version"),
		.object_class = entry(
			in, "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"),
		.class_methods = entry(in, "InstanceKlass::_methods"),
		.methods_first = entry(in, "Array<Method*>::_data"),
		.threads = entry(in, "ThreadsSMRSupport::_java_thread_list"),
		.threads_count = entry(in, "ThreadsList::_length"),
		.threads_items = entry(in, "ThreadsList::_threads"),
		.thread_os = either(in, "Thread::_osthread", "JavaThread::_osthread"),
		.thread_stack = entry(in, "JavaThread::_stack_base"),
		.thread_env = entry(in, "CompilerThread::_env"),
		.os_thread_id = entry(in, "OSThread::_thread_id"),
		.env_task = entry(in, "ciEnv::_task"),
		.task_id = entry(in, "CompileTask::_compile_id"),
		.heaps = entry(in, "CodeCache::_heaps"),
		.heaps_count = entry(in, "GrowableArrayBase::_len"),
		.heaps_items = entry(in, "GrowableArray<int>::_data"),
		.heap_memory = entry(in, "CodeHeap::_memory"),
		.heap_segment_bits = entry(in, "CodeHeap::_log2_segment_size"),
		.action_shift = entry(in, "Deoptimization::_action_shift"),
		.action_bits = entry(in, "Deoptimization::_action_bits"),
		.reason_shift = entry(in, "Deoptimization::_reason_shift"),
		.reason_bits = entry(in, "Deoptimization::_reason_bits"),
	};
}

static void find_methods(struct lookup *in, struct hotspot_layout *layout)
{
	layout->method_const = entry(in, "Method::_constMethod");
	layout->const_pool = entry(in, "ConstMethod::_constants");
	layout->const_words = entry(in, "ConstMethod::_constMethod_size");
	layout->const_flags = either(in, "ConstMethod::_flags._flags", "ConstMethod::_flags");
	layout->const_has_lines = either(in, "ConstMethodFlags::_misc_has_linenumber_table",
					 "ConstMethod::_has_linenumber_table");
	layout->const_code_size = entry(in, "ConstMethod::_code_size");
	layout->const_name = entry(in, "ConstMethod::_name_index");
	layout->const_size = entry(in, "sizeof ConstMethod");
	layout->pool_holder = entry(in, "ConstantPool::_pool_holder");
	layout->pool_source = entry(in, "ConstantPool::_source_file_name_index");
	layout->pool_size = entry(in, "sizeof ConstantPool");
	layout->klass_name = entry(in, "Klass::_name");
	layout->klass_pool = entry(in, "InstanceKlass::_constants");
	layout->symbol_hash = entry(in, "Symbol::_hash_and_refcount");
	layout->symbol_length = entry(in, "Symbol::_length");
	layout->symbol_body = entry(in, "Symbol::_body");
}

/* VMStructs leaves three of these out. They are placed by their neighbours, and checked at hits. */
static void find_tasks(struct lookup *in, struct hotspot_layout *layout, uint32_t major)
{
	layout->task_method = entry(in, "CompileTask::_method");
	layout->task_level = entry(in, "CompileTask::_comp_level");
	layout->task_outcome = entry(in, "CompileTask::_osr_bci");
	/* CompileTask *_prev; bool _is_free; jlong _time_queued, _time_started; */
	layout->task_times = entry(in, "CompileTask::_prev") + 16;
	/* Behind the times: before 25 the hot method and its holder, two ints, and the reason. */
	layout->task_failure = layout->task_times + (major < 25 ? 40 : 24);
}

static void find_code(struct lookup *in, struct hotspot_layout *layout)
{
	layout->nmethod_method = either(in, "nmethod::_method", "CompiledMethod::_method");
	layout->nmethod_level = entry(in, "nmethod::_comp_level");
	layout->nmethod_stubs = entry(in, "nmethod::_stub_offset");
	layout->nmethod_code = either(in, "CodeBlob::_code_begin", "CodeBlob::_code_offset");
	layout->code_is_pointer = symbols_exact(in->entries, "CodeBlob::_code_begin") != nullptr;
	layout->thread_vframes = entry(in, "JavaThread::_vframe_array_head");
	layout->vframes_count = entry(in, "vframeArray::_frames");
	/* A frame starts with its stack pointer, its pc and its code. */
	layout->vframes_nmethod = entry(in, "vframeArray::_original") + 16;
	layout->vframe_size = entry(in, "sizeof vframeArrayElement");
	/* The class ends in an array of one. */
	layout->vframes_first = entry(in, "sizeof vframeArray") - layout->vframe_size;
	layout->vframe_bci = entry(in, "vframeArrayElement::_bci");
	layout->vframe_method = entry(in, "vframeArrayElement::_method");
}

static bool names_object_method(const struct vm *vm, uint64_t object_class)
{
	static const char object[] = "java/lang/Object";
	const struct hotspot_layout *layout = &vm->config->layout;
	uint64_t methods = vm_word(vm, object_class + vm->layout.class_methods);
	struct method_text text;
	struct method method;

	if (!method_read(vm->process, layout, vm_word(vm, methods + vm->layout.methods_first),
			 &method))
		return false;
	method_text_read(vm->process, layout, &method, METHOD_ENTRY, &text);
	return text.whole && text.sizes[PART_NAME] && text.sizes[PART_HOLDER] == strlen(object) &&
	       !memcmp(text.bytes, object, strlen(object));
}

int hotspot_find_layout(struct subject *subject)
{
	struct vm *vm = subject->state;
	struct lookup lookup = {.entries = &vm->entries};
	uint64_t object_class;
	int error;

	if (!vm->entries.all.count) {
		error = vmstructs_read(&vm->entries, vm->process, vm->symbols, vm->bias);
		if (error)
			return error;
	}
	find_own(&lookup, &vm->layout);
	vm->major = vm_int(vm, vm->layout.major);
	process_read_text(vm->process, vm_word(vm, vm->layout.release), subject->version,
			  sizeof(subject->version));
	find_methods(&lookup, &vm->config->layout);
	find_tasks(&lookup, &vm->config->layout, vm->major);
	find_code(&lookup, &vm->config->layout);
	if (vm->major && vm->major < OLDEST_MAJOR)
		return fail(-ENOTSUP, "OpenJDK %u is too old; it takes %u or later", vm->major,
			    OLDEST_MAJOR);
	if (lookup.missing)
		return fail(-ENOTSUP, "this VM does not describe %s; OpenJDK 17, 21 and 25 do",
			    lookup.missing);

	/* Both come well before the first compiler thread. */
	object_class = vm_word(vm, vm->layout.object_class);
	if (!object_class ||
	    !vm_int(vm, vm_word(vm, vm->layout.threads) + vm->layout.threads_count))
		return fail(-EAGAIN, "the Java VM has not started");
	symbols_free(&vm->entries);
	if (!names_object_method(vm, object_class))
		return fail(-EPROTO, "this VM's methods are not laid out as in OpenJDK 17 to 25");
	return 0;
}
