/* The input is an ELF file. Whatever it holds, a site is only ever put on one of our nops. */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/usdt/usdt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct runtime_file file = {.path = "input"};
	int fd = memfd_create("input", MFD_CLOEXEC);
	bool has_notes;

	assert(fd >= 0);
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	if (image_open(fd, &file.image))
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
