const providers = ["anthropic", "openai"];

export const ProxiumLogin = async ({ $ }) => ({
  config: async (config) => {
    config.provider ??= {};
    for (const id of providers) {
      const own = (config.provider[id] ??= {});
      own.options = { ...own.options, baseURL: "BASE_URL", apiKey: "none" };
    }
  },
  "chat.headers": async ({ model }, { headers }) => {
    if (providers.includes(model.providerID)) {
      headers.authorization = `Bearer ${(await $`proxium token`.text()).trim()}`;
    }
  },
});
