#include "base/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>
#include <sys/random.h>

#include "base/error.h"
#include "base/text.h"

void sha256(const void *bytes, size_t length, unsigned char out[SHA256_BYTES])
{
    /* The EVP interface spends milliseconds loading providers on first use; these calls do not. */
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, bytes, length);
    SHA256_Final(out, &state);
}

const char *sha256_hex(Arena *arena, const void *bytes, size_t length)
{
    unsigned char digest[SHA256_BYTES];
    sha256(bytes, length, digest);
    return hex_encode(arena, digest, sizeof digest);
}

void hmac_sha256(const void *key, size_t key_length, const void *bytes, size_t length,
                 unsigned char out[SHA256_BYTES])
{
    if (!HMAC(EVP_sha256(), key, (int)key_length, bytes, length, out, NULL))
        bug("OpenSSL has no HMAC-SHA256");
}

bool secrets_equal(const char *left, const char *right)
{
    size_t length = strlen(left);
    return length == strlen(right) && CRYPTO_memcmp(left, right, length) == 0;
}

void random_bytes(void *out, size_t length)
{
    if (getentropy(out, length) != 0)
        bug("the system gave no random bytes");
}

const char *random_uuid(Arena *arena)
{
    unsigned char bytes[16];
    random_bytes(bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    const char *hex = hex_encode(arena, bytes, sizeof bytes);
    return arena_printf(arena, "%.8s-%.4s-%.4s-%.4s-%s", hex, hex + 8, hex + 12, hex + 16,
                        hex + 20);
}

const char *hex_encode(Arena *arena, const void *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *from = bytes;
    char *hex = arena_alloc(arena, length * 2 + 1);
    for (size_t i = 0; i < length; i++) {
        hex[2 * i] = digits[from[i] >> 4];
        hex[2 * i + 1] = digits[from[i] & 15];
    }
    return hex;
}

const char *base64_encode(Arena *arena, const void *bytes, size_t length)
{
    char *text = arena_alloc(arena, (length + 2) / 3 * 4 + 1);
    EVP_EncodeBlock((unsigned char *)text, bytes, (int)length);
    return text;
}

const char *base64url_encode(Arena *arena, const void *bytes, size_t length)
{
    char *text = text_replace(arena, base64_encode(arena, bytes, length), "+", "-");
    text[strcspn(text, "=")] = '\0';
    return text_replace(arena, text, "/", "_");
}

char *base64_decode(Arena *arena, const char *text, size_t *length)
{
    text = text_replace(arena, text_replace(arena, text, "-", "+"), "_", "/");
    size_t digits = strcspn(text, "= \t\r\n"), padding = (4 - digits % 4) % 4;
    if (padding == 3 || (text[digits] && !text_is(text + digits, &"=="[2 - padding])))
        return NULL;
    text = arena_printf(arena, "%.*s%.*s", (int)digits, text, (int)padding, "==");
    char *bytes = arena_alloc(arena, digits + 4);
    int decoded = EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)text,
                                  (int)(digits + padding));
    if (decoded < 0)
        return NULL;
    *length = (size_t)decoded - padding;
    bytes[*length] = '\0';
    return bytes;
}
