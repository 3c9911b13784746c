/* Goes on with a compile in another source file, or in a library. */
#ifndef OTHER_H
#define OTHER_H

#include "jitsnoop.h"

void other_phase(struct jitsnoop_compile *c);
void other_end(struct jitsnoop_compile *c);
void other_unused(void); /* for a linker to drop */

#endif
