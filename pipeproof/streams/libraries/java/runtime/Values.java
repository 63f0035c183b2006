package runtime;

import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** From a value in any form that is accepted to its one plain form. */
final class Values {
    private static final String DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
    private static final String TIME = "(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\\.[0-9]{1,9})?)?";
    private static final Pattern ANY_DATE = Pattern.compile(DATE);
    private static final Pattern ANY_TIME = Pattern.compile(TIME);
    private static final Pattern ANY_INSTANT =
            Pattern.compile("(" + DATE + ")[T ](" + TIME + ")(?:Z|([+-])([01][0-9]|2[0-3]):?([0-5][0-9]))?");

    private Values() {}

    static Object plain(Object value, String type, String path) {
        try {
            return switch (type) {
                case "string" -> string(value);
                case "integer" -> integer(value);
                case "double" -> real(value);
                case "boolean" -> as(Boolean.class, value, "expected true or false");
                case "date" -> date(value);
                case "dateTime" -> instant(value);
                default -> time(value);
            };
        } catch (RecordException error) {
            throw new RecordException(error.reason(), path);
        }
    }

    private static <T> T as(Class<T> type, Object value, String otherwise) {
        if (!type.isInstance(value)) {
            throw new RecordException(otherwise);
        }
        return type.cast(value);
    }

    private static String string(Object value) {
        String text = as(String.class, value, "expected text");
        if (text.codePoints().anyMatch(each -> each >= 0xD800 && each <= 0xDFFF)) {
            throw new RecordException("the text has half of a surrogate pair");
        }
        return text;
    }

    private static BigInteger integer(Object value) {
        if (value instanceof Long || value instanceof Double real && real % 1 == 0 && Math.abs(real) < 0x1p53) {
            return BigInteger.valueOf(((Number) value).longValue());
        }
        BigInteger number = as(BigInteger.class, value, "expected a whole number");
        if (number.bitLength() > 63) {
            throw new RecordException("the number does not fit 64 bits");
        }
        return number;
    }

    private static Double real(Object value) {
        if (value instanceof String word && List.of("NaN", "Infinity", "-Infinity").contains(word)) {
            return Double.valueOf(word);
        }
        double number = as(Number.class, value, "expected a number").doubleValue();
        if (value instanceof BigInteger && Double.isInfinite(number)) {
            throw new RecordException("the number does not fit a double");
        }
        return number;
    }

    private static String date(Object value) {
        try {
            return Dates.inRange(value instanceof LocalDate day ? day : LocalDate.parse(match(ANY_DATE, value).group()))
                    .toString();
        } catch (DateTimeException error) {
            throw new RecordException("expected a date such as 2024-01-31");
        }
    }

    private static String instant(Object value) {
        try {
            LocalDateTime moment = value instanceof Instant instant
                    ? LocalDateTime.ofInstant(instant, ZoneOffset.UTC)
                    : inUtc(match(ANY_INSTANT, value));
            return Dates.text(moment.truncatedTo(ChronoUnit.MICROS)) + "Z";
        } catch (DateTimeException error) {
            throw new RecordException("expected a date and time such as 2024-01-31T12:00:00Z");
        }
    }

    private static LocalDateTime inUtc(Matcher match) {
        LocalDateTime moment = Dates.inRange(LocalDate.parse(match.group(1))).atTime(LocalTime.parse(match.group(2)));
        String sign = match.group(3);
        return sign == null
                ? moment
                : moment.minusHours(Long.parseLong(sign + match.group(4)))
                        .minusMinutes(Long.parseLong(sign + match.group(5)));
    }

    private static String time(Object value) {
        try {
            LocalTime time = value instanceof LocalTime given ? given : LocalTime.parse(match(ANY_TIME, value).group());
            return Dates.text(time.truncatedTo(ChronoUnit.MICROS));
        } catch (DateTimeException error) {
            throw new RecordException("expected a time such as 12:00:00");
        }
    }

    private static Matcher match(Pattern pattern, Object value) {
        Matcher match = pattern.matcher(value instanceof String text ? text : "");
        if (!match.matches()) {
            throw new DateTimeException("no match");
        }
        return match;
    }
}
