#include "view/chart.h"

#include <string.h>
#include <sys/param.h>

#include "view/safe.h"

#define OCTAVES 66 /* 0, 1, 2, 3 to 4, 5 to 8, and so on */
#define EIGHTHS 8
#define NARROWEST_CHART 38
#define ROOMY_CHART 48 /* has room for both ends of a range */
#define WIDEST_CHART 64
#define CHART_GAP 2
#define PRINTED_WIDTH 116 /* where there is no terminal to fit */
#define FIGURE_WIDTH 8
#define CURVE_LABEL_WIDTH 26
#define WIDEST_POINT 4

static int drawing_width(const struct page *page)
{
	return page->width == PAGE_UNLIMITED ? PRINTED_WIDTH : page->width;
}

/* `part` of `whole` on a scale up to `full`. Anything at all shows. */
static int to_scale(uint64_t part, uint64_t whole, int full)
{
	return part ? MAX(1, (int)((double)part / (double)whole * full + 0.5)) : 0;
}

static const char *bar_cell(int eighths)
{
	static const char *const blocks[] = {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};

	return locale_is_utf8() ? blocks[MIN(eighths, EIGHTHS) - 1] : "*";
}

static const char *column_cell(int eighths)
{
	static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	static const char *const letters[] = {" ", "_", ".", ".", ":", ":", "|", "|", "#"};

	return (locale_is_utf8() ? blocks : letters)[MAX(0, MIN(eighths, EIGHTHS))];
}

static int octave_of(uint64_t value)
{
	return value < 2 ? (int)value : (int)floor_log2(value - 1) + 2;
}

static uint64_t octave_upper(int octave)
{
	if (octave >= OCTAVES - 1)
		return UNMEASURED - 1;
	return octave > 0 ? 1ULL << (octave - 1) : 0;
}

struct bar {
	uint64_t low;
	uint64_t high;
	uint64_t count;
};

/* Returns the number of bars, which is at most `limit`. */
static int make_bars(const struct histogram *histogram, int limit, struct bar bars[OCTAVES])
{
	uint64_t counts[OCTAVES] = {};
	int first = OCTAVES, last = 0, step, used = 0;

	for (int i = 0; i < histogram->span; i++) {
		int octave = octave_of(bucket_upper(histogram->first + i));

		counts[octave] += histogram->buckets[i];
		if (histogram->buckets[i] && octave) {
			first = MIN(first, octave);
			last = octave;
		}
	}
	/* Zeros get a bar apart, without the empty ones up to the next value. */
	if (counts[0] && (limit > 1 || !last))
		bars[used++] = (struct bar){.count = counts[0]};
	else if (counts[0])
		first = 0;
	if (!last)
		return used;
	step = howmany(last - first + 1, limit - used);
	for (int low = first; low <= last; low += step) {
		int high = MIN(low + step - 1, last);
		struct bar *bar = &bars[used++];

		*bar = (struct bar){low ? octave_upper(low - 1) + 1 : 0, octave_upper(high), 0};
		for (int octave = low; octave <= high; octave++)
			/* NOLINTNEXTLINE(*.ArrayBound): it ends at `last`, a valid index */
			bar->count += counts[octave];
	}
	return used;
}

static char *bar_label(const struct chart *chart, const struct bar *bar, int width, int count_width)
{
	if (width < ROOMY_CHART)
		return must_format("<= %*s %*s |", FIGURE_WIDTH, chart->figure(bar->high).text,
				   count_width, COUNT(bar->count));
	return must_format("%*s -> %-*s %*s |", FIGURE_WIDTH, chart->figure(bar->low).text,
			   FIGURE_WIDTH, chart->figure(bar->high).text, count_width,
			   COUNT(bar->count));
}

static void draw_chart(struct page *page, const struct chart *chart, size_t row, int column,
		       int width, int height)
{
	struct bar bars[OCTAVES];
	int count = make_bars(chart->histogram, height, bars);
	uint64_t most = 0;

	for (int i = 0; i < count; i++)
		most = MAX(most, bars[i].count);
	for (int i = 0; i < count; i++, row++) {
		char *label = bar_label(chart, &bars[i], width, MAX(5, (int)strlen(COUNT(most))));
		int room = MAX(1, width - (int)strlen(label));

		page_put(page, row, column, STYLE_PLAIN, label);
		for (int left = to_scale(bars[i].count, most, room * EIGHTHS); left > 0;
		     left -= EIGHTHS)
			page_put(page, row, 0, STYLE_CHART, bar_cell(left));
		free(label);
	}
}

static void draw_title(struct page *page, const char *subject, const char *title, size_t row,
		       int column, int width)
{
	char *safe = safe_text(subject);
	char *fitted = text_shorten(safe, width - (int)strlen(title) - 2, false);

	page_put(page, row, column, STYLE_STRONG, fitted);
	page_put(page, row, 0, STYLE_PLAIN, ": ");
	page_put(page, row, 0, STYLE_PLAIN, title);
	free(fitted);
	free(safe);
}

static bool has_samples(const struct chart *chart)
{
	return chart->histogram && chart->histogram->count;
}

void charts_draw(struct page *page, const char *subject, const struct chart *charts, size_t count,
		 int height)
{
	int room = drawing_width(page) + CHART_GAP;
	int across = MAX(room / (ROOMY_CHART + CHART_GAP),
			 room / (NARROWEST_CHART + CHART_GAP) > 1 ? 2 : 1);
	int shown = 0, drawn = 0, column, width;
	size_t row = page->lines.count;

	for (size_t i = 0; i < count; i++)
		shown += has_samples(&charts[i]);
	across = MAX(1, MIN(across, shown));
	width = MIN(room / across - CHART_GAP, WIDEST_CHART);
	for (size_t i = 0; i < count; i++) {
		if (!has_samples(&charts[i]))
			continue;
		if (drawn && drawn % across == 0) {
			if (height)
				return;
			page_gap(page);
			row = page->lines.count;
		}
		column = drawn++ % across * (width + CHART_GAP);
		draw_title(page, subject, charts[i].title, row, column, width);
		draw_chart(page, &charts[i], row + 1, column, width,
			   height ? MAX(height - 1, 1) : OCTAVES);
	}
}

/* Compile time per second, with `step` seconds to a point. */
struct curve {
	uint64_t first_second;
	uint64_t seconds;
	uint64_t step;
	uint64_t peak;
	size_t count;
	uint64_t *points;
};

static struct curve make_curve(const struct scope *scope, int width)
{
	const struct snapshot *snapshot = scope->snapshot;
	uint64_t last = (snapshot->start_ns + snapshot->duration_ns) / NS_PER_SECOND;
	bool running = false;
	struct curve curve;

	/* Recordings that are added up may have gaps, which the duration leaves out. */
	ARRAY_FOR_EACH(target, &scope->targets) {
		running |= !(*target)->exited;
		ARRAY_FOR_EACH(row, &(*target)->timeline)
			last = MAX(last, row->second);
	}
	/* A second that has only begun would look like a fall. */
	if (last > snapshot->start_ns / NS_PER_SECOND && running)
		last--;
	curve.seconds = MIN(last - snapshot->start_ns / NS_PER_SECOND, TIMELINE_LIMIT - 1) + 1;
	curve.first_second = last + 1 - curve.seconds;
	curve.step = howmany(curve.seconds, width);
	curve.count = howmany(curve.seconds, curve.step);
	curve.points = must_alloc(curve.count * sizeof(*curve.points));
	curve.peak = 0;
	ARRAY_FOR_EACH(target, &scope->runtimes)
		ARRAY_FOR_EACH(row, &(*target)->timeline)
			if (row->second - curve.first_second < curve.seconds)
				curve.points[(row->second - curve.first_second) / curve.step] +=
					row->compile_ns;
	for (size_t i = 0; i < curve.count; i++) {
		curve.points[i] /= MIN(curve.step, curve.seconds - i * curve.step);
		curve.peak = MAX(curve.peak, curve.points[i]);
	}
	return curve;
}

void curve_draw(struct page *page, const struct scope *scope, int height)
{
	int room = MAX(1, drawing_width(page) - CURVE_LABEL_WIDTH);
	struct curve curve = make_curve(scope, room);
	size_t top = page->lines.count, repeat = MIN(room / curve.count, WIDEST_POINT);

	if (height == 1) {
		page_line(page, STYLE_STRONG, "Warm-up ");
		page_append(page, STYLE_PLAIN, "peak %s/s", DURATION(curve.peak));
	} else {
		page_line(page, STYLE_STRONG, "Warm-up");
		page_line(page, STYLE_PLAIN, "compile time per second");
		page_line(page, STYLE_PLAIN, "peak %s", DURATION(curve.peak));
		page_line(page, STYLE_PLAIN, "%s s from left to right", COUNT(curve.seconds));
	}
	for (int line = 0; line < height; line++) {
		int floor = (height - 1 - line) * EIGHTHS;

		page_put(page, top + line, CURVE_LABEL_WIDTH - 1, STYLE_PLAIN, "|");
		for (size_t i = 0; i < curve.count * repeat; i++) {
			int level =
				to_scale(curve.points[i / repeat], curve.peak, height * EIGHTHS);

			page_put(page, top + line, 0, STYLE_CHART, column_cell(level - floor));
		}
	}
	page_set_height(page, top + height);
	free(curve.points);
}
