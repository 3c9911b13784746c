#include "model/array.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *block)
{
	if (!block) {
		fputs("jitsnoop: out of memory\n", stderr);
		exit(1);
	}
	return block;
}

void *must_alloc(size_t size)
{
	return checked(calloc(1, size ? size : 1));
}

void *must_resize(void *block, size_t count, size_t size)
{
	return checked(reallocarray(block, count ? count : 1, size));
}

char *must_vformat(const char *format, va_list arguments)
{
	char *text;

	return checked(vasprintf(&text, format, arguments) < 0 ? nullptr : text);
}

char *must_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = must_vformat(format, arguments);
	va_end(arguments);
	return text;
}

void *array_grow(void *items, size_t count, size_t *capacity, size_t size)
{
	if (count == *capacity) {
		*capacity = count ? count * 2 : 4;
		items = must_resize(items, *capacity, size);
	}
	memset((char *)items + count * size, 0, size);
	return items;
}
