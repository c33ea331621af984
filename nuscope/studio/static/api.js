// Talking to the server. This file's own address holds the token.

export function address(name, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return new URL(`../api/${name}?${new URLSearchParams(given)}`, import.meta.url);
}

/** The response, or else an error with the `message` and `remedy` that every interface gives. */
export async function request(name, query, options) {
  let response;
  try {
    response = await fetch(address(name, query), options);
  } catch {
    throw Object.assign(new Error("The studio does not answer."), { remedy: "Start `nuscope studio` again." });
  }
  if (response.ok) return response;
  const said = await response.json().catch(() => ({ message: "Something went wrong.", remedy: "See the studio's terminal." }));
  throw Object.assign(new Error(said.message), said);
}

export async function get(name, query) {
  return (await request(name, query)).json();
}

export async function post(name, document) {
  return (await request(name, {}, { method: "POST", body: JSON.stringify(document) })).json();
}

export function link(place) {
  return `#${new URLSearchParams(place)}`;
}
