// What lets a program run on past results that have not arrived. `analysis/rewrite.rs` writes the calls to it.

/**
 * @param {ReturnType<typeof sandbox>} box
 * @param {Host} host
 */
function scout(box, host) {
  /** Thrown where a value is needed and unknown. */
  class Pending {
    /** @param {number} [from] Where the code that is left undecided begins, if that is past the failing statement. */
    constructor(from) {
      this.from = from;
    }
  }
  const HALT = Symbol();
  let doubts = 0;
  /** @type {string[]} */
  let sites = [];

  /** @returns {never} */
  function wait() {
    throw new Pending();
  }

  /** @type {ProxyHandler<() => void>} */
  const uses = {
    get(_, key) {
      if (key === "then") return undefined;
      doubts++;
      return typeof key === "symbol" || key === "toJSON" ? wait() : unknown;
    },
    // A callback may hold calls and changes, which only its statement's handler knows of.
    apply: (_, __, given) => (given.some((each) => typeof each === "function" && each !== unknown) ? wait() : unknown),
    set: () => true,
  };
  /**
   * Its members, and what its methods give, are unknown too. Any other use throws.
   * @type {unknown}
   */
  const unknown = new Proxy(() => {}, new Proxy(uses, { get: (known, trap) => Reflect.get(known, trap) ?? wait }));

  /** @type {(...values: unknown[]) => unknown} */
  const need = (...values) => (values.at(-1) === unknown ? wait() : values.at(-1));

  /** @returns {never} */
  function halt() {
    host.issue("", "{}", "");
    throw HALT;
  }

  /** @param {unknown} error */
  function pass(error) {
    if (error === HALT || error instanceof Pending) throw error;
  }

  /**
   * Built-ins that would take the unknown value for an ordinary one.
   * @type {(owner: any, names: string, around: (original: (...given: any[]) => any, self: any, ...given: any[]) => unknown) => void}
   */
  function patch(owner, names, around) {
    for (const name of names.split(" ")) {
      const original = owner[name];
      owner[name] = function (/** @type {unknown[]} */ ...given) {
        return around(original.bind(this), this, ...given);
      };
    }
  }

  const { includes } = Array.prototype;
  patch(Array.prototype, "flat includes indexOf join", (original, list, ...given) => (includes.call(list, unknown) ? unknown : original(...given)));
  patch(Array.prototype, "every filter find findIndex findLast flatMap some", (original, _, test) =>
    original((/** @type {unknown} */ item, /** @type {unknown[]} */ ...rest) => need(test(test === Boolean ? need(item) : item, ...rest))));
  patch(Set.prototype, "add has", (original, _, item) => original(need(item)));
  patch(Map.prototype, "get has set", (original, _, key, value) => original(need(key), value));
  patch(Promise, "allSettled any race", async (original, _, given) => {
    const all = [...given];
    const settled = await Promise.all(all.map((each) => Promise.resolve(each).catch(() => {})));
    return includes.call(settled, unknown) ? unknown : original(all);
  });
  patch(Promise.prototype, "catch", (_, promise, handle) =>
    promise.then(
      (/** @type {unknown} */ value) => (value === unknown && `${handle}`.includes("$$.site") ? halt() : value),
      (/** @type {unknown} */ error) => (pass(error), handle(error)),
    ));

  box.unread = wait;
  Object.assign(globalThis, {
    $$: {
      unknown,
      halt,
      pass,
      doubts: () => doubts,
      need,
      /** @type {(parts: string[], ...values: unknown[]) => unknown} */
      text: (parts, ...values) => (includes.call(values, unknown) ? unknown : String.raw({ raw: parts }, ...values)),
      pending: (/** @type {number | undefined} */ from) => new Pending(from),
      site: (/** @type {number} */ index) => (/** @type {unknown} */ value) => box.call(sites[index], value, `${index}`),
      /** @type {(before: number, end: number) => void} */
      sure(before, end) {
        if (doubts !== before) throw new Pending(end);
      },
      /** @type {(error: unknown, isBarrier: boolean, lastCall: number) => void} */
      skip(error, isBarrier, lastCall) {
        if (!(error instanceof Pending)) throw error;
        if (error.from === undefined ? isBarrier : lastCall > error.from) halt();
        doubts++;
      },
    },
  });
  return Object.assign(box, {
    learn: (/** @type {string[]} */ tools) => void (sites = tools),
    /** @param {number} turn */
    doubt(turn) {
      doubts++;
      box.resolve(turn, unknown);
    },
  });
}
