#include "runtime/v8/wasm_names.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#define SECTION_COUNT_LIMIT 256
#define LAST_SECTION_ID 14
#define NAME_SECTION_LIMIT (32 << 20)
#define NAME_LIMIT 512
#define CHECKSUM_BYTES 4096
#define LONGEST_NUMBER 5

enum {
	CUSTOM_SECTION = 0,
	CODE_SECTION = 10
};
enum {
	MODULE_NAME = 0,
	FUNCTION_NAMES = 1
};

/* Once a read has passed the end, it is empty and all further reads give 0. */
struct cursor {
	const uint8_t *at;
	size_t left;
};

static struct cursor take(struct cursor *from, size_t size)
{
	struct cursor taken = {from->at, size <= from->left ? size : 0};

	from->at += taken.left;
	from->left = size <= from->left ? from->left - size : 0;
	return taken;
}

/* In LEB128, which covers the one-byte ids too. */
static uint32_t take_number(struct cursor *from)
{
	uint32_t number = 0;

	for (int shift = 0; shift < 7 * LONGEST_NUMBER && from->left; shift += 7) {
		uint8_t byte = *take(from, 1).at;

		number |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}

static struct cursor take_sized(struct cursor *from)
{
	return take(from, take_number(from));
}

static void parse_function_names(struct wasm_module *module, struct cursor names)
{
	for (uint32_t count = take_number(&names); count && names.left; count--) {
		uint32_t index = take_number(&names);
		struct cursor name = take_sized(&names);
		size_t known = module->functions.count;

		if (name.left && (!known || module->functions.items[known - 1].index < index))
			*ARRAY_ADD(&module->functions) =
				(struct wasm_name){index, name.left, name.at};
	}
}

static void read_name_section(struct wasm_module *module, const struct process *process,
			      uint64_t address, size_t size)
{
	struct cursor section = {.left = MIN(size, NAME_SECTION_LIMIT)};

	module->checked_address = address;
	module->checked_size = section.left;
	section.at = module->section = must_alloc(section.left);
	if (process_read(process, address, module->section, section.left))
		return;
	while (section.left) {
		uint32_t id = take_number(&section);
		uint32_t length = take_number(&section); /* may pass what has been read */
		struct cursor content = take(&section, MIN(length, section.left)), name;

		if (id == FUNCTION_NAMES) {
			parse_function_names(module, content);
		} else if (id == MODULE_NAME && !module->label) {
			name = take_sized(&content);
			if (name.left)
				module->label = must_format(
					"wasm://%.*s", (int)MIN(name.left, NAME_LIMIT), name.at);
		}
	}
}

/*
 * V8 does not say where the module ends, so the walk stops at what is no section. Returns how many
 * bytes are surely the module's own: those up to the end of its code.
 */
static uint64_t walk_sections(struct wasm_module *module, const struct process *process)
{
	static const uint8_t name_section[] = "\4name";
	const size_t title_size = sizeof(name_section) - 1;
	uint64_t at = module->address + sizeof(V8_WASM_MAGIC), own_bytes = 0;

	for (int count = 0; count < SECTION_COUNT_LIMIT && !module->section; count++) {
		uint8_t head[1 + LONGEST_NUMBER + sizeof(name_section)];
		struct cursor cursor = {head, sizeof(head)};
		uint32_t id, size;

		if (process_read(process, at, head, sizeof(head)))
			break;
		id = take_number(&cursor);
		size = take_number(&cursor);
		at += cursor.at - head;
		if (id > LAST_SECTION_ID || !size)
			break;
		if (id == CODE_SECTION && !own_bytes)
			own_bytes = at + size - module->address;
		if (id == CUSTOM_SECTION && size > title_size && cursor.left >= title_size &&
		    !memcmp(cursor.at, name_section, title_size))
			read_name_section(module, process, at + title_size, size - title_size);
		at += size;
	}
	return own_bytes;
}

static uint32_t checksum(const struct process *process, uint64_t address, size_t size)
{
	uint8_t bytes[CHECKSUM_BYTES];

	size = MIN(size, sizeof(bytes));
	return process_read(process, address, bytes, size) ? 0 : crc32(0, bytes, size);
}

static void module_clear(struct wasm_module *module)
{
	free(module->label);
	free(module->section);
	ARRAY_FREE(&module->functions);
	*module = (struct wasm_module){};
}

static void module_read(struct wasm_module *module, const struct process *process)
{
	uint64_t own_bytes = walk_sections(module, process);

	if (!module->section) {
		module->checked_address = module->address;
		module->checked_size = MIN(own_bytes, CHECKSUM_BYTES);
	}
	module->checksum = checksum(process, module->checked_address, module->checked_size);
	if (!module->label)
		module->label =
			must_format("wasm://%08x", checksum(process, module->address, own_bytes) ^
							   (uint32_t)own_bytes);
}

static bool holds(const struct process *process, uint64_t address, uint64_t expected)
{
	uint64_t word;

	return !process_read(process, address, &word, sizeof(word)) && word == expected;
}

static bool is_in_place(const struct process *process, const struct v8_wasm_message *message)
{
	return holds(process, message->module, V8_WASM_MAGIC) &&
	       holds(process, message->sample_address, message->sample);
}

/* It is if no module has been freed since it was last seen, or if it still looks the same. */
static bool is_meant(const struct wasm_module *module, const struct process *process,
		     const struct v8_wasm_message *message)
{
	return module->address == message->module &&
	       (module->modules_freed == message->modules_freed ||
		(is_in_place(process, message) &&
		 checksum(process, module->checked_address, module->checked_size) ==
			 module->checksum));
}

/* nullptr if its bytes are gone. */
static const struct wasm_module *find_module(struct wasm_modules *modules,
					     const struct process *process,
					     const struct v8_wasm_message *message)
{
	struct wasm_module *module;

	for (module = modules->kept; module < modules->kept + WASM_MODULES_KEPT; module++) {
		if (is_meant(module, process, message)) {
			module->modules_freed = message->modules_freed;
			return module;
		}
	}
	if (!is_in_place(process, message))
		return nullptr;

	module = &modules->kept[modules->next++ % WASM_MODULES_KEPT];
	module_clear(module);
	module->address = message->module;
	module->modules_freed = message->modules_freed;
	module_read(module, process);
	if (is_in_place(process, message))
		return module;
	module_clear(module);
	return nullptr;
}

static int compare_index(const void *index, const void *name)
{
	uint32_t wanted = *(const uint32_t *)index, its = ((const struct wasm_name *)name)->index;

	return (wanted > its) - (wanted < its);
}

void wasm_name_function(struct wasm_modules *modules, struct subject *subject, uint64_t id,
			const struct v8_wasm_message *message)
{
	const struct wasm_module *module =
		message->module ? find_module(modules, subject->process, message) : nullptr;
	const struct wasm_name *known = nullptr;
	char name[NAME_LIMIT + sizeof("...")];

	if (module && module->functions.count)
		known = bsearch(&message->index, module->functions.items, module->functions.count,
				sizeof(*known), compare_index);
	if (known)
		snprintf(name, sizeof(name), "%.*s%s", (int)MIN(known->length, NAME_LIMIT),
			 known->text, known->length > NAME_LIMIT ? "..." : "");
	else
		snprintf(name, sizeof(name), "wasm-function[%u]", message->index);
	names_put_function(
		subject->names, id,
		&(struct place){.function = name, .source = module ? module->label : nullptr});
}

void wasm_modules_free(struct wasm_modules *modules)
{
	for (size_t i = 0; i < WASM_MODULES_KEPT; i++)
		module_clear(&modules->kept[i]);
}
