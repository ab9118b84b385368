/* Links from results to the web page. */
#pragma once

#include "base/call.h"

/* Adds `web_url`, if a server is known and the tool has a `page` whose variables all have values.
 */
void put_page_link(Call *call, Json *result);
