// The character-level rules of HTTP (RFC 9110, section 5), for the parser.
#pragma once

#include <stdint.h>

#include "span.h"

// Control characters end a line, and may appear nowhere else in it. A tab counts as a space.
static inline bool is_control(unsigned char byte)
{
    return (byte < ' ' && byte != '\t') || byte == 0x7f;
}

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

// Sixteen bytes that the compiler compares at once, with SSE2 on x86 and NEON on ARM.
typedef unsigned char sixteen_bytes __attribute__((vector_size(16)));
typedef uint64_t two_words __attribute__((vector_size(16)));
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's lowest byte must come first");

// The offset of the first control character, or the text's size if it has none. This is the one
// loop that sees every byte of a request: it both finds the end of a line and checks the line.
static inline size_t find_control(struct span text)
{
    sixteen_bytes bytes;
    size_t at = 0;
    if (text.size < sizeof bytes) {
        while (at < text.size && !is_control(text.data[at]))
            at++;
        return at;
    }
    // The last step overlaps the one before, so that it ends where the text does.
    for (size_t last = text.size - sizeof bytes;; at = smaller(at + sizeof bytes, last)) {
        memcpy(&bytes, text.data + at, sizeof bytes);
        two_words found = (two_words)(((bytes < ' ') & (bytes != '\t')) | (bytes == 0x7f));
        if (found[0] | found[1])
            return at + (found[0] ? __builtin_ctzll(found[0]) : 64 + __builtin_ctzll(found[1])) / 8;
        if (at == last)
            return text.size;
    }
}

// Sets of ASCII characters, as tables indexed by the byte.
// clang-format off
#define LETTERS_AND_DIGITS ['0' ... '9'] = 1, ['A' ... 'Z'] = 1, ['a' ... 'z'] = 1
static const bool TOKEN[256] = {
    LETTERS_AND_DIGITS, ['!'] = 1, ['#' ... '\''] = 1, ['*'] = 1, ['+'] = 1, ['-'] = 1, ['.'] = 1,
    ['^' ... '`'] = 1, ['|'] = 1, ['~'] = 1,
};
static const bool HOST[256] = {
    LETTERS_AND_DIGITS, ['!'] = 1, ['$' ... '.'] = 1, [':'] = 1, [';'] = 1, ['='] = 1, ['['] = 1,
    [']'] = 1, ['_'] = 1, ['~'] = 1,
};
static const bool PATH[256] = {['!' ... '>'] = 1, ['@' ... '~'] = 1, [0x80 ... 0xff] = 1};
static const bool VISIBLE[256] = {['!' ... '~'] = 1, [0x80 ... 0xff] = 1};
// clang-format on

// Removes and returns the leading bytes that belong to `set`.
static inline struct span take_while(struct span *text, const bool set[256])
{
    size_t size = 0;
    while (size < text->size && set[(unsigned char)text->data[size]])
        size++;
    return span_take(text, size);
}

static inline struct span trim(struct span text)
{
    while (text.size && is_blank(text.data[0]))
        span_take(&text, 1);
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

// Removes `lower_case`, a word of four bytes or more, if the text starts with it in any case.
// Bit 5 is set in a small letter, a digit, a hyphen and a colon. Setting it lowers a capital; the
// other bytes that it would turn into those are control characters, which no line holds.
static inline bool skip_word(struct span *text, struct span lower_case)
{
    if (text->size < lower_case.size)
        return false;
    uint32_t found, wanted;
    for (size_t next = 0; next < lower_case.size; next += sizeof found) {
        size_t at = smaller(next, lower_case.size - sizeof found); // the last step overlaps
        memcpy(&found, text->data + at, sizeof found);
        memcpy(&wanted, lower_case.data + at, sizeof wanted);
        if ((found | (wanted & 0x20202020)) != wanted)
            return false;
    }
    span_take(text, lower_case.size);
    return true;
}

static inline bool is_word(struct span text, struct span lower_case)
{
    return text.size == lower_case.size && skip_word(&text, lower_case);
}

static inline int digit_value(char byte)
{
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    if ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'f')
        return (byte | 0x20) - 'a' + 10;
    return 16;
}

// Removes a leading number, which sticks at UINT32_MAX if it is larger. False if there is none.
static inline bool take_number(struct span *text, int base, uint32_t *number)
{
    size_t digits = 0;
    *number = 0;
    for (; digits < text->size && digit_value(text->data[digits]) < base; digits++) {
        uint64_t next = (uint64_t)*number * base + digit_value(text->data[digits]);
        *number = next > UINT32_MAX ? UINT32_MAX : next;
    }
    span_take(text, digits);
    return digits > 0;
}
