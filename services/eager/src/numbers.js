// JSON has whole numbers that a JavaScript number would round, such as 64-bit ids. A program gets them as BigInts.

/** Makes the global JSON read and write them digit for digit, and returns it. */
function exactJson() {
  const { parse, stringify } = JSON;
  // A BigInt passes through the built-in functions as a string that starts with this.
  const MARK = "\u0000bigint";
  const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
  const MARKED = /"\\u0000bigint(-?\d+)"/g;

  /** @param {string} token */
  const markIfLarge = (token) => (/^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? stringify(MARK + token) : token);

  JSON.parse = (text, revive) => {
    if (!/[:,[\s-]\d{16}|^\d{16}/.test(text)) return parse(text, revive);
    return parse(String(text).replace(STRING_OR_NUMBER, markIfLarge), function (key, read) {
      const value = typeof read === "string" && read.startsWith(MARK) ? BigInt(read.slice(MARK.length)) : read;
      return revive ? revive.call(this, key, value) : value;
    });
  };

  JSON.stringify = (/** @type {unknown} */ whole, /** @type {any} */ replace, /** @type {any} */ indent) => {
    if (Array.isArray(replace)) return stringify(whole, replace, indent);
    let hasMarks = false;
    /** @type {(this: unknown, key: string, given: unknown) => unknown} */
    const mark = function (key, given) {
      const value = typeof replace === "function" ? replace.call(this, key, given) : given;
      hasMarks ||= typeof value === "bigint";
      return typeof value === "bigint" ? MARK + value : value;
    };
    const text = stringify(whole, mark, indent);
    return hasMarks ? text.replace(MARKED, "$1") : text;
  };
  return { parse: JSON.parse, stringify: JSON.stringify };
}

/** The host reads whole numbers of up to 64 bits exactly. @type {(key: string, value: unknown) => unknown} */
function sendable(_, value) {
  if (typeof value === "bigint" && (value >= 2n ** 64n || value < -(2n ** 63n))) throw new RangeError(`${value} has more than 64 bits; send it as text`);
  return value;
}

/** A tool must never act on a neighbour of the id that was meant. @type {(this: any, key: string, value: unknown) => unknown} */
function unrounded(key, value) {
  // A text that came with blocks is passed on as text.
  if (this[key] instanceof String) return String(this[key]);
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw new RangeError(`"${key}" is ${value}, which may have been rounded; use a BigInt or text`);
  return sendable(key, value);
}
