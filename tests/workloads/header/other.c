#include "other.h"

void other_phase(struct jitsnoop_compile *c)
{
	int i;

	for (i = 0; i < 100; i++) {
		jitsnoop_phase_begin(c, "there");
		jitsnoop_alloc(c, 8);
		jitsnoop_phase_end(c);
	}
}

void other_unused(void)
{
	jitsnoop_deopt("eager", "never", NULL, 0);
}

void other_end(struct jitsnoop_compile *c)
{
	jitsnoop_compile_end(c, NULL);
}
