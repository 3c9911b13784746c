/*
 * An ELF file that a process has mapped. Processes that map the same file share one image, and
 * with it whatever a runtime's module has worked out. Addresses are the file's own; add the
 * process's bias to get an address in memory.
 */
#ifndef JITSNOOP_IMAGE_H
#define JITSNOOP_IMAGE_H

#include <gelf.h>
#include <stdint.h>

#include "model/array.h"

#define BUILD_ID_LIMIT 32

struct image {
	int fd;
	uint64_t size;
	ARRAY(GElf_Phdr) segments; /* those that are loaded */
	uint8_t build_id[BUILD_ID_LIMIT];
	size_t build_id_size;
	Elf *elf; /* use image_elf() */
};

/* Takes over the descriptor, also on failure. */
int image_open(int fd, struct image **result);
void image_close(struct image *image);

/* libelf's handle. It and the data that it returns hold until image_trim(). */
Elf *image_elf(struct image *image);
/* Gives back the memory of the sections that have been read. */
void image_trim(struct image *image);
/* The section of that name, or nullptr. Its data is not read. */
Elf_Scn *image_find_section(struct image *image, const char *name, GElf_Shdr *header);
/* The data of the section of that name, or nullptr. `header` may be nullptr. */
Elf_Data *image_section(struct image *image, const char *name, GElf_Shdr *header);

/* Bytes as the file has them: no relocation is applied, and .bss is an error. */
int image_read(const struct image *image, uint64_t address, void *buffer, size_t size);
/* A C string, cut to fit. */
int image_read_text(const struct image *image, uint64_t address, char *buffer, size_t size);
/* The address that a pointer in the file holds once it is relocated. */
int image_read_pointer(struct image *image, uint64_t address, uint64_t *pointer);
int image_file_offset(const struct image *image, uint64_t address, uint64_t *offset);

#endif
