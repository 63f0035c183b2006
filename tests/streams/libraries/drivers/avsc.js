// Reads lines of SCHEMA and BYTES with avsc, and writes each datum again.
const avro = require("avsc");

const long = avro.types.LongType.__with({
  fromBuffer: (buffer) => buffer.readBigInt64LE(),
  toBuffer: (number) => Buffer.from(new BigInt64Array([number]).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (number) => typeof number === "bigint",
  compare: (left, right) => Number(left > right) - Number(left < right),
});
const typeHook = (schema) => (schema === "long" || schema.type === "long" ? long : undefined);
const types = new Map();

for (const line of require("fs").readFileSync(0, "utf8").split("\n").filter(Boolean)) {
  const [schema, bytes] = line.split(" ");
  if (!types.has(schema)) {
    types.set(schema, avro.Type.forSchema(JSON.parse(Buffer.from(schema, "base64")), { typeHook, wrapUnions: true }));
  }
  const type = types.get(schema);
  console.log(type.toBuffer(type.fromBuffer(Buffer.from(bytes, "base64"))).toString("base64"));
}
