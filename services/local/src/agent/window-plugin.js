/** Lowers each model's limit to the window, and asks summaries to keep the user's rules. */
export const ProxiumWindow = async () => ({
  "chat.params": async ({ model: { limit } }) => {
    // A context of 0 is one that opencode does not know, and never compacts.
    limit.context ||= WINDOW;
    if (WINDOW <= (limit.input ?? limit.context)) limit.input = WINDOW;
  },
  "experimental.session.compacting": async (_, output) => {
    output.context.push(KEEP_THE_RULES);
  },
});
