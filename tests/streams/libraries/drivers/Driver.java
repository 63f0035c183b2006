import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;

/** Reads lines of CLASS, FORMAT, BYTES and perhaps SCHEMA. Answers each with what a library makes of it. */
public class Driver {
    public static void main(String[] arguments) throws Exception {
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = lines.readLine()) != null; ) {
            String[] parts = line.split(" ", -1);
            try {
                System.out.println(answer(Class.forName(parts[0]), parts[1], decode(parts[2]), text(parts[3])));
            } catch (InvocationTargetException thrown) {
                Throwable error = thrown.getCause();
                if (!error.getClass().getSimpleName().equals("RecordException")) {
                    throw thrown;
                }
                System.out.println("error " + encode(call(error, "path")) + " " + encode(call(error, "reason")));
            }
        }
    }

    static String answer(Class<?> type, String format, byte[] data, String schema) throws Exception {
        Object record = format.equals("json")
                ? type.getMethod("fromJson", String.class).invoke(null, new String(data, StandardCharsets.UTF_8))
                : schema.isEmpty()
                        ? type.getMethod("fromAvro", byte[].class).invoke(null, data)
                        : type.getMethod("fromAvro", byte[].class, String.class).invoke(null, data, schema);
        Object avro = "";
        try {
            avro = call(record, "toAvro");
        } catch (InvocationTargetException | NoSuchMethodException unwritable) {
            // A required value is missing, or it is a view.
        }
        StringBuilder answer = new StringBuilder("record " + encode(call(record, "toJson")) + " " + encode(avro));
        for (Object each : (List<?>) call(record, "validate")) {
            for (String part : List.of("rule", "path", "message")) {
                answer.append(" ").append(encode(call(each, part)));
            }
        }
        return answer.toString();
    }

    static Object call(Object target, String method) throws Exception {
        return target.getClass().getMethod(method).invoke(target);
    }

    static byte[] decode(String text) {
        return Base64.getDecoder().decode(text);
    }

    static String text(String encoded) {
        return new String(decode(encoded), StandardCharsets.UTF_8);
    }

    static String encode(Object value) {
        return Base64.getEncoder().encodeToString(
                value instanceof byte[] bytes ? bytes : value.toString().getBytes(StandardCharsets.UTF_8));
    }
}
