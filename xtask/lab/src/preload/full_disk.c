/* A preload library that refuses to grow PostgreSQL's data files while the file $LAB_DISK_FULL exists.
 *
 * Writes inside a file still succeed, as they do on a full disk. The write-ahead log is spared, as if it had a volume
 * of its own: PostgreSQL shuts down when it cannot write that. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static bool is_full(void) {
    const char *marker = getenv("LAB_DISK_FULL");
    return marker != NULL && access(marker, F_OK) == 0;
}

static bool is_data_file(int file) {
    char link[64], path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/data/base/") != NULL;
}

static bool lacks_space(int file, off_t end) {
    int earlier_error = errno;
    struct stat status;
    bool lacks = is_full() && is_data_file(file) && fstat(file, &status) == 0 && end > status.st_size;
    errno = lacks ? ENOSPC : earlier_error;
    return lacks;
}

ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset) {
    static ssize_t (*real)(int, const void *, size_t, off_t);
    if (real == NULL) real = dlsym(RTLD_NEXT, "pwrite");
    return lacks_space(file, offset + length) ? -1 : real(file, bytes, length, offset);
}

ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset) {
    static ssize_t (*real)(int, const struct iovec *, int, off_t);
    if (real == NULL) real = dlsym(RTLD_NEXT, "pwritev");
    off_t end = offset;
    for (int index = 0; index < count; index++) end += parts[index].iov_len;
    return lacks_space(file, end) ? -1 : real(file, parts, count, offset);
}

int posix_fallocate(int file, off_t offset, off_t length) {
    static int (*real)(int, off_t, off_t);
    if (real == NULL) real = dlsym(RTLD_NEXT, "posix_fallocate");
    return lacks_space(file, offset + length) ? ENOSPC : real(file, offset, length);
}
