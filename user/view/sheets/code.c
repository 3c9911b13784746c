/* The sheet of code, by tier and tag. */
#include "view/sheet.h"

static const char no_tag[] = "(all)";

struct code {
	const char *tier;
	const char *tag;
	uint64_t count, mean_bytes;
	struct share bytes;
};

#define CODE(field) offsetof(struct code, field)

static const struct sheet_column code_columns[] = {
	{"BYTES", UNIT_BYTES, CODE(bytes.part), 0, 0, "of code emitted"},
	{"SHARE", UNIT_SHARE, CODE(bytes), 0, 0, "of the tier's code"},
	{"COUNT", UNIT_COUNT, CODE(count), 0, 0, "instructions or ranges; without tags, compiles"},
	{"MEAN", UNIT_BYTES, CODE(mean_bytes), 1, 0, "BYTES over COUNT"},
	{"TIER", UNIT_TEXT, CODE(tier), 0, 13, "the compiler"},
	{"TAG", UNIT_TEXT, CODE(tag), 0, 20, "the kind of instruction, or the compiler's own tag"},
	{},
};

static int by_tier(const void *left, const void *right)
{
	return strcmp(((const struct code *)left)->tier, ((const struct code *)right)->tier);
}

/* Lists the first row and the next ones of its tier. Returns how many they are. */
static size_t list_tier_code(struct listing *listing, struct code *rows, size_t limit)
{
	uint64_t whole = 0;
	size_t count = 0;

	for (; count < limit && rows[count].tier == rows->tier; count++)
		whole += rows[count].tag == no_tag ? 0 : figure_or_zero(rows[count].bytes.part);
	for (struct code *row = rows; row < rows + count; row++) {
		/* The row for all of a tier's code shows only if that has no tags. */
		if (row->tag == no_tag && count > 1)
			continue;
		row->bytes.whole = count > 1 ? whole : row->bytes.part;
		row->mean_bytes = figure_or_zero(row->count)
					  ? (row->bytes.part + row->count / 2) / row->count
					  : UNMEASURED;
		listing_add(listing, nullptr, row, hash_text(hash_text(0, row->tier), row->tag),
			    row->bytes.part);
	}
	return count;
}

static void list_code_of(struct listing *listing, const struct target *target)
{
	ARRAY(struct code) rows = {};

	ARRAY_FOR_EACH(row, &target->code)
		*ARRAY_ADD(&rows) =
			(struct code){row->tier, row->tag, row->count, .bytes.part = row->bytes};
	ARRAY_FOR_EACH(tier, &target->tiers)
		if (tier->code_bytes.count)
			*ARRAY_ADD(&rows) =
				(struct code){tier->tier, no_tag, tier->code_bytes.count,
					      .bytes.part = tier->code_bytes.sum};
	listing_own(listing, rows.items);
	ARRAY_SORT(&rows, by_tier);
	for (size_t first = 0; first < rows.count;)
		first += list_tier_code(listing, rows.items + first, rows.count - first);
}

static void list_code(struct listing *listing)
{
	ARRAY_FOR_EACH(target, &listing->scope->runtimes)
		list_code_of(listing, *target);
}

const struct sheet code_sheet = {
	.name = "Code",
	.when_empty = "No code has been measured.",
	.signal = SIGNAL_CODE,
	.columns = code_columns,
	.order = 0,
	.list = list_code,
};
