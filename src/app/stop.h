/* How the process ends. */
#pragma once

/* SIGINT, SIGTERM and SIGHUP cancel every call; a second SIGINT ends the process at once. */
void stop_on_signals(void);
/* From now on a signal cancels nothing: the server decides when. */
void stop_gently(void);
void stop_await_signal(void);
/* Becomes readable when such a signal has come. */
int stop_signal_fd(void);
/* Stops the toolsets and exits. */
_Noreturn void stop_process(int status);
