/** Requests to the console's server, and the login that they carry. */

const TOKEN_KEY = "tickwire.token";
const PATIENCE_MS = 60_000;

/** `code` is the server's, or "no_answer". */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly waitSeconds = 0,
  ) {
    super(message);
  }
}

export const asRefusal = (error: unknown): Refusal =>
  error instanceof Refusal ? error : new Refusal("no_answer", String(error));

export const loginEvents = new EventTarget();
export const isLoggedIn = (): boolean => localStorage.getItem(TOKEN_KEY) !== null;

function setToken(token: string | null): void {
  if (token === null) localStorage.removeItem(TOKEN_KEY);
  else localStorage.setItem(TOKEN_KEY, token);
  loginEvents.dispatchEvent(new Event("change"));
}

async function send(path: string, body?: object, signal = AbortSignal.timeout(PATIENCE_MS)): Promise<Response> {
  const token = localStorage.getItem(TOKEN_KEY);
  const response = await fetch(`api/${path}`, {
    signal,
    method: body ? "POST" : "GET",
    body: body ? JSON.stringify(body) : null,
    headers: { "X-Tickwire-Token": token ?? "", ...(body && { "Content-Type": "application/json" }) },
  });
  if (response.ok) return response;
  const refusal: { error: string; message: string; wait_s?: number } = await response.json();
  if (refusal.error === "logged_out" && token === localStorage.getItem(TOKEN_KEY)) setToken(null);
  throw new Refusal(refusal.error, refusal.message, refusal.wait_s);
}

/** An order's number can have 19 digits, which a number here would round. In a text these quotes would be escaped. */
const parse = <T>(text: string): T => JSON.parse(text.replace(/([{,]\s*"order":\s*)(\d+)/g, '$1"$2"'));

export const get = async <T>(path: string, signal?: AbortSignal): Promise<T> =>
  parse(await (await send(path, undefined, signal)).text());

export const post = async <T>(path: string, body: object): Promise<T> => parse(await (await send(path, body)).text());

/** Leaves out the arguments that are empty. */
export function withArguments(path: string, values: Record<string, string | number>): string {
  const given = Object.entries(values).filter(([, value]) => value !== "" && value !== 0);
  return `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

export async function logIn(name: string, password: string): Promise<void> {
  setToken((await post<{ token: string }>("login", { name, password })).token);
}

export async function logOut(): Promise<void> {
  await post("logout", {}).catch(() => undefined); // Without its token, the cookie is of no use.
  setToken(null);
}

/** Gives false if the history lacks part of the file. */
export async function download(path: string, name: string): Promise<boolean> {
  const response = await send(path);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), PATIENCE_MS);
  return !response.headers.has("X-Tickwire-Partial");
}
