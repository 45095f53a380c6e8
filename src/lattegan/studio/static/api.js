// The studio's JSON API. A refusal is thrown as an Error with the server's message and status.

async function call(method, path, body) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const response = await fetch(`/api/${path}`, {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: isJson ? { "Content-Type": "application/json" } : {},
  }).catch(() => {
    throw new Error("The studio is not answering. Start it again with: lattegan studio");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `the studio failed (${response.status})` }));
  throw Object.assign(new Error(error), { status: response.status });
}

const json = async (...request) => (await call(...request)).json();
const drawing = (id) => `drawings/${encodeURIComponent(id)}`;

export const describeStudio = () => json("GET", "studio");
export const blankCanvas = (model) => `/api/models/${encodeURIComponent(model)}/blank.png`;
export const start = (model) => json("POST", "drawings", { model });
export const startFrom = (file, model) => json("POST", `drawings/from-picture?${new URLSearchParams({ model })}`, file);
export const open = (file) => json("POST", "drawings/from-file", file);
export const read = (id) => json("GET", drawing(id));
export const remove = (id) => call("DELETE", drawing(id));
export const tell = (id, body) => json("POST", `${drawing(id)}/tell`, body);
export const goTo = (id, turn) => json("POST", `${drawing(id)}/go-to`, { turn });
export const download = async (id, suffix) => (await call("GET", `${drawing(id)}/drawing.${suffix}`)).blob();
