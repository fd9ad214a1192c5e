// A development server for previews, as a program: a page that a WebSocket updates, and routes that tell what came.

import { createServer } from "node:http";
import { WebSocketServer } from "ws";

const page = `<!doctype html><html lang="en"><title>Shop</title>
<main><h1>Served by ${process.pid}</h1><p>cold</p></main>
<script>
  const connect = () => Object.assign(new WebSocket(location.origin.replace("http", "ws") + "/hot"), {
    onopen() { this.send(Date.now()); },
    onmessage: ({ data }) => (document.querySelector("p").textContent = data),
    onclose: () => setTimeout(connect, 100),
  });
  connect();
</script></html>`;

const server = createServer(async (request, response) => {
  const { url, method, headers } = request;
  const body = Buffer.concat(await request.toArray()).toString();
  if (url.startsWith("/echo")) {
    response.writeEarlyHints({ link: "</a.css>; rel=preload" });
    response.setHeader("set-cookie", ["t3_session=forged", "cart=1"]).setHeader("clear-site-data", '"cookies"');
    response.setHeader("content-type", "application/json").end(JSON.stringify({ url, method, headers, body }));
  } else if (url === "/moved") {
    response.writeHead(302, { location: `http://${headers.host}/here` }).end();
  } else {
    response.writeHead(200, { "content-type": "text/html", "x-frame-options": "DENY" }).end(page);
  }
});

let sockets = 0;
new WebSocketServer({ server }).on("connection", (socket) => {
  const number = ++sockets;
  socket.on("message", () => socket.send(`hot ${number}`));
});
server.listen(process.env.PORT, "127.0.0.1", () => console.log(`listening as ${process.pid}`));
