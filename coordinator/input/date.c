#include "coordinator/input/date.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "common/util/memory.h"
#include "common/util/text.h"
#include "coordinator/input/number.h"

enum {
    DAY_S = 86400,
    SPREADSHEET_EPOCH = 25569 /* the number that spreadsheets give to 1970-01-01 */
};

static const struct {
    const char *format;
    unsigned orders;
} days[] = {
    {"%Y-%m-%d", DATE_EITHER},      {"%Y/%m/%d", DATE_EITHER},      {"%Y.%m.%d", DATE_EITHER},
    {"%d.%m.%Y", DATE_EITHER},      {"%d.%m.%y", DATE_EITHER},      {"%d/%m/%Y", DATE_DAY_FIRST},
    {"%d/%m/%y", DATE_DAY_FIRST},   {"%d-%m-%Y", DATE_DAY_FIRST},   {"%m/%d/%Y", DATE_MONTH_FIRST},
    {"%m/%d/%y", DATE_MONTH_FIRST}, {"%m-%d-%Y", DATE_MONTH_FIRST}, {"%d %b %Y", DATE_EITHER},
    {"%d. %b %Y", DATE_EITHER},     {"%d-%b-%Y", DATE_EITHER},      {"%d-%b-%y", DATE_EITHER},
    {"%b %d, %Y", DATE_EITHER},     {"%b %d %Y", DATE_EITHER},      {"%Y%m%d", DATE_EITHER},
};

static const char *const times[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", "%H%M%S"};

void date_print(double seconds, char out[DATE_SIZE]) {
    double micros = round(seconds * 1e6);
    time_t whole = (time_t)floor(micros / 1e6);
    int fraction = (int)(micros - (double)whole * 1e6);
    struct tm parts;
    gmtime_r(&whole, &parts);
    size_t length = strftime(out, DATE_SIZE, "%Y-%m-%d", &parts);
    if (whole % DAY_S || fraction)
        length += strftime(out + length, DATE_SIZE - length, " %H:%M:%S", &parts);
    if (fraction)
        snprintf(out + length, DATE_SIZE - length, ".%06d", fraction);
}

/* Parses the time of day that follows a date, as seconds from midnight UTC; or NAN. */
static double parse_time(const char *text) {
    text += strspn(text, "Tt ,_");
    if (!*text)
        return 0;
    struct tm parts;
    char *rest = NULL;
    for (size_t i = 0; !rest && i < COUNT_OF(times); i++) {
        parts = (struct tm){0};
        rest = strptime(text, times[i], &parts);
    }
    if (!rest)
        return NAN;
    double seconds = parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec;
    if (*rest == '.' || *rest == ',') {
        double place = 1;
        for (rest++; *rest >= '0' && *rest <= '9'; rest++)
            seconds += (*rest - '0') * (place /= 10);
    }
    rest += strspn(rest, " ");
    if (text_starts_with(rest, "UTC") || text_starts_with(rest, "GMT"))
        rest += 3;
    if (*rest)
        rest = strptime(rest, "%z", &parts);
    return rest && !*rest ? seconds - (double)parts.tm_gmtoff : NAN;
}

static double parse_as(const char *text, const char *format) {
    struct tm parts = {0};
    const char *rest = strptime(text, format, &parts);
    bool cut_number = rest && *rest >= '0' && *rest <= '9' && !text_equal(format, "%Y%m%d");
    if (!rest || cut_number || parts.tm_year < 0)
        return NAN;
    int day = parts.tm_mday;
    double midnight = (double)timegm(&parts);
    return parts.tm_mday == day ? midnight + parse_time(rest) : NAN; /* rejects 30 February */
}

/* Spreadsheet days, Unix seconds or Unix milliseconds: their ranges do not overlap. */
static double parse_count(double count) {
    if (count >= 30000 && count < 80000)
        return round((count - SPREADSHEET_EPOCH) * DAY_S);
    if (count >= 1e8 && count < 1e10)
        return count;
    return count >= 1e11 && count < 1e13 ? count / 1000 : NAN;
}

double date_parse(const char *text, enum date_order order) {
    char normalized[NUMBER_SIZE];
    if (number_normalize(text, strchr(text, ',') ? MARK_COMMA : MARK_POINT, normalized)) {
        size_t digits = strspn(text, "0123456789");
        bool compact = !text[digits] && (digits == 8 || digits == 14);
        if (!compact)
            return parse_count(number_value(normalized));
    }
    struct tm unused;
    const char *after_weekday = strptime(text, "%a", &unused);
    if (after_weekday)
        text = after_weekday + strspn(after_weekday, ", ");
    double seconds = NAN;
    for (size_t i = 0; isnan(seconds) && i < COUNT_OF(days); i++)
        if (days[i].orders & order)
            seconds = parse_as(text, days[i].format);
    return seconds;
}
