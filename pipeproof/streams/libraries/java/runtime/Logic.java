package runtime;

import java.math.BigDecimal;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;

/** OCL's undefined value, which is null, its logic and its equality. */
public final class Logic {
    public interface OfThree<A, B, C> {
        Object apply(A first, B second, C third);
    }

    private Logic() {}

    /** The rules were type-checked when they were generated. */
    @SuppressWarnings("unchecked")
    static <T> T cast(Object value) {
        return (T) value;
    }

    public static <A> Object strictly(Function<A, ?> function, Object only) {
        return only == null ? null : function.apply(cast(only));
    }

    public static <A, B> Object strictly(BiFunction<A, B, ?> function, Object first, Object second) {
        return second == null ? null : withElement(function, first, second);
    }

    public static <A, B, C> Object strictly(OfThree<A, B, C> function, Object first, Object second, Object third) {
        return third == null ? null : withElement(function, first, second, third);
    }

    /** The last operand may be undefined. */
    public static <A, B> Object withElement(BiFunction<A, B, ?> function, Object first, Object second) {
        return first == null ? null : function.apply(cast(first), cast(second));
    }

    public static <A, B, C> Object withElement(OfThree<A, B, C> function, Object first, Object second, Object third) {
        return first == null || second == null ? null : function.apply(cast(first), cast(second), cast(third));
    }

    public static Function<Object, Object> function(Function<Object, Object> body) {
        return body;
    }

    public static Object both(Object left, Supplier<Object> later) {
        Object right = Boolean.FALSE.equals(left) ? left : later.get();
        return left == null && !Boolean.FALSE.equals(right) ? null : right;
    }

    public static Object either(Object left, Supplier<Object> later) {
        Object right = Boolean.TRUE.equals(left) ? left : later.get();
        return left == null && !Boolean.TRUE.equals(right) ? null : right;
    }

    public static Object implies(Object left, Supplier<Object> later) {
        return either(strictly(Logic::negation, left), later);
    }

    public static boolean negation(Boolean value) {
        return !value;
    }

    public static Object branch(Object condition, Supplier<Object> then, Supplier<Object> otherwise) {
        return condition == null ? null : (Boolean) condition ? then.get() : otherwise.get();
    }

    public static Object bind(Object value, Function<Object, Object> body) {
        return body.apply(value);
    }

    /** Equal for equal values: 1 is 1.0, and NaN is NaN. */
    static Object key(Object value) {
        if (value instanceof List<?> items) {
            return items.stream().map(Logic::key).toList();
        }
        return value instanceof Double real && real % 1 == 0 ? new BigDecimal(real).toBigInteger() : value;
    }

    public static boolean equal(Object left, Object right) {
        return Objects.equals(key(left), key(right));
    }

    public static boolean unequal(Object left, Object right) {
        return !equal(left, right);
    }

    public static Object read(Object source, String name) {
        return ((DimModel.Node) source).values.get(name);
    }

    public static Object holder(Object source, String opposite) {
        return read(source, opposite);
    }

    public static boolean isOf(Object value, List<Object> classes) {
        return classes.contains(value == null ? null : ((DimModel.Node) value).type);
    }
}
