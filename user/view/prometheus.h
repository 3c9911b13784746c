/*
 * Snapshots as Prometheus metrics, summed over processes. It remembers the targets that have exited
 * and the labels that it has given out, so that no counter ever falls.
 */
#ifndef JITSNOOP_PROMETHEUS_H
#define JITSNOOP_PROMETHEUS_H

#include <stdio.h>

#include "model/snapshot.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct prometheus;

struct prometheus *prometheus_new(void);
/* Takes a target's last figures. Targets that a snapshot shows as exited are not counted again. */
void prometheus_retire(struct prometheus *metrics, const struct target *target);
void prometheus_write(struct prometheus *metrics, const struct snapshot *snapshot, FILE *out);
void prometheus_free(struct prometheus *metrics);

#endif
