/* A preload library that sets the wall clock ahead. $LAB_CLOCK_LEAD names a symbolic link, whose target is the lead in
 * seconds.
 *
 * PostgreSQL reads the clock in a signal handler, so this takes no lock and allocates nothing. libfaketime does both
 * when it reads its timestamp file, and so can hang a backend. */

#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* A copy, since PostgreSQL writes its process title over the original environment. */
static char *lead_link;

__attribute__((constructor)) static void find_link(void) {
    const char *path = getenv("LAB_CLOCK_LEAD");
    if (path != NULL) lead_link = strdup(path);
}

static time_t lead(void) {
    char digits[20];
    ssize_t length = lead_link == NULL ? 0 : readlink(lead_link, digits, sizeof digits);
    time_t seconds = 0;
    for (ssize_t index = 0; index < length; index++) seconds = seconds * 10 + (digits[index] - '0');
    return seconds;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) now->tv_sec += lead();
    return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    struct timespec exact;
    if (clock_gettime(CLOCK_REALTIME, &exact) != 0) return -1;
    now->tv_sec = exact.tv_sec;
    now->tv_usec = exact.tv_nsec / 1000;
    return 0;
}

time_t time(time_t *now) {
    struct timespec exact;
    if (clock_gettime(CLOCK_REALTIME, &exact) != 0) return -1;
    if (now != NULL) *now = exact.tv_sec;
    return exact.tv_sec;
}
