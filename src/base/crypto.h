/* Hashes, randomness and their spellings, on OpenSSL. */
#pragma once

#include "base/arena.h"

enum { SHA256_BYTES = 32 };

void sha256(const void *bytes, size_t length, unsigned char out[SHA256_BYTES]);
const char *sha256_hex(Arena *arena, const void *bytes, size_t length);
void hmac_sha256(const void *key, size_t key_length, const void *bytes, size_t length,
                 unsigned char out[SHA256_BYTES]);
/* Takes the same time wherever two texts of one length differ. */
bool secrets_equal(const char *left, const char *right);
void random_bytes(void *out, size_t length);
const char *random_uuid(Arena *arena);

const char *hex_encode(Arena *arena, const void *bytes, size_t length);
const char *base64_encode(Arena *arena, const void *bytes, size_t length);
const char *base64url_encode(Arena *arena, const void *bytes, size_t length); /* unpadded */
/* Either alphabet, padded or not. The bytes are terminated; NULL if the text is malformed. */
char *base64_decode(Arena *arena, const char *text, size_t *length);
