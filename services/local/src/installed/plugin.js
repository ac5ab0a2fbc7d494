/** Points opencode's providers at Proxium's router, and starts that when it is needed. */
export const Proxium = async ({ directory }) => {
  const { spawnSync } = await import("node:child_process");
  const sessions = new Set();
  const hook = (input) => spawnSync("sh", ["-c", HOOK], { cwd: directory, input: JSON.stringify(input), encoding: "utf8" });
  const started = hook({ hook_event_name: "SessionStart" });
  return {
    config: async (config) => {
      if (started.status !== 0) return;
      for (const [name, baseURL] of Object.entries(JSON.parse(started.stdout))) {
        const provider = ((config.provider ??= {})[name] ??= {});
        provider.options = { ...provider.options, baseURL };
      }
    },
    "chat.message": async ({ sessionID }) => {
      sessions.add(sessionID);
      const { status, stderr } = hook({ hook_event_name: "UserPromptSubmit" });
      if (status === 0) return;
      console.error(stderr);
      throw new Error(stderr);
    },
    dispose: async () => sessions.forEach((session_id) => hook({ hook_event_name: "SessionEnd", session_id })),
  };
};
