#include "runtime/hotspot/vmstructs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "model/failure.h"

#define ENTRY_LIMIT 8192
#define STRIDE_LIMIT 128
#define NAME_SIZE 128

struct source {
	const struct process *process;
	const struct symbols *exported;
	uint64_t bias;
	const char *table; /* Struct, Type or IntConstant */
};

/* The exported word gHotSpotVM<table><suffix>, or 0. */
static uint64_t exported_word(const struct source *source, const char *suffix)
{
	const struct symbol *symbol;
	char name[NAME_SIZE];
	uint64_t word;

	snprintf(name, sizeof(name), VMSTRUCTS_PREFIX "%s%s", source->table, suffix);
	symbol = symbols_exact(source->exported, name);
	if (!symbol ||
	    process_read(source->process, source->bias + symbol->address, &word, sizeof(word)))
		return 0;
	return word;
}

/* Where the members of an entry lie. */
struct columns {
	uint64_t name;
	uint64_t value;
	uint64_t field; /* this and the rest are for fields alone */
	uint64_t is_static;
	uint64_t address;
};

static uint64_t member(const uint8_t *entry, uint64_t column, size_t size)
{
	uint64_t value = 0;

	if (column <= STRIDE_LIMIT - size)
		memcpy(&value, entry + column, size);
	return value;
}

typedef void add_entry(struct symbols *entries, const struct process *process, const char *name,
		       const uint8_t *entry, const struct columns *columns);

static void add_field(struct symbols *entries, const struct process *process, const char *type,
		      const uint8_t *entry, const struct columns *columns)
{
	bool is_static = member(entry, columns->is_static, sizeof(int32_t));
	char field[NAME_SIZE], name[2 * NAME_SIZE + 2];

	if (process_read_text(process, member(entry, columns->field, sizeof(uint64_t)), field,
			      sizeof(field)))
		return;
	snprintf(name, sizeof(name), "%s::%s", type, field);
	symbols_add(entries, name,
		    member(entry, is_static ? columns->address : columns->value, sizeof(uint64_t)),
		    0);
}

static void add_type(struct symbols *entries, const struct process *, const char *type,
		     const uint8_t *entry, const struct columns *columns)
{
	char name[NAME_SIZE + sizeof("sizeof ")];

	snprintf(name, sizeof(name), "sizeof %s", type);
	symbols_add(entries, name, member(entry, columns->value, sizeof(uint64_t)), 0);
}

static void add_constant(struct symbols *entries, const struct process *, const char *name,
			 const uint8_t *entry, const struct columns *columns)
{
	symbols_add(entries, name, member(entry, columns->value, sizeof(int32_t)), 0);
}

static int table_read(struct symbols *entries, const struct source *source, const char *name_column,
		      const char *value_column, add_entry *add)
{
	const struct columns columns = {
		.name = exported_word(source, name_column),
		.value = exported_word(source, value_column),
		.field = exported_word(source, "EntryFieldNameOffset"),
		.is_static = exported_word(source, "EntryIsStaticOffset"),
		.address = exported_word(source, "EntryAddressOffset"),
	};
	uint64_t stride = exported_word(source, "EntryArrayStride");
	uint64_t address = exported_word(source, "s");
	uint64_t last_name = 0;
	char name[NAME_SIZE];

	for (int count = 0; count < ENTRY_LIMIT && stride <= STRIDE_LIMIT; count++) {
		uint8_t entry[STRIDE_LIMIT] = {};
		uint64_t name_address;

		if (process_read(source->process, address + count * stride, entry, stride))
			break;
		name_address = member(entry, columns.name, sizeof(name_address));
		if (!name_address)
			return 0;
		if (name_address != last_name &&
		    process_read_text(source->process, name_address, name, sizeof(name)))
			break;
		last_name = name_address;
		add(entries, source->process, name, entry, &columns);
	}
	return fail(-EPROTO, "cannot read the VM's table " VMSTRUCTS_PREFIX "%ss", source->table);
}

int vmstructs_read(struct symbols *entries, const struct process *process,
		   const struct symbols *exported, uint64_t bias)
{
	const struct source fields = {process, exported, bias, "Struct"};
	const struct source types = {process, exported, bias, "Type"};
	const struct source constants = {process, exported, bias, "IntConstant"};
	int error;

	/* The strides are set after the tables, and this one last. */
	if (!exported_word(&constants, "EntryArrayStride"))
		return fail(-EAGAIN, "libjvm is still being loaded");
	error = table_read(entries, &fields, "EntryTypeNameOffset", "EntryOffsetOffset", add_field);
	if (!error)
		error = table_read(entries, &types, "EntryTypeNameOffset", "EntrySizeOffset",
				   add_type);
	if (!error)
		error = table_read(entries, &constants, "EntryNameOffset", "EntryValueOffset",
				   add_constant);
	symbols_sort(entries);
	return error;
}
