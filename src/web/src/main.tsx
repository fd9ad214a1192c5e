import { render } from "preact";
import { App } from "./frame/App";
import { start } from "./frame/start";
import "./styles/index.css";

const root = document.getElementById("app") ?? document.body;

// A guest has no session, so nothing of the app is started for one.
if (location.pathname === "/guest") {
  void import("./guest/GuestPage").then(({ GuestPage }) => render(<GuestPage />, root));
} else {
  void start();
  render(<App />, root);
}
