package runtime;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.List;
import java.util.Map;

/** Plain values in Avro's binary encoding: one datum, with no header. */
final class AvroWriter {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final DimModel model;

    private AvroWriter(DimModel model) {
        this.model = model;
    }

    static byte[] write(DimModel model, Map<String, Object> plain) {
        AvroWriter writer = new AvroWriter(model);
        writer.object(plain, model.root, "");
        return writer.out.toByteArray();
    }

    private void object(Map<?, ?> plain, String type, String path) {
        for (DimModel.Attribute attribute : model.classes.get(type)) {
            Object value = plain.get(attribute.name());
            String below = DimModel.below(path, attribute.name());
            if (value instanceof List<?> items) {
                if (!items.isEmpty()) {
                    number(items.size());
                }
                for (int index = 0; index < items.size(); index++) {
                    value(items.get(index), attribute.type(), false, below + "[" + index + "]");
                }
                number(0);
            } else if (value != null) {
                value(value, attribute.type(), attribute.lower() == 0, below);
            } else if (attribute.lower() == 0) {
                number(0);
            } else {
                throw new RecordException("a value is required", below);
            }
        }
    }

    private void value(Object value, String type, boolean isOptional, String path) {
        if (model.variants.containsKey(type)) {
            String variant = (String) ((Map<?, ?>) value).get("$type");
            number(model.variants.get(type).indexOf(variant) + (isOptional ? 1 : 0));
            object((Map<?, ?>) value, variant, path);
            return;
        }
        if (isOptional) {
            number(1);
        }
        if (value instanceof Map<?, ?> plain) {
            object(plain, type, path);
            return;
        }
        switch (type) {
            case "string" -> {
                byte[] bytes = ((String) value).getBytes(StandardCharsets.UTF_8);
                number(bytes.length);
                out.writeBytes(bytes);
            }
            case "integer" -> number(((BigInteger) value).longValue());
            case "double" ->
                out.writeBytes(ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putDouble((Double) value).array());
            case "boolean" -> out.write((Boolean) value ? 1 : 0);
            case "date" -> number(LocalDate.parse((String) value).toEpochDay());
            case "dateTime" -> {
                Instant instant = Instant.parse((String) value);
                number(instant.getEpochSecond() * 1_000_000 + instant.getNano() / 1000);
            }
            case "time" -> number(LocalTime.parse((String) value).toNanoOfDay() / 1000);
            default -> number(model.enumerations.get(type).indexOf(value));
        }
    }

    private void number(long number) {
        long rest = (number << 1) ^ (number >> 63);
        for (; (rest & ~127L) != 0; rest >>>= 7) {
            out.write((int) (rest & 127) | 128);
        }
        out.write((int) rest);
    }
}
