/* The URLs that name scripts and their source maps. */
#ifndef JITSNOOP_V8_URL_H
#define JITSNOOP_V8_URL_H

#include <stddef.h>

/* 0 to 63, or -1. */
int base64_digit(char letter);

/* Decodes the content of a base64 or percent-encoded `data:` URL in place. False if it is none. */
bool data_url_decode(char *url, size_t *size);
/* Where `url` leads from the file `location`: a path, unless it has a scheme other than file. */
char *url_resolve(const char *location, const char *url);

#endif
