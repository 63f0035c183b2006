package runtime;

import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** OCL's operations on dates and times, which are ISO text. On other text they are undefined. */
public final class Dates {
    private static final Pattern TIME =
            Pattern.compile("(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\\.[0-9]{1,6})?)?");
    private static final Pattern MOMENT = Pattern.compile("([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[T ](" + TIME + "))?");

    private Dates() {}

    static LocalDate inRange(LocalDate day) {
        if (day.getYear() < 1 || day.getYear() > 9999) {
            throw new DateTimeException("out of range");
        }
        return day;
    }

    static String text(LocalTime time) {
        return DateTimeFormatter.ISO_LOCAL_TIME.format(time);
    }

    static String text(LocalDateTime moment) {
        return inRange(moment.toLocalDate()) + "T" + text(moment.toLocalTime());
    }

    private static LocalDateTime dayIn(String text) {
        Matcher match = MOMENT.matcher(text);
        try {
            return match.matches()
                    ? inRange(LocalDate.parse(match.group(1)))
                            .atTime(match.group(2) == null ? LocalTime.MIDNIGHT : LocalTime.parse(match.group(2)))
                    : null;
        } catch (DateTimeException error) {
            return null;
        }
    }

    private static LocalDateTime momentIn(String text) {
        return dayIn(TIME.matcher(text).matches() ? "1970-01-01T" + text : text);
    }

    private static BigInteger part(LocalDateTime moment, ChronoField field) {
        return moment == null ? null : BigInteger.valueOf(moment.get(field));
    }

    public static BigInteger year(String text) {
        return part(dayIn(text), ChronoField.YEAR);
    }

    public static BigInteger month(String text) {
        return part(dayIn(text), ChronoField.MONTH_OF_YEAR);
    }

    public static BigInteger day(String text) {
        return part(dayIn(text), ChronoField.DAY_OF_MONTH);
    }

    public static BigInteger dayOfWeek(String text) {
        return part(dayIn(text), ChronoField.DAY_OF_WEEK);
    }

    public static BigInteger dayOfYear(String text) {
        return part(dayIn(text), ChronoField.DAY_OF_YEAR);
    }

    public static BigInteger hour(String text) {
        return part(momentIn(text), ChronoField.HOUR_OF_DAY);
    }

    public static BigInteger minute(String text) {
        return part(momentIn(text), ChronoField.MINUTE_OF_HOUR);
    }

    public static BigInteger second(String text) {
        return part(momentIn(text), ChronoField.SECOND_OF_MINUTE);
    }

    public static String toDate(String text) {
        return dayIn(text) == null ? null : text.substring(0, 10);
    }

    public static String toDateTime(String text) {
        LocalDateTime moment = dayIn(text);
        return moment == null ? null : text(moment);
    }

    public static String toTime(String text) {
        LocalDateTime moment = momentIn(text);
        return moment == null ? null : text(moment.toLocalTime());
    }

    public static String withoutZone(String instant) {
        return instant.substring(0, instant.length() - 1);
    }

    public static String plusDays(String text, BigInteger days) {
        LocalDateTime moment = dayIn(text);
        try {
            String later = moment == null ? null : text(moment.plusDays(days.intValueExact()));
            return later != null && text.length() == 10 ? later.substring(0, 10) : later;
        } catch (DateTimeException | ArithmeticException error) {
            return null;
        }
    }

    public static BigInteger daysUntil(String first, String last) {
        LocalDateTime start = dayIn(first);
        LocalDateTime end = dayIn(last);
        return start == null || end == null
                ? null
                : BigInteger.valueOf(end.toLocalDate().toEpochDay() - start.toLocalDate().toEpochDay());
    }

    public static Double secondsUntil(String first, String last) {
        LocalDateTime start = momentIn(first);
        LocalDateTime end = momentIn(last);
        return start == null || end == null
                ? null
                : Numbers.divide(BigInteger.valueOf(ChronoUnit.MICROS.between(start, end)),
                        BigInteger.valueOf(1_000_000));
    }

    public static String inZone(String text, String zone) {
        LocalDateTime moment = dayIn(text);
        ZoneId place = ZoneId.of(zone, ZoneId.SHORT_IDS);
        try {
            return moment == null ? null : text(LocalDateTime.ofInstant(moment.toInstant(ZoneOffset.UTC), place));
        } catch (DateTimeException error) {
            return null;
        }
    }
}
