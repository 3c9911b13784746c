/* Linked many times over, so that each copy brings its own probe sites. */
#include "jitsnoop.h"

extern void (*sites[])(int number);
extern int site_count;

static void site(int number)
{
	struct jitsnoop_compile c;

	jitsnoop_compile_begin(&c, "sites", "f", "site.js", number);
	jitsnoop_alloc(&c, (size_t)number);
	jitsnoop_compile_end(&c, nullptr);
}

__attribute__((constructor)) static void enrol(void)
{
	sites[site_count++] = site;
}
