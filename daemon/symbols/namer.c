/* The namer's thread, its queues, and the cap on the tables that it keeps. */
#include "daemon/symbols/namer.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "daemon/symbols/catalog.h"
#include "daemon/symbols/demangle.h"
#include "shared/segment/clock.h"
#include "shared/util/memory.h"
#include "shared/util/number.h"
#include "shared/util/wait.h"

#define DESCRIPTORS_RESERVED 1000
#define CATALOGS_MAX 128
#define CATALOG_MEMORY_MAX (48 * MIB)
/* Tables that do not fit are read again for each batch. Rests this much longer keep that cheap. */
#define REST_PER_WORK 50

struct request {
    uint32_t ticket;
    struct code_location location;
};

struct answer {
    uint32_t ticket;
    struct description description;
};

typedef ARRAY(struct request) request_list;
typedef ARRAY(struct answer) answer_list;

struct open_catalog {
    const struct binary *binary;
    struct catalog *catalog;
};

struct namer {
    pthread_t thread;
    bool has_thread; /* If none could be started, the caller does the work. */
    atomic_bool is_stopping;

    /* The caller's alone. */
    request_list queued;

    /* Under the lock. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    request_list requests;
    answer_list answers;
    size_t unanswered;
    bool is_awaited;

    /* The thread's alone. */
    ARRAY(struct open_catalog) catalogs; /* The most recently used is last. */
    ARRAY(uint64_t) demands;             /* Requests so far, by the binary's index. */
    bool has_evicted;
};

static struct open_catalog take_catalog(struct namer *namer, size_t index)
{
    struct open_catalog taken = namer->catalogs.items[index];

    for (namer->catalogs.count--; index < namer->catalogs.count; index++)
        namer->catalogs.items[index] = namer->catalogs.items[index + 1];
    return taken;
}

static struct catalog *use_catalog(struct namer *namer, const struct binary *binary)
{
    size_t index = 0;

    while (index < namer->catalogs.count && namer->catalogs.items[index].binary != binary)
        index++;

    struct open_catalog used = index < namer->catalogs.count
                                   ? take_catalog(namer, index)
                                   : (struct open_catalog){binary, catalog_create(binary)};
    array_append(&namer->catalogs, used);
    return used.catalog;
}

static void evict_catalogs(struct namer *namer)
{
    size_t memory = 0;

    array_for_each(open, &namer->catalogs)
        memory += catalog_memory(open->catalog);
    while (namer->catalogs.count > CATALOGS_MAX ||
           (namer->catalogs.count > 1 && memory > CATALOG_MEMORY_MAX)) {
        struct catalog *oldest = take_catalog(namer, 0).catalog;

        memory -= catalog_memory(oldest);
        catalog_destroy(oldest);
        namer->has_evicted = true;
    }
}

/* Answers requests that are all for one binary. */
static void answer_run(struct namer *namer, const struct request *requests, size_t count)
{
    const struct binary *binary = requests->location.binary;
    struct catalog *catalog = binary && binary->file ? use_catalog(namer, binary) : NULL;
    uint64_t demand = catalog ? (*array_at(&namer->demands, binary->index) += count) : 0;

    for (size_t index = 0; index < count && !namer->is_stopping; index++) {
        struct answer answer = {.ticket = requests[index].ticket};

        if (catalog)
            answer.description = catalog_describe(catalog, requests[index].location.offset, demand);
        pthread_mutex_lock(&namer->lock);
        array_append(&namer->answers, answer);
        if (--namer->unanswered == 0)
            pthread_cond_broadcast(&namer->changed);
        pthread_mutex_unlock(&namer->lock);
    }
    evict_catalogs(namer);
}

static int compare_requests(const void *left, const void *right)
{
    const struct code_location *a = &((const struct request *)left)->location;
    const struct code_location *b = &((const struct request *)right)->location;

    if (a->binary != b->binary)
        return (uintptr_t)a->binary < (uintptr_t)b->binary ? -1 : 1;
    return COMPARE(a->offset, b->offset);
}

/* Called with the lock, which it gives up while it works. */
static void answer_requests(struct namer *namer)
{
    request_list batch = namer->requests;

    namer->requests = (request_list){0};
    pthread_mutex_unlock(&namer->lock);
    array_sort(&batch, compare_requests);
    for (size_t first = 0, end = 0; first < batch.count && !namer->is_stopping; first = end) {
        while (end < batch.count &&
               batch.items[end].location.binary == batch.items[first].location.binary)
            end++;
        answer_run(namer, batch.items + first, end - first);
    }
    array_finish(&batch);
    pthread_mutex_lock(&namer->lock);
}

static void *run_thread(void *context)
{
    struct namer *namer = context;

    pthread_mutex_lock(&namer->lock);
    while (!namer->is_stopping) {
        if (!namer->requests.count) {
            pthread_cond_wait(&namer->changed, &namer->lock);
            continue;
        }

        uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        namer->has_evicted = false;
        answer_requests(namer);

        uint64_t work_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
        uint64_t rested_ns = clock_now_ns() + REST_PER_WORK * work_ns;
        bool is_resting = namer->has_evicted;
        while (is_resting && !namer->is_awaited && !namer->is_stopping)
            is_resting = wait_until(&namer->changed, &namer->lock, rested_ns);
    }
    pthread_mutex_unlock(&namer->lock);
    return NULL;
}

/* Once a process has two threads, each doubling of its descriptor table stalls for milliseconds. */
static void reserve_descriptors(void)
{
    int low = open("/", O_PATH | O_CLOEXEC);
    if (low < 0)
        return;

    int high = fcntl(low, F_DUPFD_CLOEXEC, DESCRIPTORS_RESERVED);
    if (high >= 0)
        close(high);
    close(low);
}

struct namer *namer_create(void)
{
    struct namer *namer = memory_new(1, sizeof(*namer));

    pthread_mutex_init(&namer->lock, NULL);
    wait_condition_init(&namer->changed);
    reserve_descriptors();
    namer->has_thread = demangle_start_thread(&namer->thread, run_thread, namer);
    return namer;
}

static void finish_answers(answer_list *answers)
{
    array_for_each(answer, answers)
        description_finish(&answer->description);
    array_finish(answers);
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    pthread_mutex_lock(&namer->lock);
    namer->is_stopping = true;
    pthread_cond_broadcast(&namer->changed);
    pthread_mutex_unlock(&namer->lock);
    if (namer->has_thread)
        pthread_join(namer->thread, NULL);

    array_for_each(open, &namer->catalogs)
        catalog_destroy(open->catalog);
    array_finish(&namer->catalogs);
    array_finish(&namer->demands);
    array_finish(&namer->queued);
    array_finish(&namer->requests);
    finish_answers(&namer->answers);
    pthread_cond_destroy(&namer->changed);
    pthread_mutex_destroy(&namer->lock);
    free(namer);
}

void namer_request(struct namer *namer, uint32_t ticket, struct code_location location)
{
    *array_push(&namer->queued) = (struct request){ticket, location};
}

/* Called with the lock. */
static void submit_queued(struct namer *namer)
{
    if (!namer->queued.count)
        return;
    array_for_each(request, &namer->queued)
        array_append(&namer->requests, *request);
    namer->unanswered += namer->queued.count;
    array_resize(&namer->queued, 0);
    if (namer->has_thread)
        pthread_cond_broadcast(&namer->changed);
    else
        answer_requests(namer);
}

void namer_collect(struct namer *namer, void (*take)(void *context, const struct code_name *name),
                   void *context)
{
    pthread_mutex_lock(&namer->lock);
    submit_queued(namer);
    answer_list answers = namer->answers;
    namer->answers = (answer_list){0};
    pthread_mutex_unlock(&namer->lock);

    array_for_each(answer, &answers) {
        const struct description *found = &answer->description;

        take(context, &(struct code_name){answer->ticket, found->function, found->function_offset,
                                          found->file, found->line, found->inlined});
    }
    finish_answers(&answers);
}

bool namer_wait(struct namer *namer, uint64_t timeout_ns)
{
    uint64_t deadline_ns = add_capped(clock_now_ns(), timeout_ns);

    pthread_mutex_lock(&namer->lock);
    submit_queued(namer);
    namer->is_awaited = true;
    pthread_cond_broadcast(&namer->changed);
    for (bool in_time = true; namer->unanswered && in_time;)
        in_time = wait_until(&namer->changed, &namer->lock, deadline_ns);
    namer->is_awaited = false;

    bool is_done = !namer->unanswered;
    pthread_mutex_unlock(&namer->lock);
    return is_done;
}
