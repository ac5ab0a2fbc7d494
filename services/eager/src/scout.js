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

  // It can be kept and passed around. Any other use throws.
  const unknown = new Proxy(() => {}, new Proxy({}, {
    get: (_, trap) => (/** @type {unknown} */ _, /** @type {unknown} */ key) => (trap === "get" && key === "then" ? undefined : wait()),
  }));

  /** @returns {never} */
  function halt() {
    host.issue("", "{}", "");
    throw HALT;
  }

  /** @param {unknown} error */
  function pass(error) {
    if (error === HALT || error instanceof Pending) throw error;
  }

  /** @type {(owner: any, names: string, around: (original: Function) => Function) => void} */
  function patch(owner, names, around) {
    for (const name of names.split(" ")) owner[name] = around(owner[name]);
  }

  const { includes } = Array.prototype;
  patch(Array.prototype, "every filter find findIndex findLast flat includes indexOf some", (original) =>
    /** @type {(this: unknown[], ...given: unknown[]) => unknown} */
    function (...given) {
      return includes.call(this, unknown) ? wait() : original.apply(this, given);
    });
  patch(Promise, "allSettled any race", (original) => async (/** @type {Iterable<unknown>} */ given) => {
    const all = [...given];
    const settled = await Promise.all(all.map((each) => Promise.resolve(each).catch(() => {})));
    return includes.call(settled, unknown) ? unknown : original.call(Promise, all);
  });
  patch(Promise.prototype, "catch", (original) =>
    /** @type {(this: Promise<unknown>, handle: (error: unknown) => unknown) => unknown} */
    function (handle) {
      return original.call(this, (/** @type {unknown} */ error) => (pass(error), handle(error)));
    });

  box.unread = wait;
  Object.assign(globalThis, {
    $$: {
      unknown,
      halt,
      pass,
      doubts: () => doubts,
      need: (/** @type {unknown[]} */ ...values) => (values.at(-1) === unknown ? wait() : values.at(-1)),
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
