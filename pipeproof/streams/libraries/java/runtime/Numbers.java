package runtime;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.List;

/** OCL's arithmetic on BigInteger and Double, and the order of numbers and of texts. */
public final class Numbers {
    private static final BigInteger EXACT = BigInteger.ONE.shiftLeft(53);

    private Numbers() {}

    public static double real(Number number) {
        if (number instanceof BigInteger && Double.isInfinite(number.doubleValue())) {
            throw new ArithmeticException("too large for a double");
        }
        return number.doubleValue();
    }

    public static Number add(Number left, Number right) {
        return left instanceof BigInteger a && right instanceof BigInteger b
                ? a.add(b)
                : (Number) (real(left) + real(right));
    }

    public static Number subtract(Number left, Number right) {
        return left instanceof BigInteger a && right instanceof BigInteger b
                ? a.subtract(b)
                : (Number) (real(left) - real(right));
    }

    public static Number multiply(Number left, Number right) {
        return left instanceof BigInteger a && right instanceof BigInteger b
                ? a.multiply(b)
                : (Number) (real(left) * real(right));
    }

    public static Number negate(Number number) {
        return number instanceof BigInteger whole ? whole.negate() : (Number) (-real(number));
    }

    public static Number absolute(Number number) {
        return number instanceof BigInteger whole ? whole.abs() : (Number) Math.abs(real(number));
    }

    /** Whole numbers are divided exactly, and rounded once. */
    public static Double divide(Number left, Number right) {
        if (right.doubleValue() == 0) {
            return null;
        }
        if (!(left instanceof BigInteger a && right instanceof BigInteger b)) {
            return real(left) / real(right);
        }
        int shift = 64 - a.bitLength() + b.bitLength();
        BigInteger[] parts =
                a.abs().shiftLeft(Math.max(shift, 0)).divideAndRemainder(b.abs().shiftLeft(Math.max(-shift, 0)));
        double quotient = Math.scalb((parts[1].signum() == 0 ? parts[0] : parts[0].setBit(0)).doubleValue(), -shift);
        if (Double.isInfinite(quotient)) {
            throw new ArithmeticException("too large for a double");
        }
        return a.signum() < 0 == b.signum() < 0 ? quotient : -quotient;
    }

    public static BigInteger quotient(BigInteger left, BigInteger right) {
        return right.signum() == 0 ? null : left.divide(right);
    }

    public static BigInteger remainder(BigInteger left, BigInteger right) {
        return right.signum() == 0 ? null : left.remainder(right);
    }

    private static boolean isNaN(Object value) {
        return value instanceof Double real && real.isNaN();
    }

    private static boolean isFinite(Object value) {
        return !(value instanceof Double real) || Double.isFinite(real);
    }

    private static BigDecimal exact(Object number) {
        return number instanceof BigInteger whole ? new BigDecimal(whole) : new BigDecimal((Double) number);
    }

    /** Null comes first and NaN last. Texts are compared by character, and numbers exactly. */
    static int compare(Object left, Object right) {
        if (left == null || right == null) {
            return Boolean.compare(left != null, right != null);
        }
        if (left instanceof String a && right instanceof String b) {
            return Arrays.compare(a.codePoints().toArray(), b.codePoints().toArray());
        }
        if (isFinite(left) && isFinite(right)) {
            return exact(left).compareTo(exact(right));
        }
        return Double.compare(isFinite(left) ? 0 : (Double) left, isFinite(right) ? 0 : (Double) right);
    }

    public static boolean less(Object left, Object right) {
        return !isNaN(left) && !isNaN(right) && compare(left, right) < 0;
    }

    public static boolean atMost(Object left, Object right) {
        return !isNaN(left) && !isNaN(right) && compare(left, right) <= 0;
    }

    public static boolean more(Object left, Object right) {
        return less(right, left);
    }

    public static boolean atLeast(Object left, Object right) {
        return atMost(right, left);
    }

    private static Object extreme(List<Object> items, int direction) {
        if (items.isEmpty() || items.contains(null)) {
            return null;
        }
        if (items.stream().anyMatch(Numbers::isNaN)) {
            return Double.NaN;
        }
        Object chosen = items.stream().reduce((best, each) -> compare(each, best) * direction > 0 ? each : best).get();
        boolean isReal = items.stream().anyMatch(Double.class::isInstance);
        return isReal && chosen instanceof BigInteger whole && whole.abs().compareTo(EXACT) <= 0 ? real(whole) : chosen;
    }

    public static Object least(List<Object> items) {
        return extreme(items, -1);
    }

    public static Object greatest(List<Object> items) {
        return extreme(items, 1);
    }

    public static Object lesser(Object left, Object right) {
        return least(Lists.of(left, right));
    }

    public static Object greater(Object left, Object right) {
        return greatest(Lists.of(left, right));
    }

    public static BigInteger floor(Number number) {
        return isFinite(number) ? exact(number).setScale(0, RoundingMode.FLOOR).toBigInteger() : null;
    }

    public static BigInteger ceiling(Number number) {
        return isFinite(number) ? exact(number).setScale(0, RoundingMode.CEILING).toBigInteger() : null;
    }

    public static BigInteger nearest(Number number) {
        BigInteger below = floor(number);
        return below != null && real(subtract(number, below)) >= 0.5 ? below.add(BigInteger.ONE) : below;
    }

    public static BigInteger sign(Number number) {
        return BigInteger.valueOf((long) Math.signum(number.doubleValue()));
    }

    public static Double root(Number number) {
        return number.doubleValue() < 0 ? null : (Double) Math.sqrt(real(number));
    }

    private static Double finite(double number) {
        return Double.isFinite(number) ? (Double) number : null;
    }

    public static Double power(Number base, Number exponent) {
        double x = base.doubleValue();
        double y = exponent.doubleValue();
        return finite(x == 1 || x == -1 && Double.isInfinite(y) ? 1 : Math.pow(x, y));
    }

    public static Double exp(Number number) {
        return finite(Math.exp(number.doubleValue()));
    }

    public static Double ln(Number number) {
        return finite(Math.log(number.doubleValue()));
    }

    public static Double log10(Number number) {
        return finite(Math.log10(number.doubleValue()));
    }

    public static Number total(List<Number> items) {
        return items.contains(null) ? null : items.stream().reduce(BigInteger.ZERO, Numbers::add);
    }

    /** Rounded once, unless a partial sum is not finite. */
    public static Number realTotal(List<Number> items) {
        if (items.contains(null) || !items.isEmpty() && items.stream().allMatch(BigInteger.class::isInstance)) {
            return total(items);
        }
        double running = items.stream().reduce(0.0, Numbers::add).doubleValue();
        if (!Double.isFinite(running)) {
            return running;
        }
        return items.stream().map(each -> exact(real(each))).reduce(BigDecimal.ZERO, BigDecimal::add).doubleValue();
    }
}
