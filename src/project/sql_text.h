/* As much of SQL's surface as it takes to place and find dbt's CTEs. */
#pragma once

/* The end of the comment, string or quoted name that starts at `at`; otherwise the next character.
 */
const char *sql_text_step(const char *at);
