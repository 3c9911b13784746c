#include "tests/fuzz/small_elf.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define AT(member) offsetof(struct elf_head, member)

struct image *image_of(const void *bytes, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);
	struct image *image;

	if (write(fd, bytes, size) != (ssize_t)size)
		abort();
	return image_open(fd, &image) ? nullptr : image;
}

struct image *small_elf_open(struct elf_head *file, size_t size, const char *section_name,
			     Elf64_Shdr section)
{
	struct image *image;

	section.sh_name = 1;
	*file = (struct elf_head){
		.header = {{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
			   .e_machine = EM_X86_64,
			   .e_phoff = AT(segment),
			   .e_shoff = AT(sections),
			   .e_phnum = 1,
			   .e_shnum = 3,
			   .e_shstrndx = 1},
		.segment = {PT_LOAD, PF_R | PF_X, .p_filesz = size},
		.sections = {[1] = {0, SHT_STRTAB, .sh_offset = AT(names), sizeof(file->names)},
			     [2] = section},
	};
	snprintf(file->names + 1, sizeof(file->names) - 1, "%s", section_name);
	image = image_of(file, size);
	if (!image)
		abort();
	return image;
}
