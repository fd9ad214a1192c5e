import { request } from "node:http";

/** One request on a connection of its own, since a kept one may belong to a daemon that has been killed. */
export function fetchJson(url, { method = "GET", headers = {}, body } = {}) {
  return new Promise((resolve, reject) => {
    const answer = async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      return { status: response.statusCode, body: JSON.parse(text) };
    };
    request(url, { method, headers, agent: false }, (response) => resolve(answer(response)))
      .on("error", reject)
      .end(body);
  });
}
