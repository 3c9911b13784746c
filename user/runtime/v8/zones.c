#include "runtime/v8/zones.h"

#include <errno.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/v8/derive.h"

#define ZONE_STATS V8_INTERNAL_CONST "8compiler9ZoneStats"
#define SUM_OF_ZONES ZONE_STATS "24GetCurrentAllocatedBytesE"
#define SUM_LENGTH 64 /* instructions */
#define PLAUSIBLE_BYTES (1ULL << 40)

/* The first field that is loaded through `loads` pointers and is neither of two known ones. */
static int other_field(const struct facts *facts, unsigned int loads, __u8 one, __u8 two,
		       __u8 *index)
{
	const struct fact *load = nullptr;

	do
		load = flow_next(facts, load, FACT_LOAD, ORIGIN_ARG1, loads);
	while (load && (load->place.offset / 8 == one || load->place.offset / 8 == two));
	return v8_word_index(load ? load->place.offset : -1, "the size of a zone", index);
}

static int derive_counter(const struct v8_build *build, const struct v8_zone_layout *layout,
			  const char *accessor, __u8 *index)
{
	struct facts facts;
	int error = v8_trace(build, accessor, &facts);

	if (!error)
		error = other_field(&facts, 0, layout->stats_begin, layout->stats_end, index);
	ARRAY_FREE(&facts.all);
	return error;
}

/* For each zone in a vector, the sum adds allocated + position - segment - header. */
static int derive_sum(const struct facts *facts, struct v8_zone_layout *layout)
{
	const struct fact *element = flow_next(facts, nullptr, FACT_LOAD, ORIGIN_ARG1, 1);
	const struct fact *used = flow_next(facts, nullptr, FACT_SUBTRACT, ORIGIN_ARG1, 3);

	while (used && !value_is(used->value, ORIGIN_ARG1, 3))
		used = flow_next(facts, used, FACT_SUBTRACT, ORIGIN_ARG1, 3);
	if (!element || !used)
		return fail(-ENOTSUP, "cannot tell how this build of V8 adds up its zones");
	if (v8_word_index(element->place.via, "its zones", &layout->stats_begin) ||
	    other_field(facts, 0, layout->stats_begin, layout->stats_begin, &layout->stats_end) ||
	    v8_word_index(used->place.via, "a zone's position", &layout->position) ||
	    v8_word_index(used->value.via, "a zone's segment", &layout->segment))
		return -ENOTSUP;
	return other_field(facts, 2, layout->position, layout->segment, &layout->allocated);
}

/* The one constant that the sum takes away. */
static int derive_header(const struct listing *listing, __u8 *header)
{
	for (size_t i = 0; i < listing->count; i++) {
		const cs_x86_op *operands = listing->items[i].detail->x86.operands;
		unsigned int id = listing->items[i].id;
		int64_t taken;

		if ((id != X86_INS_SUB && id != X86_INS_ADD) || operands[1].type != X86_OP_IMM ||
		    operands[0].reg == X86_REG_RSP)
			continue;
		taken = id == X86_INS_SUB ? operands[1].imm : -operands[1].imm;
		if (taken > 0 && taken <= UINT8_MAX) {
			*header = taken;
			return 0;
		}
	}
	return fail(-ENOTSUP, "cannot tell the size of a segment's header in this build of V8");
}

static int derive_zones(const struct v8_build *build, struct v8_zone_layout *layout)
{
	__u16 name;
	const struct field_rule name_rule = {&name, "a zone's name", V8_INTERNAL "4ZoneC",
					     FACT_STORE, .stored = ORIGIN_ARG3};
	struct listing listing;
	struct facts facts;
	int error = v8_decode(build, SUM_OF_ZONES, SUM_LENGTH, &listing);

	flow_trace(&listing, &facts);
	if (error || derive_sum(&facts, layout) || v8_derive(build, &name_rule, 1) ||
	    v8_word_index(name, name_rule.what, &layout->name) ||
	    derive_counter(build, layout, ZONE_STATS "22GetTotalAllocatedBytesE",
			   &layout->stats_returned) ||
	    derive_counter(build, layout, ZONE_STATS "20GetMaxAllocatedBytesE",
			   &layout->stats_peak) ||
	    derive_header(&listing, &layout->segment_header))
		error = -ENOTSUP;
	ARRAY_FREE(&facts.all);
	x86_free(&listing);
	return error;
}

void v8_zones_study(struct v8_build *build)
{
	if (derive_zones(build, &build->config.compile.zones))
		v8_give_up(build, SIGNAL_MEMORY, "memory figures");
}

static int add_zone(const struct subject *subject, uint64_t address, uint64_t name, uint64_t *sum)
{
	const struct reader_config *config = subject->config;
	struct v8_block zone;
	uint64_t size;

	if (process_read(subject->process, address, &zone, sizeof(zone)) ||
	    (name && V8_WORD(&zone, config->compile.zones.name) != name + config->bias))
		return -EFAULT;
	size = v8_zone_size(&config->compile.zones, &zone);
	*sum += size;
	return size < PLAUSIBLE_BYTES ? 0 : -ERANGE;
}

static int add_zone_stats(const struct subject *subject, uint64_t address, uint64_t *sum)
{
	const struct reader_config *config = subject->config;
	const struct v8_zone_layout *layout = &config->compile.zones;
	struct v8_block stats, again;
	uint64_t list[V8_LIVE_ZONE_LIMIT], size;

	if (process_read(subject->process, address, &stats, sizeof(stats)))
		return -EFAULT;
	size = V8_WORD(&stats, layout->stats_end) - V8_WORD(&stats, layout->stats_begin);
	if (size > sizeof(list) ||
	    process_read(subject->process, V8_WORD(&stats, layout->stats_begin), list, size))
		return -EFAULT;
	for (size_t i = 0; i < size / 8; i++)
		if (add_zone(subject, list[i], 0, sum))
			return -EFAULT;
	*sum += V8_WORD(&stats, layout->stats_returned);

	/* The compiler runs on, and may have freed one of those zones meanwhile. */
	if (process_read(subject->process, address, &again, sizeof(again)))
		return -EFAULT;
	return memcmp(&stats, &again, sizeof(stats)) ? -EAGAIN : 0;
}

void v8_zones_inspect(struct subject *subject, struct sightings *sightings)
{
	ARRAY_FOR_EACH(sighting, &sightings->all) {
		const struct v8_compile *own = (const void *)sighting->compile->reader;
		uint64_t sum = 0;

		/* Without its ZoneStats, an optimising compile of WebAssembly shows only a part. */
		if (!own->zone || (sighting->tier == V8_WASM_TURBOFAN && !own->group) ||
		    add_zone(subject, own->zone, own->zone_name, &sum) ||
		    (own->zone_stats && add_zone_stats(subject, own->zone_stats, &sum)))
			continue;
		if (sighting->alloc_bytes == UNKNOWN || sum > sighting->alloc_bytes)
			sighting->alloc_bytes = sum;
	}
}
