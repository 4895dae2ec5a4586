/* A collector's lock, config file and signals. */
#include "daemon/collector/service.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "daemon/collector/collector.h"
#include "shared/util/file.h"
#include "shared/util/text.h"

int service_claim_folder(const char *folder, bool shares, int *lock_fd, struct error *error)
{
    char *path = text_format("%s/.collector.lock", folder);

    *lock_fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    free(path);
    if (flock(*lock_fd, (shares ? LOCK_SH : LOCK_EX) | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, EBUSY,
                         "another collector serves %s; use that one, or choose another --dir",
                         folder);
    return 0;
}

int service_announce(const char *folder, const char *settings, const char *place,
                     struct error *error)
{
    char *path = text_format("%s/" COLLECTOR_CONFIG_NAME, folder);
    char *quoted = text_quote(path);
    char *text = text_format(
        "# For `perfd-run --config`. Whoever can read this can send recordings.\n%s", settings);

    int result = file_replace_private(path, text, strlen(text));
    /* A full disk need not keep a collector from starting again. */
    char *earlier = result < 0 ? file_read(path, strlen(text) + 1, NULL) : NULL;
    if (result < 0 && (!earlier || strcmp(earlier, text) != 0))
        result = error_set(error, EIO, "cannot write %s: %s", path, strerror(-result));
    else
        result = 0;
    if (result == 0 && place) {
        log_line("Collecting %s.", place);
        log_line("Record with: perfd-run --config %s -- COMMAND", quoted);
    }
    free(earlier);
    free(text);
    free(quoted);
    free(path);
    return result;
}

void service_list_signals(sigset_t *signals)
{
    struct sigaction hangup;

    sigemptyset(signals);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGTERM);
    /* Not under nohup. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(signals, SIGHUP);
}
