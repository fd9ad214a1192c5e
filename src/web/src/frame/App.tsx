import { X } from "lucide-preact";
import { useErrorBoundary, useEffect } from "preact/hooks";
import { connect, connection } from "../protocol/socket";
import { Sidebar } from "../sidebar/Sidebar";
import { isNarrow } from "../state/device";
import { address, drawerOpen, navigate } from "../state/router";
import { shellLoaded } from "../state/shell";
import { dismiss, messageOf, toasts } from "../state/toasts";
import { Button } from "../ui/Button";
import { InquiryHost, Modal } from "../ui/Dialog";
import { useShortcuts } from "../ui/hooks";
import { MenuHost } from "../ui/Menu";
import { Page } from "../ui/Page";
import { Advice, Loading, Notice, Spinner } from "../ui/parts";
import { Palette, paletteOpen } from "./Palette";
import { Routes } from "./Routes";
import { SignIn } from "./SignIn";

function Reconnecting() {
  return (
    <div role="status" aria-label="Connection">
      {connection.value === "reconnecting" && (
        <div class="reconnecting">
          <Spinner />
          <span>Reconnecting… What you send will wait.</span>
          <Button kind="quiet" onClick={connect}>
            Try now
          </Button>
        </div>
      )}
    </div>
  );
}

function Toasts() {
  return (
    <div class="toasts" role="status" aria-label="Notices">
      {toasts.value.map((toast) => (
        <div key={toast} class={toast.isError ? "toast failed" : "toast"}>
          <span class="grow">
            <Advice inToast text={toast.text} />
          </span>
          {toast.undo && (
            <Button guarded onClick={() => (dismiss(toast), toast.undo?.())}>
              Undo
            </Button>
          )}
          <Button icon={X} label="Dismiss" onClick={() => dismiss(toast)} />
        </div>
      ))}
    </div>
  );
}

/** A screen that throws leaves the rest of the app working. */
function Screen() {
  const [error, reset] = useErrorBoundary() as [unknown, () => void];
  useEffect(reset, [address.value]);
  if (error) {
    return (
      <Page title="Something went wrong">
        <Notice tone="red">{messageOf(error)}</Notice>
      </Page>
    );
  }
  return shellLoaded.value ? <Routes /> : <Loading />;
}

const Overlays = () => (
  <>
    <Toasts />
    <MenuHost />
  </>
);

function Drawer() {
  return (
    <Modal light title="Sidebar" class="drawer" onClose={() => (drawerOpen.value = false)}>
      <Sidebar />
      {/* What is outside a modal takes no clicks. */}
      <Overlays />
    </Modal>
  );
}

export function App() {
  useShortcuts({ c: { run: () => navigate("/app/new") }, i: { run: () => navigate("/app/inbox") } });
  if (connection.value === "signed-out") {
    return <SignIn />;
  }
  return (
    <div class="frame">
      {!isNarrow.value && <Sidebar />}
      <main>
        <Reconnecting />
        <Screen />
        {isNarrow.value && drawerOpen.value ? <Drawer /> : <Overlays />}
      </main>
      {paletteOpen.value && <Palette />}
      <InquiryHost />
    </div>
  );
}
