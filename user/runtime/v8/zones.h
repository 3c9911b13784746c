/* The memory of V8's compilers. */
#ifndef JITSNOOP_V8_MODULE_ZONES_H
#define JITSNOOP_V8_MODULE_ZONES_H

#include "runtime/v8/build.h"

/* clang-format off */
#define V8_ZONE_SYMBOLS \
	V8_INTERNAL "4ZoneC", \
	V8_COMPILER "9ZoneStats", \
	V8_INTERNAL_CONST "8compiler9ZoneStats"
/* clang-format on */

void v8_zones_study(struct v8_build *build);

/* A phase can allocate for minutes without a trap, so this reads what it has taken so far. */
void v8_zones_inspect(struct subject *subject, struct sightings *sightings);

#endif
