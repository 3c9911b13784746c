/* Attaches to a launched command and its descendants while they are held, so nothing is missed. */
#ifndef JITSNOOP_FOLLOW_H
#define JITSNOOP_FOLLOW_H

#include "probe/collector.h"
#include "target/launch.h"

struct follower;

int follower_new(struct collector *collector, struct follower **result);
/* As launch_listener's on_hold. */
enum answer follower_on_hold(struct follower *follower, pid_t pid, enum hold hold);
void follower_free(struct follower *follower);

#endif
