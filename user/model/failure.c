#include "model/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static thread_local char message[1024];

int fail(int error, const char *format, ...)
{
	char next[sizeof(message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(next, sizeof(next), format, arguments);
	va_end(arguments);
	memcpy(message, next, sizeof(message));
	return error;
}

const char *failure(void)
{
	return message;
}
