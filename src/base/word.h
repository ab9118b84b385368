/* Whole words in text, whatever their case. */
#pragma once

#include <stdbool.h>

bool word_holds(char byte);                                /* a letter, a digit or an underscore */
const char *word_find(const char *text, const char *word); /* NULL if it is not there */
bool word_is_plain(const char *text);                      /* it is one word, and nothing else */
