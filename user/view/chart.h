/* Histograms and the warm-up curve, drawn with characters. */
#ifndef JITSNOOP_CHART_H
#define JITSNOOP_CHART_H

#include "model/words.h"
#include "view/page.h"
#include "view/scope.h"

struct chart {
	const char *title;
	const struct histogram *histogram; /* left out if it is nullptr or has no sample */
	struct figure (*figure)(uint64_t value);
};

/*
 * Draws them side by side, as many as fit. With a `height` there is one band of at most that many
 * lines; with 0, as many bands as it takes. A bar spans a factor of two, or more to save lines.
 */
void charts_draw(struct page *page, const char *subject, const struct chart *charts, size_t count,
		 int height);

/* Compile time per second over the whole run, in exactly `height` lines. */
void curve_draw(struct page *page, const struct scope *scope, int height);

#endif
