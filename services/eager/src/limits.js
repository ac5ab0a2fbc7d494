// QuickJS looks at the clock between a program's steps, and never within a built-in function.

/**
 * Makes the built-ins that go through a long value look at the clock first, and refuse a length that only holes can reach.
 * @param {() => boolean} hasTime
 */
function limitBuiltIns(hasTime) {
  /** No array with this many values fits in a program's memory. */
  const MAX_ITEMS = 2 ** 24;
  const LONG = 10_000;
  const QUICK = new Set(["constructor", "at", "charAt", "charCodeAt", "codePointAt", "pop", "push", "toString", "valueOf"]);

  /** @type {(value: any, maxLength: number) => void} */
  function check(value, maxLength) {
    const length = value?.length;
    if (!(length > LONG)) return;
    if (length > maxLength) throw new RangeError(`an array may have at most ${MAX_ITEMS} items, holes included`);
    if (!hasTime()) throw new RangeError("the program is out of time");
  }

  /** @type {(owner: any, maxLength: number) => void} */
  function guard(owner, maxLength) {
    for (const name of Reflect.ownKeys(owner)) {
      const original = Object.getOwnPropertyDescriptor(owner, name)?.value;
      if (typeof original !== "function" || QUICK.has(String(name))) continue;
      owner[name] = function (/** @type {unknown[]} */ ...given) {
        check(this, maxLength);
        return Reflect.apply(original, this, given);
      };
    }
  }

  // These also go through arrays that they are given, or that their items are.
  const { concat, flat, forEach, map } = Array.prototype;
  /** @type {(value: unknown, depth: number) => void} */
  function checkNested(value, depth) {
    if (!Array.isArray(value) && !Object(value)[Symbol.isConcatSpreadable]) return;
    check(value, MAX_ITEMS);
    if (depth > 0) forEach.call(value, (item) => checkNested(item, depth - 1));
  }
  Object.assign(Array.prototype, {
    concat(/** @type {unknown[]} */ ...others) {
      checkNested(others, 1);
      return concat.apply(this, others);
    },
    flat(depth = 1) {
      checkNested(this, depth);
      return flat.call(this, depth);
    },
    flatMap(/** @type {any} */ change, /** @type {unknown} */ self) {
      return map.call(this, change, self).flat();
    },
  });

  const { raw } = String;
  String.raw = (template, ...values) => {
    check(template.raw, MAX_ITEMS);
    return raw(template, ...values);
  };

  guard(String.prototype, Infinity);
  guard(Object.getPrototypeOf(Uint8Array.prototype), Infinity);
  guard(Array.prototype, MAX_ITEMS);
}
