#include "common/encoding/encoding.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/ustring.h>

#include "common/util/memory.h"

enum {
    /* Enough to recognize UTF-16 and UTF-32. Given a whole file, the detector takes several times
     * as long as parsing it. */
    DETECTED_BYTES = 256,
    BASE_CONFIDENCE = 10, /* which ICU gives UTF-16 for any bytes that do not rule it out */
    MAX_GROWTH = 3        /* bytes of UTF-8 for a UTF-16 unit or a Windows-1252 byte */
};

static bool is_blank(char byte) {
    return byte == '\0' || byte == '\t' || byte == '\r';
}

/* ICU's best match among UTF-16 and UTF-32, or NULL. Its guesses at 8-bit code pages are ignored:
 * they need prose, and often take a Windows-1252 table for Windows-1250. */
static UConverter *detect(const char *bytes, size_t length) {
    /* ICU judges UTF-16 by its first 15 characters, and learns nothing from tabs or CRs. */
    for (; length > 4 && is_blank(bytes[0]) && is_blank(bytes[1]) && is_blank(bytes[2]) &&
           is_blank(bytes[3]);
         length -= 4)
        bytes += 4;
    UErrorCode status = U_ZERO_ERROR;
    UCharsetDetector *detector = ucsdet_open(&status);
    ucsdet_setText(detector, bytes, length < DETECTED_BYTES ? (int)length : DETECTED_BYTES,
                   &status);
    int32_t count = 0;
    const UCharsetMatch **matches = ucsdet_detectAll(detector, &count, &status);
    UConverter *converter = NULL;
    for (int32_t i = 0; !converter && i < count; i++) {
        const char *name = ucsdet_getName(matches[i], &status);
        if ((text_starts_with(name, "UTF-16") || text_starts_with(name, "UTF-32")) &&
            ucsdet_getConfidence(matches[i], &status) > BASE_CONFIDENCE)
            converter = ucnv_open(name, &status);
    }
    if (converter)
        ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &status);
    ucsdet_close(detector);
    return converter;
}

bool decoder_convert(struct decoder *decoder, const char **bytes, size_t *length, bool last) {
    if (!decoder->started)
        *decoder = (struct decoder){.started = true, .converter = detect(*bytes, *length)};
    if (!decoder->converter)
        return true;
    UErrorCode decoded = U_ZERO_ERROR, encoded = U_ZERO_ERROR;
    size_t room = *length / 2 + 2; /* a character from the previous block may end in this one */
    UChar *units = memory_new(room, sizeof *units), *end = units;
    ucnv_toUnicode(decoder->converter, &end, units + room, bytes, *bytes + *length, NULL, last,
                   &decoded);
    int32_t written = 0;
    *bytes = decoder->output = memory_resize(decoder->output, room, MAX_GROWTH);
    u_strToUTF8(decoder->output, (int32_t)room * MAX_GROWTH, &written, units,
                (int32_t)(end - units), &encoded);
    *length = (size_t)written;
    free(units);
    return U_SUCCESS(decoded) && U_SUCCESS(encoded);
}

void decoder_free(struct decoder *decoder) {
    ucnv_close(decoder->converter);
    free(decoder->output);
}

char *encoding_from_windows_1252(const char *text) {
    UErrorCode status = U_ZERO_ERROR;
    size_t room = MAX_GROWTH * strlen(text) + 1;
    char *converted = memory_new(room, 1);
    ucnv_convert("UTF-8", "windows-1252", converted, (int32_t)room, text, -1, &status);
    if (U_SUCCESS(status) && !strpbrk(text, "\x81\x8D\x8F\x90\x9D"))
        return converted;
    free(converted); /* Windows-1252 lacks those five bytes, so this is damaged UTF-8 */
    return text_printable(text);
}
