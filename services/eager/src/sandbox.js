// What a program can reach: `tools`, and a clock and chance whose readings can be replayed.

/**
 * @typedef {object} Host
 * @property {(tool: string, json: string, place: string) => void} issue
 * @property {(fresh: number) => number | undefined} draw Gives nothing if the reading is not known yet.
  * @property {() => boolean} hasTime Whether any of the CPU limit is left.
 * @property {(isReturned: boolean, text: string) => void} end
 */

/**
 * @param {Host} host
 * @param {string[]} names
 */
function sandbox(host, names) {
  const { parse, stringify: exactly } = exactJson();
  limitBuiltIns(host.hasTime);
  /**
   * Half a surrogate pair, as left by `slice`, is no text that a tool or a client could take.
   * @type {(value: unknown, check?: (key: string, value: unknown) => unknown) => string | undefined}
   */
  const stringify = (value, check = sendable) => exactly(value, check)?.replace(/\\(\\|ud[89a-f]..)/g, (all) => (all.length > 2 ? "\ufffd" : all));
  /** @type {Map<number, {resolve: (value: unknown) => void, reject: (error: Error) => void, place: string}>} */
  const waiting = new Map();
  let issued = 0;
  const box = { call, start, settle, resolve, unread: () => 0 };

  /** @type {(tool: string, value: unknown, place: string) => Promise<unknown>} */
  function call(tool, value, place) {
    if (!names.includes(tool)) throw new TypeError(`there is no tool "${tool}"; a plan can call: ${names.join(", ")}`);
    const json = stringify(value ?? {}, unrounded);
    if (json?.[0] !== "{") throw new TypeError(`tools.${tool} takes one object`);
    host.issue(tool, json, place);
    return new Promise((resolve, reject) => waiting.set(issued++, { resolve, reject, place }));
  }

  /** @type {(program: () => Promise<unknown>) => void} */
  function start(program) {
    waiting.clear();
    issued = 0;
    findRoundedLiterals(String(program));
    (async () => {
      try {
        host.end(true, stringify(await program()) ?? "null");
      } catch (error) {
        host.end(false, error instanceof Error ? `${error}\n${error.stack}` : (stringify(error, (_, value) => value) ?? "undefined"));
      }
    })();
  }

  /** @type {(turn: number, value: unknown) => void} */
  function resolve(turn, value) {
    waiting.get(turn)?.resolve(value);
    waiting.delete(turn);
  }

  /** @type {(turn: number, succeeded: boolean, text: string) => void} */
  function settle(turn, succeeded, text) {
    const call = waiting.get(turn);
    if (succeeded) resolve(turn, withBlocks(parse(text)));
    else call?.reject(Object.defineProperty(new Error(text), "stack", { value: call.place }));
  }

  /** @type {(read: () => number) => () => number} */
  const replayed = (read) => () => host.draw(read()) ?? box.unread();
  const now = replayed(Date.now);
  Date.now = now;
  Math.random = replayed(Math.random);
  Object.assign(globalThis, {
    Date: new Proxy(Date, { construct: (date, given, own) => Reflect.construct(date, given.length ? given : [now()], own) }),
    console: new Proxy({}, { get: () => () => {} }),
    tools: new Proxy({}, { get: (_, tool) => (/** @type {unknown} */ value) => call(String(tool), value, new Error().stack ?? "") }),
  });
  return box;
}

/**
 * A result whose MCP blocks say more than its value has them as `_content`, and still works as that value.
 * @param {any} answer
 */
function withBlocks(answer) {
  /** @type {{type: string}[] | undefined} */
  const blocks = answer?.["\u0000blocks"];
  if (!blocks) return answer;
  const { value } = answer;
  const result = Object(value);
  if (typeof value === "string") Object.assign(result, { text: value, toJSON: () => ({ text: value, _content: blocks }) });
  return Object.defineProperty(result, "_content", { value: blocks, enumerable: blocks.some((block) => block.type !== "text") });
}
