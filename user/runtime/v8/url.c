#include "runtime/v8/url.h"

#include <ctype.h>
#include <event2/http.h>
#include <stdint.h>
#include <string.h>

#include "model/array.h"

int base64_digit(char letter)
{
	if (letter >= 'A' && letter <= 'Z')
		return letter - 'A';
	if (letter >= 'a' && letter <= 'z')
		return letter - 'a' + 26;
	if (letter >= '0' && letter <= '9')
		return letter - '0' + 52;
	return letter == '+' ? 62 : letter == '/' ? 63 : -1;
}

bool data_url_decode(char *url, size_t *size)
{
	char *comma = strncasecmp(url, "data:", 5) ? nullptr : strchr(url, ',');
	uint32_t bits = 0, bit_count = 0;

	if (!comma)
		return false;
	if (comma - url < 7 || strncasecmp(comma - 7, ";base64", 7) != 0) {
		char *decoded = evhttp_uridecode(comma + 1, 0, size);

		if (!decoded)
			return false;
		memcpy(url, decoded, *size);
		free(decoded);
		return true;
	}
	*size = 0;
	for (const char *at = comma + 1; base64_digit(*at) >= 0; at++) {
		bits = bits << 6 | base64_digit(*at);
		bit_count += 6;
		if (bit_count >= 8) {
			bit_count -= 8;
			url[(*size)++] = (char)(bits >> bit_count);
		}
	}
	return true;
}

/* Takes out . and .. without asking the file system, as a URL does. */
static void path_simplify(char *path)
{
	const char *from = path;
	char *to = path;

	while (*from == '/') {
		size_t length = 1 + strcspn(from + 1, "/");

		if (length == 3 && !strncmp(from, "/..", 3)) {
			char *slash = memrchr(path, '/', to - path);

			to = slash ? slash : path;
		} else if (length > 2 || (length == 2 && from[1] != '.')) {
			memmove(to, from, length);
			to += length;
		}
		from += length;
	}
	if (from != path)
		*to = '\0';
}

static bool has_scheme(const char *url)
{
	const char *at = url;

	while (isalnum((unsigned char)*at) || (*at && strchr("+-.", *at)))
		at++;
	return at != url && *at == ':';
}

char *url_resolve(const char *location, const char *url)
{
	const char *slash = location ? strrchr(location, '/') : nullptr;
	char *decoded, *path;

	if (!strncmp(url, "file:///", 8))
		url += 7;
	else if (has_scheme(url))
		return must_format("%s", url);
	decoded = evhttp_uridecode(url, 0, nullptr);
	path = must_format("%.*s%s", slash && *url != '/' ? (int)(slash + 1 - location) : 0,
			   slash ? location : "", decoded ? decoded : url);
	free(decoded);
	path_simplify(path);
	return path;
}
