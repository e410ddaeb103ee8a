#include "worker/probes/kit/probe.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/util/file.h"
#include "worker/probes/kit/serve.h"

enum {
    INHERITED_SOCKET = 3
};

/* Takes over the JSON. */
static bool write_line(int fd, cJSON *json) {
    char *line = json_print(json);
    size_t length = strlen(line);
    line[length] = '\n';
    bool ok = file_write_all(fd, line, length + 1);
    free(line);
    cJSON_Delete(json);
    return ok;
}

static int describe(const struct probe_backend *const *backends) {
    cJSON *all = cJSON_CreateObject(), *entries = cJSON_AddObjectToObject(all, "backends");
    for (; *backends; backends++) {
        struct reply reply = {0};
        bool available = (*backends)->describe(*backends, &reply);
        cJSON *entry = cJSON_AddObjectToObject(entries, (*backends)->name);
        cJSON *versions = cJSON_DetachItemFromObject(reply.fields, "versions");
        cJSON_AddBoolToObject(entry, "available", available);
        if (versions)
            json_set(entry, "versions", versions);
        if (!available)
            cJSON_AddStringToObject(entry, "reason", reply.error.message);
        cJSON_Delete(reply.fields);
    }
    return write_line(STDOUT_FILENO, all) ? STATUS_DONE : STATUS_CANNOT_WRITE;
}

/* Returns -1 if there is no worker. */
static int connect_worker(void) {
    struct stat status;
    if (fstat(INHERITED_SOCKET, &status) == 0 && S_ISSOCK(status.st_mode)) {
        fcntl(INHERITED_SOCKET, F_SETFD, FD_CLOEXEC);
        return INHERITED_SOCKET;
    }
    const char *path = getenv("BATCHSWEEP_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || strlen(path) >= sizeof address.sun_path)
        return -1;
    memcpy(address.sun_path, path, strlen(path) + 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

static void serve(FILE *worker, const struct probe_backend *const *backends) {
    struct server server = {.backends = backends};
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    while ((length = getline(&line, &capacity, worker)) > 0)
        if (!write_line(fileno(worker), serve_request(&server, line, (size_t)length)))
            break;
    free(line);
    serve_end(&server);
}

int probe_main(int argc, char **argv, const struct probe_backend *const *backends) {
    if (argc == 2 && text_equal(argv[1], "--describe"))
        return describe(backends);
    int fd = argc == 1 ? connect_worker() : -1;
    FILE *worker = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!worker) {
        fprintf(stderr,
                "%s is started by batchsweep, with a socket at descriptor 3 or at the path in "
                "BATCHSWEEP_SOCKET. Its only option is --describe.\n",
                argv[0]);
        return STATUS_BAD_INPUT;
    }
    signal(SIGPIPE, SIG_IGN);
    serve(worker, backends);
    fclose(worker);
    return STATUS_DONE;
}
