/* The sentences around the tables. Each adds nothing to the page if there is nothing to say. */
#ifndef JITSNOOP_SUMMARY_H
#define JITSNOOP_SUMMARY_H

#include "view/page.h"
#include "view/scope.h"

/* For the `limit` processes that used the most CPU. */
void summary_verdicts(struct page *page, const struct scope *scope, size_t limit);
void summary_finding(struct page *page, const struct finding *finding, bool with_pid);
/* What cannot be measured, and why. */
void summary_signals(struct page *page, const struct scope *scope);
void summary_code_caches(struct page *page, const struct scope *scope);
void summary_threads(struct page *page, const struct target *target);
void summary_losses(struct page *page, const struct snapshot *snapshot);
void summary_cost(struct page *page, const struct scope *scope);

#endif
