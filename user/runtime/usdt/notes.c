/* Finds the header's probes in a file, by their SystemTap notes. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/usdt/usdt.h"
#include "target/stapsdt.h"
#include "target/x86.h"

#define PROVIDER "jitsnoop"
#define PAGE_BYTES 4096

/* Each site is a short nop and then a long one. */
static const uint8_t nops[] = {0x90, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0};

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

bool usdt_has_notes(struct image *image)
{
	struct note note;
	size_t offset = 0;

	return note_next(image, PROVIDER, &offset, &note);
}

static const struct probe *probe_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(probes); i++)
		if (!strcmp(probes[i].name, name))
			return &probes[i];
	return nullptr;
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
	struct note note;
	size_t offset = 0;
	int error = 0;

	while (!error && note_next(file->image, PROVIDER, &offset, &note))
		error = site_add(file, &note);
	return error;
}
