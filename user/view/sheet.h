/* A kind of table, such as that of functions. The report and the live screen show the same ones. */
#ifndef JITSNOOP_SHEET_H
#define JITSNOOP_SHEET_H

#include <string.h>

#include "view/scope.h"
#include "view/table.h"

enum unit {
	UNIT_COUNT, /* these four are uint64_t */
	UNIT_NS,
	UNIT_BYTES,
	UNIT_SHARE,    /* a struct share */
	UNIT_PID,      /* the entry's; shown only where there are several */
	UNIT_TEXT,     /* const char * */
	UNIT_FUNCTION, /* the rest are const struct place * */
	UNIT_LOCATION,
	UNIT_PLACE,
	UNIT_GENERATED, /* the place before a source map was followed */
};

struct share {
	uint64_t part;
	uint64_t whole;
};

/* As a column's `drop`: it shows in the detail of a row alone. */
#define DETAIL_ONLY (-1)

struct sheet_column {
	const char *title;
	enum unit unit;
	size_t offset; /* in the row */
	int drop;      /* these two as in struct column */
	int least;
	const char *meaning;
};

/* A row, and what decides its place. */
struct entry {
	const void *row;
	const struct target *target; /* may be nullptr */
	int pid;
	bool is_heading; /* of the entries up to the next such one */
	uint64_t id;	 /* comes from the names, so it is the same in the next snapshot */
	uint64_t weight; /* among equal keys the heavier comes first */
	union {
		uint64_t number;
		const char *text;
	} key;
};

/* In place of a column to sort by: by weight alone. */
#define NATURAL_ORDER (-1)

struct query {
	int order; /* the index of a column */
	bool reversed;
	bool unfolded;	    /* tiny phases have rows too */
	bool summed;	    /* functions and deopts come from the scope's sums */
	const char *filter; /* nullptr or "" for all rows */
};

struct listing {
	const struct sheet *sheet;
	const struct scope *scope;
	struct query query;
	ARRAY(struct entry) entries;
	const char *footnote; /* or nullptr */
	ARRAY(void *) owned;
};

struct sheet {
	const char *name;
	const char *when_empty;
	enum signal signal;		    /* which its rows need */
	const struct sheet_column *columns; /* up to one without a title */
	int order;
	bool is_tree; /* it lists its rows in order */
	void (*list)(struct listing *listing);
	/* These add what the columns leave out, and may be nullptr. For `height` see charts_draw().
	 */
	void (*describe)(struct page *page, const struct entry *entry);
	void (*draw_charts)(struct page *page, const struct entry *entry, int height);
};

extern const struct sheet process_sheet, tier_sheet, phase_sheet, function_sheet, deopt_sheet,
	code_sheet, finding_sheet, in_flight_sheet;

/* The rows that pass the filter, not yet in order. */
void listing_init(struct listing *listing, const struct sheet *sheet, const struct scope *scope,
		  struct query query);
void listing_free(struct listing *listing);
/* Puts the right entries at `count` positions from `first`, in linear time. Returns how many. */
size_t listing_sort(struct listing *listing, size_t first, size_t count);
/* The position that an entry has once all are sorted. False if there is none with this id. */
bool listing_position(const struct listing *listing, uint64_t id, size_t *position);

/* Gives an empty table the sheet's columns. One that had them before keeps its widths. */
void listing_set_columns(const struct listing *listing, struct table *table);
void listing_add_cells(const struct listing *listing, const struct entry *entry,
		       struct table *table);
/* Every figure of the row with its meaning, then what the sheet adds. */
void listing_describe(const struct listing *listing, const struct entry *entry, struct page *page);

/* What the table cuts short or leaves out, in at most `height` lines. */
void listing_preview(const struct listing *listing, const struct entry *entry, struct page *page,
		     int height);

/* The first entries of a listing of deopts, which are in order, with a line for each frame. */
void sites_draw(struct page *page, const struct listing *listing, size_t count);

/* For the sheets. The id is mixed with the target's. */
void listing_add(struct listing *listing, const struct target *target, const void *row, uint64_t id,
		 uint64_t weight);
/* No filter takes this one away. */
void listing_add_heading(struct listing *listing, const struct target *target, const void *row,
			 uint64_t id);
/* Returns the block, which is freed with the listing. */
void *listing_own(struct listing *listing, void *block);
#define LISTING_COPY(listing, row)                                                                 \
	listing_own(listing, memcpy(must_alloc(sizeof(row)), &(row), sizeof(row)))
/* Sets an entry's key, and compares two entries that have theirs; the context is the listing. */
void listing_set_key(const struct listing *listing, struct entry *entry);
int listing_compare(const void *left, const void *right, void *context);

#endif
