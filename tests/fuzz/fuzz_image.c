/* The input is an ELF file that some process has mapped. */
#include <assert.h>

#include "runtime/runtime.h"
#include "small_elf.h"
#include "target/x86.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image *image = image_of(data, size);
	struct symbols symbols = {};
	size_t tried = 0;

	if (!image)
		return 0;
	for (size_t row = 0; row < runtime_count; row++)
		if (!runtimes[row]->detect(image) && runtimes[row]->explain)
			runtimes[row]->explain(image);
	symbols_select(&symbols, image, (const char *[]){""}, 1);
	ARRAY_FOR_EACH(symbol, &symbols.all) {
		uint64_t pointer, site = x86_entry_site(image, symbol, KEEP_ARG(1));
		char text[32];

		assert(!site || site == symbol->address || site - symbol->address < symbol->size);
		assert(symbols_exact(&symbols, symbol->name));
		image_read_pointer(image, symbol->address, &pointer);
		image_read_text(image, symbol->address, text, sizeof(text));
		if (++tried == 32)
			break;
	}
	symbols_free(&symbols);
	image_close(image);
	return 0;
}
