#include "target/symbols.h"

#include <errno.h>
#include <string.h>

#include "model/failure.h"

struct symbol_table {
	const Elf64_Sym *entries;
	size_t count;
	const char *names;
	size_t names_size;
};

static Elf_Scn *section_of_type(struct image *image, GElf_Word type, GElf_Shdr *header)
{
	Elf *elf = image_elf(image);

	for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return nullptr;
}

static bool table_open(struct image *image, GElf_Word type, struct symbol_table *table)
{
	GElf_Shdr header;
	Elf_Scn *section = section_of_type(image, type, &header);
	Elf_Scn *strings = section ? elf_getscn(image->elf, header.sh_link) : nullptr;
	const Elf_Data *entries, *names;

	if (!strings || !gelf_getshdr(strings, &header) || header.sh_type != SHT_STRTAB)
		return false;
	entries = elf_getdata(section, nullptr);
	names = elf_getdata(strings, nullptr);
	if (!entries || entries->d_type != ELF_T_SYM || !names || !names->d_size ||
	    ((const char *)names->d_buf)[names->d_size - 1])
		return false;
	*table = (struct symbol_table){entries->d_buf, entries->d_size / sizeof(Elf64_Sym),
				       names->d_buf, names->d_size};
	return true;
}

/* nullptr unless it is a function or an object that the file defines. */
static const char *defined_name(const struct symbol_table *table, const Elf64_Sym *entry)
{
	int type = ELF64_ST_TYPE(entry->st_info);

	if (entry->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_OBJECT) ||
	    entry->st_name >= table->names_size)
		return nullptr;
	return table->names + entry->st_name;
}

bool image_exports(struct image *image, const char *name)
{
	struct symbol_table table;

	if (!table_open(image, SHT_DYNSYM, &table))
		return false;
	for (size_t i = 0; i < table.count; i++) {
		const char *its = defined_name(&table, &table.entries[i]);

		if (its && *its == *name && !strcmp(its, name))
			return true;
	}
	return false;
}

bool image_has_symbol_table(struct image *image)
{
	GElf_Shdr header;

	return section_of_type(image, SHT_SYMTAB, &header);
}

static bool starts_with(const char *name, const char *prefix)
{
	return !strncmp(name, prefix, strlen(prefix));
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* No prefix starts with another, so only the last that does not sort after the name can match. */
static bool is_wanted(const char *name, const char **prefixes, size_t count)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(prefixes[middle], name) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && starts_with(name, prefixes[low - 1]);
}

static bool is_clone(const char *name)
{
	return strstr(name, ".cold") || strstr(name, ".part");
}

/* A made-up table could name one long string a million times. */
#define SELECTED_BYTES_LIMIT (32 << 20)

static int select_from(struct symbols *symbols, struct image *image, const char *const *prefixes,
		       size_t prefix_count, bool with_clones)
{
	struct symbol_table table;
	size_t kept = 0, bytes = 0;
	const char **sorted;

	if (!table_open(image, SHT_SYMTAB, &table) && !table_open(image, SHT_DYNSYM, &table))
		return fail(-ENOENT, "the file has no symbol table");
	sorted = must_resize(nullptr, prefix_count, sizeof(*sorted));
	memcpy(sorted, prefixes, prefix_count * sizeof(*sorted));
	qsort(sorted, prefix_count, sizeof(*sorted), compare_texts);
	for (size_t i = 0; i < prefix_count; i++)
		if (!kept || !starts_with(sorted[i], sorted[kept - 1]))
			sorted[kept++] = sorted[i];

	for (size_t i = 0; i < table.count && bytes <= SELECTED_BYTES_LIMIT; i++) {
		const Elf64_Sym *entry = &table.entries[i];
		const char *name = defined_name(&table, entry);

		if (name && is_wanted(name, sorted, kept) && (with_clones || !is_clone(name))) {
			symbols_add(symbols, name, entry->st_value, entry->st_size);
			bytes += strlen(name) + sizeof(struct symbol);
		}
	}
	free(sorted);
	symbols_sort(symbols);
	if (bytes > SELECTED_BYTES_LIMIT)
		return fail(-EFBIG, "the file's symbol table is far larger than any runtime's");
	return 0;
}

int symbols_select(struct symbols *symbols, struct image *image, const char *const *prefixes,
		   size_t prefix_count)
{
	return select_from(symbols, image, prefixes, prefix_count, false);
}

int symbols_select_with_clones(struct symbols *symbols, struct image *image,
			       const char *const *prefixes, size_t prefix_count)
{
	return select_from(symbols, image, prefixes, prefix_count, true);
}

void symbols_add(struct symbols *symbols, const char *name, uint64_t address, uint64_t size)
{
	*ARRAY_ADD(&symbols->all) = (struct symbol){must_format("%s", name), address, size};
}

static int compare_symbols(const void *left_symbol, const void *right_symbol)
{
	const struct symbol *left = left_symbol, *right = right_symbol;
	int order = strcmp(left->name, right->name);

	return order ? order : (left->address > right->address) - (left->address < right->address);
}

void symbols_sort(struct symbols *symbols)
{
	ARRAY_SORT(&symbols->all, compare_symbols);
}

static const struct symbol *if_it_matches(const struct symbols *symbols, size_t index,
					  const char *prefix)
{
	return index < symbols->all.count && starts_with(symbols->all.items[index].name, prefix)
		       ? &symbols->all.items[index]
		       : nullptr;
}

const struct symbol *symbols_find(const struct symbols *symbols, const char *prefix)
{
	size_t low = 0, high = symbols->all.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(symbols->all.items[middle].name, prefix) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return if_it_matches(symbols, low, prefix);
}

const struct symbol *symbols_next(const struct symbols *symbols, const char *prefix,
				  const struct symbol *previous)
{
	return if_it_matches(symbols, previous - symbols->all.items + 1, prefix);
}

const struct symbol *symbols_exact(const struct symbols *symbols, const char *name)
{
	const struct symbol *symbol = symbols_find(symbols, name);

	return symbol && !strcmp(symbol->name, name) ? symbol : nullptr;
}

const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address)
{
	ARRAY_FOR_EACH(symbol, &symbols->all)
		if (address == symbol->address || address - symbol->address < symbol->size)
			return symbol;
	return nullptr;
}

void symbols_free(struct symbols *symbols)
{
	ARRAY_FOR_EACH(symbol, &symbols->all)
		free(symbol->name);
	ARRAY_FREE(&symbols->all);
}
