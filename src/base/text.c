#include "base/text.h"

#include "base/bytes.h"
#include "base/number.h"

int text_compare(weft_text a, weft_text b) {
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : COMPARE(a.size, b.size);
}

int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

weft_text text_trimmed(weft_text text) {
    while (text.size && is_space(text.data[0]))
        text = text_after(text, 1);
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

weft_text text_split(weft_text *rest, char separator) {
    weft_text first = *rest;
    const char *found = memchr(first.data, separator, first.size);
    if (found)
        first.size = (size_t)(found - first.data);
    *rest = found ? text_after(*rest, first.size + 1) : (weft_text){0};
    return first;
}

size_t utf8_decode(weft_text text, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text.data;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t size = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || size > text.size)
        return 0;
    uint32_t value = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3F);
    }
    if (value < smallest[size] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
        return 0;
    *character = value;
    return size;
}

static size_t valid_prefix(weft_text text) {
    size_t at = 0;
    while (at + 8 <= text.size && !(load_le64(text.data + at) & 0x8080808080808080))
        at += 8;
    while (at < text.size) {
        uint32_t character;
        size_t size = utf8_decode(text_after(text, at), &character);
        if (!size)
            break;
        at += size;
    }
    return at;
}

bool utf8_is_valid(weft_text text) {
    return valid_prefix(text) == text.size;
}

void utf8_add(Buffer *out, uint32_t character) {
    if (character > 0x10FFFF || (character >= 0xD800 && character <= 0xDFFF))
        character = REPLACEMENT_CHARACTER;
    if (character < 0x80) {
        buffer_add_char(out, (char)character);
        return;
    }
    unsigned more = 1 + (unsigned)(character >= 0x800) + (unsigned)(character >= 0x10000);
    buffer_add_char(out, (char)(0xFF80U >> more | character >> 6 * more));
    while (more--)
        buffer_add_char(out, (char)(0x80 | (character >> 6 * more & 0x3F)));
}

void utf8_add_repaired(Buffer *out, weft_text text) {
    for (;;) {
        size_t valid = valid_prefix(text);
        buffer_add(out, text.data, valid);
        if (valid == text.size)
            return;
        utf8_add(out, REPLACEMENT_CHARACTER);
        text = text_after(text, valid + 1);
    }
}

// These would turn the rest of the line around.
static bool is_bidi_control(uint32_t character) {
    return (character >= 0x202A && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

void print_for_terminal(Buffer *out, weft_text text) {
    while (text.size) {
        uint32_t character;
        size_t size = utf8_decode(text, &character);
        if (is_bidi_control(character)) {
            buffer_printf(out, "\\u%04" PRIx32, character);
        } else if (size && character >= ' ' && (character < 0x7F || character > 0x9F)) {
            buffer_add(out, text.data, size);
        } else if (character == '\n' || character == '\t') {
            buffer_add_string(out, character == '\n' ? "\\n" : "\\t");
        } else {
            buffer_add_string(out, "\\x");
            print_hex(out, character, 2, false);
        }
        text = text_after(text, MAX(size, 1));
    }
}
