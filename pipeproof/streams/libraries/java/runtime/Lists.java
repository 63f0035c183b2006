package runtime;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** OCL's collections, all lists here. The generated code asks for {@code distinct} where a Set needs it. */
public final class Lists {
    private static final int MOST_ITEMS = 5_000_000;

    private Lists() {}

    public static List<Object> of(Object[] items) {
        return Arrays.asList(items);
    }

    static List<Object> of(Object first, Object second) {
        return Arrays.asList(first, second);
    }

    public static List<Object> ofOne(Object value) {
        return value == null ? Collections.emptyList() : Collections.singletonList(value);
    }

    public static List<Object> between(BigInteger first, BigInteger last) {
        if (last.subtract(first).compareTo(BigInteger.valueOf(MOST_ITEMS)) >= 0) {
            throw new ArithmeticException("too many items");
        }
        List<Object> found = new ArrayList<>();
        for (BigInteger each = first; each.compareTo(last) <= 0; each = each.add(BigInteger.ONE)) {
            found.add(each);
        }
        return found;
    }

    private static List<Object> those(List<Object> items, Predicate<Object> keeps) {
        return items.stream().filter(keeps).toList();
    }

    private static Map<Object, Integer> counts(List<Object> items) {
        Map<Object, Integer> found = new HashMap<>();
        items.forEach(each -> found.merge(Logic.key(each), 1, Integer::sum));
        return found;
    }

    public static List<Object> distinct(List<Object> items) {
        Set<Object> seen = new HashSet<>();
        return those(items, each -> seen.add(Logic.key(each)));
    }

    public static boolean sameItems(Object left, Object right) {
        return left == null || right == null
                ? left == right
                : counts(Logic.cast(left)).equals(counts(Logic.cast(right)));
    }

    public static BigInteger size(List<Object> items) {
        return BigInteger.valueOf(items.size());
    }

    public static boolean isEmpty(List<Object> items) {
        return items.isEmpty();
    }

    public static boolean notEmpty(List<Object> items) {
        return !items.isEmpty();
    }

    public static boolean includes(List<Object> items, Object value) {
        return indexOf(items, value) != null;
    }

    public static boolean excludes(List<Object> items, Object value) {
        return indexOf(items, value) == null;
    }

    public static BigInteger count(List<Object> items, Object value) {
        return size(those(items, each -> Logic.equal(each, value)));
    }

    public static BigInteger indexOf(List<Object> items, Object value) {
        int index = collect(items, Logic::key).indexOf(Logic.key(value));
        return index < 0 ? null : BigInteger.valueOf(index + 1);
    }

    public static boolean includesAll(List<Object> items, List<Object> others) {
        return withoutAll(others, items).isEmpty();
    }

    public static boolean excludesAll(List<Object> items, List<Object> others) {
        return intersection(items, others).isEmpty();
    }

    public static List<Object> concat(List<Object> items, List<Object> others) {
        return flatten(of(items, others));
    }

    public static List<Object> append(List<Object> items, Object value) {
        return concat(items, Collections.singletonList(value));
    }

    public static List<Object> prepend(List<Object> items, Object value) {
        return concat(Collections.singletonList(value), items);
    }

    public static List<Object> prependNew(List<Object> items, Object value) {
        return includes(items, value) ? items : prepend(items, value);
    }

    private static boolean isWithin(BigInteger place, int size) {
        return place.signum() > 0 && place.compareTo(BigInteger.valueOf(size)) <= 0;
    }

    public static List<Object> insertAt(List<Object> items, BigInteger place, Object value) {
        if (!isWithin(place, items.size() + 1)) {
            return null;
        }
        List<Object> found = new ArrayList<>(items);
        found.add(place.intValue() - 1, value);
        return found;
    }

    public static List<Object> without(List<Object> items, Object value) {
        return those(items, each -> Logic.unequal(each, value));
    }

    public static List<Object> withoutAll(List<Object> items, List<Object> others) {
        Map<Object, Integer> gone = counts(others);
        return those(items, each -> !gone.containsKey(Logic.key(each)));
    }

    public static List<Object> intersection(List<Object> items, List<Object> others) {
        Map<Object, Integer> left = counts(others);
        return those(items, each -> left.merge(Logic.key(each), -1, Integer::sum) >= 0);
    }

    public static List<Object> symmetricDifference(List<Object> items, List<Object> others) {
        return concat(withoutAll(items, others), withoutAll(others, items));
    }

    public static List<Object> product(List<Object> items, List<Object> others) {
        return flatten(collect(items, first -> collect(others, second -> of(first, second))));
    }

    public static List<Object> flatten(List<Object> items) {
        List<Object> found = new ArrayList<>();
        items.forEach(inner -> found.addAll(inner == null ? Collections.singletonList(null) : (List<?>) inner));
        return found;
    }

    public static Object at(List<Object> items, BigInteger place) {
        return isWithin(place, items.size()) ? items.get(place.intValue() - 1) : null;
    }

    public static Object first(List<Object> items) {
        return at(items, BigInteger.ONE);
    }

    public static Object last(List<Object> items) {
        return at(items, size(items));
    }

    public static List<Object> part(List<Object> items, BigInteger start, BigInteger end) {
        boolean fits = isWithin(end, items.size()) && isWithin(start, end.intValue());
        return fits ? items.subList(start.intValue() - 1, end.intValue()) : null;
    }

    public static List<Object> reverse(List<Object> items) {
        List<Object> found = new ArrayList<>(items);
        Collections.reverse(found);
        return found;
    }

    /** Objects keep the order of the record, and texts sort by UTF-16 units. */
    public static List<Object> ascending(List<Object> items) {
        Comparator<Object> order = (left, right) -> left instanceof Number
                ? Numbers.compare(left, right)
                : left instanceof DimModel.Node node
                        ? node.place - ((DimModel.Node) right).place
                        : left.toString().compareTo(right.toString());
        return items.stream().sorted(Comparator.nullsFirst(order)).toList();
    }

    private static Predicate<Object> holds(Function<Object, Object> body) {
        return each -> Boolean.TRUE.equals(body.apply(each));
    }

    public static boolean forAll(List<Object> items, Function<Object, Object> body) {
        return items.stream().allMatch(holds(body));
    }

    public static boolean exists(List<Object> items, Function<Object, Object> body) {
        return items.stream().anyMatch(holds(body));
    }

    public static boolean one(List<Object> items, Function<Object, Object> body) {
        return select(items, body).size() == 1;
    }

    public static Object find(List<Object> items, Function<Object, Object> body) {
        return first(select(items, body));
    }

    public static List<Object> select(List<Object> items, Function<Object, Object> body) {
        return those(items, holds(body));
    }

    public static List<Object> reject(List<Object> items, Function<Object, Object> body) {
        return those(items, holds(body).negate());
    }

    public static List<Object> collect(List<Object> items, Function<Object, Object> body) {
        return items.stream().map(body).toList();
    }

    public static boolean isUnique(List<Object> items, Function<Object, Object> body) {
        return counts(collect(items, body)).size() == items.size();
    }

    public static List<Object> sortedBy(List<Object> items, Function<Object, Object> body) {
        return items.stream().sorted(Comparator.comparing(body, Numbers::compare)).toList();
    }

    /** The body gives a list. */
    public static List<Object> closure(List<Object> items, Function<Object, Object> body) {
        List<Object> found = new ArrayList<>();
        Set<Object> seen = new HashSet<>();
        for (List<Object> pending = reverse(items); !pending.isEmpty(); ) {
            Object each = pending.remove(pending.size() - 1);
            if (seen.add(Logic.key(each)) && found.add(each) && each != null) {
                pending.addAll(reverse(flatten(Collections.singletonList(body.apply(each)))));
            }
            if (found.size() > MOST_ITEMS) {
                throw new ArithmeticException("too many items");
            }
        }
        return found;
    }

    public static Object iterate(List<Object> items, Function<Object, Function<Object, Object>> body, Object total) {
        for (Object each : items) {
            total = body.apply(each).apply(total);
        }
        return total;
    }
}
