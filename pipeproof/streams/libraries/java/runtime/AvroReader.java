package runtime;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Reads one datum of any Avro schema, so that it can be that of another version of the model. */
final class AvroReader {
    private interface Read {
        Object from(ByteBuffer data);
    }

    private static final int MOST_EMPTY_ITEMS = 65_536;
    private static final Map<String, Read> READERS = new ConcurrentHashMap<>();
    private final Map<String, Read> named = new HashMap<>(Map.of(
            "null", data -> null,
            "boolean", data -> List.of(false, true).get(data.get()),
            "int", AvroReader::number,
            "long", AvroReader::number,
            "float", data -> (double) data.getFloat(),
            "double", ByteBuffer::getDouble,
            "bytes", data -> bytes(data, index(data)),
            "string", AvroReader::string));

    private AvroReader() {}

    static Object read(byte[] bytes, String schema) {
        Read reader = READERS.computeIfAbsent(schema, AvroReader::compile);
        ByteBuffer data = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        try {
            Object value = reader.from(data);
            require(!data.hasRemaining());
            return value;
        } catch (BufferUnderflowException | IndexOutOfBoundsException | DateTimeException | ArithmeticException error) {
            throw damaged();
        }
    }

    private static Read compile(String schema) {
        try {
            return new AvroReader().of(Json.read(schema));
        } catch (RecordException | ClassCastException | NullPointerException error) {
            throw new RecordException("the writer's schema is no Avro schema");
        }
    }

    private Read of(Object schema) {
        if (schema instanceof String name) {
            return java.util.Objects.requireNonNull(named.get(bare(name)));
        }
        if (schema instanceof List<?> union) {
            List<Read> branches = union.stream().map(this::of).toList();
            return data -> branches.get(index(data)).from(data);
        }
        Map<String, Object> parts = Logic.cast(schema);
        switch (parts.get("type") + " " + parts.getOrDefault("logicalType", "")) {
            case "int date":
                return data -> LocalDate.ofEpochDay(number(data));
            case "long timestamp-micros":
                return data -> Instant.EPOCH.plus(number(data), ChronoUnit.MICROS);
            case "long timestamp-millis":
                return data -> Instant.ofEpochMilli(number(data));
            case "long time-micros":
                return data -> LocalTime.ofNanoOfDay(Math.multiplyExact(number(data), 1000));
            case "int time-millis":
                return data -> LocalTime.ofNanoOfDay(Math.multiplyExact(number(data), 1_000_000));
            default:
                return complex(parts);
        }
    }

    private Read complex(Map<String, Object> schema) {
        switch (schema.get("type").toString()) {
            case "record":
                return record(schema);
            case "enum":
                List<?> symbols = (List<?>) schema.getOrDefault("sourceSymbols", schema.get("symbols"));
                return name(schema, data -> symbols.get(index(data)));
            case "fixed":
                int size = ((Number) schema.get("size")).intValue();
                return name(schema, data -> bytes(data, size));
            case "array":
                return blocks(of(schema.get("items")));
            case "map":
                Read entry = of(schema.get("values"));
                return blocks(data -> Lists.of(string(data), entry.from(data)));
            default:
                return of(schema.get("type"));
        }
    }

    private static String bare(Object name) {
        return ((String) name).substring(((String) name).lastIndexOf('.') + 1);
    }

    private Read name(Map<String, Object> schema, Read read) {
        named.put(bare(schema.get("name")), read);
        return read;
    }

    private Read record(Map<String, Object> schema) {
        Object type = schema.getOrDefault("sourceName", bare(schema.get("name")));
        Map<Object, Read> fields = new LinkedHashMap<>();
        Read read = name(schema, data -> {
            Map<Object, Object> found = new HashMap<>(Map.of("$type", type));
            fields.forEach((name, field) -> found.put(name, field.from(data)));
            return found;
        });
        for (Map<String, Object> each : Logic.<List<Map<String, Object>>>cast(schema.get("fields"))) {
            fields.put(each.getOrDefault("sourceName", each.get("name")), of(each.get("type")));
        }
        return read;
    }

    private static Read blocks(Read item) {
        return data -> {
            List<Object> found = new ArrayList<>();
            for (long count = number(data); count != 0; count = number(data)) {
                require(Math.absExact(count) <= (long) data.limit() + MOST_EMPTY_ITEMS - found.size());
                if (count < 0) {
                    number(data); // the size of the block
                }
                for (long left = Math.abs(count); left > 0; left--) {
                    found.add(item.from(data));
                }
            }
            return found;
        };
    }

    private static long number(ByteBuffer data) {
        long number = 0;
        for (int shift = 0; ; shift += 7) {
            int next = data.get() & 255;
            require(shift < 63 || next < 2);
            number |= (long) (next & 127) << shift;
            if (next < 128) {
                return (number >>> 1) ^ -(number & 1);
            }
        }
    }

    private static int index(ByteBuffer data) {
        return Math.toIntExact(number(data));
    }

    private static ByteBuffer bytes(ByteBuffer data, int size) {
        ByteBuffer part = data.slice(data.position(), size);
        data.position(data.position() + size);
        return part;
    }

    private static String string(ByteBuffer data) {
        try {
            return StandardCharsets.UTF_8.newDecoder().decode(bytes(data, index(data))).toString();
        } catch (CharacterCodingException error) {
            throw damaged();
        }
    }

    private static void require(boolean holds) {
        if (!holds) {
            throw damaged();
        }
    }

    private static RecordException damaged() {
        return new RecordException("this is not Avro of the expected schema");
    }
}
