/* An ELF file around a fuzzer's input, so that the fuzzer need not find valid headers. */
#ifndef JITSNOOP_SMALL_ELF_H
#define JITSNOOP_SMALL_ELF_H

#include "target/image.h"

/* The first member of a struct that is the whole file. */
struct elf_head {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[3];
	char names[16];
};

/* The bytes as the whole file; nullptr if they are no ELF file. */
struct image *image_of(const void *bytes, size_t size);

/* Fills in the head: one executable segment at address 0, and one section of the caller's. */
struct image *small_elf_open(struct elf_head *file, size_t size, const char *section_name,
			     Elf64_Shdr section);

#endif
