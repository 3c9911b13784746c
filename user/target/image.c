#include "target/image.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/failure.h"

#define SEGMENT_LIMIT 256
#define NOTES_LIMIT (1 << 16)
/* A sparse file costs its owner nothing, whatever its sections would cost us. */
#define SECTION_LIMIT (512 << 20)
#define SECTION_COUNT_LIMIT 4096

Elf *image_elf(struct image *image)
{
	/* Not mapped: the owner of a library could cut it short under us. */
	if (!image->elf && elf_version(EV_CURRENT) != EV_NONE)
		image->elf = elf_begin(image->fd, ELF_C_READ, nullptr);
	return image->elf;
}

void image_trim(struct image *image)
{
	elf_end(image->elf);
	image->elf = nullptr;
}

static void read_build_id(struct image *image, const GElf_Phdr *segment)
{
	size_t name, description;
	Elf_Data *notes;
	GElf_Nhdr note;

	if (segment->p_filesz > NOTES_LIMIT)
		return;
	notes = elf_getdata_rawchunk(image->elf, (int64_t)segment->p_offset, segment->p_filesz,
				     segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &description));) {
		const char *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    !memcmp(bytes + name, "GNU", 4) && note.n_descsz <= BUILD_ID_LIMIT) {
			memcpy(image->build_id, bytes + description, note.n_descsz);
			image->build_id_size = note.n_descsz;
		}
	}
}

static int read_headers(struct image *image)
{
	Elf64_Ehdr header;
	GElf_Shdr section_header;
	struct stat status;

	/* Before libelf, which allocates for as many sections as the file claims. */
	if (fstat(image->fd, &status) ||
	    pread(image->fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
		return fail(-ENOEXEC, "not an x86-64 ELF file");
	if (header.e_phnum > SEGMENT_LIMIT || header.e_shnum > SECTION_COUNT_LIMIT ||
	    (!header.e_shnum && header.e_shoff) || !image_elf(image))
		return fail(-ENOEXEC, "an ELF file with damaged headers");
	image->size = status.st_size;

	for (Elf_Scn *section = nullptr; (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, &section_header) &&
		    section_header.sh_size > SECTION_LIMIT &&
		    section_header.sh_type != SHT_PROGBITS && section_header.sh_type != SHT_NOBITS)
			return fail(-EFBIG, "an ELF file with a table of over 512 MiB");
	for (int i = 0; i < header.e_phnum; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(image->elf, i, &segment))
			return fail(-ENOEXEC, "an ELF file with damaged headers");
		if (segment.p_type == PT_LOAD)
			*ARRAY_ADD(&image->segments) = segment;
		else if (segment.p_type == PT_NOTE)
			read_build_id(image, &segment);
	}
	return 0;
}

int image_open(int fd, struct image **result)
{
	struct image *image = must_alloc(sizeof(*image));
	int error;

	image->fd = fd;
	error = read_headers(image);
	if (error) {
		image_close(image);
		return error;
	}
	*result = image;
	return 0;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	image_trim(image);
	close(image->fd);
	ARRAY_FREE(&image->segments);
	free(image);
}

Elf_Scn *image_find_section(struct image *image, const char *name, GElf_Shdr *header)
{
	Elf *elf = image_elf(image);
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return nullptr;
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
		const char *its = gelf_getshdr(section, header)
					  ? elf_strptr(elf, names, header->sh_name)
					  : nullptr;

		if (its && !strcmp(its, name) && header->sh_type != SHT_NOBITS &&
		    header->sh_size <= SECTION_LIMIT)
			return section;
	}
	return nullptr;
}

Elf_Data *image_section(struct image *image, const char *name, GElf_Shdr *header)
{
	GElf_Shdr own;
	Elf_Scn *section = image_find_section(image, name, header ? header : &own);

	return section ? elf_getdata(section, nullptr) : nullptr;
}

/* The count of the file's bytes from the address to the end of its segment. */
static uint64_t locate(const struct image *image, uint64_t address, uint64_t *offset)
{
	ARRAY_FOR_EACH(segment, &image->segments) {
		uint64_t inside = address - segment->p_vaddr;

		if (inside < segment->p_filesz) {
			*offset = segment->p_offset + inside;
			return segment->p_filesz - inside;
		}
	}
	return 0;
}

int image_file_offset(const struct image *image, uint64_t address, uint64_t *offset)
{
	return locate(image, address, offset) ? 0 : -EFAULT;
}

int image_read(const struct image *image, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset = 0;

	if (locate(image, address, &offset) < size ||
	    pread(image->fd, buffer, size, (off_t)offset) != (ssize_t)size)
		return -EFAULT;
	return 0;
}

int image_read_text(const struct image *image, uint64_t address, char *buffer, size_t size)
{
	uint64_t offset, left = locate(image, address, &offset);
	size_t length = left < size ? left : size - 1;
	int error = left ? image_read(image, address, buffer, length) : -EFAULT;

	buffer[error ? 0 : length] = '\0';
	return error;
}

int image_read_pointer(struct image *image, uint64_t address, uint64_t *pointer)
{
	const Elf_Data *data = image_section(image, ".rela.dyn", nullptr);
	const Elf64_Rela *relocations = data && data->d_type == ELF_T_RELA ? data->d_buf : nullptr;
	size_t count = relocations ? data->d_size / sizeof(*relocations) : 0;
	size_t low = 0, high = count;

	/* Linkers put the relative relocations first, in order of address. */
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ELF64_R_TYPE(relocations[middle].r_info) == R_X86_64_RELATIVE &&
		    relocations[middle].r_offset < address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t tried = 0; tried < count; tried++) {
		const Elf64_Rela *relocation = &relocations[(low + tried) % count];
		Elf_Data *symbols;
		GElf_Sym symbol;

		if (relocation->r_offset != address)
			continue;
		*pointer = relocation->r_addend;
		if (ELF64_R_TYPE(relocation->r_info) == R_X86_64_RELATIVE)
			return 0;
		symbols = image_section(image, ".dynsym", nullptr);
		if (!gelf_getsym(symbols, (int)ELF64_R_SYM(relocation->r_info), &symbol) ||
		    symbol.st_shndx == SHN_UNDEF)
			return -ENOENT;
		*pointer += symbol.st_value;
		return 0;
	}
	return image_read(image, address, pointer, sizeof(*pointer));
}
