#include "view/sheet.h"

#include <string.h>
#include <sys/param.h>

#include "model/words.h"

/* A share is sorted by this many parts of the whole. */
#define SHARE_SCALE 1e9

static const void *value_of(const struct sheet_column *column, const struct entry *entry)
{
	return (const char *)entry->row + column->offset;
}

static const struct place *place_of(const struct sheet_column *column, const struct entry *entry)
{
	return *(const struct place *const *)value_of(column, entry);
}

static bool is_text(const struct sheet_column *column)
{
	return column->unit >= UNIT_TEXT;
}

/* What a column of text is sorted and filtered by. Unlike a cell, it takes no formatting. */
static const char *text_of(const struct sheet_column *column, const struct entry *entry)
{
	const char *text = nullptr;
	const struct place *at;

	if (column->unit == UNIT_TEXT) {
		text = *(const char *const *)value_of(column, entry);
		return text ?: "";
	}
	at = place_of(column, entry);
	if (column->unit == UNIT_FUNCTION || (at && column->unit == UNIT_PLACE))
		return function_name(at);
	if (at && column->unit == UNIT_LOCATION)
		text = shown_place(at)->source;
	else if (at && at->original)
		text = at->source;
	return text ?: "";
}

/* What is not measured sorts below 0. */
static uint64_t number_of(const struct sheet_column *column, const struct entry *entry)
{
	const struct share *share = value_of(column, entry);

	if (column->unit == UNIT_PID)
		return entry->pid;
	if (column->unit != UNIT_SHARE)
		return *(const uint64_t *)value_of(column, entry) + 1;
	if (share->part == UNMEASURED || share->whole == UNMEASURED || !share->whole)
		return 0;
	return 1 + (uint64_t)MIN((double)share->part / (double)share->whole * SHARE_SCALE, 1e18);
}

/* nullptr for an empty cell. Free it. */
static char *cell_of(const struct sheet_column *column, const struct entry *entry)
{
	const uint64_t *number = value_of(column, entry);
	const struct share *share = value_of(column, entry);
	const struct place *at = column->unit > UNIT_TEXT ? place_of(column, entry) : nullptr;

	switch (column->unit) {
	case UNIT_COUNT:
		return must_format("%s", COUNT(*number));
	case UNIT_NS:
		return must_format("%s", DURATION(*number));
	case UNIT_BYTES:
		return must_format("%s", BYTES(*number));
	case UNIT_SHARE:
		return must_format("%s", PERCENT(share->part, share->whole));
	case UNIT_PID:
		return entry->pid ? must_format("%d", entry->pid) : nullptr;
	case UNIT_LOCATION:
		return must_format("%s", LOCATION(at));
	case UNIT_PLACE:
		return at ? must_format("%s", SHORT_PLACE(at)) : nullptr;
	case UNIT_GENERATED:
		return at && at->original ? must_format("%s", GENERATED_PLACE(at)) : nullptr;
	default:
		return must_format("%s", text_of(column, entry));
	}
}

void *listing_own(struct listing *listing, void *block)
{
	return *ARRAY_ADD(&listing->owned) = block;
}

void listing_set_key(const struct listing *listing, struct entry *entry)
{
	const struct sheet_column *column;

	if (listing->query.order == NATURAL_ORDER)
		return;
	column = &listing->sheet->columns[listing->query.order];
	if (is_text(column))
		entry->key.text = text_of(column, entry);
	else
		entry->key.number = number_of(column, entry);
}

static bool passes_filter(const struct listing *listing, const struct entry *entry)
{
	const char *filter = listing->query.filter;

	if (!filter || !*filter)
		return true;
	for (const struct sheet_column *column = listing->sheet->columns; column->title; column++)
		if (is_text(column) && strcasestr(text_of(column, entry), filter))
			return true;
	return false;
}

static struct entry make_entry(const struct target *target, const void *row, uint64_t id)
{
	int pid = target ? target->pid : 0;

	return (struct entry){.row = row, .target = target, .pid = pid, .id = hash_word(id, pid)};
}

void listing_add(struct listing *listing, const struct target *target, const void *row, uint64_t id,
		 uint64_t weight)
{
	struct entry entry = make_entry(target, row, id);

	if (!passes_filter(listing, &entry))
		return;
	entry.weight = weight;
	listing_set_key(listing, &entry);
	*ARRAY_ADD(&listing->entries) = entry;
}

void listing_add_heading(struct listing *listing, const struct target *target, const void *row,
			 uint64_t id)
{
	struct entry *entry = ARRAY_ADD(&listing->entries);

	*entry = make_entry(target, row, id);
	entry->is_heading = true;
}

void listing_init(struct listing *listing, const struct sheet *sheet, const struct scope *scope,
		  struct query query)
{
	*listing = (struct listing){.sheet = sheet, .scope = scope, .query = query};
	sheet->list(listing);
}

void listing_free(struct listing *listing)
{
	ARRAY_FOR_EACH(block, &listing->owned)
		free(*block);
	ARRAY_FREE(&listing->owned);
	ARRAY_FREE(&listing->entries);
}

int listing_compare(const void *left, const void *right, void *context)
{
	const struct listing *listing = context;
	const struct entry *a = left, *b = right;
	int column = listing->query.order, order = 0;

	if (column != NATURAL_ORDER && is_text(&listing->sheet->columns[column]))
		order = a->key.text == b->key.text ? 0 : strcasecmp(a->key.text, b->key.text);
	else if (column != NATURAL_ORDER)
		order = compare_figures(b->key.number, a->key.number);
	if (order)
		return listing->query.reversed ? -order : order;
	return compare_figures(b->weight, a->weight) ?: compare_figures(b->id, a->id);
}

/* Quickselect: afterwards no entry before `nth` belongs after one from `nth` on. */
static void partition_at(struct listing *listing, ptrdiff_t low, ptrdiff_t nth)
{
	struct entry *entries = listing->entries.items;
	ptrdiff_t high = (ptrdiff_t)listing->entries.count - 1;

	for (uint64_t random = 1; low < high && low < nth && nth <= high;) {
		ptrdiff_t left = low, right = high;
		struct entry pivot;

		random = hash_word(random, high);
		pivot = entries[low + random % (high - low)];
		while (left <= right) {
			while (listing_compare(&entries[left], &pivot, listing) < 0)
				left++;
			while (listing_compare(&entries[right], &pivot, listing) > 0)
				right--;
			if (left <= right) {
				struct entry swapped = entries[left];

				entries[left++] = entries[right];
				entries[right--] = swapped;
			}
		}
		if (nth <= right)
			high = right;
		else
			low = left;
	}
}

size_t listing_sort(struct listing *listing, size_t first, size_t count)
{
	if (first >= listing->entries.count)
		return 0;
	count = MIN(count, listing->entries.count - first);
	if (listing->sheet->is_tree)
		return count;
	partition_at(listing, 0, (ptrdiff_t)first);
	partition_at(listing, (ptrdiff_t)first, (ptrdiff_t)(first + count));
	qsort_r(listing->entries.items + first, count, sizeof(struct entry), listing_compare,
		listing);
	return count;
}

bool listing_position(const struct listing *listing, uint64_t id, size_t *position)
{
	ARRAY_FOR_EACH(found, &listing->entries) {
		if (found->id != id)
			continue;
		*position = found - listing->entries.items;
		if (listing->sheet->is_tree)
			return true;
		*position = 0;
		ARRAY_FOR_EACH(entry, &listing->entries)
			*position += listing_compare(entry, found, (void *)listing) < 0;
		return true;
	}
	return false;
}

static enum column_type type_of(const struct sheet_column *column)
{
	if (column->unit == UNIT_LOCATION || column->unit == UNIT_GENERATED)
		return COLUMN_PATH;
	if (column->unit == UNIT_FUNCTION || column->unit == UNIT_PLACE)
		return COLUMN_NAME;
	return is_text(column) ? COLUMN_TEXT : COLUMN_FIGURE;
}

void listing_set_columns(const struct listing *listing, struct table *table)
{
	const struct sheet_column *columns = listing->sheet->columns;
	int order = listing->query.order;

	for (int i = 0; columns[i].title && columns[i].drop != DETAIL_ONLY; i++) {
		struct column *column = &table->columns[i];

		column->title = columns[i].title;
		column->drop = columns[i].drop;
		column->least = columns[i].least;
		column->type = type_of(&columns[i]);
	}
	if (table->framed && order != NATURAL_ORDER) {
		table->sorted = &table->columns[order];
		table->ascending = is_text(&columns[order]) != listing->query.reversed;
	}
}

void listing_add_cells(const struct listing *listing, const struct entry *entry,
		       struct table *table)
{
	const struct sheet_column *columns = listing->sheet->columns;
	char *cells[TABLE_COLUMN_LIMIT] = {};

	for (int i = 0; table->columns[i].title; i++)
		if (columns[i].unit != UNIT_PID || listing->scope->snapshot->targets.count > 1)
			cells[i] = cell_of(&columns[i], entry);
	table_add(table, (const char *const *)cells);
	for (int i = 0; i < TABLE_COLUMN_LIMIT; i++)
		free(cells[i]);
}

#define TITLE_WIDTH 12
#define VALUE_WIDTH 10

static void describe_column(const struct sheet_column *column, const struct entry *entry,
			    struct page *page)
{
	char *cell = cell_of(column, entry);

	if (cell && *cell && strcmp(cell, "-") != 0) {
		page_line(page, STYLE_STRONG, "%-*s", TITLE_WIDTH, column->title);
		if (column->unit == UNIT_PLACE) {
			page_wrap(page, TITLE_WIDTH, STYLE_PLAIN, "%s",
				  PLACE(place_of(column, entry)));
		} else if (is_text(column)) {
			page_wrap(page, TITLE_WIDTH, STYLE_PLAIN, "%s", cell + strspn(cell, " "));
		} else {
			page_append(page, STYLE_PLAIN, "%*s  ", VALUE_WIDTH, cell);
			page_wrap(page, TITLE_WIDTH + VALUE_WIDTH + 2, STYLE_PLAIN, "%s",
				  column->meaning);
		}
	}
	free(cell);
}

static void describe_columns(const struct sheet *sheet, const struct entry *entry, bool texts,
			     struct page *page)
{
	for (const struct sheet_column *column = sheet->columns; column->title; column++)
		if (is_text(column) == texts)
			describe_column(column, entry, page);
}

void listing_describe(const struct listing *listing, const struct entry *entry, struct page *page)
{
	const struct sheet *sheet = listing->sheet;

	describe_columns(sheet, entry, true, page);
	page_gap(page);
	describe_columns(sheet, entry, false, page);
	page_gap(page);
	if (sheet->describe)
		sheet->describe(page, entry);
	if (sheet->draw_charts)
		sheet->draw_charts(page, entry, 0);
}

void listing_preview(const struct listing *listing, const struct entry *entry, struct page *page,
		     int height)
{
	const struct sheet *sheet = listing->sheet;
	struct page texts = {.width = page->width}, extra = {.width = page->width};

	if (sheet->draw_charts)
		sheet->draw_charts(&extra, entry, height);
	else
		describe_columns(sheet, entry, true, &texts);
	if (sheet->describe)
		sheet->describe(&extra, entry);
	/* The table shows most of the texts already, so they give way. */
	if (extra.lines.count && texts.lines.count + extra.lines.count > (size_t)height)
		page_set_height(&texts, 0);
	page_copy(page, &texts, 0, height);
	page_copy(page, &extra, 0, height);
	page_free(&texts);
	page_free(&extra);
}
