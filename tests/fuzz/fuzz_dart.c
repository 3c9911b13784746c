/*
 * The input is a 16-bit size, a symbol table of that size, and machine code, in which a function
 * starts at every SLOT bytes. Whatever the table says, a site is only ever put on an instruction
 * of a real function. The code then also serves as a message from the reader.
 */
#include <assert.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/dart/messages.h"
#include "tests/fuzz/small_elf.h"

#define SLOT 128
#define SLOTS 64

struct vm_file {
	struct elf_head head;
	struct {
		uint8_t encodings[4];
		uint32_t frames, count;
		uint32_t entries[SLOTS][2];
	} unwind;
	uint8_t code[SLOTS * SLOT] __attribute__((aligned(1024)));
};

#define AT(member) offsetof(struct vm_file, member)

static struct image *image_around(const uint8_t *code, size_t size)
{
	struct vm_file file = {.unwind = {{0x01, 0x1b, 0x03, 0x3b}, .count = SLOTS}};

	for (size_t i = 0; i < SLOTS; i++)
		file.unwind.entries[i][0] = AT(code) + i * SLOT - AT(unwind);
	memcpy(file.code, code, MIN(size, sizeof(file.code)));
	return small_elf_open(&file.head, sizeof(file), ".eh_frame_hdr",
			      (Elf64_Shdr){.sh_type = SHT_PROGBITS,
					   .sh_addr = AT(unwind),
					   AT(unwind),
					   sizeof(file.unwind)});
}

static bool is_instruction(const struct image *image, uint64_t address)
{
	struct symbol function = {"", address - address % SLOT, SLOT};
	struct listing code;
	bool found = false;

	if (address >= sizeof(struct vm_file) - SLOT) /* nothing bounds the last function */
		return true;
	x86_decode(image, &function, 0, &code);
	for (size_t i = 0; i < code.count; i++)
		found |= code.items[i].address == address;
	x86_free(&code);
	return found && address >= AT(code);
}

static void receive(struct dart_build *build, const uint8_t *message, size_t size)
{
	struct pool *pool = pool_new();
	struct process gone = {.memory = -1};
	struct subject subject = {&gone, .names = names_new(pool, 10), .config = &build->config};

	dart_receive_names(&subject, NAME_FUNCTION, 1, message, size);
	dart_receive_names(&subject, DART_MESSAGE_FIELD, 1, message, size);
	dart_receive_deopt(&subject, build, 1, message, MIN(size, sizeof(struct dart_deopt)));
	names_free(subject.names);
	pool_unref(pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t table_size, code_size;
	struct dart_build *build;
	struct image *image;
	const uint8_t *code;
	uint8_t *table;

	if (size < 2)
		return 0;
	table_size = MIN((size_t)(data[0] | data[1] << 8), size - 2);
	code = data + 2 + table_size;
	code_size = size - 2 - table_size;
	/* A copy of its own, so that a read past its end is caught. */
	table = memcpy(must_alloc(table_size), data + 2, table_size);
	image = image_around(code, code_size);
	if (!dart_build_new(image, table, table_size, &build)) {
		ARRAY_FOR_EACH(site, &build->sites)
			assert(is_instruction(image, site->address));
		dart_instruction_kind(build, AT(code));
		receive(build, code, code_size);
		dart_build_free(build);
	}
	image_close(image);
	free(table);
	return 0;
}
