/* Reads files of recordings, and adds them up. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "model/failure.h"
#include "model/findings.h"
#include "model/recording.h"
#include "model/recording/parse.h"
#include "model/rows.h"
#include "model/words.h"

#define FILE_LIMIT (1ULL << 30)
#define TARGET_LIMIT 20000
/* Far above what a collector keeps. The views search these tables row by row. */
#define TIER_LIMIT 256
#define PHASE_LIMIT 8192
#define LOSS_CAUSE_LIMIT 256
#define CHUNK_SIZE (256 << 10)
#define UTF8_MARK "\xef\xbb\xbf"

struct period {
	uint64_t start_ns;
	uint64_t end_ns;
};

/* Goes with the target of the same index. */
struct progress {
	uint64_t end_ns; /* of the last recording that had it */
	size_t joined_rows;
};

struct sum {
	struct snapshot *total;
	ARRAY(struct period) periods;
	ARRAY(struct progress) progress;
	struct hash_index by_pid; /* of the targets */
};

static size_t count_rows(const struct target *target)
{
	size_t rows = 0;

	FOR_EACH_TABLE(table)
		rows += rows_of(target, table)->count;
	return rows;
}

static uint32_t pid_hash(int pid)
{
	return hash_word(0, pid);
}

/* Pids repeat across hosts and containers, but one process is never watched twice at once. */
static struct target *find_earlier_part(const struct sum *sum, const struct target *target,
					uint64_t start_ns)
{
	struct target *first = nullptr;

	HASH_INDEX_FOR_EACH(position, &sum->by_pid, pid_hash(target->pid)) {
		struct target *known = &sum->total->targets.items[position];

		if (sum->progress.items[position].end_ns <= start_ns && !known->exited &&
		    known->pid == target->pid && known->runtime == target->runtime &&
		    known->container == target->container && known->age_ns <= target->age_ns &&
		    (!first || known < first))
			first = known;
	}
	return first;
}

/* Joins rows only once they have doubled, so that a long file takes linear time. */
static void continue_target(struct sum *sum, struct target *target, const struct target *next,
			    uint64_t end_ns)
{
	struct progress *progress = &sum->progress.items[target - sum->total->targets.items];

	target_append_interval(target, next);
	progress->end_ns = end_ns;
	if (count_rows(target) > 2 * progress->joined_rows) {
		target_join_rows(target, JOIN_INTERVALS);
		progress->joined_rows = count_rows(target);
	}
}

static int too_many(const char *what, uint64_t limit)
{
	return fail(-EFBIG, "there are more %s than the limit of %s", what, COUNT(limit));
}

static int add_targets(struct sum *sum, struct snapshot *part, struct period period)
{
	struct snapshot *total = sum->total;

	ARRAY_FOR_EACH(target, &part->targets) {
		struct target *earlier = sum->periods.count > 1
						 ? find_earlier_part(sum, target, period.start_ns)
						 : nullptr;

		if (earlier) {
			continue_target(sum, earlier, target, period.end_ns);
			continue;
		}
		if (total->targets.count == TARGET_LIMIT)
			return too_many("processes", TARGET_LIMIT);
		hash_index_add(&sum->by_pid, pid_hash(target->pid), total->targets.count);
		ARRAY_ADD(&sum->progress)->end_ns = period.end_ns;
		*ARRAY_ADD(&total->targets) = *target;
		*target = (struct target){};
	}
	return 0;
}

static int add_losses(struct snapshot *total, const struct snapshot *part)
{
	ARRAY_FOR_EACH(loss, &part->lost) {
		snapshot_add_loss(total, loss->cause, loss->count);
		if (total->lost.count > LOSS_CAUSE_LIMIT)
			return too_many("causes of loss", LOSS_CAUSE_LIMIT);
	}
	return 0;
}

static int add_snapshot(void *context, struct snapshot *part)
{
	struct period period = {part->start_ns, part->start_ns + part->duration_ns};
	struct sum *sum = context;
	struct snapshot *total = sum->total;
	int error;

	*ARRAY_ADD(&sum->periods) = period;
	error = add_targets(sum, part, period) ?: add_losses(total, part);
	total->findings.count = 0;
	ARRAY_FOR_EACH(finding, &part->findings)
		*ARRAY_ADD(&total->findings) = *finding;
	figure_add(&total->probe_hits, part->probe_hits);
	total->probe_ns = figure_sum(total->probe_ns, part->probe_ns);
	figure_add(&total->collector_ns, part->collector_ns);
	snapshot_free(part);
	return error;
}

static int too_large(void)
{
	return fail(-EFBIG, "it is larger than the limit of %s", BYTES(FILE_LIMIT));
}

static int feed_first(struct parser *parser, const unsigned char *bytes, size_t length)
{
	size_t mark = strlen(UTF8_MARK);

	if (length >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
		return fail(-EINVAL, "it is saved as UTF-16; save it as UTF-8");
	if (length < mark || memcmp(bytes, UTF8_MARK, mark) != 0)
		mark = 0;
	return parser_feed(parser, bytes + mark, length - mark);
}

static int feed_all(struct parser *parser, gzFile file)
{
	unsigned char *chunk = must_resize(nullptr, CHUNK_SIZE, 1);
	uint64_t size = 0;
	int error = 0;
	int length;

	while (!error && (length = gzread(file, chunk, CHUNK_SIZE)) > 0) {
		error = size ? parser_feed(parser, chunk, length)
			     : feed_first(parser, chunk, length);
		size += length;
		if (!error && size > FILE_LIMIT)
			error = too_large();
	}
	free(chunk);
	if (error)
		return error;
	gzerror(file, &error);
	if (error == Z_ERRNO)
		return fail(-errno, "%s", strerror(errno));
	if (error)
		return fail(-EINVAL, "its gzip data is %s",
			    error == Z_BUF_ERROR ? "cut short" : "damaged");
	return size ? parser_finish(parser) : fail(-EINVAL, "it is empty");
}

static int add_file(struct sum *sum, const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct parser *parser;
	struct stat status;
	gzFile file;
	int error;

	if (fd < 0)
		return fail(-errno, "%s", strerror(errno));
	file = gzdopen(fd, "r"); /* reads plain files too */
	parser = parser_new(sum->total->pool, add_snapshot, sum);
	if (!fstat(fd, &status) && (uint64_t)status.st_size > FILE_LIMIT)
		error = too_large();
	else
		error = feed_all(parser, file);
	parser_free(parser);
	gzclose(file);
	return error;
}

static int earliest_start_first(const void *left, const void *right)
{
	return compare_figures(((const struct period *)left)->start_ns,
			       ((const struct period *)right)->start_ns);
}

/* The duration is the time that any recording covers: gaps and overlaps do not count. */
static void settle_duration(struct sum *sum)
{
	struct snapshot *total = sum->total;
	uint64_t covered_until = 0;

	ARRAY_SORT(&sum->periods, earliest_start_first);
	ARRAY_FOR_EACH(period, &sum->periods) {
		if (period == sum->periods.items)
			total->start_ns = period->start_ns;
		covered_until = MAX(covered_until, period->start_ns);
		total->duration_ns += MAX(covered_until, period->end_ns) - covered_until;
		covered_until = MAX(covered_until, period->end_ns);
	}
}

/* False where a pid does not tell whose a finding is, as after an exec. */
static bool link_findings(const struct sum *sum)
{
	ARRAY_FOR_EACH(finding, &sum->total->findings) {
		finding->target = nullptr;
		HASH_INDEX_FOR_EACH(position, &sum->by_pid, pid_hash(finding->pid)) {
			const struct target *target = &sum->total->targets.items[position];

			if (target->pid != finding->pid)
				continue;
			if (finding->target)
				return false;
			finding->target = target;
		}
	}
	return true;
}

static int finish_sum(struct sum *sum)
{
	struct snapshot *total = sum->total;

	settle_duration(sum);
	ARRAY_FOR_EACH(target, &total->targets) {
		target_join_rows(target, JOIN_INTERVALS);
		if (target->tiers.count > TIER_LIMIT)
			return too_many("tiers in a process", TIER_LIMIT);
		if (target->phases.count > PHASE_LIMIT)
			return too_many("phases in a process", PHASE_LIMIT);
	}
	/* A lone recording keeps the findings that its run showed. */
	if (sum->periods.count > 1 || !total->findings.count || !link_findings(sum))
		findings_update(total);
	return 0;
}

int recording_load(const char *const *paths, size_t count, struct snapshot **snapshot)
{
	struct sum sum = {.total = snapshot_new()};
	const char *name = nullptr;
	int error = 0;

	for (size_t i = 0; i < count && !error; i++) {
		name = strcmp(paths[i], "-") ? paths[i] : "standard input";
		error = add_file(&sum, paths[i]);
	}
	if (!error && (error = finish_sum(&sum)) && count > 1)
		name = "the recordings";
	if (error) {
		fail(error, "cannot read %s: %s", name, failure());
		snapshot_free(sum.total);
	}
	*snapshot = error ? nullptr : sum.total;
	ARRAY_FREE(&sum.periods);
	ARRAY_FREE(&sum.progress);
	hash_index_free(&sum.by_pid);
	return error;
}
