package runtime;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** OCL's operations on text. Positions count characters, from 1, and not UTF-16 units. */
public final class Texts {
    private static final Pattern WHOLE = Pattern.compile("[+-]?[0-9]{1,4000}");
    private static final Pattern REAL =
            Pattern.compile("\\s*([+-]?(?:(?:[0-9]+(?:\\.[0-9]*)?|\\.[0-9]+)(?:[eE][+-]?[0-9]+)?|Infinity))\\s*");
    private static final String SPACE = " \t\n\r\f\013";

    private Texts() {}

    public static String concat(String left, String right) {
        return left + right;
    }

    public static BigInteger length(String text) {
        return BigInteger.valueOf(text.codePointCount(0, text.length()));
    }

    public static List<Object> characters(String text) {
        return new ArrayList<>(text.codePoints().mapToObj(Character::toString).toList());
    }

    public static Object character(String text, BigInteger place) {
        return Lists.at(characters(text), place);
    }

    public static String substring(String text, BigInteger first, BigInteger last) {
        List<Object> part = Lists.part(characters(text), first, last);
        return part == null ? "" : join(Logic.cast(part), "");
    }

    private static BigInteger place(String text, int index) {
        return BigInteger.valueOf(index < 0 ? 0 : text.codePointCount(0, index) + 1);
    }

    public static BigInteger indexOf(String text, String part) {
        return place(text, text.isEmpty() ? -1 : text.indexOf(part));
    }

    public static BigInteger lastIndexOf(String text, String part) {
        return place(text, text.lastIndexOf(part));
    }

    public static String upper(String text) {
        return text.toUpperCase(Locale.ROOT);
    }

    /** Java has a rule of its own for a final sigma. This is Unicode's. */
    public static String lower(String text) {
        String ignorable = "[\\p{Mn}\\p{Me}\\p{Cf}\\p{Lm}\\p{Sk}'.:\u00b7\u2018\u2019]";
        String cased = "[\\p{IsLowercase}\\p{IsUppercase}\\p{Lt}]";
        if (text.indexOf('\u03a3') >= 0) {
            String isFinal = "\u03a3(?<=" + cased + ignorable + "{0,30}\u03a3)(?!" + ignorable + "*+" + cased + ")";
            // The alternative that never matches makes Java look behind by characters.
            text = text.replaceAll(isFinal + "|(?!)\ud800\udc00", "\u03c2").replace('\u03a3', '\u03c3');
        }
        return text.toLowerCase(Locale.ROOT);
    }

    public static boolean sameLetters(String left, String right) {
        return lower(left).equals(lower(right));
    }

    public static String trim(String text) {
        int start = 0;
        int end = text.length();
        while (start < end && SPACE.indexOf(text.charAt(start)) >= 0) {
            start++;
        }
        while (start < end && SPACE.indexOf(text.charAt(end - 1)) >= 0) {
            end--;
        }
        return text.substring(start, end);
    }

    public static boolean startsWith(String text, String part) {
        return text.startsWith(part);
    }

    public static boolean endsWith(String text, String part) {
        return text.endsWith(part);
    }

    public static boolean contains(String text, String part) {
        return text.contains(part);
    }

    public static String replace(String text, String old, String replacement) {
        return old.isEmpty() ? text : text.replace(old, replacement);
    }

    /** Java's engine recurses for each turn of a group, so a long text needs a larger stack. */
    private static <T> T withRoom(Supplier<T> search) {
        try {
            return search.get();
        } catch (StackOverflowError error) {
            return CompletableFuture.supplyAsync(search, work -> new Thread(null, work, "match", 1L << 30).start())
                    .join();
        }
    }

    public static boolean matches(String text, Pattern pattern) {
        return withRoom(() -> pattern.matcher(text).matches());
    }

    /** A piece is text, or the number of a group. */
    private static String expanded(MatchResult match, List<Object> pieces) {
        StringBuilder text = new StringBuilder();
        for (Object each : pieces) {
            text.append(each instanceof BigInteger group ? Objects.toString(match.group(group.intValue()), "") : each);
        }
        return Matcher.quoteReplacement(text.toString());
    }

    public static String replaceAll(String text, Pattern pattern, List<Object> pieces) {
        return withRoom(() -> pattern.matcher(text).replaceAll(match -> expanded(match, pieces)));
    }

    public static String replaceFirst(String text, Pattern pattern, List<Object> pieces) {
        return withRoom(() -> pattern.matcher(text).replaceFirst(match -> expanded(match, pieces)));
    }

    public static List<Object> split(String text, Pattern pattern) {
        return withRoom(() -> Lists.of((Object[]) pattern.split(text)));
    }

    public static String join(List<String> parts, String separator) {
        return parts.contains(null) ? null : String.join(separator, parts);
    }

    public static BigInteger toInteger(String text) {
        return WHOLE.matcher(text).matches() ? new BigInteger(text) : null;
    }

    public static Double toReal(String text) {
        Matcher match = REAL.matcher(text);
        return match.matches() ? Double.valueOf(match.group(1)) : null;
    }

    public static boolean toBoolean(String text) {
        return lower(text).equals("true");
    }

    /** Before Java 19, Double.toString can give more digits than are needed. */
    public static String spell(Object value) {
        if (!(value instanceof Double real) || !Double.isFinite(real) || real == 0) {
            return value.toString();
        }
        BigDecimal shortest = BigDecimal.ZERO;
        for (int count = 1; shortest.doubleValue() != Math.abs(real); count++) {
            for (RoundingMode way : List.of(RoundingMode.HALF_EVEN, RoundingMode.UP)) {
                if (shortest.doubleValue() != Math.abs(real)) {
                    shortest = new BigDecimal(Math.abs(real)).round(new MathContext(count, way)).stripTrailingZeros();
                }
            }
        }
        String sign = real < 0 ? "-" : "";
        if (Math.abs(real) >= 1e-3 && Math.abs(real) < 1e7) {
            return sign + shortest.setScale(Math.max(shortest.scale(), 1)).toPlainString();
        }
        String digits = shortest.unscaledValue().toString();
        String fraction = digits.length() > 1 ? digits.substring(1) : "0";
        return sign + digits.charAt(0) + "." + fraction + "E" + (digits.length() - 1 - shortest.scale());
    }
}
