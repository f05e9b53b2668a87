// Asking the server.

const GONE = "This review was stopped or restarted. Open the new address that torchmes review printed.";

/** No reply came, so whether the request took effect is unknown. */
export class NoReply extends Error {}

/** Another tab has changed the answer that the request was about. */
export class Conflict extends Error {}

/** The server's reply to a request for `path`, with `content` as its JSON body. Throws what the user should read. */
export async function ask(path, method = "GET", content = undefined) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) };
  let response, text;
  try {
    response = await fetch(path, options);
    text = await response.text();
  } catch {
    throw new NoReply(GONE);
  }
  if (response.status === 404) throw new Error(GONE); // a restarted server has another secret path
  const isJson = response.headers.get("Content-Type") === "application/json";
  const reply = isJson ? JSON.parse(text) : {};
  if (response.status === 412) throw new Conflict(reply.error);
  if (!response.ok) throw new Error(reply.error ?? `The server refused (${response.status}).`);
  return reply;
}
