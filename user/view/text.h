/* The report that `stat` and `report` print, and that `top` ends with. */
#ifndef JITSNOOP_TEXT_H
#define JITSNOOP_TEXT_H

#include <stdio.h>

#include "model/snapshot.h"

/* On a terminal it fits the width. Elsewhere no line is wrapped. */
void text_report(const struct snapshot *snapshot, FILE *out);

#endif
