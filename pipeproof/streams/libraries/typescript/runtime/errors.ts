/** A broken rule: `Class::invariant`, or `Class.attribute` for a multiplicity. */
export interface Violation {
  readonly rule: string;
  readonly path: string;
  readonly message: string;
}

/** It is no record of this model: the bytes are damaged, or a value is of the wrong type. */
export class RecordError extends Error {
  readonly reason: string;
  readonly path: string;

  constructor(reason: string, path = "") {
    super(path ? `${path}: ${reason}` : reason);
    this.name = "RecordError";
    this.reason = reason;
    this.path = path;
  }
}

export function below(path: string, name: string): string {
  return path ? `${path}.${name}` : name;
}
