/*
 * The input is a message from the reader, then calls of the header, then damage to the record that
 * they have made. The reader itself gets damaged records in tests/e2e/test_header.py.
 */
#include <assert.h>

#include "runtime/usdt/usdt.h"

#define CALL_BYTES 3

static void call(struct jitsnoop_compile *record, const uint8_t bytes[CALL_BYTES])
{
	char name[2 * JITSNOOP_MAX_NAME + 2] = "";
	size_t size = (size_t)bytes[1] << (bytes[2] % 57);

	memset(name, bytes[2], (size_t)bytes[1] * 2);
	switch (bytes[0] % 8) {
	case 0:
	case 1:
		jitsnoop_phase_begin(record, name);
		break;
	case 2:
		jitsnoop_phase_end(record);
		break;
	case 3:
		jitsnoop_alloc(record, size);
		assert(jitsnoop_priv_bucket(size) == bucket_of(size));
		break;
	case 4:
		jitsnoop_free(record, size);
		break;
	case 5:
		jitsnoop_code(record, name, size);
		break;
	case 6:
		jitsnoop_compile_pause(record);
		break;
	default:
		jitsnoop_compile_resume(record);
	}
	assert(record->head.phase_count < JITSNOOP_PRIV_PHASES);
	assert(record->head.size_count < JITSNOOP_PRIV_SIZES);
	assert(record->head.tag_count <= JITSNOOP_PRIV_TAGS);
	assert(record->text_used <= JITSNOOP_PRIV_TEXT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pool *pool = pool_new();
	struct subject subject = {.names = names_new(pool, 100)};
	struct jitsnoop_compile record = {};
	struct sighting sighting = {};
	size_t at = 0;

	usdt_receive(&subject, NAME_FUNCTION, USDT_FRAME_ID(1, 0), data, size);
	usdt_receive(&subject, NAME_DEOPT, 1, data, size);

	JITSNOOP_PRIV_SWITCHES.compiles = JITSNOOP_PRIV_SWITCHES.phases = 1;
	JITSNOOP_PRIV_SWITCHES.tags = 1;
	jitsnoop_compile_begin(&record, "tier", "function", "source", 1);
	sighting.tier = record.head.tier;
	sighting.function = record.head.function;
	for (; at + CALL_BYTES <= size && data[at] != 0xff; at += CALL_BYTES)
		call(&record, data + at);
	assert(usdt_refine(&sighting, &record, subject.names));

	for (at++; at + CALL_BYTES <= size; at += CALL_BYTES)
		((uint8_t *)&record)[(data[at] << 8 | data[at + 1]) % sizeof(record)] =
			data[at + 2];
	usdt_refine(&sighting, &record, subject.names);
	assert(!sighting.phase || names_text(subject.names, NAME_PHASE, sighting.phase));
	names_free(subject.names);
	pool_unref(pool);
	return 0;
}
