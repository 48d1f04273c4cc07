/* apiary-hook: hands one event to the daemon, or else to the handler in its own place.
 * client.py is the same for machines with no compiler. docs/daemon.md has the protocol. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

/* In milliseconds from the start of this process. */
enum { ACCEPTED_BY = 500, ACCEPTED_BY_IF_STARTING = 1800, READ_BY = 2300, ANSWERED_BY = 2900 };
enum { MAX_PAYLOAD = 16 * 1024 * 1024 + 1, STARTING_SECONDS = 3, FINISHED = 4 };

extern char **environ;
static char **words, handler[PATH_MAX + 16], *payload;
static size_t payload_size;

static long elapsed(void) {
    static long began;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    return ms - (began = began ? began : ms);
}

static int readable(int fd, long by) {
    struct pollfd wanted = {fd, POLLIN, 0};
    long left = by - elapsed();
    return poll(&wanted, 1, left > 0 ? left : 0) > 0;
}

static void write_all(int fd, const char *bytes, size_t size) {
    for (ssize_t done; size && (done = write(fd, bytes, size)) > 0; size -= done) bytes += done;
}

/* With a fault, the handler tells of that, and decides nothing. */
static void run_handler(const char *fault) {
    char waited[32];
    int ends[2];
    if (payload && !pipe(ends)) { /* it has been read here, so a child feeds it in again */
        if (!fork()) {
            close(ends[0]), close(1), close(2);
            write_all(ends[1], payload, payload_size);
            _exit(0);
        }
        dup2(ends[0], 0), close(ends[0]), close(ends[1]);
    }
    snprintf(waited, sizeof waited, "%ld %s", elapsed(), fault);
    setenv("APIARY_HOOK_WAITED", waited, 1);
    words[0] = handler;
    execv(handler, words);
    _exit(127);
}

static int read_payload(void) {
    static char excess[1 << 16]; /* a host that cannot finish writing may fail */
    if (!(payload = malloc(MAX_PAYLOAD))) run_handler("");
    while (readable(0, READ_BY)) {
        size_t room = MAX_PAYLOAD - payload_size;
        ssize_t got = room ? read(0, payload + payload_size, room) : read(0, excess, sizeof excess);
        if (got <= 0) return 1;
        payload_size += room ? got : 0;
    }
    return 0;
}

static int connected(const struct sockaddr_un *address) {
    int link = socket(AF_UNIX, SOCK_STREAM, 0);
    fcntl(link, F_SETFD, FD_CLOEXEC);
    fcntl(link, F_SETFL, O_NONBLOCK); /* or a frozen daemon's full queue would hold it */
    if (!connect(link, (const struct sockaddr *)address, sizeof *address)) return link;
    close(link);
    return -1;
}

/* The socket listens before the daemon runs, so a crowd of first hooks queues for one daemon. */
static int started(const struct sockaddr_un *address, const char *home) {
    int lock = open("starting", O_CREAT | O_RDWR | O_CLOEXEC, 0600), link = -1;
    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) && elapsed() < ACCEPTED_BY) usleep(2000);
    if (lock >= 0 && !flock(lock, LOCK_EX | LOCK_NB) && (link = connected(address)) < 0) {
        int listener = socket(AF_UNIX, SOCK_STREAM, 0);
        unlink(address->sun_path);
        if (!bind(listener, (const struct sockaddr *)address, sizeof *address) &&
            !listen(listener, 128) && !fork()) {
            int nowhere = open("/dev/null", O_RDWR);
            setsid(), dup2(listener, 0), dup2(nowhere, 1), dup2(nowhere, 2);
            int daemon = fork();
            if (daemon) dprintf(lock, "%10d", daemon);
            else execl(handler, handler, "--daemon", home, address->sun_path, (char *)0);
            _exit(0);
        }
        close(listener);
        link = connected(address);
    }
    close(lock);
    return link;
}

static ino_t inode(const char *path) {
    struct stat found;
    return stat(path, &found) ? 0 : found.st_ino;
}

static int is_stopped(int pid) {
    char text[512] = "", *state;
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int file = open(text, O_RDONLY), got = read(file, text, sizeof text - 1);
    close(file);
    return got > 0 && (state = strrchr(text, ')')) && (state[2] | 32) == 't';
}

static int is_starting(const char *socket_name) {
    char daemon[11] = "";
    struct stat bound;
    int file = open("starting", O_RDONLY), got = read(file, daemon, 10);
    close(file);
    return !stat(socket_name, &bound) && time(0) - bound.st_mtime < STARTING_SECONDS &&
           !(got > 0 && is_stopped(atoi(daemon)));
}

/* Returns a connection on which a worker has named its process, or -1. */
static int accepted(const char *home, const char *self, int is_asked_for, int *worker) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct stat program;
    char folder[3 * PATH_MAX], greeting[11] = "";
    snprintf(folder, sizeof folder, "%s/daemons", home);
    if (!inode(folder)) mkdir(home, 0700), mkdir(folder, 0700);
    /* From within the folder, since its path may be too long for a socket. */
    if (stat(self, &program) || chdir(folder) || (inode("off") && !is_asked_for)) return -1;
    snprintf(address.sun_path, sizeof address.sun_path, "%llx-%llx-%llx-%llx.sock",
             (long long)program.st_ino, (long long)program.st_mtime,
             (long long)inode("/proc/self/ns/mnt"), (long long)inode("/proc/self/ns/pid"));
    int link = connected(&address);
    if (link < 0 && (link = started(&address, home)) < 0) return -1;
    if (!readable(link, ACCEPTED_BY) &&
        !(is_starting(address.sun_path) && readable(link, ACCEPTED_BY_IF_STARTING))) return -1;
    return read(link, greeting, 10) == 10 && (*worker = atoi(greeting)) > 1 ? link : -1;
}

static void hand_over(int link, int worker, int count, const char *cwd) {
    static char answer[1 << 20];
    char *request;
    size_t size, sent = 0, got = 0;
    mode_t mask = umask(0);
    umask(mask);
    FILE *stream = open_memstream(&request, &size);
    fprintf(stream, "%d %d %d %zu%c%s%c", (int)getppid(), mask, count - 1, payload_size, 0, cwd, 0);
    for (char **word = words + 1; *word; word++) fprintf(stream, "%s%c", *word, 0);
    for (char **pair = environ; *pair; pair++) fprintf(stream, "%s%c", *pair, 0);
    fwrite(payload, 1, payload_size, stream);
    fprintf(stream, "%c%ld%c", 0, elapsed(), FINISHED);
    fclose(stream);
    for (;;) {
        struct pollfd wanted[] = {{link, sent < size ? POLLOUT : POLLIN, 0}, {1, 0, 0}};
        ssize_t moved;
        if (poll(wanted, sent < size ? 1 : 2, 100) <= 0) {
            if (elapsed() < ANSWERED_BY && !is_stopped(worker)) continue;
            kill(worker, SIGKILL); /* or it could apply the event after the host has gone on */
            break;
        } else if (wanted[1].revents) {
            return; /* the host has stopped listening, and so the worker finds out */
        } else if (sent < size) {
            if ((moved = write(link, request + sent, size - sent)) <= 0) run_handler("");
            if ((sent += moved) == size) shutdown(link, SHUT_WR);
        } else if ((moved = read(link, answer + got, sizeof answer - got)) <= 0 ||
                   answer[(got += moved) - 1] == FINISHED) {
            break;
        }
    }
    char *end = memchr(answer, FINISHED, got); /* a worker and its watchdog may each send one */
    if (!end && !(got && answer[got - 1] == '\n')) run_handler(sent < size ? "" : "daemon");
    write_all(1, answer, end ? (size_t)(end - answer) : got);
}

int main(int count, char **given) {
    static char self[PATH_MAX], cwd[PATH_MAX], home[2 * PATH_MAX];
    const char *named = getenv("APIARY_HOME"), *setting = getenv("APIARY_DAEMON");
    struct pollfd output = {1, 0, 0};
    words = given, elapsed();
#ifdef __APPLE__
    uint32_t room = sizeof cwd;
    if (_NSGetExecutablePath(cwd, &room) || !realpath(cwd, self)) return 127;
#else
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 && !realpath(*given, self)) return 127;
#endif
    snprintf(handler, sizeof handler, "%s-handler", self);
    int is_usual = !(setting && !strcmp(setting, "off")) && !isatty(0) && !poll(&output, 1, 0);
    for (int at = 1; at < count; at++) {
        if (!strcmp(given[at], "--home") && at + 2 == count && !(named && *named)) named = given[at + 1];
        is_usual &= *given[at] != '-' || !strcmp(given[at], "--home") || !strcmp(given[at], "--plugin");
    }
    if (named && *named) snprintf(home, sizeof home, "%s", named);
    else if (getenv("HOME")) snprintf(home, sizeof home, "%s/.apiary", getenv("HOME"));
    if (!is_usual || *home != '/' || !getcwd(cwd, sizeof cwd)) run_handler("");

    signal(SIGPIPE, SIG_IGN);
    if (!read_payload()) run_handler("input");
    int worker, link = accepted(home, self, setting && !strcmp(setting, "on"), &worker);
    if (chdir(cwd) || link < 0) run_handler("");
    hand_over(link, worker, count, cwd);
    return 0;
}
