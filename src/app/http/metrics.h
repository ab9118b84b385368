/* The server's counters, and its log of requests. */
#pragma once

#include "app/http/listener.h"

void metrics_count_request(const Exchange *exchange, int status, double seconds);
void metrics_count_connection(int change);
void serve_metrics(Exchange *exchange);
