// JSON has numbers that a JavaScript number would round. A program gets a whole one as a BigInt, and any other as a LongDecimal.

/** Such a number passes through the built-in JSON functions as a string that starts with this. */
const MARK = "\u0000number";

/** A decimal with more digits than a JavaScript number holds. It can be written out, but not computed with. */
class LongDecimal {
  #text;

  /** @param {string} text */
  constructor(text) {
    this.#text = text;
  }

  toString() {
    return this.#text;
  }

  toJSON() {
    return MARK + this.#text;
  }

  /** @param {string} hint */
  [Symbol.toPrimitive](hint) {
    if (hint === "string") return this.#text;
    throw new RangeError(`${this.#text} has more digits than a number holds; use String() for its text, or parseFloat() to round it`);
  }
}

/** Whether a JavaScript number would be written with other digits than this text has. @param {string} text */
function wouldRound(text) {
  /** @param {string} number */
  const digits = (number) => /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0];
  return digits(text) !== digits(String(Number(text)));
}

/** Makes the global JSON read and write them digit for digit, and returns it. */
function exactJson() {
  const { parse, stringify } = JSON;
  const MAY_BE_LONG = /(?:^|[:,[\s])-?(?:[\d.]{16}|[\d.]+e[+-]?\d{3})/i;
  const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
  const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?$/i;
  const WHOLE = /^-?\d+$/;
  const MARKED = /"\\u0000number(-?\d[\d.eE+-]*)"/g;

  /** @param {string} token */
  function markIfLong(token) {
    if (!NUMBER.test(token)) return token;
    const isLong = WHOLE.test(token) ? !Number.isSafeInteger(Number(token)) : wouldRound(token);
    return isLong ? stringify(MARK + token) : token;
  }

  /** @param {unknown} read */
  function unmark(read) {
    if (!isMarked(read)) return read;
    const text = read.slice(MARK.length);
    return WHOLE.test(text) ? BigInt(text) : new LongDecimal(text);
  }

  JSON.parse = (text, revive) => {
    if (!MAY_BE_LONG.test(text)) return parse(text, revive);
    return parse(String(text).replace(STRING_OR_NUMBER, markIfLong), function (key, read) {
      return revive ? revive.call(this, key, unmark(read)) : unmark(read);
    });
  };

  JSON.stringify = (/** @type {unknown} */ whole, /** @type {any} */ replace, /** @type {any} */ indent) => {
    if (Array.isArray(replace)) return stringify(whole, replace, indent)?.replace(MARKED, "$1");
    let hasMarks = false;
    /** @type {(this: unknown, key: string, given: unknown) => unknown} */
    const mark = function (key, given) {
      const replaced = typeof replace === "function" ? replace.call(this, key, given) : given;
      const value = typeof replaced === "bigint" ? MARK + replaced : replaced;
      hasMarks ||= isMarked(value);
      return value;
    };
    const text = stringify(whole, mark, indent);
    return hasMarks ? text.replace(MARKED, "$1") : text;
  };
  return { parse: JSON.parse, stringify: JSON.stringify };
}

/** @param {unknown} value @returns {value is string} */
function isMarked(value) {
  return typeof value === "string" && value.startsWith(MARK);
}

/** The program's own literals that JavaScript rounds, by the number that each became. @type {Map<number, string>} */
const roundedLiterals = new Map();

/** Fills `roundedLiterals` from a program's text. @param {string} source */
function findRoundedLiterals(source) {
  const TEXT_OR_NUMBER = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\[^])*`|\/\/.*|\/\*[^]*?\*\/|(?<![\w$.])(\.?\d[\d_.]{14,}(?:e[+-]?\d+)?)(?![\w.])/gi;
  roundedLiterals.clear();
  if (!/[\d_.]{16}/.test(source)) return;
  for (const [, written] of source.matchAll(TEXT_OR_NUMBER)) {
    const literal = written?.replaceAll("_", "");
    if (literal && wouldRound(literal)) roundedLiterals.set(Number(literal), literal);
  }
}

/** The host reads doubles, and whole numbers of up to 64 bits, exactly. @type {(key: string, value: unknown) => unknown} */
function sendable(_, value) {
  if (typeof value === "bigint" && (value >= 2n ** 64n || value < -(2n ** 63n))) throw new RangeError(`${value} has more than 64 bits; send it as text`);
  const literal = typeof value === "number" ? roundedLiterals.get(Math.abs(value)) : undefined;
  const long = literal ?? (isMarked(value) ? value.slice(MARK.length) : undefined);
  if (long) throw new RangeError(`${long} has more digits than a number holds; send it as text`);
  return value;
}

/** A tool must never act on a neighbour of the id that was meant. @type {(this: any, key: string, value: unknown) => unknown} */
function unrounded(key, value) {
  // A text that came with blocks is passed on as text.
  if (this[key] instanceof String) return String(this[key]);
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw new RangeError(`"${key}" is ${value}, which may have been rounded; use a BigInt or text`);
  return sendable(key, value);
}
