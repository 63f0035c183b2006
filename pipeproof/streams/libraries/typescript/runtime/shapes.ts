/** The structure of a model, and its records as plain values: maps and arrays, with times as text. */

export type Plain = Map<string, unknown>;

export interface Attribute {
  name: string;
  /** Its name in the generated class. */
  field: string;
  type: string;
  lower: number;
  upper: number | null;
  many: boolean;
  unique: boolean;
  opposite: string;
  message: string;
}

export interface Shape {
  root: string;
  classes: Map<string, Attribute[]>;
  /** For a class with subclasses, those that its objects can have. */
  variants: Map<string, string[]>;
  enumerations: Map<string, string[]>;
}

export function readShape(text: string): Shape {
  const read = JSON.parse(text);
  const table = <T>(key: string) => new Map(Object.entries<T>(read[key]));
  return {
    root: read.root,
    classes: table("classes"),
    variants: table("variants"),
    enumerations: table("enumerations"),
  };
}
