/* The input is an ELF file. Whatever it holds, a site is only ever put on one of our nops. */
#include <assert.h>

#include "runtime/usdt/usdt.h"
#include "small_elf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct runtime_file file = {.image = image_of(data, size), .path = "input"};
	bool has_notes;

	if (!file.image)
		return 0;
	has_notes = usdt_has_notes(file.image);
	usdt_plan_sites(&file);
	ARRAY_FOR_EACH(site, &file.sites) {
		uint8_t opcode = 0;

		image_read(file.image, site->address, &opcode, 1);
		assert(has_notes && (opcode == 0x90 || opcode == 0x66));
	}
	ARRAY_FREE(&file.sites);
	image_close(file.image);
	return 0;
}
