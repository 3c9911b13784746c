#include "runtime/v8/derive.h"

#include <errno.h>
#include <string.h>

#include "model/failure.h"

#define TRACE_LENGTH 250 /* instructions */
#define OBJECT_SIZE_LIMIT 4096

int v8_trace(const struct v8_build *build, const char *prefix, struct facts *facts)
{
	struct listing listing;
	int error = v8_decode(build, prefix, TRACE_LENGTH, &listing);

	flow_trace(&listing, facts);
	x86_free(&listing);
	return error;
}

int v8_cannot_tell(const char *what)
{
	return fail(-ENOTSUP, "cannot tell where this build of V8 keeps %s", what);
}

static bool fits(const struct field_rule *rule, const struct fact *fact)
{
	return fact->place.offset > 0 && fact->place.offset < OBJECT_SIZE_LIMIT &&
	       (!rule->size || fact->size == rule->size) &&
	       (!rule->stored || (value_is(fact->value, rule->stored, 0) && !fact->value.offset));
}

static int derive(const struct v8_build *build, const struct field_rule *rule)
{
	const struct fact *fact = nullptr;
	struct facts facts;
	int error = v8_trace(build, rule->function, &facts);

	do
		fact = flow_next(&facts, fact, rule->kind,
				 rule->object ? rule->object : ORIGIN_ARG1, rule->loads);
	while (fact && !fits(rule, fact));
	if (fact)
		*rule->offset = fact->place.offset;
	else if (!error)
		error = v8_cannot_tell(rule->what);
	ARRAY_FREE(&facts.all);
	return error;
}

int v8_derive(const struct v8_build *build, const struct field_rule *rules, size_t count)
{
	int error = 0;

	for (size_t i = 0; i < count && !error; i++)
		error = derive(build, &rules[i]);
	return error;
}

int v8_word_index(int64_t offset, const char *what, __u8 *index)
{
	if (offset < 0 || offset % 8 || offset >= (int64_t)sizeof(struct v8_block))
		return v8_cannot_tell(what);
	*index = offset / 8;
	return 0;
}

const struct fact *v8_find_zone(const struct v8_build *build, const struct facts *facts,
				enum origin base, const char *part, struct v8_outer_zone *zone)
{
	const struct fact *call = nullptr;
	char name[64];

	while ((call = flow_next(facts, call, FACT_CALL, base, 0))) {
		if (value_is(call->value, ORIGIN_CONSTANT, 0) &&
		    !image_read_text(build->image, call->value.offset, name, sizeof(name)) &&
		    strstr(name, part)) {
			*zone = (struct v8_outer_zone){call->value.offset, call->place.offset};
			return call;
		}
	}
	v8_cannot_tell("a compile's zone");
	return nullptr;
}

bool v8_is_virtual_call(const cs_insn *instruction)
{
	const cs_x86_op *target = instruction->detail->x86.operands;

	return instruction->id == X86_INS_CALL && target->type == X86_OP_MEM &&
	       target->mem.base != X86_REG_RIP;
}

int v8_offsets_read(const struct v8_build *build, const struct v8_offset *offsets, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int value, error = v8_constant(build, offsets[i].symbol, &value);

		if (error)
			return error;
		if (value < 0 || value >= 0x1000)
			return fail(-ENOTSUP, "%s is out of range in this build of V8",
				    offsets[i].symbol);
		*offsets[i].into = value;
	}
	return 0;
}
