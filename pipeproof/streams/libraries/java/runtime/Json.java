package runtime;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Plain values as JSON. A double that is no number is the text NaN, Infinity or -Infinity. */
final class Json {
    private static final Pattern WORD =
            Pattern.compile("true|false|null|-?(?:0|[1-9][0-9]{0,4299})((?:\\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)");
    private static final Pattern ESCAPE = Pattern.compile("[\"\\\\/bfnrt]|u[0-9a-fA-F]{4}");
    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
        at = text.startsWith("\ufeff") ? 1 : 0;
    }

    static String write(Object value) {
        StringBuilder out = new StringBuilder();
        write(value, out);
        return out.toString();
    }

    private static void write(Object value, StringBuilder out) {
        String separator = "";
        if (value instanceof Map<?, ?> entries) {
            out.append('{');
            for (Map.Entry<?, ?> each : entries.entrySet()) {
                write(each.getKey(), out.append(separator));
                write(each.getValue(), out.append(':'));
                separator = ",";
            }
            out.append('}');
        } else if (value instanceof List<?> items) {
            out.append('[');
            for (Object each : items) {
                write(each, out.append(separator));
                separator = ",";
            }
            out.append(']');
        } else if (value instanceof String || value instanceof Double real && !Double.isFinite(real)) {
            out.append('"');
            for (char each : value.toString().toCharArray()) {
                if (each < ' ') {
                    out.append(String.format(Locale.ROOT, "\\u%04x", (int) each));
                } else {
                    out.append(each == '"' || each == '\\' ? "\\" : "").append(each);
                }
            }
            out.append('"');
        } else {
            out.append(value);
        }
    }

    static Object read(String text) {
        Json json = new Json(text);
        Object value = json.value();
        json.skipSpace();
        json.expect(json.at == text.length());
        return value;
    }

    private Object value() {
        if (takes('"')) {
            return string();
        }
        if (takes('[')) {
            List<Object> items = new ArrayList<>();
            sequence(']', () -> items.add(value()));
            return items;
        }
        if (takes('{')) {
            Map<String, Object> entries = new LinkedHashMap<>();
            sequence('}', () -> {
                expect(takes('"'));
                String key = string();
                expect(takes(':'));
                entries.put(key, value());
            });
            return entries;
        }
        Matcher word = match(WORD);
        if (word.group(1) == null) {
            return word.group().equals("null") ? null : Boolean.valueOf(word.group());
        }
        return word.group(1).isEmpty() ? new BigInteger(word.group()) : (Object) Double.valueOf(word.group());
    }

    private void sequence(char end, Runnable item) {
        if (!takes(end)) {
            do {
                item.run();
            } while (takes(','));
            expect(takes(end));
        }
    }

    private String string() {
        StringBuilder found = new StringBuilder();
        while (true) {
            expect(at < text.length() && text.charAt(at) >= ' ');
            char each = text.charAt(at++);
            if (each == '"') {
                return found.toString();
            }
            if (each == '\\') {
                String code = match(ESCAPE).group();
                each = code.length() > 1
                        ? (char) Integer.parseInt(code.substring(1), 16)
                        : "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(code));
            }
            found.append(each);
        }
    }

    private Matcher match(Pattern pattern) {
        Matcher match = pattern.matcher(text).region(at, text.length());
        expect(match.lookingAt());
        at = match.end();
        return match;
    }

    private void skipSpace() {
        while (at < text.length() && " \t\r\n".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
    }

    private boolean takes(char mark) {
        skipSpace();
        boolean isNext = at < text.length() && text.charAt(at) == mark;
        at += isNext ? 1 : 0;
        return isNext;
    }

    private void expect(boolean holds) {
        if (!holds) {
            throw new RecordException("this is not JSON, from character " + (at + 1));
        }
    }
}
