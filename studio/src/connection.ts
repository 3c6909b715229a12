/**
 * Sends requests to the studio's server.
 *
 * The token outlasts the server, and another program may take the port while the page goes on
 * polling. So the page sends a pass instead, which is good only until the server stops.
 */

let pass: { nonce: string; text: string } | undefined;

async function passFor(nonce: string): Promise<string> {
  const bytes = (text: string) => new TextEncoder().encode(text);
  const token = bytes(new URLSearchParams(location.search).get("token") ?? "");
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", token, algorithm, false, ["sign"]);
  const digest = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(nonce)));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function send(name: string, body: object, signal?: AbortSignal): Promise<Response> {
  const query = new URLSearchParams(location.search);
  // Only the first requests have no pass, and the page's own address has just had the token.
  if (pass) query.set("token", pass.text);
  return fetch(`/api/${name}?${query}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
    // The page's whole address has the token in it.
    referrerPolicy: "origin",
    signal,
  }).catch(() => {
    throw new Error("The studio's server does not answer.");
  });
}

/** Returns the server's answer, or throws its refusal. */
export async function post(name: string, body: object, signal?: AbortSignal): Promise<Response> {
  let response = await send(name, body, signal);
  const nonce = response.headers.get("studio-nonce");
  if (nonce && nonce !== pass?.nonce) pass = { nonce, text: await passFor(nonce) };
  // A server that has been restarted refuses the old pass, before it has done anything.
  if (response.status === 403) response = await send(name, body, signal);
  if (response.ok) return response;
  if (response.status === 403) throw new Error("Another studio now answers at this address.");
  const isJson = [400, 413].includes(response.status);
  throw new Error(isJson ? (await response.json()).error : await response.text());
}
