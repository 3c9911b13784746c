#include "probe/binaries.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/failure.h"
#include "target/symbols.h"
#include "target/system.h"

/* glibc's and musl's loaders call this for debuggers, before a new library's code runs. */
#define LOADER_HOOK "_dl_debug_state"

static void find_loader_hook(struct binary *binary, struct image *image)
{
	static const char *const wanted[] = {LOADER_HOOK};
	struct symbols symbols = {};
	const struct symbol *hook;

	if (!image_exports(image, LOADER_HOOK))
		return;
	symbols_select(&symbols, image, wanted, COUNT_OF(wanted));
	hook = symbols_exact(&symbols, LOADER_HOOK);
	if (hook)
		image_file_offset(image, hook->address, &binary->loader_hook);
	symbols_free(&symbols);
}

static void examine(struct binary *binary, struct image *image)
{
	for (size_t i = 0; i < runtime_count; i++) {
		if (runtimes[i]->detect(image))
			binary->runtimes |= 1U << i;
		else if (runtimes[i]->explain && !binary->why_not)
			binary->why_not = runtimes[i]->explain(image);
	}
	binary->checks_leaks = image_exports(image, "__lsan_do_leak_check");
	if (binary->runtimes) {
		binary->image = image;
		return;
	}
	find_loader_hook(binary, image);
	image_close(image);
}

int binaries_get(struct binaries *binaries, const struct process *process,
		 const struct mapping *mapping, struct binary **result)
{
	int fd = process_open_mapping(process, mapping);
	struct binary_identity identity;
	struct binary *binary;
	struct image *image;
	struct stat status;
	int error;

	if (fd == -EPERM || fd == -EACCES)
		return fail(
			-EPERM,
			"no right to open the files that process %d has mapped: run as root, or "
			"with CAP_DAC_READ_SEARCH",
			process->pid);
	if (fd < 0)
		return fail(-ENOEXEC, "cannot open %s: %s", mapping->path, strerror(-fd));
	error = image_open(fd, &image);
	if (error)
		return fail(-ENOEXEC, "%s is %s", mapping->path, failure());
	fstat(fd, &status);
	memset(&identity, 0, sizeof(identity));
	identity.device = status.st_dev;
	identity.inode = status.st_ino;
	identity.size = status.st_size;
	identity.changed_ns = status.st_ctim.tv_sec * NS_PER_SECOND + status.st_ctim.tv_nsec;
	memcpy(identity.build_id, image->build_id, image->build_id_size);

	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it misreads uthash's hash */
	HASH_FIND(hh, binaries->by_identity, &identity, sizeof(identity), binary);
	if (binary) {
		image_close(image);
	} else {
		binary = must_alloc(sizeof(*binary));
		binary->identity = identity;
		examine(binary, image);
		HASH_ADD(hh, binaries->by_identity, identity, sizeof(identity), binary);
	}
	binary->used_ns = clock_ns(CLOCK_MONOTONIC);
	*result = binary;
	return 0;
}

int binary_bias(const struct binary *binary, const struct mapping *mapping, uint64_t *bias)
{
	uint64_t length = mapping->end - mapping->start;

	ARRAY_FOR_EACH(segment, &binary->image->segments) {
		if (segment->p_flags & PF_X && segment->p_offset < mapping->offset + length &&
		    mapping->offset < segment->p_offset + segment->p_filesz) {
			*bias = mapping->start - mapping->offset + segment->p_offset -
				segment->p_vaddr;
			return 0;
		}
	}
	return -ENOEXEC;
}

void binaries_sweep(struct binaries *binaries, uint64_t before_ns)
{
	struct binary *binary, *next;

	HASH_ITER(hh, binaries->by_identity, binary, next) {
		if (binary->users || binary->used_ns >= before_ns)
			continue;
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misreads uthash's list */
		HASH_DEL(binaries->by_identity, binary);
		for (size_t i = 0; i < runtime_count; i++)
			if (binary->shared[i])
				runtimes[i]->forget(binary->shared[i]);
		image_close(binary->image);
		free(binary);
	}
}
