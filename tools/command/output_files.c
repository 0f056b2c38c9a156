#include "output_files.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const output_file *file;
    bool is_stream; // a pipe or a device, which is written to and never replaced
    mode_t mode;
    char target[PATH_MAX];    // absolute, with links followed
    char temporary[PATH_MAX]; // empty unless it exists
} destination;

// A path that leads nowhere is the user's mistake; a full disk is not.
static outcome cannot_write(const destination *d, int cause) {
    complain("%s: cannot write: %s", d->file->path, strerror(cause));
    bool bad_path = cause == ENOENT || cause == ENOTDIR || cause == EISDIR || cause == EACCES ||
                    cause == EPERM || cause == EROFS || cause == ELOOP || cause == ENAMETOOLONG;
    return bad_path ? BAD_INPUT : SYSTEM_FAILED;
}

// Writes the path of `name` in the directory that holds `neighbour`.
static bool path_beside(const char *neighbour, const char *name, char path[PATH_MAX]) {
    const char *slash = strrchr(neighbour, '/');
    int directory_length = slash ? (int)(slash - neighbour) + 1 : 0;
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%.*s%s", directory_length, neighbour, name) < PATH_MAX;
}

// Finds the name at the end of a chain of links. Unlike realpath, it needs no file to be there.
static bool follow_links(const char *start, char end[PATH_MAX]) {
    enum { MOST_LINKS = 40 }; // as on Linux
    if (!path_beside("", start, end))
        return false;
    for (int links = 0; links <= MOST_LINKS; links++) {
        char contents[PATH_MAX], next[PATH_MAX];
        ssize_t length = readlink(end, contents, sizeof contents - 1);
        if (length < 0)
            return errno == ENOENT;
        contents[length] = '\0';
        if (!path_beside(contents[0] == '/' ? "" : end, contents, next))
            return false;
        memcpy(end, next, strlen(next) + 1);
    }
    errno = ELOOP;
    return false;
}

static outcome locate_new_file(destination *d) {
    char end[PATH_MAX], relative[PATH_MAX], directory[PATH_MAX];
    if (!follow_links(d->file->path, end))
        return cannot_write(d, errno);
    const char *slash = strrchr(end, '/');
    if (!path_beside(end, ".", relative) || !realpath(relative, directory))
        return cannot_write(d, errno);
    if (snprintf(d->target, PATH_MAX, "%s/%s", directory, slash ? slash + 1 : end) >= PATH_MAX)
        return cannot_write(d, ENAMETOOLONG);
    mode_t mask = umask(0);
    umask(mask);
    d->mode = 0666 & ~mask;
    return SUCCEEDED;
}

static outcome locate(destination *d) {
    const char *path = d->file->path;
    struct stat existing;
    if (stat(path, &existing) != 0)
        return errno == ENOENT ? locate_new_file(d) : cannot_write(d, errno);
    if (S_ISDIR(existing.st_mode))
        return cannot_write(d, EISDIR);
    d->is_stream = !S_ISREG(existing.st_mode);
    d->mode = existing.st_mode & 0777;
    if (access(path, W_OK) != 0 || (!d->is_stream && !realpath(path, d->target)))
        return cannot_write(d, errno);
    return SUCCEEDED;
}

static outcome write_and_close(const destination *d, FILE *stream) {
    if (!stream)
        return cannot_write(d, errno);
    const output_file *file = d->file;
    char header[NPY_MAX_HEADER_SIZE];
    size_t header_size = npy_format_header(file->type, &file->shape, header);
    bool written =
        fwrite(header, 1, header_size, stream) == header_size &&
        fwrite(file->elements, npy_type_size(file->type), file->count, stream) == file->count &&
        fflush(stream) == 0 && (d->is_stream || fsync(fileno(stream)) == 0);
    int cause = errno;
    if (fclose(stream) != 0 && written)
        return cannot_write(d, errno);
    return written ? SUCCEEDED : cannot_write(d, cause);
}

static outcome write_temporary(destination *d) {
    int descriptor = -1;
    if (path_beside(d->target, ".padfuse-XXXXXX", d->temporary))
        descriptor = mkstemp(d->temporary);
    if (descriptor < 0) {
        d->temporary[0] = '\0';
        return cannot_write(d, errno);
    }
    (void)fchmod(descriptor, d->mode); // some file systems have no modes
    FILE *stream = fdopen(descriptor, "wb");
    outcome result = write_and_close(d, stream);
    if (!stream)
        close(descriptor);
    return result;
}

// Renames only when every file is written. If a rename still fails, the earlier ones are removed,
// so that a new file is never left beside its stale partner.
static outcome replace_files(destination *destinations, size_t count) {
    outcome result = SUCCEEDED;
    for (size_t i = 0; i < count && result == SUCCEEDED; i++)
        if (!destinations[i].is_stream)
            result = write_temporary(&destinations[i]);
    size_t renamed = 0;
    while (renamed < count && result == SUCCEEDED) {
        const destination *d = &destinations[renamed];
        if (d->is_stream || rename(d->temporary, d->target) == 0)
            renamed++;
        else
            result = cannot_write(d, errno);
    }
    for (size_t i = 0; i < count && result != SUCCEEDED; i++)
        if (destinations[i].temporary[0])
            unlink(i < renamed ? destinations[i].target : destinations[i].temporary);
    return result;
}

static outcome replace_files_uninterrupted(destination *destinations, size_t count) {
    sigset_t held, previous;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    sigaddset(&held, SIGHUP);
    signal(SIGXFSZ, SIG_IGN); // makes a file size limit an ordinary write error
    sigprocmask(SIG_BLOCK, &held, &previous);
    outcome result = replace_files(destinations, count);
    sigprocmask(SIG_SETMASK, &previous, NULL);
    return result;
}

outcome output_files_save(const output_file *files, size_t count) {
    destination destinations[MAX_OUTPUT_FILES] = {0};
    outcome result = SUCCEEDED;
    for (size_t i = 0; i < count && result == SUCCEEDED; i++) {
        destination *d = &destinations[i];
        d->file = &files[i];
        result = locate(d);
        if (result == SUCCEEDED && i > 0 && !d->is_stream &&
            strcmp(d->target, destinations[0].target) == 0)
            result = REFUSE("%s: named for two results; expected different files", files[i].path);
    }
    for (size_t i = 0; i < count && result == SUCCEEDED; i++)
        if (destinations[i].is_stream)
            result = write_and_close(&destinations[i], fopen(files[i].path, "wb"));
    return result == SUCCEEDED ? replace_files_uninterrupted(destinations, count) : result;
}
