#include "runtime/dart/symbol_table.h"

#include <errno.h>
#include <string.h>

#include "model/failure.h"

#define NAMESPACE "dart::"
#define RUNTIME_ENTRY "DRT_"
#define API "Dart_"
#define NAME_LIMIT 128 /* longer ones are templates, which nothing here looks for */
#define RECORD_LIMIT 200000

/* The table is a count, that many of these in order of address, and then the names. */
struct record {
	uint32_t address;
	uint32_t size;
	uint32_t name;
};

/* .eh_frame_hdr as linkers write it. Its entries are sorted, and relative to its own address. */
struct unwind_header {
	uint8_t encodings[4];
	int32_t frames;
	uint32_t count;
};

struct unwind_entry {
	int32_t function;
	int32_t description;
};

struct function_starts {
	const uint8_t *entries;
	size_t count;
	uint64_t base;
	size_t next;
};

static int starts_open(struct function_starts *starts, struct image *image)
{
	static const uint8_t usual[] = {0x01, 0x1b, 0x03, 0x3b};
	GElf_Shdr section;
	const Elf_Data *data = image_section(image, ".eh_frame_hdr", &section);
	struct unwind_header header = {};

	if (data && data->d_size >= sizeof(header))
		memcpy(&header, data->d_buf, sizeof(header));
	if (!data || memcmp(header.encodings, usual, sizeof(usual)) != 0 ||
	    header.count > (data->d_size - sizeof(header)) / sizeof(struct unwind_entry))
		return fail(-ENOEXEC, "the VM has no unwind table to check it against");
	*starts = (struct function_starts){(const uint8_t *)data->d_buf + sizeof(header),
					   header.count, section.sh_addr, 0};
	return 0;
}

static uint64_t start_at(const struct function_starts *starts, size_t index)
{
	struct unwind_entry entry;

	if (index >= starts->count)
		return UINT64_MAX;
	memcpy(&entry, starts->entries + index * sizeof(entry), sizeof(entry));
	return starts->base + entry.function;
}

/* Ask in order of address. */
static bool is_function(struct function_starts *starts, const struct record *record)
{
	while (start_at(starts, starts->next) < record->address)
		starts->next++;
	return start_at(starts, starts->next) == record->address &&
	       start_at(starts, starts->next + 1) >= (uint64_t)record->address + record->size;
}

/* nullptr for a function of a library, which may be written by hand and have no unwind entry. */
static const char *own_name(const char *name)
{
	if (!strncmp(name, NAMESPACE, strlen(NAMESPACE)))
		return name + strlen(NAMESPACE);
	if (!strncmp(name, RUNTIME_ENTRY, strlen(RUNTIME_ENTRY)) ||
	    !strncmp(name, API, strlen(API)))
		return name;
	return nullptr;
}

int dart_symbols_parse(struct symbols *symbols, struct image *image, const uint8_t *table,
		       size_t size)
{
	struct function_starts starts = {};
	uint32_t count = 0;
	size_t names;
	int error;

	if (size >= sizeof(count))
		memcpy(&count, table, sizeof(count));
	names = sizeof(count) + (size_t)count * sizeof(struct record);
	if (!count || count > RECORD_LIMIT || names >= size || table[size - 1])
		return fail(-ENOEXEC, "it is cut short, or is no symbol table");
	error = starts_open(&starts, image);
	if (error)
		return error;

	for (size_t i = 0; i < count; i++) {
		struct record record;
		const char *name;

		memcpy(&record, table + sizeof(count) + i * sizeof(record), sizeof(record));
		if (record.name >= size - names)
			return fail(-ENOEXEC, "it is cut short, or is no symbol table");
		name = own_name((const char *)table + names + record.name);
		if (!name || !record.size)
			continue;
		if (!is_function(&starts, &record))
			return fail(-ESTALE, "it is from another build of the VM");
		if (strnlen(name, NAME_LIMIT) < NAME_LIMIT)
			symbols_add(symbols, name, record.address, record.size);
	}
	symbols_sort(symbols);
	return 0;
}
