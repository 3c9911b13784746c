/*
 * Turns JSON into snapshots as it streams in. A tree of the whole, as Jansson builds, takes three
 * times as long and nine times the file's size in memory; hence YAJL.
 */
#ifndef JITSNOOP_RECORDING_PARSE_H
#define JITSNOOP_RECORDING_PARSE_H

#include "model/snapshot.h"

struct parser;

/* Owns the snapshot, whatever it returns. */
typedef int (*snapshot_consumer)(void *context, struct snapshot *snapshot);

/* All names go into `pool`. */
struct parser *parser_new(struct pool *pool, snapshot_consumer consume, void *context);
int parser_feed(struct parser *parser, const unsigned char *bytes, size_t length);
int parser_finish(struct parser *parser);
void parser_free(struct parser *parser);

#endif
