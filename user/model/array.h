/* A growable array of any type, and the allocation that the whole program uses. */
#ifndef JITSNOOP_ARRAY_H
#define JITSNOOP_ARRAY_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

/* These end the program, through exit(), when memory runs out. */
void *must_alloc(size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *must_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *must_vformat(const char *format, va_list arguments)
	__attribute__((format(printf, 1, 0), returns_nonnull));

/* All zeros is an empty array. */
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

void *array_grow(void *items, size_t count, size_t *capacity, size_t size)
	__attribute__((returns_nonnull));

/* Appends a zeroed item and returns its address, which holds until the next append. */
#define ARRAY_ADD(array)                                                                           \
	((array)->items = array_grow((array)->items, (array)->count, &(array)->capacity,           \
				     sizeof(typeof(*(array)->items))),                             \
	 &(array)->items[(array)->count++])

/* C does not define nullptr + 0. */
#define ARRAY_END(array) ((array)->items ? (array)->items + (array)->count : nullptr)

#define ARRAY_FOR_EACH(item, array)                                                                \
	for (typeof((array)->items + 0)(item) = (array)->items;                                    \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

/* qsort() may not be given nullptr. */
#define ARRAY_SORT(array, compare)                                                                 \
	((array)->items ? qsort((void *)(array)->items, (array)->count,                            \
				sizeof(typeof(*(array)->items)), compare)                          \
			: (void)0)

#define ARRAY_FREE(array)                                                                          \
	(free((array)->items), (array)->items = nullptr, (array)->count = (array)->capacity = 0)

#endif
