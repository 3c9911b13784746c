/* Finds the header's probes in a file, by their SystemTap notes. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/usdt/usdt.h"
#include "target/x86.h"

#define STAPSDT_NOTE_TYPE 3
#define PAGE_BYTES 4096

/* Each site is a short nop and then a long one. */
static const uint8_t nops[] = {0x90, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0};

struct note {
	uint64_t address;
	uint64_t semaphore;
	const char *name;
};

static const struct probe {
	const char *name;
	enum usdt_hook hook;
	enum site_class class;
	size_t semaphore; /* its offset in the switches */
} probes[] = {
	{"compile_begin", USDT_BEGIN, SITE_ESSENTIAL, 0},
	{"compile_progress", USDT_PROGRESS, SITE_ESSENTIAL, 0},
	{"compile_end", USDT_END, SITE_ESSENTIAL, 0},
	{"deopt", USDT_DEOPT, SITE_ESSENTIAL, 0},
	{"want_phases", USDT_SWITCH, SITE_PHASES, offsetof(struct jitsnoop_priv_switches, phases)},
	{"want_code", USDT_SWITCH, SITE_CODE, offsetof(struct jitsnoop_priv_switches, tags)},
};

/* Three addresses, then the provider, the name and the operands. False if it is not ours. */
static bool note_parse(const char *description, size_t size, struct note *note)
{
	static const char provider[] = "jitsnoop";
	uint64_t addresses[3];
	size_t name_at = sizeof(addresses) + sizeof(provider);

	if (size <= name_at || description[size - 1] ||
	    memcmp(description + sizeof(addresses), provider, sizeof(provider)) != 0)
		return false;
	memcpy(addresses, description, sizeof(addresses));
	*note = (struct note){addresses[0], addresses[2], description + name_at};
	return true;
}

/* The next note of ours from `offset` on. */
static bool note_next(Elf_Data *notes, size_t *offset, struct note *note)
{
	static const char owner[] = "stapsdt";
	size_t owner_at, description_at;
	GElf_Nhdr header;

	while (notes &&
	       (*offset = gelf_getnote(notes, *offset, &header, &owner_at, &description_at))) {
		const char *bytes = notes->d_buf;

		if (header.n_type == STAPSDT_NOTE_TYPE && header.n_namesz == sizeof(owner) &&
		    !memcmp(bytes + owner_at, owner, sizeof(owner)) &&
		    note_parse(bytes + description_at, header.n_descsz, note))
			return true;
	}
	return false;
}

static Elf_Data *notes_of(struct image *image)
{
	return image_section(image, ".note.stapsdt", NULL);
}

bool usdt_has_notes(struct image *image)
{
	struct note note;
	size_t offset = 0;

	return note_next(notes_of(image), &offset, &note);
}

static const struct probe *probe_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(probes); i++)
		if (!strcmp(probes[i].name, name))
			return &probes[i];
	return NULL;
}

/* The kernel refuses a probe on a long nop that it cannot rewrite, such as one across two pages. */
static uint64_t best_nop(uint64_t site)
{
	bool fits = site % PAGE_BYTES + sizeof(nops) < PAGE_BYTES;

	return fits && x86_kernel_rewrites_long_nop() ? site + 1 : site;
}

/* The kernel would put a probe anywhere, and count in any word: a stale note must not lead it. */
static int site_add(struct runtime_file *file, const struct note *note)
{
	const struct probe *probe = probe_named(note->name);
	struct jitsnoop_priv_switches switches;
	uint8_t code[sizeof(nops)];

	if (!probe ||
	    image_read(file->image, note->semaphore - probe->semaphore, &switches,
		       sizeof(switches)) ||
	    switches.version != JITSNOOP_PRIV_VERSION)
		return fail(-EPROTO,
			    "%s was built with a jitsnoop.h other than version %d; build it with "
			    "the one that came with this jitsnoop",
			    file->path, JITSNOOP_PRIV_VERSION);
	if (image_read(file->image, note->address, code, sizeof(code)) ||
	    memcmp(code, nops, sizeof(nops)) != 0)
		return fail(-EINVAL,
			    "%s has no probe at %#" PRIx64 ", where its notes say; was its code "
			    "rewritten after linking?",
			    file->path, note->address);
	*ARRAY_ADD(&file->sites) = (struct site){
		.address = best_nop(note->address),
		.semaphore = note->semaphore,
		.class = probe->class,
		.hook = probe->hook,
	};
	return 0;
}

int usdt_plan_sites(struct runtime_file *file)
{
	Elf_Data *notes = notes_of(file->image);
	struct note note;
	size_t offset = 0;
	int error = 0;

	/* A linker that drops an unused function may leave its notes, pointing near 0. */
	while (!error && note_next(notes, &offset, &note))
		if (note.address >= sizeof(Elf64_Ehdr))
			error = site_add(file, &note);
	return error;
}
