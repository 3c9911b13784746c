/* Names methods, and places within them, as the VM's own logs do. */
#include <stdio.h>
#include <string.h>

#include "runtime/hotspot/hotspot.h"
#include "runtime/utf16.h"

#define ESCAPE 0xff
#define VARINT_BYTES 5
/* Later versions store each byte of a varint one higher, so that none is zero. */
#define FIRST_MAJOR_TO_SKIP_ZERO 20

struct stream {
	const uint8_t *next;
	const uint8_t *end;
	bool skips_zero;
};

/* Bytes weigh 1, 64, 4096 and so on, and one below 192 is the last. The sign is the lowest bit. */
static bool add_varint(struct stream *stream, uint32_t *total)
{
	uint32_t sum = 0;

	for (int i = 0; stream->next < stream->end; i++) {
		uint32_t byte = *stream->next++;

		sum += (byte - stream->skips_zero) << 6 * i;
		if (byte < 192 || i == VARINT_BYTES - 1) {
			*total += sum >> 1 ^ -(sum & 1);
			return true;
		}
	}
	return false;
}

/* Entries are steps in index and line, in any order. The last to start at or before `bci` holds. */
uint32_t hotspot_line(const uint8_t *table, size_t size, int32_t bci, bool skips_zero)
{
	struct stream stream = {table, table + size, skips_zero};
	uint32_t start = 0, line = 0, best_start = 0, best_line = 0;

	while (stream.next < stream.end) {
		uint8_t step = *stream.next++;

		if (!step)
			return best_line;
		if (step != ESCAPE) {
			start += step >> 3;
			line += step & 7;
		} else if (!add_varint(&stream, &start) || !add_varint(&stream, &line)) {
			break;
		}
		if (bci == METHOD_ENTRY || start == (uint32_t)bci)
			return line;
		if (start < (uint32_t)bci && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return 0;
}

/* A hidden class has its address behind its name, which would differ from run to run. */
static int length_without_address(const char *holder, int length)
{
	const char *address = memmem(holder, length, "+0x", 3);

	return address ? (int)(address - holder) : length;
}

/* The surrogate that the text starts with, in the three bytes that Java gives it; or 0. */
static uint16_t surrogate_at(const char *text)
{
	return text[0] == '\xed' && text[1] & 0x20 && text[2]
		       ? 0xd000 | (text[1] & 0x3f) << 6 | (text[2] & 0x3f)
		       : 0;
}

/* Java's UTF-8 has a character above U+FFFF as a pair of surrogates. */
static void join_surrogates(char *text)
{
	char *kept = text;

	while (*text) {
		uint16_t pair[2] = {surrogate_at(text)};
		char joined[2 * UTF8_BYTES_PER_UNIT + 1];

		pair[1] = pair[0] ? surrogate_at(text + UTF8_BYTES_PER_UNIT) : 0;
		if (pair[1]) {
			kept = mempcpy(kept, joined,
				       utf16_to_utf8(joined, pair, 2, sizeof(*pair)) - joined);
			text += sizeof(joined) - 1;
		} else {
			*kept++ = *text++;
		}
	}
	*kept = '\0';
}

/* The function is java.lang.String::hashCode, and its source java/lang/String.java. */
static void put_text(struct subject *subject, uint64_t id, const struct method_text *text)
{
	const struct vm *vm = subject->state;
	const char *holder = (const char *)text->bytes;
	const char *name = holder + text->sizes[PART_HOLDER];
	const char *file = name + text->sizes[PART_NAME];
	const char *lines = file + text->sizes[PART_SOURCE];
	const char *package_end = memrchr(holder, '/', name - holder);
	int class_length = length_without_address(holder, text->sizes[PART_HOLDER]);
	char function[2 * SYMBOL_LIMIT + sizeof("::")], source[2 * SYMBOL_LIMIT + 1];
	struct place place = {.function = function, .source = lines > file ? source : nullptr};

	if (name == holder || file == name)
		return;
	snprintf(function, sizeof(function), "%.*s::%.*s", class_length, holder,
		 text->sizes[PART_NAME], name);
	for (char *slash = function; (slash = strchr(slash, '/'));)
		*slash = '.';
	snprintf(source, sizeof(source), "%.*s%.*s",
		 package_end ? (int)(package_end + 1 - holder) : 0, holder,
		 text->sizes[PART_SOURCE], file);
	join_surrogates(function);
	join_surrogates(source);
	place.line = hotspot_line((const uint8_t *)lines, text->sizes[PART_LINES], text->bci,
				  vm->major >= FIRST_MAJOR_TO_SKIP_ZERO);
	names_put_function(subject->names, id, &place);
}

uint64_t hotspot_name_method(struct subject *subject, uint64_t address)
{
	const struct vm *vm = subject->state;
	struct method_text text;
	struct method method;

	if (!method_read(vm->process, &vm->config->layout, address, &method))
		return 0;
	method_text_read(vm->process, &vm->config->layout, &method, METHOD_ENTRY, &text);
	if (!text.whole)
		return 0;
	put_text(subject, method_id(&method), &text);
	return method_id(&method);
}

void hotspot_receive_method(struct subject *subject, uint64_t id, const void *data, size_t size)
{
	const size_t head = offsetof(struct method_text, bytes);
	struct method_text sent;

	if (size < head || size > sizeof(sent))
		return;
	memcpy(&sent, data, size);
	if (method_text_used(&sent) <= size - head)
		put_text(subject, id, &sent);
}
