#include "runtime/dart/messages.h"

#include <string.h>
#include <sys/param.h>

#include "runtime/utf16.h"

#define PRIVATE_KEY_DIGITS 7 /* at least */

struct text {
	char utf8[UTF8_BYTES_PER_UNIT * DART_TEXT_LIMIT + 1];
	bool known;
};

static void text_set(struct text *text, const uint8_t *bytes, size_t size, bool wide)
{
	utf16_to_utf8(text->utf8, bytes, size >> wide, 1 + wide);
	text->known = true;
}

/* Private names carry their library's key, as in _Buffer@0150898. */
static void drop_private_keys(char *name)
{
	char *kept = name;

	while (*name) {
		size_t digits = *name == '@' ? strspn(name + 1, "0123456789") : 0;

		if (digits >= PRIVATE_KEY_DIGITS)
			name += 1 + digits;
		else
			*kept++ = *name++;
	}
	*kept = '\0';
}

/*
 * The VM has a member of an extension as a top-level function: `Ext|run`, `Ext|get#depth`,
 * `Ext|constructor#empty`, and for a static field `init:Ext|cache`. This names it like a class's.
 */
static char *extension_member_name(const char *name, const char *bar)
{
	static const char constructor[] = "constructor#";
	const char *colon = memchr(name, ':', bar - name);
	const char *extension = colon ? colon + 1 : name, *member = bar + 1;
	int length = (int)(bar - extension);

	if (!strncmp(member, "get#", 4) || !strncmp(member, "set#", 4))
		return must_format("%.*s.%.3s:%s", length, extension, member, member + 4);
	if (!strncmp(member, constructor, strlen(constructor)))
		member += strlen(constructor);
	return must_format("%.*s.%.*s%s", length, extension, (int)(extension - name), name,
			   *member ? member : "new");
}

/* As in Dart's stack traces: `run`, `Parser.next`, `Parser.new`, `Parser.empty`. */
static char *function_name(const char *class, const char *name)
{
	size_t class_length = strlen(class);
	const char *bar = strchr(name, '|');

	if (!strcmp(name, "<anonymous closure>"))
		return must_format("%s", "");
	if (!*class || !strcmp(class, "::"))
		return bar ? extension_member_name(name, bar) : must_format("%s", name);
	if (!strncmp(name, class, class_length) && name[class_length] == '.')
		return must_format("%s%s", name, name[class_length + 1] ? "" : "new");
	return must_format("%s.%s", class, name);
}

static void put_function(struct subject *subject, uint64_t id, const struct text *texts,
			 struct dart_position position)
{
	char *name = function_name(texts[DART_TEXT_CLASS].utf8, texts[DART_TEXT_NAME].utf8);
	struct place place = {
		.function = texts[DART_TEXT_NAME].known && texts[DART_TEXT_CLASS].known ? name
											: nullptr,
		.source = texts[DART_TEXT_URL].known ? texts[DART_TEXT_URL].utf8 : nullptr,
		.line = position.line,
		.column = position.column,
	};

	names_put_function(subject->names, id, &place);
	free(name);
}

void dart_receive_names(struct subject *subject, unsigned int kind, uint64_t id, const void *data,
			size_t size)
{
	const size_t header_size = offsetof(struct dart_names, bytes);
	struct text texts[DART_TEXT_COUNT] = {};
	size_t used = header_size;
	struct dart_names names;
	char *cause;

	if (size < header_size)
		return;
	memcpy(&names, data, header_size);
	for (int slot = 0; slot < DART_TEXT_COUNT; slot++) {
		const struct dart_text *text = &names.texts[slot];

		if (text->size > MIN(size - used, DART_TEXT_LIMIT))
			return;
		if (text->copied)
			text_set(&texts[slot], (const uint8_t *)data + used, text->size,
				 text->wide);
		used += text->size;
	}
	drop_private_keys(texts[DART_TEXT_NAME].utf8);
	drop_private_keys(texts[DART_TEXT_CLASS].utf8);
	if (kind == NAME_FUNCTION) {
		put_function(subject, id, texts, names.position);
		return;
	}
	cause = must_format("%s%s", kind == DART_MESSAGE_FIELD ? "field guard changed: " : "",
			    texts[DART_TEXT_NAME].known ? texts[DART_TEXT_NAME].utf8 : "?");
	names_put_text(subject->names, NAME_BAILOUT, id, cause, strlen(cause));
	free(cause);
}

void dart_receive_deopt(struct subject *subject, const struct dart_build *build, uint64_t id,
			const void *data, size_t size)
{
	struct place frames[DART_FRAME_LIMIT] = {};
	struct dart_deopt deopt;
	char reason[64];

	if (size != sizeof(deopt))
		return;
	memcpy(&deopt, data, size);
	if (deopt.frame_count > DART_FRAME_LIMIT ||
	    dart_deopt_reason(build, deopt.reason, reason, sizeof(reason)))
		return;
	for (int i = 0; i < deopt.frame_count; i++) {
		const struct place *function =
			names_function(subject->names, deopt.frames[i].function);

		if (function)
			frames[i] = (struct place){.function = function->function,
						   .source = function->source,
						   .line = deopt.frames[i].position.line,
						   .column = deopt.frames[i].position.column};
	}
	names_put_deopt(subject->names, id, deopt.lazy ? DEOPT_LAZY : DEOPT_EAGER, reason, frames,
			deopt.frame_count);
}
