import { type Query, queryString } from "../address";
import { storedToken } from "./token";

/** A problem document from the collector. Status 0 means that it did not answer at all. */
export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, detail: string) {
    super(detail);
    this.status = status;
  }
}

export const refusedWith = (error: unknown, status: number) => error instanceof Refusal && error.status === status;

async function request(path: string, query: Query, init: RequestInit): Promise<Response> {
  const token = storedToken();
  const headers = new Headers(init.headers);
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const reply = await fetch(`/api/v1${path}${queryString(query)}`, { ...init, headers }).catch(() => {
    throw new Refusal(0, "The collector does not answer.");
  });
  if (reply.ok) return reply;
  const problem: { detail?: string } = await reply.json().catch(() => ({}));
  throw new Refusal(reply.status, problem.detail ?? `The collector answered with status ${reply.status}.`);
}

export async function get<T>(path: string, query: Query = {}, signal?: AbortSignal): Promise<T> {
  return (await request(path, query, { signal })).json();
}

export async function post(path: string, body: object) {
  await request(
    path,
    {},
    { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } },
  );
}

/** A plain link could not carry the token, so the file is fetched, page by page, and then saved. */
export async function saveCsv(path: string, query: Query, file: string) {
  const pages: string[] = [];
  let cursor: string | null = null;
  do {
    const reply = await request(path, { ...query, cursor, format: "csv" }, {});
    const text = await reply.text();
    pages.push(cursor ? text.slice(text.indexOf("\n") + 1) : text);
    cursor = reply.headers.get("Next-Cursor");
  } while (cursor);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(pages, { type: "text/csv" }));
  link.download = file;
  link.click();
  URL.revokeObjectURL(link.href);
}
