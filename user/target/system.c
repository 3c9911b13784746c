#include "target/system.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) ? 0 : now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

struct timeval timeval_of(uint64_t nanoseconds)
{
	return (struct timeval){(time_t)(nanoseconds / NS_PER_SECOND),
				(long)(nanoseconds % NS_PER_SECOND / 1000)};
}

int thread_start(void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	error = pthread_create(&thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return -error;
}
