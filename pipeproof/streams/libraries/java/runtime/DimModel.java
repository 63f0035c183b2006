package runtime;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/** The structure and the rules of a model. It works on plain values: maps and lists, with times as text. */
public final class DimModel {
    public record Rule(String id, String message, Function<Object, Object> body) {}

    record Attribute(
            String name, String type, int lower, int upper, boolean many, boolean unique, String opposite,
            String message) {}

    /** An object as rules see it. It equals only itself. */
    static final class Node {
        final Map<String, Object> values = new HashMap<>();
        String type;
        String path;
        int place;
    }

    final String root;
    final Map<String, List<Attribute>> classes = new HashMap<>();
    final Map<String, List<String>> variants;
    final Map<String, List<String>> enumerations;
    private final Map<String, List<Rule>> rules;

    public DimModel(String shape, Map<String, List<Rule>> rules) {
        Map<String, Object> read = Logic.cast(Json.read(shape));
        root = (String) read.get("root");
        variants = Logic.cast(read.get("variants"));
        enumerations = Logic.cast(read.get("enumerations"));
        Map<String, List<Map<String, Object>>> declared = Logic.cast(read.get("classes"));
        declared.forEach((name, all) -> classes.put(name, all.stream().map(DimModel::attribute).toList()));
        this.rules = rules;
    }

    private static Attribute attribute(Map<String, Object> read) {
        return new Attribute(
                (String) read.get("name"), (String) read.get("type"), ((BigInteger) read.get("lower")).intValue(),
                read.get("upper") instanceof BigInteger upper ? upper.intValue() : Integer.MAX_VALUE,
                (Boolean) read.get("many"), (Boolean) read.get("unique"), (String) read.get("opposite"),
                (String) read.get("message"));
    }

    public Map<String, Object> fromJson(String text, String type) {
        return plain(withinDepth(() -> Json.read(text)), type);
    }

    public Map<String, Object> fromAvro(byte[] data, String schema) {
        return plain(withinDepth(() -> AvroReader.read(data, schema)), root);
    }

    public byte[] toAvro(DimRecord record) {
        return withinDepth(() -> AvroWriter.write(this, plain(record, root)));
    }

    Map<String, Object> plain(Object value, String type) {
        return withinDepth(() -> object(entries(value, ""), type, new LinkedHashMap<>(), ""));
    }

    private static <T> T withinDepth(Supplier<T> work) {
        try {
            return work.get();
        } catch (StackOverflowError error) {
            throw new RecordException("this is nested too deeply, or holds itself");
        }
    }

    private static Map<?, ?> entries(Object value, String path) {
        if ((value instanceof DimRecord record ? record.entries$() : value) instanceof Map<?, ?> entries) {
            return entries;
        }
        throw new RecordException("expected an object", path);
    }

    private Map<String, Object> object(Map<?, ?> given, String type, Map<String, Object> found, String path) {
        for (Attribute attribute : classes.get(type)) {
            Object value = given.get(attribute.name);
            String below = below(path, attribute.name);
            if (!attribute.many) {
                found.put(attribute.name, value == null ? null : value(value, attribute.type, below));
                continue;
            }
            if (value != null && !(value instanceof List)) {
                throw new RecordException("expected a list", below);
            }
            List<Object> items = new ArrayList<>();
            for (Object each : value == null ? List.of() : (List<?>) value) {
                items.add(value(each, attribute.type, below + "[" + items.size() + "]"));
            }
            found.put(attribute.name, items);
        }
        return found;
    }

    private Object value(Object value, String type, String path) {
        if (enumerations.containsKey(type)) {
            boolean isText = value instanceof String || value instanceof DimRecord.Literal;
            if (isText && enumerations.get(type).contains(value.toString())) {
                return value.toString();
            }
            String literals = String.join(", ", enumerations.get(type));
            throw new RecordException("expected a literal of " + type + ": " + literals, path);
        }
        if (!isObject(type)) {
            return Values.plain(value, type, path);
        }
        Map<?, ?> given = entries(value, path);
        Map<String, Object> found = new LinkedHashMap<>();
        if (!variants.containsKey(type)) {
            return object(given, type, found, path);
        }
        Object name = given.get("$type") == null ? type : given.get("$type");
        if (!variants.get(type).contains(name)) {
            String choices = String.join(", ", variants.get(type));
            throw new RecordException("expected \"$type\" to be one of " + choices, path);
        }
        found.put("$type", name);
        return object(given, (String) name, found, path);
    }

    private boolean isObject(String type) {
        return classes.containsKey(type) || variants.containsKey(type);
    }

    static String below(String path, String name) {
        return path.isEmpty() ? name : path + "." + name;
    }

    List<Violation> violations(Map<String, Object> plain, String type) {
        List<Node> nodes = new ArrayList<>();
        link(plain, type, "", nodes);
        List<Violation> found = new ArrayList<>();
        for (Node node : nodes) {
            for (Attribute attribute : classes.get(node.type)) {
                List<Object> values = listed(node.values.get(attribute.name), attribute);
                boolean repeats = attribute.unique && Lists.distinct(values).size() < values.size();
                if (values.size() < attribute.lower || values.size() > attribute.upper || repeats) {
                    String rule = node.type + "." + attribute.name;
                    found.add(new Violation(rule, below(node.path, attribute.name), attribute.message));
                }
            }
            for (Rule rule : rules.get(node.type)) {
                if (!holds(rule, node)) {
                    found.add(new Violation(rule.id, node.path, rule.message));
                }
            }
        }
        return found;
    }

    private static boolean holds(Rule rule, Node node) {
        try {
            return Boolean.TRUE.equals(rule.body.apply(node));
        } catch (ArithmeticException tooLarge) {
            return false;
        }
    }

    private Node link(Map<String, Object> plain, String type, String path, List<Node> nodes) {
        Node node = new Node();
        node.type = (String) plain.getOrDefault("$type", type);
        node.path = path;
        node.place = nodes.size();
        node.values.putAll(plain);
        nodes.add(node);
        for (Attribute attribute : classes.get(node.type)) {
            if (!isObject(attribute.type)) {
                continue;
            }
            List<Object> nested = new ArrayList<>();
            for (Object each : listed(plain.get(attribute.name), attribute)) {
                String below = below(path, attribute.name) + (attribute.many ? "[" + nested.size() + "]" : "");
                Node part = link(Logic.cast(each), attribute.type, below, nodes);
                part.values.put(attribute.opposite, node);
                nested.add(part);
            }
            node.values.put(attribute.name, attribute.many ? nested : Lists.first(nested));
        }
        return node;
    }

    private static List<Object> listed(Object value, Attribute attribute) {
        return attribute.many ? Logic.cast(value) : Lists.ofOne(value);
    }
}
