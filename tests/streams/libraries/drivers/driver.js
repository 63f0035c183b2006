// Reads lines of FOLDER#CLASS, FORMAT, BYTES and perhaps SCHEMA. Answers each with what a library makes of it.
const encode = (value) => Buffer.from(value).toString("base64");

for (const line of require("fs").readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  const [name, format, bytes, schema] = line.split(" ");
  const library = require(require("path").resolve(name.split("#")[0]));
  const type = library[name.split("#")[1]];
  const data = Buffer.from(bytes, "base64");
  try {
    const writer = Buffer.from(schema, "base64").toString() || undefined;
    const record = format === "json" ? type.fromJson(data) : type.fromAvro(data, writer);
    let avro = "";
    try {
      avro = record.toAvro();
    } catch {
      // A required value is missing, or it is a view.
    }
    const violations = record.validate().flatMap((each) => [each.rule, each.path, each.message]);
    console.log("record", [record.toJson(), avro, ...violations].map(encode).join(" "));
  } catch (error) {
    if (!(error instanceof library.RecordError)) throw error;
    console.log("error", encode(error.path), encode(error.reason));
  }
}
