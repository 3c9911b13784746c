/* Every call of the header, in what is both strict C99 and C++11. The other half is in other.c. */
#include <stdio.h>

#include "jitsnoop.h"
#include "other.h"

static struct jitsnoop_frame frames[2] = {{"inner", "b.js", 7, 3}, {"outer", "a.js", 12, 9}};
static const char *tiers[2] = {"first", "second"};

int main(int argc, char **argv)
{
	struct jitsnoop_compile c;
	int enabled = jitsnoop_enabled();

	(void)argv;
	jitsnoop_compile_begin(&c, tiers[argc & 1], frames[1].function, frames[1].source, 10);
	jitsnoop_compile_osr(&c);
	jitsnoop_compile_pause(&c);
	jitsnoop_compile_resume(&c);
	jitsnoop_phase_begin(&c, "here");
	jitsnoop_alloc(&c, 100);
	other_phase(&c);
	jitsnoop_free(&c, 100);
	jitsnoop_phase_end(&c);
	jitsnoop_code(&c, "entry", 12);
	other_end(&c);
	jitsnoop_deopt("lazy", "changed", frames, 2);
	printf("enabled %d, record of %u\n", enabled, (unsigned int)sizeof(c));
	return 0;
}
