// An OpenID provider on loopback that signs in whoever is named, with no password.
// Usage: node provider.js PORT KEY_FILE CERTIFICATE_FILE CLIENT_ID
//
// In place of a login form, the authorization request takes these parameters:
//   user        the name to sign in as
//   seconds     how long each token lasts
//   renewable   `true` to get a refresh token
import { OAuth2Server } from "oauth2-mock-server";

/** @typedef {{ user: string, seconds: number, renewable: boolean }} Login */

const [port, key, certificate, clientId] = process.argv.slice(2);
const server = new OAuth2Server(key, certificate);

/** @type {Map<string, Login>} By authorization code, and by refresh token. */
const logins = new Map();

/** @param {{ code?: string, refresh_token?: string }} grant */
function loginFor(grant) {
  const login = logins.get(grant.code ?? grant.refresh_token ?? "");
  if (!login) throw new Error("this code or refresh token was not issued here");
  return login;
}

server.service.on("beforeAuthorizeRedirect", (redirect, request) => {
  const { user, seconds, renewable } = request.query;
  logins.set(redirect.url.searchParams.get("code"), {
    user,
    seconds: Number(seconds),
    renewable: renewable === "true",
  });
});

server.service.on("beforeTokenSigning", ({ payload }, request) => {
  const { user, seconds } = loginFor(request.body);
  // The group shows which of the two tokens has reached the API server. Only an access token has a scope.
  const groups = ["scope" in payload ? "access-token" : "id-token"];
  Object.assign(payload, {
    sub: user,
    email: `${user}@example.com`,
    groups,
    aud: clientId,
    exp: payload.iat + seconds,
  });
});

server.service.on("beforeResponse", ({ body }, request) => {
  const login = loginFor(request.body);
  body.expires_in = login.seconds;
  if (login.renewable) {
    logins.set(body.refresh_token, login);
  } else {
    delete body.refresh_token;
  }
});

await server.issuer.keys.generate("RS256");
server.issuer.url = `https://127.0.0.1:${port}`;
await server.start(Number(port), "127.0.0.1");
