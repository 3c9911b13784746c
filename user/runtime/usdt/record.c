/* Makes sense of what comes from the target: the reader's messages, and a compile's record. */
#include <string.h>

#include "runtime/usdt/usdt.h"

static void place_receive(struct names *names, uint64_t id, const void *data, size_t size)
{
	struct usdt_place sent = {};
	const char *source;

	memcpy(&sent, data, size < sizeof(sent) ? size : sizeof(sent));
	sent.text[JITSNOOP_MAX_NAME + 1 + JITSNOOP_MAX_SOURCE] = 0;
	if (strlen(sent.text) > JITSNOOP_MAX_NAME)
		return;
	source = sent.text + strlen(sent.text) + 1;
	names_put_function(names, id,
			   &(struct place){
				   .function = sent.text,
				   .source = *source ? source : nullptr,
				   .line = sent.line > 0 ? sent.line : 0,
				   .column = sent.column > 0 ? sent.column : 0,
			   });
}

static void deopt_receive(struct names *names, uint64_t id, const void *data, size_t size)
{
	static const enum deopt_kind kinds[] = {
		[JITSNOOP_PRIV_EAGER] = DEOPT_EAGER,
		[JITSNOOP_PRIV_LAZY] = DEOPT_LAZY,
		[JITSNOOP_PRIV_TIER_UP] = DEOPT_OSR,
	};
	struct place frames[JITSNOOP_MAX_FRAMES] = {};
	struct usdt_deopt sent = {};

	memcpy(&sent, data, size < sizeof(sent) ? size : sizeof(sent));
	sent.reason[JITSNOOP_MAX_NAME] = 0;
	if (sent.kind >= COUNT_OF(kinds) || sent.frame_count > COUNT_OF(frames))
		return;
	for (size_t i = 0; i < sent.frame_count; i++) {
		const struct place *frame = names_function(names, USDT_FRAME_ID(id, i));

		if (frame)
			frames[i] = *frame;
	}
	names_put_deopt(names, id, kinds[sent.kind], sent.reason, frames, sent.frame_count);
}

void usdt_receive(struct subject *subject, unsigned int kind, uint64_t id, const void *data,
		  size_t size)
{
	if (kind == NAME_FUNCTION)
		place_receive(subject->names, id, data, size);
	else if (kind == NAME_DEOPT)
		deopt_receive(subject->names, id, data, size);
}

/* Its hash tells whether the text is still the name's. */
static void phase_name_put(struct names *names, const struct jitsnoop_compile *record,
			   const struct jitsnoop_priv_name *name)
{
	const char *text;
	size_t length;

	if (name->offset >= sizeof(record->text))
		return;
	text = record->text + name->offset;
	length = strnlen(text, sizeof(record->text) - name->offset);
	if (jitsnoop_priv_hash(0, text, length) == name->id)
		names_put_text(names, NAME_PHASE, name->id, text, length);
}

bool usdt_refine(struct sighting *sighting, const struct jitsnoop_compile *record,
		 struct names *names)
{
	const struct jitsnoop_priv_head *head = &record->head;
	size_t depth = head->depth < JITSNOOP_MAX_DEPTH ? head->depth : JITSNOOP_MAX_DEPTH;

	if (head->magic != JITSNOOP_PRIV_MAGIC || !(head->flags & JITSNOOP_PRIV_ACTIVE) ||
	    head->tier != sighting->tier || head->function != sighting->function)
		return false;
	if (head->flags & JITSNOOP_PRIV_HAS_MEMORY)
		sighting->alloc_bytes = head->allocated;
	sighting->phase = 0;
	if (depth) {
		const struct jitsnoop_priv_name *name = &record->open[depth - 1].name;

		phase_name_put(names, record, name);
		if (names_text(names, NAME_PHASE, name->id))
			sighting->phase = name->id;
	}
	return true;
}
