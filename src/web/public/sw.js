// Lets the app open while the daemon is away, shows push messages, and opens what a notification is about.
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

/** Safari ends a subscription whose messages show nothing. */
const mustShow = /AppleWebKit/.test(self.navigator.userAgent) && !/Chrome/.test(self.navigator.userAgent);

/** The app's own, and not a guest's page or a file of a thread. The one that was last in front comes first. */
async function appWindows() {
  const windows = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const isApp = ({ url }) => /^\/($|new$|pair$|app\/)/.test(new URL(url).pathname);
  return windows.filter(isApp);
}

async function showPush(data) {
  const { title, body, threadId, batchId } = data.json();
  const id = threadId ?? batchId;
  // The app shows the same itself, but for a test.
  if (id && !mustShow && (await appWindows()).some((each) => each.focused)) {
    return;
  }
  const path = id ? `/app/${threadId ? "thread" : "batches"}/${encodeURIComponent(id)}` : "/app/settings";
  const options = { body, data: path, tag: id ?? "test", renotify: true, icon: "/icon-192.png" };
  await self.registration.showNotification(title, options);
}

async function openScreen(path) {
  const [client] = await appWindows();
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

self.addEventListener("push", (event) => event.waitUntil(showPush(event.data)));

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openScreen(event.notification.data));
});
