package runtime;

/** It is no record of this model: the bytes are damaged, or a value is of the wrong type. */
public final class RecordException extends IllegalArgumentException {
    private static final long serialVersionUID = 1L;
    private final String reason;
    private final String path;

    RecordException(String reason) {
        this(reason, "");
    }

    RecordException(String reason, String path) {
        super(path.isEmpty() ? reason : path + ": " + reason);
        this.reason = reason;
        this.path = path;
    }

    public String reason() {
        return reason;
    }

    public String path() {
        return path;
    }
}
