/* `Operations` is generated from the declarations by scripts/page_types.py. */
export type Operation = keyof Operations;
export type Input<Name extends Operation> = Operations[Name]["input"];
export type Output<Name extends Operation> = Operations[Name]["output"];
export type Maybe<Value> = Value | null | undefined;

export interface Schema {
  type?: string;
  title?: string;
  description?: string;
  enum?: string[];
  format?: string;
  default?: unknown;
  items?: Schema;
  required?: string[];
  properties?: Record<string, Schema>;
}

export interface Failure {
  message: string;
  hint?: string;
  code?: string;
}

/** An answer on its way. After a failed refresh it has both the old data and the error. */
export interface Answer<Data> {
  data?: Data;
  error?: Failure;
}
