#include "target/stapsdt.h"

#include <string.h>

#define STAPSDT_NOTE_TYPE 3

/* Three addresses, then the provider, the name and the operands. False if it is another's. */
static bool note_parse(const char *description, size_t size, const char *provider,
		       struct note *note)
{
	uint64_t addresses[3];
	size_t name_at = sizeof(addresses) + strlen(provider) + 1;
	size_t operands_at;

	if (size <= name_at || description[size - 1] ||
	    strcmp(description + sizeof(addresses), provider) != 0)
		return false;
	memcpy(addresses, description, sizeof(addresses));
	operands_at = name_at + strlen(description + name_at) + 1;
	*note = (struct note){addresses[0], addresses[2], description + name_at,
			      operands_at < size ? description + operands_at : ""};
	return true;
}

bool note_next(struct image *image, const char *provider, size_t *offset, struct note *note)
{
	static const char owner[] = "stapsdt";
	Elf_Data *notes = image_section(image, ".note.stapsdt", nullptr);
	size_t owner_at, description_at;
	GElf_Nhdr header;

	while (notes &&
	       (*offset = gelf_getnote(notes, *offset, &header, &owner_at, &description_at))) {
		const char *bytes = notes->d_buf;

		if (header.n_type == STAPSDT_NOTE_TYPE && header.n_namesz == sizeof(owner) &&
		    !memcmp(bytes + owner_at, owner, sizeof(owner)) &&
		    note_parse(bytes + description_at, header.n_descsz, provider, note))
			return true;
	}
	return false;
}
