#include "runtime/v8/name_table.h"

#include <ctype.h>
#include <errno.h>

#include "model/failure.h"
#include "target/x86.h"

#define ACCESSOR_LENGTH 24 /* instructions */
#define ENTRY_LIMIT 256	   /* the enums are bytes */

int name_table_find(struct name_table *table, struct image *image, const struct symbol *function)
{
	struct listing listing;
	uint64_t base = 0;

	*table = (struct name_table){.image = image};
	if (!function || x86_decode(image, function, ACCESSOR_LENGTH, &listing))
		return fail(-ENOENT, "this build of V8 lacks a table of names");
	for (size_t i = 0; i < listing.count && !table->address; i++) {
		const cs_insn *instruction = &listing.items[i];
		const cs_x86 *x86 = &instruction->detail->x86;
		const cs_x86_op *source = &x86->operands[x86->op_count == 2];

		if (!x86->op_count || source->type != X86_OP_MEM)
			continue;
		if (instruction->id == X86_INS_LEA && source->mem.base == X86_REG_RIP) {
			base = x86_memory_address(instruction, source);
		} else if (source->mem.index != X86_REG_INVALID && source->mem.scale >= 4) {
			table->address = source->mem.base ? base : (uint64_t)source->mem.disp;
			table->relative = source->mem.scale == 4;
		}
	}
	x86_free(&listing);
	return table->address ? 0 : fail(-ENOENT, "%s indexes no table of names", function->name);
}

int name_table_entry(const struct name_table *table, uint64_t index, uint64_t *address)
{
	int32_t offset = 0;
	int error;

	if (!table->relative)
		return image_read_pointer(table->image, table->address + index * 8, address);
	error = image_read(table->image, table->address + index * 4, &offset, sizeof(offset));
	*address = table->address + offset;
	return error;
}

int name_table_get(const struct name_table *table, uint64_t index, char *name, size_t size)
{
	uint64_t address;

	if (!table->address || index >= ENTRY_LIMIT || name_table_entry(table, index, &address) ||
	    image_read_text(table->image, address, name, size) || !*name)
		return -ENOENT;
	for (const char *letter = name; *letter; letter++)
		if (!isprint((unsigned char)*letter))
			return -ENOENT;
	return 0;
}
