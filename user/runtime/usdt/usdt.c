/* The module for compilers that include jitsnoop.h. It keeps no state of its own. */
#include <stdio.h>

#include "runtime/usdt/usdt.h"
#include "usdt.skel.h"

static int plan(struct subject *subject, struct runtime_file *file)
{
	struct usdt_config *config = subject->config;

	snprintf(subject->version, sizeof(subject->version), "%d", JITSNOOP_PRIV_VERSION);
	config->tick_scale = usdt_tick_scale();
	return usdt_plan_sites(file);
}

/* A compile that is stuck fires no probe. One that a longjmp has left is no longer in flight. */
static void inspect(struct subject *subject, struct sightings *sightings)
{
	struct jitsnoop_compile record;
	size_t kept = 0;

	ARRAY_FOR_EACH(sighting, &sightings->all)
		if (process_read(subject->process, sighting->key, &record, sizeof(record)) ||
		    usdt_refine(sighting, &record, subject->names))
			sightings->all.items[kept++] = *sighting;
	sightings->all.count = kept;
}

const struct runtime usdt_runtime = {
	.name = "usdt",
	.reader = usdt_bpf__elf_bytes,
	.survives_fork = true,
	.detect = usdt_has_notes,
	.plan = plan,
	.receive = usdt_receive,
	.inspect = inspect,
};
