package runtime;

/** A broken rule: {@code Class::invariant}, or {@code Class.attribute} for a multiplicity. */
public record Violation(String rule, String path, String message) {
    @Override
    public String toString() {
        return rule + (path.isEmpty() ? "" : " at " + path) + ": " + message;
    }
}
