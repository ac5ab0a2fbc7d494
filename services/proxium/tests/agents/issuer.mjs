// A certified OpenID provider on loopback, at which any name signs in. Its argument is the client's redirect URI.
// `/disable/NAME` disables that account.

import { createServer } from "node:http";
import Provider from "oidc-provider";

// The test reads only the first line of the output, and then closes it.
console.info = console.error;

const disabled = new Set();
const account = (sub) => ({
  accountId: sub,
  claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: ["developers"] }),
});

const server = createServer().listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  const client = {
    client_id: "proxium",
    client_secret: "a secret+with signs",
    redirect_uris: [process.argv[2]],
    grant_types: ["authorization_code", "refresh_token"],
  };
  const provider = new Provider(url, {
    clients: [client],
    claims: { openid: ["sub"], email: ["email", "email_verified"], groups: ["groups"] },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    findAccount: (_, sub) => (disabled.has(sub) ? undefined : account(sub)),
  });
  const answer = provider.callback();
  server.on("request", (request, response) => {
    if (request.url.startsWith("/disable/")) {
      disabled.add(request.url.slice("/disable/".length));
      return response.end();
    }
    // Its pages would fetch a font from the internet.
    response.setHeader("content-security-policy", "default-src 'none'");
    answer(request, response);
  });
  console.log(JSON.stringify({ url }));
});
