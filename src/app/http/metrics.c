#include "app/http/metrics.h"

#include "base/caller.h"
#include "base/thread.h"

static const double bucket_bounds[] = {0.001, 0.01, 0.1, 1, 10, 60};

typedef struct {
    const char *route;
    int status;
    uint64_t count, buckets[COUNT_OF(bucket_bounds)];
    double seconds;
} Series;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Arena memory;
static VEC(Series) all_series;
static atomic_int connections;

void metrics_count_connection(int change)
{
    connections += change;
}

void metrics_count_request(const Exchange *exchange, int status, double seconds)
{
    /* The route, never the path or the query, which may hold a secret. */
    log_line(status >= 500   ? LOG_ERROR
             : status >= 400 ? LOG_INFO
                             : LOG_DEBUG,
             "%s: %d in %.1f ms, for %s at %s", exchange->route, status, seconds * 1000,
             exchange->call.caller ? caller_id(exchange->call.caller) : "nobody",
             exchange->address);
    LOCKED(&mutex);
    size_t at = 0;
    while (at < all_series.count &&
           (all_series.items[at].route != exchange->route || all_series.items[at].status != status))
        at++;
    if (at == all_series.count)
        PUSH(&memory, &all_series, (Series){exchange->route, status});
    Series *series = &all_series.items[at];
    series->count++;
    series->seconds += seconds;
    for (size_t i = 0; i < COUNT_OF(bucket_bounds); i++)
        series->buckets[i] += seconds <= bucket_bounds[i];
}

#define DURATION "plumbline_http_request_duration_seconds"

static void write_durations(Buf *out)
{
    buf_puts(out, "# HELP " DURATION
                  " Time from a request to the end of its reply.\n# TYPE " DURATION " histogram\n");
    LOCKED(&mutex);
    for (size_t at = 0; at < all_series.count; at++) {
        const Series *series = &all_series.items[at];
        const char *labels =
            arena_printf(out->arena, "route=\"%s\",status=\"%d\"", series->route, series->status);
        unsigned long long count = series->count;
        for (size_t i = 0; i < COUNT_OF(bucket_bounds); i++)
            buf_printf(out, DURATION "_bucket{%s,le=\"%g\"} %llu\n", labels, bucket_bounds[i],
                       (unsigned long long)series->buckets[i]);
        buf_printf(out, DURATION "_bucket{%s,le=\"+Inf\"} %llu\n", labels, count);
        buf_printf(out, DURATION "_sum{%s} %f\n" DURATION "_count{%s} %llu\n", labels,
                   series->seconds, labels, count);
    }
}

void serve_metrics(Exchange *exchange)
{
    Buf out = {.arena = &exchange->arena};
    buf_printf(&out,
               "# HELP plumbline_http_connections Open connections.\n# TYPE "
               "plumbline_http_connections gauge\n"
               "plumbline_http_connections %d\n",
               (int)connections);
    write_durations(&out);
    exchange_reply(exchange, 200, "text/plain; version=0.0.4", out.data, out.length);
}
