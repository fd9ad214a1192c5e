// Lets the app open while the daemon is away, and opens the thread of a notification.
// It keeps the app's own files, and never a conversation.

const cacheName = "t3d-app";

async function page(request) {
  const cache = await caches.open(cacheName);
  const kept = await cache.match("/");
  try {
    const response = await fetch(request);
    if (!response.ok) {
      return kept ?? response;
    }
    // Another page means another build, whose assets have other names.
    if (kept && (await kept.text()) !== (await response.clone().text())) {
      await Promise.all((await cache.keys()).map((key) => cache.delete(key)));
    }
    await cache.put("/", response.clone());
    return response;
  } catch (error) {
    return kept ?? Promise.reject(error);
  }
}

async function asset(request) {
  const cache = await caches.open(cacheName);
  const kept = await cache.match(request, { ignoreVary: true });
  if (kept) {
    return kept;
  }
  const response = await fetch(request);
  if (response.ok) {
    await cache.put(request, response.clone());
  }
  return response;
}

async function openThread(path) {
  const [client] = await self.clients.matchAll({ type: "window" });
  client?.postMessage({ open: path });
  await (client ? client.focus() : self.clients.openWindow(path));
}

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (event.request.mode === "navigate" && /^\/($|new$|app\/)/.test(pathname)) {
    event.respondWith(page(event.request));
  } else if (pathname.startsWith("/assets/") || pathname === "/icon.svg") {
    event.respondWith(asset(event.request));
  }
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openThread(event.notification.data));
});
