package runtime;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What the generated classes inherit. */
public abstract class DimRecord {
    /** A generated enumeration. Its text is the literal as the model spells it. */
    public interface Literal {}

    protected abstract DimModel model$();

    /** The value of each attribute, and the class under "$type". */
    protected abstract Map<String, Object> entries$();

    private Map<String, Object> plain() {
        return model$().plain(this, (String) entries$().get("$type"));
    }

    /** The rules that this object and those in it break. */
    public final List<Violation> validate() {
        return model$().violations(plain(), (String) entries$().get("$type"));
    }

    public final String toJson() {
        return Json.write(plain());
    }

    protected static <T> T one$(Object value, Function<Object, T> convert) {
        return value == null ? null : convert.apply(value);
    }

    protected static <T> List<T> many$(Object values, Function<Object, T> convert) {
        List<T> found = new ArrayList<>();
        ((List<?>) values).forEach(each -> found.add(convert.apply(each)));
        return found;
    }

    @Override
    public final boolean equals(Object other) {
        return other instanceof DimRecord record && entries$().equals(record.entries$());
    }

    @Override
    public final int hashCode() {
        return entries$().hashCode();
    }

    @Override
    public final String toString() {
        Map<String, Object> entries = entries$();
        return entries.remove("$type") + entries.toString();
    }
}
